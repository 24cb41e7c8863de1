"""`wattmark demo`."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.boards import show_board
from wattmark.cli.output import print_json, progress_display, say


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the data, records and site.")] = Path("wattmark-demo"),
    as_json: options.AsJson = False,
) -> None:
    """Hold a small contest for each task, on generated data and with no network.

    Example: wattmark demo --out wattmark-demo
    """
    from wattmark.contests.demo import demo
    from wattmark.reports.documents import leaderboard_document

    with progress_display() as progress:
        result = demo(out, progress=progress)
    boards = {"detection": result.boards["detection"], "published": result.published, **result.boards}
    if as_json:
        documents = {name: leaderboard_document(board, private=True) for name, board in boards.items()}
        print_json(documents.pop("detection") | documents)
    else:
        for board in boards.values():
            show_board(board, as_json=False)
            typer.echo()
    say(f"Open {result.page.resolve().as_uri()}")
