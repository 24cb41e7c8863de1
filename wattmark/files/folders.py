"""Listing a folder as people see it: without clutter, in numeric order, in any letter case."""

import os
import re
from pathlib import Path

from wattmark.core.errors import InputError

IMAGE_SUFFIXES = frozenset({".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
_DIGITS = re.compile(r"([0-9]+)")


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


def folder_name(name: str) -> str:
    """A user's name for something, as one that any file system and address takes."""
    return "-".join(re.findall(r"\w+", name.casefold()))[:60] or "unnamed"
