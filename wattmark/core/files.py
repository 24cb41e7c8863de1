"""Reading users' files: bytes, text, XML, JSON and TOML, with the stated limits and errors that name the file."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree
from xml.parsers import expat

import msgspec

from wattmark.core.errors import InputError

T = TypeVar("T")

MAX_FILE_BYTES = 4 << 30
IMAGE_SUFFIXES = frozenset({".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})

_BARE_NAN = re.compile(rb"(?<=[\s:,\[])(NaN|-?Infinity)(?=\s*[,\]}])")
_DIGITS = re.compile(r"([0-9]+)")


def read_bytes(path: Path | str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_FILE_BYTES:
                raise InputError(f"{path}: {size >> 20:,} MiB is past the limit of {MAX_FILE_BYTES >> 30} GiB a file")
            return file.readall()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def file_sha256(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def decode_text(data: bytes, path: Path | str) -> str:
    """Text from UTF-8 or UTF-16, with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None


def read_text(path: Path | str) -> str:
    return decode_text(read_bytes(path), path)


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


def read_toml(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.toml.decode(read_text(path), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _excerpt(data: bytes | str, message: str) -> str:
    """The line and text around the byte that the decoder names, which is how a NaN shows itself."""
    place = re.search(r"\(byte (\d+)\)", message)
    if place is None:
        return ""
    raw, at = data.encode(errors="replace") if isinstance(data, str) else data, int(place[1])
    line = raw.count(b"\n", 0, at) + 1
    near = " ".join(raw[max(0, at - 80) : at + 20].decode(errors="replace").split())
    return f", line {line}, near {near!r}"


def numeric_order(name: str) -> tuple[list[str | int], str]:
    """Sort key that puts `2.jpg` before `10.jpg`."""
    parts = _DIGITS.split(name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def is_clutter(name: str) -> bool:
    """What file managers and editors leave behind: `.DS_Store`, `._0.xml`, `__MACOSX`, `Thumbs.db`."""
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def scan(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's entries without the clutter, in no set order."""
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not is_clutter(entry.name)]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}") from None


def file_names(folder: Path, *suffixes: str) -> list[str]:
    """Names of the files with one of these suffixes, in any letter case, in numeric order."""
    names = (entry.name for entry in scan(folder) if entry.name.lower().endswith(suffixes) and not entry.is_dir())
    return sorted(names, key=numeric_order)


def subfolders(folder: Path) -> list[Path]:
    """The folders directly inside, in numeric order."""
    return [folder / name for name in sorted((e.name for e in scan(folder) if e.is_dir()), key=numeric_order)]


def child(folder: Path, name: str) -> Path | None:
    """The entry of this name, whatever its letter case."""
    if (folder / name).exists():
        return folder / name
    if not folder.is_dir():
        return None
    return next((folder / entry.name for entry in scan(folder) if entry.name.casefold() == name.casefold()), None)
