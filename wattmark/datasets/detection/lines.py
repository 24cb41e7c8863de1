"""Text files whose every line is a name and a few numbers."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.errors import InputError, Problems
from wattmark.core.files import read_text
from wattmark.datasets.detection.rows import ROWS_SHOWN, Coder, Place, as_columns

MAX_LINE_CHARACTERS = 10_000
DIFFICULT = "difficult"

_NUMBER = re.compile(r"[+-]?(([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]+)?|nan|inf(inity)?)", re.IGNORECASE)
_SPACES = re.compile(r"[\s;]+")
_COMMAS = re.compile(r"[\s,]+")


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
    record = np.dtype([("name", object), ("numbers", np.float64, (columns,))])
    coder = Coder[str]()
    names, numbers, difficult = [np.empty(0, np.intp)], [np.empty((0, columns))], []
    rows = 0
    with Problems() as problems:
        for file in files:
            try:
                text = read_text(file)
                table = _in_bulk(text, record)
                if table is None:
                    table, flagged = _line_by_line(file, text, record, shape, names_end_in_numbers)
                    difficult += [rows + row for row in flagged]
            except InputError as error:
                problems.add(*error.problems)
                continue
            names.append(coder(table["name"].tolist()))
            numbers.append(table["numbers"].copy())
            rows += len(table)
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


def _in_bulk(text: str, record: np.dtype[np.void]) -> np.ndarray | None:
    """The quick way, for the usual file: single words set apart by white space."""
    if not text or text.isspace():
        return np.empty(0, record)
    if text.startswith("#") or "\n#" in text or '"' in text or ";" in text or "," in text:
        return None
    try:
        return np.loadtxt(text.splitlines(), record, comments=None, ndmin=1)
    except ValueError:
        return None


def _line_by_line(
    file: Path, text: str, record: np.dtype[np.void], shape: str, names_end_in_numbers: bool
) -> tuple[np.ndarray, list[int]]:
    (columns,) = record["numbers"].shape
    names, numbers, difficult, problems = [], [], [], []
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
    table = np.empty(len(names), record)
    table["name"], table["numbers"] = names, as_columns(numbers, columns)
    return table, difficult
