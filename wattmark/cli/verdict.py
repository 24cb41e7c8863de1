"""How `score` and `run` end: the entry is shown, and the exit status says whether it passed."""

from typing import TYPE_CHECKING

import typer

from wattmark.cli.output import print_json, say, warn

if TYPE_CHECKING:
    from wattmark.contests.requirements import Requirement
    from wattmark.core.leaderboard import Entry

FAILED = 1


def conclude(entry: "Entry", requirements: "list[Requirement]", as_json: bool) -> None:
    from wattmark.contests.requirements import unmet

    missed = unmet(requirements, entry.metrics)
    warn(entry.warnings)
    if as_json:
        from wattmark.reports.documents import entry_document

        print_json(entry_document(entry, private=True) | ({"unmet": missed} if requirements else {}))
    else:
        from wattmark.cli.leaderboard import print_entry

        print_entry(entry)
    for sentence in missed:
        say(sentence)
    if missed or entry.status != "ok":
        raise typer.Exit(FAILED)
