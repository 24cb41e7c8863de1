"""Long JSON lists: decoded in pieces to save memory, on two cores, with every faulty record named."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from wattmark.core.errors import ROWS_SHOWN, InputError
from wattmark.files.text import decode_json, with_nan_quoted
from wattmark.files.two_cores import on_two_cores

T = TypeVar("T")
Part = TypeVar("Part")

PIECE_BYTES = 1 << 17
TWO_CORES_FROM_BYTES = 1 << 23

_BETWEEN_RECORDS = re.compile(rb"\}\s*(,)\s*\{")
JSON_FAULTS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def decode_document(data: bytes, shape: type[T], path: Path) -> T:
    """These files are large, so they are searched for NaN only once they have failed to decode."""
    try:
        return msgspec.json.decode(data, type=shape, strict=False)
    except JSON_FAULTS:
        return decode_json(with_nan_quoted(data), shape, path)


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


def decode_list(data: bytes, shape: type[T], path: Path, gather: Callable[[Iterable[list[T]]], Part]) -> list[Part]:
    """What `gather` makes of a JSON list's records, in one part or two. Each half of a long list gets a core."""

    def part(span: tuple[int, int]) -> Part:
        return gather(_pieces(data, shape, *span))

    middle = _BETWEEN_RECORDS.search(data, len(data) // 2) if len(data) > TWO_CORES_FROM_BYTES else None
    with suppress(*JSON_FAULTS):
        spans = [(0, middle.start(1)), (middle.end(1), len(data))] if middle else [(0, len(data))]
        return list(on_two_cores(part, spans))
    # A faulty record, or a cut that fell inside a string or an inner list: the whole file tells which.
    try:
        raw = decode_document(data, list[msgspec.Raw], path)
    except InputError as error:
        last = data.count(b'"bbox"')
        raise InputError(f"{error}, at about record {last:,}" if "truncated" in str(error) else str(error)) from None
    return [gather([decode_each(raw, shape, f"{path}, record")])]


def _pieces(data: bytes, shape: type[T], start: int, end: int) -> Iterator[list[T]]:
    """About a thousand records at a time, which stay in the processor's cache."""
    decoder = msgspec.json.Decoder(cast(Any, list)[shape], strict=False)
    while start < end:
        gap = _BETWEEN_RECORDS.search(data, start + PIECE_BYTES, end)
        stop = gap.start(1) if gap else end
        yield decoder.decode(b"".join([b"[" if start else b"", data[start:stop], b"]" if stop < len(data) else b""]))
        start = stop + 1
