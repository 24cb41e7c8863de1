"""How the commands that make a leaderboard end."""

from typing import TYPE_CHECKING

from wattmark.cli.output import print_json, say, warn

if TYPE_CHECKING:
    from wattmark.core.leaderboard import Leaderboard


def show_board(board: "Leaderboard", as_json: bool) -> None:
    """The table, and what only the holder of the truth should read: warnings, and each failure in its own words."""
    warn(board.warnings)
    for entry in (row.entry for row in board.rows):
        warn(f"{entry.name}: {warning}" for warning in entry.warnings)
        if entry.failure and entry.failure.detail:
            say(f"{entry.name}: {entry.failure.reason}: {entry.failure.detail}")
    if as_json:
        from wattmark.reports.documents import leaderboard_document

        print_json(leaderboard_document(board, private=True))
    else:
        from wattmark.cli.leaderboard import print_leaderboard

        print_leaderboard(board)
