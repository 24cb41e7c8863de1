"""Text files whose every line is a name and a few numbers."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, cast

import msgspec
import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.errors import InputError, Problems
from wattmark.core.files import read_text
from wattmark.datasets.detection.rows import ROWS_SHOWN, Coder, Place, as_columns, as_floats

MAX_LINE_CHARACTERS = 10_000
DIFFICULT = "difficult"

_NUMBER = re.compile(r"[+-]?(([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]+)?|nan|inf(inity)?)", re.IGNORECASE)
_SPACES = re.compile(r"[\s;]+")
_COMMAS = re.compile(r"[\s,]+")
_COMMENT = re.compile(r"(^|[\r\n])[ \t]*#")
_VALUES = msgspec.json.Decoder(list[str | float])


class _Table(NamedTuple):
    names: list[str]
    numbers: Floats


@dataclass(frozen=True)
class Lines:
    """The rows of several files, one after another."""

    file: Indices
    names: list[str]
    name: Indices
    """Index into `names`."""
    numbers: Floats
    difficult: Flags
    """Whether the line ends in the word."""
    place: Place


@dataclass(frozen=True)
class Line:
    number: int
    words: list[str]
    difficult: bool

    @property
    def trailing_numbers(self) -> int:
        """How many numbers follow the name, which is at least one word and may itself be a number."""
        rest = self.words[:0:-1]
        return next((at for at, word in enumerate(rest) if not _NUMBER.fullmatch(word)), len(rest))


def split_lines(text: str) -> Iterator[Line]:
    """The lines that hold something, however their values are set apart, less comments and a heading."""
    started = False
    for number, line in enumerate(text.splitlines(), start=1):
        line = line[:MAX_LINE_CHARACTERS].replace('"', " ")
        words = [word for word in _SPACES.split(line) if word]
        # Between values that are already set apart, a comma is a decimal mark.
        if len(words) < 5 or any(word.endswith(",") or word.count(",") > 1 for word in words):
            words = [word for word in _COMMAS.split(line.replace(";", " ")) if word]
        is_heading = not started and len(words) > 4 and not any(map(_NUMBER.fullmatch, words))
        if words and not words[0].startswith("#") and not is_heading:
            started = True
            difficult = len(words) > 1 and words[-1].lower() == DIFFICULT
            yield Line(number, words[: len(words) - difficult], difficult)


def read_lines(files: Sequence[Path], columns: int, shape: str, *, names_end_in_numbers: bool = False) -> Lines:
    """`shape` words a line for error messages. A name may hold spaces."""
    coder = Coder[str]()
    names, numbers, difficult = [np.empty(0, np.intp)], [np.empty((0, columns))], []
    rows = 0
    with Problems() as problems:
        for file in files:
            try:
                text = read_text(file)
                table = _in_bulk(text, columns)
                if table is None:
                    table, flagged = _line_by_line(file, text, columns, shape, names_end_in_numbers)
                    difficult += [rows + row for row in flagged]
            except InputError as error:
                problems.add(*error.problems)
                continue
            names.append(coder(table.names))
            numbers.append(table.numbers)
            rows += len(table.names)
    lengths = [len(part) for part in names[1:]]
    starts = [0, *accumulate(lengths)]
    line_numbers = lru_cache(1)(lambda at: [line.number for line in split_lines(read_text(files[at]))])

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return f"{files[at]}, line {line_numbers(at)[row - starts[at]]}"

    is_difficult = np.zeros(rows, bool)
    is_difficult[difficult] = True
    file_of_row = np.repeat(np.arange(len(files)), lengths)
    return Lines(file_of_row, coder.names, np.concatenate(names), np.concatenate(numbers), is_difficult, place)


def _in_bulk(text: str, columns: int) -> _Table | None:
    """The quick ways, for the usual file: single words set apart by white space."""
    if not text or text.isspace():
        return _Table([], np.empty((0, columns)))
    if any(mark in text for mark in '";,') or ("#" in text and _COMMENT.search(text)):
        return None
    if table := _as_json(text, columns):
        return table
    record = np.dtype([("name", object), ("numbers", np.float64, (columns,))])
    try:
        rows = np.loadtxt(text.splitlines(), record, comments=None, ndmin=1)
    except ValueError:
        return None
    return _Table(rows["name"].tolist(), rows["numbers"].copy())


def _as_json(text: str, columns: int) -> _Table | None:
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
        values = _VALUES.decode(b'["' + data.tobytes().replace(b'"', b'",').replace(b"\n", b',"') + b"]")
        names = cast(list[str], values[:: columns + 1])
        del values[:: columns + 1]
        numbers = as_floats(values)
    except (msgspec.DecodeError, struct.error):
        return None
    is_regular = all(names) and len(numbers) == len(spaces) == columns * (np.count_nonzero(data == ord("\n")) + 1)
    return _Table(names, numbers.reshape(-1, columns)) if is_regular else None


def _line_by_line(
    file: Path, text: str, columns: int, shape: str, names_end_in_numbers: bool
) -> tuple[_Table, list[int]]:
    names: list[str] = []
    problems: list[str] = []
    numbers, difficult = [], []
    for line in split_lines(text):
        found = line.trailing_numbers
        if found == columns or (found > columns and names_end_in_numbers):
            if line.difficult:
                difficult.append(len(names))
            names.append(" ".join(line.words[:-columns]))
            numbers.append([float(word.replace(",", ".")) for word in line.words[-columns:]])
        elif len(problems) < ROWS_SHOWN:
            problems.append(f"{file}, line {line.number}: {' '.join(line.words)[:80]!r} is not `{shape}`")
        else:
            break
    if problems:
        raise InputError(*problems[:-1], f"{problems[-1]}; the line is cut off, or in another format")
    return _Table(names, as_columns(numbers, columns)), difficult
