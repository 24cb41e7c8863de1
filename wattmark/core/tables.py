"""CSV as people and spreadsheets save it: any separator, title rows, empty rows, decimal commas."""

import csv
import io
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.core.files import read_text

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
NO_VALUE = frozenset({"", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "na", "null", "none"})

_PLAIN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9])[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'](?=[0-9]{3}(?![0-9]))")
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?"),
}


@dataclass(frozen=True, slots=True)
class TableRow:
    line: int
    cells: Mapping[str, str]


@dataclass(frozen=True)
class Table:
    path: Path
    columns: tuple[str, ...]
    rows: list[TableRow]
    decimal_marks: frozenset[str]
    """The marks that the table's unambiguous numbers use, which settles what `1,234` means."""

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
        mark = _decimal_mark(text)
        if _EITHER_WAY.fullmatch(text):
            if len(self.decimal_marks) == 1:
                (mark,) = self.decimal_marks
            elif self.decimal_marks or "," in text:
                raise InputError(
                    f"{self.place(row)}: {column} {cell!r} could hold a decimal mark or a thousands separator; "
                    "write decimal points and no separators"
                )
        mark = mark or "."
        if _GROUPED[mark].fullmatch(text):
            text = text.replace("," if mark == "." else ".", "")
        text = text.replace(mark, ".")
        if not _PLAIN.fullmatch(text) or not math.isfinite(value := float(text)):
            raise InputError(f"{self.place(row)}: {column} {cell!r} is not a finite number")
        return value / scale


def column_key(heading: str) -> str:
    """`Energy (J)` and `energy_j` name the same column."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def read_table(path: Path, required: Collection[str], aliases: Mapping[str, str] | None = None) -> Table:
    """The rows below the first line that names all the `required` columns. `aliases` maps other names to ours."""
    text = read_text(path)
    try:
        separator, header_line, columns = _find_header(path, text, required, aliases or {})
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
        numbered = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}: broken or cut-off CSV: {error}") from None
    if twice := sorted({column for column in columns if column and columns.count(column) > 1}):
        raise InputError(f"{path}, line {header_line}: more than one column is named {', '.join(twice)}")
    header = next(cells for line, cells in numbered if line == header_line)
    rows = []
    for line, cells in numbered:
        if line <= header_line or not any(cells) or cells == header:
            continue
        if any(cells[len(columns) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(columns)} headings; "
                f"put quotes around text that holds {separator!r}"
            )
        rows.append(TableRow(line, {column: cell for column, cell in zip(columns, cells, strict=False) if column}))
    marks = {_decimal_mark(cell.removesuffix("%")) for row in rows for cell in row.cells.values()}
    return Table(path, tuple(filter(None, columns)), rows, frozenset(filter(None, marks)))


def _find_header(
    path: Path, text: str, required: Collection[str], aliases: Mapping[str, str]
) -> tuple[str, int, list[str]]:
    head = list(islice(io.StringIO(text, newline=None), HEADER_WITHIN_ROWS))
    candidates = [
        (separator, number, [aliases.get(key, key) for key in map(column_key, cells)])
        for number, line in enumerate(head, start=1)
        for separator in SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    best = max(candidates, key=lambda found: sum(column in found[2] for column in required), default=(",", 0, []))
    if missing := [column for column in required if column not in best[2]]:
        raise InputError(f"{path}: no column named {', '.join(missing)}; the header needs {', '.join(required)}")
    return best


def _decimal_mark(text: str) -> str | None:
    """The decimal mark of a number that can be read only one way."""
    if _EITHER_WAY.fullmatch(text):
        return None
    for mark, grouped in _GROUPED.items():
        if grouped.fullmatch(text) or (mark in text and _PLAIN.fullmatch(text.replace(mark, "."))):
            return mark
    return None
