"""Long JSON lists: decoded in pieces to save memory, on two cores, with every faulty record named."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
import numpy as np

from wattmark.core.errors import ROWS_SHOWN, InputError
from wattmark.core.two_cores import on_two_cores
from wattmark.files.text import MAX_FILE_BYTES, decode_json, read_utf8, with_nan_quoted

T = TypeVar("T")
Part = TypeVar("Part")
Json = bytes | memoryview

PIECE_BYTES = 1 << 17
PART_BYTES = 1 << 22

_BETWEEN_RECORDS = re.compile(rb"\}\s*(,)\s*\{")
JSON_FAULTS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def read_long_json(path: Path) -> Json:
    """As `read_utf8`. numpy asks for large pages, which takes a third of the time to fill and less to fork."""
    with suppress(OSError):  # `read_utf8` words the error.
        if PART_BYTES < path.stat().st_size <= MAX_FILE_BYTES:
            data = np.fromfile(path, np.uint8).data
            if json.detect_encoding(bytes(data[:4])) == "utf-8":
                return data
    return read_utf8(path)


def decode_document(data: Json, shape: type[T], path: Path) -> T:
    """These files are large, so they are searched for NaN only once they have failed to decode."""
    try:
        return msgspec.json.decode(data, type=shape, strict=False)
    except JSON_FAULTS:
        return decode_json(with_nan_quoted(bytes(data)), shape, path)


def decode_each(records: Sequence[msgspec.Raw], shape: type[T], place: str) -> list[T]:
    """`place` is followed by the number of each faulty record, counted from 1."""
    decoder = msgspec.json.Decoder(shape, strict=False)
    decoded, problems = [], []
    for number, record in enumerate(records, start=1):
        try:
            decoded.append(decoder.decode(record))
        except JSON_FAULTS as error:
            problems.append(f"{place} {number}: {error}")
            if len(problems) == ROWS_SHOWN:
                break
    if problems:
        raise InputError(*problems)
    return decoded


def decode_quickly(
    data: Json, shape: type[T], gather: Callable[[Iterable[list[T]]], Part], *, strict: bool
) -> list[Part] | None:
    """What `gather` makes of a JSON list's records, in parts that two cores share. None after any fault."""
    decoder = msgspec.json.Decoder(cast(Any, list)[shape], strict=strict)

    def part(span: tuple[int, int]) -> Part:
        # About a thousand records at a time, which stay in the processor's cache.
        return gather(decoder.decode(_as_list(data, *piece)) for piece in _spans(data, *span, PIECE_BYTES))

    with suppress(*JSON_FAULTS):
        return list(on_two_cores(part, list(_spans(data, 0, len(data), PART_BYTES))))
    return None


def decode_list(data: Json, shape: type[T], path: Path, gather: Callable[[Iterable[list[T]]], Part]) -> list[Part]:
    """The same, with an error that names each faulty record."""
    if parts := decode_quickly(data, shape, gather, strict=False):
        return parts
    # A faulty record, or a cut that fell inside a string or an inner list: the whole file tells which.
    try:
        raw = decode_document(data, list[msgspec.Raw], path)
    except InputError as error:
        last = bytes(data).count(b'"bbox"')
        raise InputError(f"{error}, at about record {last:,}" if "truncated" in str(error) else str(error)) from None
    return [gather([decode_each(raw, shape, f"{path}, record")])]


def _as_list(data: Json, start: int, stop: int) -> bytes:
    return b"".join([b"[" if start else b"", memoryview(data)[start:stop], b"]" if stop < len(data) else b""])


def _spans(data: Json, start: int, end: int, length: int) -> Iterator[tuple[int, int]]:
    """Cut at what look like the commas between records."""
    while gap := _BETWEEN_RECORDS.search(data, start + length, end):
        yield start, gap.start(1)
        start = gap.end(1)
    yield start, end
