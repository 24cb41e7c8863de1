"""Rows of a name and then numbers, from many files at once, as in label and result files."""

import os
import re
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Literal, cast

import msgspec
import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.errors import InputError
from wattmark.core.two_cores import FILES_A_PART, in_parts, on_two_cores
from wattmark.files.number_rows import (
    NUMBER,
    Cells,
    NameIndex,
    Place,
    as_floats,
    last_numbers,
    refuse_lines,
    split_lines,
)
from wattmark.files.text import read_text

PIECE_CHARACTERS = 1 << 15
TWO_CORES_FROM_BYTES = 1 << 20
_JSON_VALUES = msgspec.json.Decoder(list[str | float])
_COMMENT_LINE = re.compile(r"(^|[\r\n])[ \t]*#")


@dataclass(frozen=True)
class NamedRows:
    """The rows of several files, one after another."""

    file: Indices
    names: list[str]
    name: Indices
    """Index into `names`."""
    numbers: Floats
    marked: Flags
    place: Place
    longer: Mapping[int, list[float]]
    """All the numbers of each row that has more than `numbers` holds."""


@dataclass
class _Part:
    """The rows of those files that a core reads in one go."""

    names: list[str] = field(default_factory=list)
    name: list[Indices] = field(default_factory=list)
    numbers: list[Floats] = field(default_factory=list)
    marked: list[int] = field(default_factory=list)
    longer: dict[int, list[float]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    rows: int = 0

    def add(self, name: Indices, numbers: Floats) -> None:
        self.name.append(name)
        self.numbers.append(numbers)
        self.rows += len(name)

    def cut_to_size(self, lines: list[Cells], columns: int, *, keep_surplus: bool) -> tuple[list[str], Floats]:
        """The names and numbers of the next file's lines. Their marks and further numbers are noted."""
        for row, cells in enumerate(lines, self.rows):
            if cells.marked:
                self.marked.append(row)
            if keep_surplus and (found := cells.trailing_numbers) > columns:
                self.longer[row] = list(map(float, cells.words[-found:]))
                del cells.words[columns - found :]
        return [" ".join(cells.words[:-columns]).strip() for cells in lines], last_numbers(lines, columns)


def read_named_rows(
    files: Sequence[Path],
    columns: int,
    shape: str,
    *,
    mark: str | None = None,
    surplus: Literal["refused", "in the name", "kept"] = "refused",
    is_name: Callable[[str], bool] | None = None,
) -> NamedRows:
    """Lines of a name, which may hold spaces, and then numbers. `shape` words a line for error messages.

    `surplus` is what becomes of further numbers. `is_name` knows the names that hold separators or begin as comments.
    """

    def verbatim(line: str) -> list[str] | None:
        for separator in (None, ",", ";"):
            name, *rest = (word.strip() for word in line.rsplit(separator, columns) or [""])
            if len(rest) == columns and all(map(NUMBER.fullmatch, rest)) and is_name and is_name(name.strip('"')):
                return [name.strip('"'), *rest]
        return None

    def lines_of(text: str) -> list[Cells]:
        return list(split_lines(text, named=True, mark=mark, verbatim=verbatim if is_name else None))

    def fault(cells: Cells) -> str | None:
        if (found := cells.trailing_numbers) == columns or (found > columns and surplus != "refused"):
            return None
        return f"{' '.join(cells.words)[:80]!r} is not `{shape}`; the line is cut off, or in another format"

    def read_part(part: Sequence[Path]) -> _Part:
        found, index = _Part(), NameIndex[str]()
        for file in part:
            try:
                text = read_text(file)
                if (plain := _plain_named_rows(text, columns)) is None:
                    lines = lines_of(text)
                    refuse_lines(file, ((cells, fault(cells)) for cells in lines))
                    plain = found.cut_to_size(lines, columns, keep_surplus=surplus == "kept")
                found.add(index(plain[0]), plain[1])
            except InputError as error:
                found.faults += error.problems
        found.names = index.names
        return found

    parts = list(on_two_cores(read_part, _parts(files)))
    if faults := [fault for part in parts for fault in part.faults]:
        raise InputError(*faults)
    longer: dict[int, list[float]] = {}
    index, names, marked, first = NameIndex[str](), [np.empty(0, np.intp)], [], 0
    for part in parts:
        names.append(index(part.names)[np.concatenate([np.empty(0, np.intp), *part.name])])
        marked += [first + row for row in part.marked]
        longer |= {first + row: found for row, found in part.longer.items()}
        first += part.rows
    numbers = [np.empty((0, columns)), *(found for part in parts for found in part.numbers)]
    starts = np.cumsum(list(map(len, numbers))).tolist()
    line_numbers = lru_cache(1)(lambda at: [cells.line for cells in lines_of(read_text(files[at]))])

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return f"{files[at]}, line {line_numbers(at)[row - starts[at]]}"

    is_marked = np.zeros(starts[-1], bool)
    is_marked[marked] = True
    file_of_row = np.repeat(np.arange(len(files)), np.diff(starts))
    return NamedRows(file_of_row, index.names, np.concatenate(names), np.concatenate(numbers), is_marked, place, longer)


def _parts(files: Sequence[Path]) -> list[Sequence[Path]]:
    """Enough in each to be worth sending from one core to another."""
    with suppress(OSError):
        if len(files) < FILES_A_PART and sum(map(os.path.getsize, files)) > TWO_CORES_FROM_BYTES:
            return in_parts(files, len(files) // 8 + 1)
    return in_parts(files, FILES_A_PART)


def _plain_named_rows(text: str, columns: int) -> tuple[list[str], Floats] | None:
    """The quick ways, for the usual file: single words set apart by white space. None for anything else."""
    if not text or text.isspace():
        return [], np.empty((0, columns))
    if any(sign in text for sign in '";,') or ("#" in text and _COMMENT_LINE.search(text)):
        return None
    # In pieces, whose numbers stay in the processor's cache and need no fresh memory.
    pieces = [_named_rows_as_json(piece, columns) for piece in _pieces(text.rstrip())]
    if len(whole := list(filter(None, pieces))) == len(pieces):
        return list(chain.from_iterable(names for names, _ in whole)), np.concatenate([numbers for _, numbers in whole])
    record = np.dtype([("name", object), ("numbers", np.float64, (columns,))])
    try:
        table = np.loadtxt(text.splitlines(), record, comments=None, ndmin=1)
    except ValueError:
        return None
    return table["name"].tolist(), table["numbers"].copy()


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while (stop := text.find("\n", start + PIECE_CHARACTERS)) >= 0:
        yield text[start:stop]
        start = stop + 1
    yield text[start:]


def _named_rows_as_json(text: str, columns: int) -> tuple[list[str], Floats] | None:
    """Lines with single spaces, rewritten as one JSON list, whose numbers msgspec reads twice as fast as numpy.

    Every `columns`-th space gets the quote that closes a name, so a line of another length breaks the list.
    """
    if not text.isascii() or "\\" in text:
        return None
    data = np.frombuffer(bytearray(text.rstrip(), "ascii"), np.uint8)
    spaces = np.flatnonzero(data == ord(" "))
    data[spaces] = ord(",")
    data[spaces[::columns]] = ord('"')
    try:
        values = _JSON_VALUES.decode(b'["' + data.tobytes().replace(b'"', b'",').replace(b"\n", b',"') + b"]")
        names = cast(list[str], values[:: columns + 1])
        del values[:: columns + 1]
        numbers = as_floats(values)
    except (msgspec.DecodeError, struct.error):
        return None
    is_regular = all(names) and len(numbers) == len(spaces) == columns * (np.count_nonzero(data == ord("\n")) + 1)
    return (names, numbers.reshape(-1, columns)) if is_regular else None
