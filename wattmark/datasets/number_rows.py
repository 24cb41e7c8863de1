"""Text files that hold a row of numbers for each frame: boxes, labels and times."""

import re
import struct
from pathlib import Path

import msgspec
import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, counted
from wattmark.core.files import decode_text, read_bytes

BAD_LINES_SHOWN = 5

_NUMBER_CHARACTERS = b"0123456789.+-eE"
# A spreadsheet's `#N/A` or `#DIV/0!` is a broken number, and skipping its row would shift the rest.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,6}[!?]).*")
_SEPARATOR = re.compile(r"\s*,\s*|\s+")
_INNER_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9])")
_QUOTED_COMMA = re.compile(r'"([+-]?[0-9]+),([0-9]+(?:[eE][+-]?[0-9]+)?)"')
_JSON_NUMBERS = msgspec.json.Decoder(list[float])


def read_number_rows(path: Path | str, columns: int | None = None) -> Floats:
    """Rows x columns, NaN and infinity included. Without `columns`, every row must be as long as the first.

    Commas, semicolons, tabs or spaces separate. Empty rows, `#` comments and headings above the numbers are skipped.
    """
    data = read_bytes(path)
    rows = _plain_rows(data, columns)
    if rows is None:
        rows = _any_rows(decode_text(data, path), columns, path)
    if columns is None and rows.shape[1] == 2 and b"." not in data and b"," in data and _halves(rows):
        raise InputError(f"{path}: could hold one column with decimal commas or two without; write decimal points")
    return rows


def _halves(rows: Floats) -> bool:
    """Whether two columns could be the parts of one number before and after its comma."""
    return bool((rows == rows.round()).all() and rows[:, 1].any())


def _plain_rows(data: bytes, columns: int | None) -> Floats | None:
    """What programs write is nearly a JSON array, and parses three times as fast as one. None for anything else."""
    data = (data.replace(b"\r\n", b"\n") if b"\r" in data else data).rstrip() + b"\n"
    if b"," not in data:
        data = data.replace(b"\t", b",").replace(b" ", b",")
    separators = data.translate(None, _NUMBER_CHARACTERS)
    columns = columns or separators.index(b"\n") + 1
    if separators != (b"," * (columns - 1) + b"\n") * (len(separators) // columns):
        return None
    try:
        numbers = _JSON_NUMBERS.decode(b"[%b]" % data[:-1].replace(b"\n", b","))
    except msgspec.DecodeError:
        return None
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers)).reshape(-1, columns)


def _any_rows(text: str, columns: int | None, path: Path | str) -> Floats:
    rows: list[list[float | None]] = []
    faults = []
    for number, line in enumerate(text.splitlines(), start=1):
        cells = _cells(line)
        row = [_number(cell) for cell in cells]
        if not cells or (not rows and all(value is None for value in row) and not cells[0].startswith("#")):
            continue
        rows.append(row)
        columns = columns or len(row)
        if None in row:
            faults.append(f"{path}, line {number}: {cells[row.index(None)][:40]!r} is not a number")
        elif len(row) != columns:
            faults.append(f"{path}, line {number}: {counted(len(row), 'number')}, where a row needs {columns}")
    with Problems() as problems:
        problems.add(*faults[:BAD_LINES_SHOWN])
        if len(faults) > BAD_LINES_SHOWN:
            problems.add(f"{path}: {counted(len(faults) - BAD_LINES_SHOWN, 'more bad line')}")
    return np.array(rows, dtype=np.float64).reshape(-1, columns or 1)


def _cells(line: str) -> list[str]:
    line = _COMMENT.sub("", line).strip().rstrip(";").replace("\N{MINUS SIGN}", "-")
    # A comma is a decimal mark where something else separates, or where its number is in quotes.
    if ";" in line or "\t" in line:
        line = _INNER_COMMA.sub(".", line)
    line = _QUOTED_COMMA.sub(r"\1.\2", line).replace('"', "").replace(";", ",").rstrip(", \t")
    return _SEPARATOR.split(line) if line else []


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None
