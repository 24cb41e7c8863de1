"""The one table reader, for tables as people, programs and spreadsheets save them.

Any separator, title rows, empty rows and decimal commas are read. Here a header names the columns;
`number_rows` is for columns that go by their place.
"""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from wattmark.core.errors import InputError, did_you_mean
from wattmark.files.text import read_text

"""Words for where a row stands: the file, and the line or record."""
"""The words of a line that must not be split as others are."""

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
NO_VALUE = frozenset({"", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "na", "null", "none"})

PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9])[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'](?=[0-9]{3}(?![0-9]))")
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_UNIT_AFTER = re.compile(r" ?(%|[a-zA-Z\u00b5\u03bc]{1,2})$")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?"),
}


@dataclass(frozen=True, slots=True)
class TableRow:
    line: int
    cells: Mapping[str, str]


class Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    path: Path
    columns: tuple[str, ...]
    rows: list[TableRow]
    separator: str
    used: Collection[str]
    """The columns that may settle what `1,234` means in another. Any other may hold a list or a version."""
    _marks: dict[str, set[str]] = field(default_factory=dict)

    def cells(self, column: str) -> list[str]:
        return [row.cells.get(column, "") for row in self.rows]

    def place(self, row: TableRow) -> str:
        return f"{self.path}, line {row.line}"

    def number(self, row: TableRow, column: str) -> float | None:
        """The finite number in a cell, or None where the cell is empty or the column absent."""
        cell = row.cells.get(column, "")
        if cell.lower() in NO_VALUE:
            return None
        text = _SPACED_THOUSANDS.sub("", cell.replace("\N{MINUS SIGN}", "-"))
        scale = 100 if text.endswith("%") else 1
        text = text.removesuffix("%").rstrip()
        mark = self._settled_mark(column, text[-4]) if _EITHER_WAY.fullmatch(text) else _decimal_mark(text) or "."
        if mark is None:
            raise InputError(
                f"{self.place(row)}: {column} {cell!r} can be read two ways, with a decimal mark or a thousands "
                f"separator; write it as {text}0 or as {text[:-4]}{text[-3:]}"
            )
        if _GROUPED[mark].fullmatch(text):
            text = text.replace("," if mark == "." else ".", "")
        text = text.replace(mark, ".")
        if not PLAIN_NUMBER.fullmatch(text) or not math.isfinite(value := float(text)):
            raise InputError(f"{self.place(row)}: {column} {cell[:80]!r} is not a finite number")
        return value / scale

    def _settled_mark(self, column: str, written: str) -> str | None:
        """The decimal mark for a number such as `1.234`, in which `written` stands before the last three digits."""
        if marks := self._marks_in([column]) or self._marks_in(self.used):
            return marks.pop() if len(marks) == 1 else None
        # Semicolons are the separator where a comma is the decimal mark, and a point may then group thousands.
        has_commas = self.separator != "," and "," in self._marks_in(self.columns)
        if written == ",":
            return "," if has_commas else None
        return None if has_commas or self.separator == ";" else "."

    def _marks_in(self, columns: Collection[str]) -> set[str]:
        for column in set(columns) - set(self._marks):
            numbers = {_UNIT_AFTER.sub("", cell) for cell in set(self.cells(column))}
            self._marks[column] = set(filter(None, map(_decimal_mark, numbers)))
        return {mark for column in columns for mark in self._marks[column]}


def column_key(heading: str) -> str:
    """`Energy (J)` and `energy_j` name the same column."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def read_table(
    path: Path, required: Collection[str], aliases: Mapping[str, str] | None = None, *, optional: Collection[str] = ()
) -> Table:
    """The rows below the first line that names all the `required` columns. `aliases` maps other names to ours.

    `optional` are the other columns whose numbers will be read.
    """
    text, ours = read_text(path), aliases or {}
    candidates = [
        header._replace(cells=[ours.get(key, key) for key in map(column_key, header.cells)])
        for header in opening_rows(path, text)
    ]
    best = max(
        candidates,
        key=lambda found: [sum(column in found.cells for column in wanted) for wanted in (required, optional)],
        default=Header(",", 0, []),
    )
    if missing := [column for column in required if column not in best.cells]:
        headings = {heading for found in candidates for heading in found.cells} - set(required)
        named = ", ".join(column + did_you_mean(column, headings) for column in missing)
        raise InputError(f"{path}: no column named {named}; the header needs {', '.join(required)}")
    return table_under(path, text, best, [*required, *optional])


def opening_rows(path: Path, text: str, separators: str = SEPARATORS) -> list[Header]:
    """Each line that could be the header, split in each way."""
    head = list(islice(io.StringIO(text, newline=None), HEADER_WITHIN_ROWS))
    try:
        return [
            Header(separator, number, [cell.strip() for cell in cells])
            for number, line in enumerate(head, start=1)
            for separator in separators
            for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
        ]
    except csv.Error as error:
        raise InputError(f"{path}: broken or cut-off CSV: {error}") from None


def table_under(path: Path, text: str, header: Header, used: Collection[str]) -> Table:
    """The rows below the header's line, with its cells as the names of their columns."""
    separator, header_line, columns = header
    try:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
        numbered = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}: broken or cut-off CSV: {error}") from None
    if twice := sorted(column for column, times in Counter(columns).items() if column and times > 1):
        raise InputError(f"{path}, line {header_line}: more than one column is named {', '.join(twice)}")
    headings = next((cells for line, cells in numbered if line == header_line), None)
    rows = []
    for line, cells in numbered:
        if line <= header_line or not any(cells) or cells in (headings, ["```"]):
            continue
        if any(cells[len(columns) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(columns)} headings; "
                f"put quotes around text that holds {separator!r}"
            )
        rows.append(TableRow(line, {column: cell for column, cell in zip(columns, cells, strict=False) if column}))
    return Table(path, tuple(filter(None, columns)), rows, separator, used)


def _decimal_mark(text: str) -> str | None:
    """The decimal mark of a number that can be read only one way."""
    if _EITHER_WAY.fullmatch(text):
        return None
    for mark, grouped in _GROUPED.items():
        if grouped.fullmatch(text) or (mark in text and PLAIN_NUMBER.fullmatch(text.replace(mark, "."))):
            return mark
    return None
