"""Leaderboards, entries and other tables on a terminal. A table that is too wide is split, never cut."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import typer

from wattmark.cli.output import console, print_json, printable, say, warn
from wattmark.core.errors import listed
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.metrics import Glossary
from wattmark.core.rules import Rules
from wattmark.ranking.formulas import glossary_of
from wattmark.ranking.ranks import Requirement, unmet
from wattmark.reports.documents import entry_document, leaderboard_document
from wattmark.reports.standings import breakdown_table, entry_reason, figures_table, standings_tables, status_words
from wattmark.reports.tables import TextTable, one_line

_GAP = 2
_NARROWEST_TEXT = 16

FAILED = 1


def print_leaderboard(board: Leaderboard) -> None:
    """The standings, group by group. Warnings are the caller's to print."""
    for table in standings_tables(board):
        print_table(table)


def print_entry(entry: Entry, glossary: Glossary) -> None:
    """One result, its classes first so that the headline stays on the screen. Warnings are the caller's to print."""
    console().print(one_line(f"{entry.name} under {entry.rules}"), style="bold", end="\n\n")
    if entry.score and entry.score.per_class:
        # A model may know many classes that the dataset has no object of.
        scored = {name: figures for name, figures in entry.score.per_class.items() if figures.get("truths") != 0}
        absent = [name for name in entry.score.per_class if name not in scored]
        notes = [f"The truth has no object of {listed(absent)}."] if absent else []
        print_table(replace(breakdown_table("Class", scored, glossary), notes=notes))
    if entry.metrics:
        print_table(figures_table(entry, glossary))
    if reason := entry_reason(entry):
        verdict = "not ranked" if entry.status == "ok" else status_words(entry)
        console().print(printable(f"{verdict}: {reason}"), style="bold red", soft_wrap=True)
    if entry.failure and entry.failure.detail:
        console().print(printable(entry.failure.detail), soft_wrap=True)


def print_table(table: TextTable) -> None:
    from rich import box
    from rich.segment import Segments
    from rich.table import Column, Table

    out = console()
    headings, texts, numeric = [one_line(name) for name in table.columns], table.texts(), table.numeric_columns()
    least, most = _widths(headings, texts, numeric)
    if table.title:
        out.print(one_line(table.title), style="bold")
    for part in _parts(least, table.key_columns, out.width):
        spare = out.width + _GAP - sum(least[index] + _GAP for index in part)
        widths = {}
        # Spare room goes to text first: a heading on two lines reads better than a name does.
        for index in sorted(part, key=lambda index: numeric[index]):
            widths[index] = min(most[index], least[index] + max(spare, 0))
            spare -= widths[index] - least[index]
        columns = [
            Column(headings[index], justify="right" if numeric[index] else "left", width=widths[index], overflow="fold")
            for index in part
        ]
        grid = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        for row in texts:
            grid.add_row(*(row[index] for index in part))
        room = out.options.update_width(max(out.width, out.width - spare))
        out.print(Segments(out.render(grid, room)), crop=False)
        out.print()
    for note in table.notes:
        out.print(one_line(note), style="dim", soft_wrap=True)
    if table.notes:
        out.print()


def _widths(headings: list[str], texts: list[list[str]], numeric: list[bool]) -> tuple[list[int], list[int]]:
    """For each column, the least width that breaks no number or heading word, and the width that breaks nothing."""
    from rich.cells import cell_len

    least, most = [], []
    for index, heading in enumerate(headings):
        cells = max((cell_len(row[index]) for row in texts), default=1)
        word = max(map(cell_len, heading.split()), default=1)
        least.append(max(word, cells if numeric[index] else min(cells, _NARROWEST_TEXT)))
        most.append(max(cell_len(heading), cells, 1))
    return least, most


def _parts(widths: Sequence[int], key_columns: int, room: int) -> Iterator[list[int]]:
    """Runs of columns that fit, each led by the key columns."""
    keys = list(range(min(key_columns, len(widths))))
    part = keys
    for index in range(len(keys), len(widths)):
        if part != keys and sum(widths[column] + _GAP for column in part) + widths[index] > room:
            yield part
            part = keys
        part = [*part, index]
    yield part


def warn_of_board(board: Leaderboard) -> None:
    """What only the holder of the truth should read: warnings, and each failure in its own words."""
    warn(board.warnings)
    for entry in (row.entry for row in board.rows):
        warn(f"{entry.name}: {warning}" for warning in entry.warnings)
        if entry.failure and entry.failure.detail:
            say(f"{entry.name}: {entry.failure.reason}: {entry.failure.detail}")


def show_board(board: Leaderboard, as_json: bool) -> None:
    warn_of_board(board)
    if as_json:
        print_json(leaderboard_document(board, private=True))
    else:
        print_leaderboard(board)


def conclude(entry: Entry, rules: Rules, requirements: list[Requirement], as_json: bool) -> None:
    """How `score` and `run` end: the entry is shown, and the exit status says whether it passed."""
    missed = unmet(requirements, entry.metrics)
    warn(entry.warnings)
    if as_json:
        print_json(entry_document(entry, private=True) | ({"unmet": missed} if requirements else {}))
    else:
        print_entry(entry, glossary_of(rules))
    for sentence in missed:
        say(sentence)
    if missed or entry.status != "ok":
        raise typer.Exit(FAILED)
