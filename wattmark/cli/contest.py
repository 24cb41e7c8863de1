"""`wattmark contest`."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.boards import show_board
from wattmark.cli.output import progress_display, say


def command(
    file: Annotated[Path, typer.Argument(metavar="CONTEST.toml", help="The dataset, the rules and the submissions.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets site/, to publish, and records/, to keep private.")],
    dataset: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Use this in place of the file's dataset.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the runs over a Dask cluster.")
    ] = None,
    pages: Annotated[bool, typer.Option(help="Without them, only the tables are written, and no intervals.")] = True,
    as_json: options.AsJson = False,
) -> None:
    """Run every submission that has no record yet, rank them all, and write the site.

    Example: wattmark contest contest.toml --out spring
    """
    from wattmark.contests.contest import contest

    with progress_display() as progress:
        board = contest(file, out, dataset=dataset, scheduler=scheduler, pages=pages, progress=progress)
    show_board(board, as_json)
    say(f"Wrote {out / 'site' / ('index.html' if pages else 'leaderboard.csv')}")
