"""Listing a folder as people see it: without clutter, in numeric order, in any letter case."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from wattmark.core.errors import InputError

IMAGE_SUFFIXES = frozenset({".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
_DIGITS = re.compile(r"([0-9]{1,255})")
_DECIMAL = re.compile(r"([0-9]{1,255})(?:\.([0-9]{1,255}))?")
_LONE_BYTE = re.compile("[\udc80-\udcff]")
_CLUTTER = frozenset({
    "#recycle", "#snapshot", "$recycle.bin", "@__thumb", "@eadir", "@recycle", "__macosx", "__pycache__", "desktop.ini",
    "ehthumbs.db", "icon\r", "lost+found", "system volume information", "thumbs.db",
})  # fmt: skip


def numeric_order(name: str) -> tuple[list[str | int], str]:
    """Sort key that puts `2.jpg` before `10.jpg`."""
    parts = _DIGITS.split(name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def in_frame_order(names: Iterable[str]) -> list[str]:
    """Frames in time order, for every task: by the numbers in their names, from left to right.

    Where the numbers do not tell all the frames apart, as in `a_1`, `a_2`, `b_1`, the words count too.
    """
    names = list(names)
    numbers = [_DECIMAL.findall(name) for name in names]
    # `0.25` is a time, and comes before `0.5`. No time is written `1.10` beside `1.9`: that is a count.
    fractions = {fraction for found in numbers for _, fraction in found if fraction}
    counts = len(set(map(len, fractions))) > 1 and any(part[0] != "0" == part[-1] for part in fractions)
    keys = [tuple((int(whole), int(part or 0) if counts else part) for whole, part in found) for found in numbers]
    if len(set(keys)) < len(keys):
        return sorted(names, key=lambda name: (numeric_order(name.casefold()), name))
    return [name for _, name in sorted(zip(keys, names, strict=True))]


def frame_names(folder: Path) -> list[str]:
    """The images directly inside, in time order."""
    suffixes = tuple(IMAGE_SUFFIXES)
    return in_frame_order(e.name for e in scan(folder) if e.name.lower().endswith(suffixes) and not e.is_dir())


def composed(name: str) -> str:
    """One spelling of a name: macOS stores `é` as two characters, and an old disk as a byte that is not UTF-8."""
    if name.isascii():
        return name
    name = _LONE_BYTE.sub(lambda byte: chr(ord(byte[0]) - 0xDC00), name)
    return unicodedata.normalize("NFC", name)


def is_clutter(name: str) -> bool:
    """What file managers, editors and storage servers leave behind: `._0.xml`, `Thumbs.db`, `@eaDir`."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER or name.endswith(":Zone.Identifier")


def scan(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's entries without the clutter, in no set order."""
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not is_clutter(entry.name)]
    except OSError as error:
        raise _unlisted(folder, error) from None


def names_in(folder: Path, suffixes: str | tuple[str, ...] = "") -> list[str]:
    """As `scan`, but quicker: only the names, and only those with one of these suffixes in any letter case."""
    try:
        return [name for name in os.listdir(folder) if name.casefold().endswith(suffixes) and not is_clutter(name)]
    except OSError as error:
        raise _unlisted(folder, error) from None


def _unlisted(folder: Path, error: OSError) -> InputError:
    return InputError(f"{folder}: cannot be listed: {error.strerror}")


def file_names(folder: Path, *suffixes: str) -> list[str]:
    """Names of the files with one of these suffixes, in any letter case, in numeric order."""
    names = (entry.name for entry in scan(folder) if entry.name.lower().endswith(suffixes) and not entry.is_dir())
    return sorted(names, key=numeric_order)


def subfolders(folder: Path) -> list[Path]:
    """The folders directly inside, in numeric order."""
    return [folder / name for name in sorted((e.name for e in scan(folder) if e.is_dir()), key=numeric_order)]


def child(folder: Path, name: str) -> Path | None:
    """The entry of this name, whatever its letter case and however its accents are stored."""
    if (folder / name).exists():
        return folder / name
    if not folder.is_dir():
        return None
    wanted = composed(name).casefold()
    return next(
        (
            folder / own
            for own in names_in(folder, wanted if wanted.isascii() else "")
            if composed(own).casefold() == wanted
        ),
        None,
    )


def folder_name(name: str) -> str:
    """A user's name for something, as one that any file system and address takes."""
    return "-".join(re.findall(r"\w+", name.casefold()))[:60] or "unnamed"
