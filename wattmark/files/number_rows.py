"""Rows of numbers with no header: splitting their lines, and reading a file of numbers alone."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec
import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.errors import InputError, counted
from wattmark.files.tables import NUMBER_CHARACTERS, PLAIN_NUMBER
from wattmark.files.text import decode_text, read_bytes

Place = Callable[[int], str]
Verbatim = Callable[[str], list[str] | None]
MAX_LINE_CHARACTERS = 1_000_000
BAD_LINES_SHOWN = 5
NUMBER = re.compile(rf"{PLAIN_NUMBER.pattern}|[+-]?(nan|inf(inity)?)", re.IGNORECASE)
# A spreadsheet's `#N/A` or `#DIV/0!` is a broken number, and skipping its row would shift the rest.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,6}[!?]).*")
_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
_DECIMAL_COMMA = re.compile(r"(?<![^\s;])([+-]?[0-9]*),(?=[0-9]+(?:[eE][+-]?[0-9]+)?(?![^\s;]))")
_QUOTED_COMMA = re.compile(r'"([+-]?[0-9]+),([0-9]+(?:[eE][+-]?[0-9]+)?)"')
_JSON_NUMBERS = msgspec.json.Decoder(list[float])


Key = TypeVar("Key", bound=Hashable)


class NameIndex(Generic[Key]):
    """Numbers names in the order in which they first appear, so that each is looked up once and not once a row."""

    def __init__(self) -> None:
        self._numbers: defaultdict[Key, int] = defaultdict(count().__next__)

    def __call__(self, names: Iterable[Key]) -> Indices:
        return np.fromiter(map(self._numbers.__getitem__, names), np.intp)

    @property
    def names(self) -> list[Key]:
        return list(self._numbers)


class Cells(NamedTuple):
    """One line of a table without a header."""

    line: int
    words: list[str]
    marked: bool
    """Whether the line ended in the mark, which is not among its words."""

    @property
    def trailing_numbers(self) -> int:
        """How many numbers follow the name, which is at least one word and may itself be a number."""
        rest = self.words[:0:-1]
        return next((at for at, word in enumerate(rest) if not NUMBER.fullmatch(word)), len(rest))


def as_floats(values: Sequence[object]) -> Floats:
    """A read-only array. `struct` copies Python's floats in two thirds of numpy's time."""
    return np.frombuffer(struct.pack(f"{len(values)}d", *values))


def split_lines(
    text: str, *, named: bool, mark: str | None = None, verbatim: Verbatim | None = None
) -> Iterator[Cells]:
    """The lines that hold something, however their cells are set apart, less comments and headings."""
    started = False
    for number, line in enumerate(text.splitlines(), start=1):
        if verbatim and (words := verbatim(line)):
            started = True
            yield Cells(number, words, False)
            continue
        if len(line) > MAX_LINE_CHARACTERS:
            line = f"{line[:80]} (cut)"
        line = line.strip().replace("\N{MINUS SIGN}", "-")
        # A name may hold a `#`, so in a table of names only a whole line is a comment.
        if not named or line.startswith("#"):
            line = _COMMENT.sub("", line)
        line = _QUOTED_COMMA.sub(r"\1.\2", line).replace('"', "").strip().rstrip(",;` \t")
        # A comma is a decimal mark where something else sets the cells apart.
        if ";" in line or "\t" in line or len(line.split()) > 4:
            line = _DECIMAL_COMMA.sub(r"\1.", line)
        words = _SEPARATOR.split(line)
        could_be_heading = not started and not line.startswith("#") and (not named or len(words) > 4)
        if line and not (could_be_heading and not any(map(NUMBER.fullmatch, words))):
            started, marked = True, len(words) > 1 and words[-1].lower() == mark
            yield Cells(number, words[:-1] if marked else words, marked)


def read_numbers(path: Path | str, columns: int | None = None) -> Floats:
    """Rows x columns, NaN and infinity included. Without `columns`, every row must be as long as the first."""
    data = read_bytes(path)
    rows = _plain_numbers(data, columns)
    if rows is None:
        lines = list(split_lines(decode_text(data, path), named=False))
        width = columns or (len(lines[0].words) if lines else 1)
        refuse_lines(path, ((cells, _number_fault(cells.words, width)) for cells in lines))
        rows = last_numbers(lines, width)
    two_whole = rows.shape[1] == 2 and b"." not in data and (rows == rows.round()).all() and rows[:, 1].any()
    if columns is None and two_whole and b"," in data:
        raise InputError(f"{path}: could hold one column with decimal commas or two without; write decimal points")
    return rows


def _number_fault(words: list[str], columns: int) -> str | None:
    if strangers := [word for word in words if not NUMBER.fullmatch(word)]:
        return f"{strangers[0][:40]!r} is not a number"
    return None if len(words) == columns else f"{counted(len(words), 'number')}, where a row needs {columns}"


def refuse_lines(path: Path | str, faults: Iterable[tuple[Cells, str | None]]) -> None:
    found = [f"{path}, line {cells.line}: {fault}" for cells, fault in faults if fault]
    if len(found) > BAD_LINES_SHOWN:
        found[BAD_LINES_SHOWN:] = [f"{path}: {counted(len(found) - BAD_LINES_SHOWN, 'more bad line')}"]
    if found:
        raise InputError(*found)


def last_numbers(lines: Sequence[Cells], columns: int) -> Floats:
    return np.array([float(word) for cells in lines for word in cells.words[-columns:]]).reshape(-1, columns)


def _plain_numbers(data: bytes, columns: int | None) -> Floats | None:
    """What programs write is nearly a JSON array, and parses three times as fast as one. None for anything else."""
    data = (data.replace(b"\r\n", b"\n") if b"\r" in data else data).rstrip() + b"\n"
    if b"," not in data:
        data = data.replace(b"\t", b",").replace(b" ", b",")
    separators = data.translate(None, NUMBER_CHARACTERS)
    columns = columns or separators.index(b"\n") + 1
    if separators != (b"," * (columns - 1) + b"\n") * (len(separators) // columns):
        return None
    try:
        return as_floats(_JSON_NUMBERS.decode(b"[%b]" % data[:-1].replace(b"\n", b","))).reshape(-1, columns)
    except msgspec.DecodeError:
        return None
