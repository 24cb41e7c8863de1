"""`wattmark rank`."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.output import print_json, warn


def command(
    rules: options.RulesName,
    table: Annotated[
        Path, typer.Argument(help="A CSV file with a row a team: team, iou, fps, energy_j or power_w, late, round.")
    ],
    round_name: Annotated[
        str | None, typer.Option("--round", metavar="NAME", help="The round to rank, where not the final.")
    ] = None,
    mean_energy: options.MeanEnergy = None,
    as_json: options.AsJson = False,
) -> None:
    """Apply the rules' total and ranking to a table of figures.

    The columns are the rules' metrics, as fractions. With power_w alone, --mean-energy is in joules a frame.

    Example: wattmark rank dac-sdc-2019-fpga teams.csv
    """
    from wattmark.cli.leaderboard import print_leaderboard
    from wattmark.contests.ranking import rank
    from wattmark.reports.documents import leaderboard_document

    board = rank(rules, table, round=round_name, mean_energy_j=mean_energy)
    warn(board.warnings)
    if as_json:
        print_json(leaderboard_document(board, private=True))
    else:
        print_leaderboard(board)
