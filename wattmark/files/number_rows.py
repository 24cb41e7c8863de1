"""Rows of numbers with no header, as in label and result files. A row may start with a name."""

import os
import re
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar, cast

import msgspec
import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.errors import InputError, counted
from wattmark.files.tables import NUMBER_CHARACTERS, PLAIN_NUMBER
from wattmark.files.text import decode_text, read_bytes, read_text
from wattmark.files.two_cores import FILES_A_PART, in_parts, on_two_cores

Place = Callable[[int], str]
Verbatim = Callable[[str], list[str] | None]
MAX_LINE_CHARACTERS = 1_000_000
BAD_LINES_SHOWN = 5
PIECE_CHARACTERS = 1 << 15
TWO_CORES_FROM_BYTES = 1 << 20
_NUMBER = re.compile(rf"{PLAIN_NUMBER.pattern}|[+-]?(nan|inf(inity)?)", re.IGNORECASE)
# A spreadsheet's `#N/A` or `#DIV/0!` is a broken number, and skipping its row would shift the rest.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,6}[!?]).*")
_COMMENT_LINE = re.compile(r"(^|[\r\n])[ \t]*#")
_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
_DECIMAL_COMMA = re.compile(r"(?<![^\s;])([+-]?[0-9]*),(?=[0-9]+(?:[eE][+-]?[0-9]+)?(?![^\s;]))")
_QUOTED_COMMA = re.compile(r'"([+-]?[0-9]+),([0-9]+(?:[eE][+-]?[0-9]+)?)"')
_JSON_NUMBERS, _JSON_VALUES = msgspec.json.Decoder(list[float]), msgspec.json.Decoder(list[str | float])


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
        return next((at for at, word in enumerate(rest) if not _NUMBER.fullmatch(word)), len(rest))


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
        return [" ".join(cells.words[:-columns]).strip() for cells in lines], _last_numbers(lines, columns)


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
        if line and not (could_be_heading and not any(map(_NUMBER.fullmatch, words))):
            started, marked = True, len(words) > 1 and words[-1].lower() == mark
            yield Cells(number, words[:-1] if marked else words, marked)


def read_numbers(path: Path | str, columns: int | None = None) -> Floats:
    """Rows x columns, NaN and infinity included. Without `columns`, every row must be as long as the first."""
    data = read_bytes(path)
    rows = _plain_numbers(data, columns)
    if rows is None:
        lines = list(split_lines(decode_text(data, path), named=False))
        width = columns or (len(lines[0].words) if lines else 1)
        _refuse_lines(path, ((cells, _number_fault(cells.words, width)) for cells in lines))
        rows = _last_numbers(lines, width)
    two_whole = rows.shape[1] == 2 and b"." not in data and (rows == rows.round()).all() and rows[:, 1].any()
    if columns is None and two_whole and b"," in data:
        raise InputError(f"{path}: could hold one column with decimal commas or two without; write decimal points")
    return rows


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
            if len(rest) == columns and all(map(_NUMBER.fullmatch, rest)) and is_name and is_name(name.strip('"')):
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
                    _refuse_lines(file, ((cells, fault(cells)) for cells in lines))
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


def _number_fault(words: list[str], columns: int) -> str | None:
    if strangers := [word for word in words if not _NUMBER.fullmatch(word)]:
        return f"{strangers[0][:40]!r} is not a number"
    return None if len(words) == columns else f"{counted(len(words), 'number')}, where a row needs {columns}"


def _refuse_lines(path: Path | str, faults: Iterable[tuple[Cells, str | None]]) -> None:
    found = [f"{path}, line {cells.line}: {fault}" for cells, fault in faults if fault]
    if len(found) > BAD_LINES_SHOWN:
        found[BAD_LINES_SHOWN:] = [f"{path}: {counted(len(found) - BAD_LINES_SHOWN, 'more bad line')}"]
    if found:
        raise InputError(*found)


def _last_numbers(lines: Sequence[Cells], columns: int) -> Floats:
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
