"""The one table reader, for tables as people, programs and spreadsheets save them.

Any separator, title rows, empty rows and decimal commas are read. Here a header names the columns;
`number_rows` is for columns that go by their place.
"""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.errors import InputError, did_you_mean
from wattmark.files.text import collector_paused, read_text, with_plain_line_ends

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
NO_VALUE = frozenset({"", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "na", "null", "none"})

PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
NUMBER_CHARACTERS = b"0123456789.+-eE"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_DIGITS_ALIKE = str.maketrans("23456789", "11111111")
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
    by_column: Mapping[str, list[str]]
    lines: Indices
    """Each row's line in the file."""
    separator: str
    used: Collection[str]
    """The columns that may settle what `1,234` means in another. Any other may hold a list or a version."""
    _marks: dict[str, set[str]] = field(default_factory=dict, init=False)
    _plain: dict[str, Floats | None] = field(default_factory=dict, init=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.by_column)

    @cached_property
    def rows(self) -> list[TableRow]:
        return list(map(self.row, range(len(self.lines))))

    def row(self, at: int) -> TableRow:
        return TableRow(int(self.lines[at]), {column: cells[at] for column, cells in self.by_column.items()})

    def cells(self, column: str) -> list[str]:
        return self.by_column.get(column) or [""] * len(self.lines)

    def without(self, rows: Flags) -> "Table":
        kept = (~rows).tolist()
        by_column = {column: list(compress(cells, kept)) for column, cells in self.by_column.items()}
        return replace(self, by_column=by_column, lines=self.lines[~rows])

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

    def plain_numbers(self, column: str) -> Floats | None:
        """What `number` gives for every row, all at once, if each cell is a number as programs write it."""
        if (values := self._as_programs_write(column)) is None:
            return None
        # 1.234 has a decimal point if its column also has a number such as 0.5, or if no column has another style.
        is_settled = (
            "." in map(_decimal_mark, self.cells(column)[:HEADER_WITHIN_ROWS])
            or (self.separator == "," and all(self._as_programs_write(other) is not None for other in self.used))
            or "." not in "".join(self.cells(column))
        )
        return values if is_settled or self._settled_mark(column, ".") == "." else None

    def _as_programs_write(self, column: str) -> Floats | None:
        if column not in self._plain:
            self._plain[column] = _finite_floats(self.cells(column))
        return self._plain[column]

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
            # A mark does not depend on the digits, unless the first is a zero. That leaves few cells to look at.
            forms = set("\0".join(self.cells(column)).translate(_DIGITS_ALIKE).split("\0"))
            self._marks[column] = set(filter(None, (_decimal_mark(_UNIT_AFTER.sub("", form)) for form in forms)))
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
    head = [line[0] for line in islice(_LINE.finditer(text), HEADER_WITHIN_ROWS)]
    try:
        return [
            Header(separator, number, [cell.strip() for cell in cells])
            for number, line in enumerate(head, start=1)
            for separator in separators
            for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
        ]
    except csv.Error as error:
        raise InputError(f"{path}: broken or cut-off CSV: {error}") from None


@collector_paused()
def table_under(path: Path, text: str, header: Header, used: Collection[str]) -> Table:
    """The rows below the header's line, with its cells as the names of their columns."""
    separator, header_line, columns = header
    text = with_plain_line_ends(text)
    lines, cells = _even_columns(text, header) or _any_columns(path, text, header)
    if twice := sorted(column for column, times in Counter(columns).items() if column and times > 1):
        raise InputError(f"{path}, line {header_line}: more than one column is named {', '.join(twice)}")
    return Table(path, {name: own for name, own in zip(columns, cells, strict=True) if name}, lines, separator, used)


def _even_columns(text: str, header: Header) -> tuple[Indices, list[list[str]]] | None:
    """The quick way, for a long log: no quotes, and nothing under the header but whole rows. None for the rest."""
    separator, width = header.separator, len(header.cells)
    *above, body = text.rstrip("\n").split("\n", header.line)
    if '"' in text or "```" in body or separator == " " or len(above) < header.line:
        return None
    count = body.count("\n") + 1
    cells = body.replace("\n", f"{separator}\n{separator}").split(separator)
    if len(cells) != count * (width + 1) - 1 or cells[width :: width + 1].count("\n") != count - 1:
        return None
    columns = [cells[at :: width + 1] for at in range(width)]
    if not body.isascii() or any(space in body for space in " \t\v\f\x1c\x1d\x1e\x1f" if space != separator):
        columns = [list(map(str.strip, column)) for column in columns]
    if "" in columns[0] or (above and above[-1].partition(separator)[0].strip() in columns[0]):
        return None
    return np.arange(count) + header.line + 1, columns


def _any_columns(path: Path, text: str, header: Header) -> tuple[Indices, list[list[str]]]:
    width, headings, lines, rows = len(header.cells), None, [], []
    for line, cells in _split_rows(path, text, header.separator):
        if line == header.line:
            headings = cells
        if line <= header.line or not any(cells) or cells in (headings, ["```"]):
            continue
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {width} headings; "
                f"put quotes around text that holds {header.separator!r}"
            )
        lines.append(line)
        rows.append(cells + [""] * (width - len(cells)))
    return np.array(lines, np.intp), [[cells[at] for cells in rows] for at in range(width)]


def _split_rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield reader.line_num, list(map(str.strip, cells))
    except csv.Error as error:
        raise InputError(f"{path}: broken or cut-off CSV: {error}") from None


def _finite_floats(cells: list[str]) -> Floats | None:
    if not "".join(cells).encode(errors="replace").translate(None, NUMBER_CHARACTERS):
        with suppress(ValueError):
            if np.isfinite(values := np.fromiter(map(float, cells), np.float64, len(cells))).all():
                return values
    return None


def _decimal_mark(text: str) -> str | None:
    """The decimal mark of a number that can be read only one way."""
    if _EITHER_WAY.fullmatch(text):
        return None
    for mark, grouped in _GROUPED.items():
        if grouped.fullmatch(text) or (mark in text and PLAIN_NUMBER.fullmatch(text.replace(mark, "."))):
            return mark
    return None
