"""The one text decoder, and XML and JSON through it, with the stated limits and errors that name the file."""

import gc
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree
from xml.parsers import expat

import msgspec

from wattmark.core.errors import InputError

T = TypeVar("T")

MAX_FILE_BYTES = 4 << 30

_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_BARE_NAN = re.compile(rb"(?<=[\s:,\[])(NaN|-?Infinity)(?=\s*[,\]}])")


def read_bytes(path: Path | str) -> bytes:
    try:
        # Without a file object, which takes as long to make as a label does to read.
        descriptor = os.open(path, _READ_ONLY)
        try:
            if (size := os.fstat(descriptor).st_size) > MAX_FILE_BYTES:
                raise InputError(f"{path}: {size >> 20:,} MiB is past the limit of {MAX_FILE_BYTES >> 30} GiB a file")
            parts = [os.read(descriptor, size + 1)]
            while more := os.read(descriptor, 1 << 16):
                parts.append(more)
            return b"".join(parts)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def file_sha256(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def decode_text(data: bytes, path: Path | str, *, ascii_only: bool = False) -> str:
    """Text from UTF-8 or UTF-16, with or without a byte-order mark.

    `ascii_only` drops all else, for a format in which nothing else matters. It may then be in any encoding, cut off,
    or mixed with a serial port's noise.
    """
    if ascii_only:
        return data.replace(b"\0", b"").decode("ascii", errors="ignore")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None


def read_text(path: Path | str, *, ascii_only: bool = False) -> str:
    return decode_text(read_bytes(path), path, ascii_only=ascii_only)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_utf8(path: Path | str) -> bytes:
    """The same text as bytes, for a JSON decoder. A large file that is plain UTF-8 already is not copied."""
    data = read_bytes(path)
    return data if json.detect_encoding(data) == "utf-8" else decode_text(data, path).encode()


def opening_text(path: Path) -> str:
    """Enough of a file to tell its format by. It starts with `[` for a JSON list, and `{` for an object."""
    with open(path, "rb") as file:
        return decode_text(file.read(4096), path, ascii_only=True).lstrip()


def read_xml_bytes(path: Path | str) -> bytes:
    """Entity definitions are refused: no format here uses them, and XML bombs do."""
    data = read_bytes(path)
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise InputError(f"{path}: defines XML entities, which are refused because they can expand without bound")
    return data


def read_xml(path: Path | str) -> ElementTree.Element:
    """The root element."""
    data = read_xml_bytes(path)
    try:
        return ElementTree.fromstring(data)
    except ElementTree.ParseError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"{path}, line {error.position[0]}: broken or cut-off XML: {cause}") from None
    except (LookupError, ValueError) as error:
        raise InputError(f"{path}: {error}; save the file as UTF-8") from None


def decode_json(data: bytes | str, shape: type[T], path: Path | str) -> T:
    """JSON as the given type. Numbers may be quoted, as some exporters write them."""
    try:
        return msgspec.json.decode(data, type=shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {error}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: broken or cut-off JSON: {error}{_excerpt(data, str(error))}") from None
    except RecursionError:
        raise InputError(f"{path}: JSON is nested past the limit of about 1,000 levels") from None


def with_nan_quoted(data: bytes) -> bytes:
    """Python writes NaN and Infinity, which JSON lacks. Quoted, they decode, and a check can name their record."""
    return _BARE_NAN.sub(rb'"\1"', data) if b"NaN" in data or b"Infinity" in data else data


def read_json(path: Path | str, shape: type[T]) -> T:
    return decode_json(read_text(path), shape, path)


def _excerpt(data: bytes | str, message: str) -> str:
    """The line and text around the byte that the decoder names, which is how a NaN shows itself."""
    place = re.search(r"\(byte (\d+)\)", message)
    if place is None:
        return ""
    raw, at = data.encode(errors="replace") if isinstance(data, str) else data, int(place[1])
    line = raw.count(b"\n", 0, at) + 1
    near = " ".join(raw[max(0, at - 80) : at + 20].decode(errors="replace").split())
    return f", line {line}, near {near!r}"


@contextmanager
def collector_paused() -> Iterator[None]:
    """Best used as a decorator, so that the function's objects are freed before the collector wakes."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
