"""Finding the images of a folder that has no labels."""

from collections.abc import Iterator
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.files.folders import frame_names, scan, subfolders

MOST_IMAGES = 1_000_000
DEEPEST = 4
_LABEL_SUFFIXES = (".csv", ".json", ".txt", ".xml", ".yaml", ".yml")


def images_under(folder: Path) -> list[Path]:
    """Folder by folder, each in time order."""
    images: list[Path] = []
    for inner in _folders(folder, DEEPEST):
        images += (inner / name for name in frame_names(inner))
        if len(images) > MOST_IMAGES:
            raise InputError(f"{folder}: is past the limit of {MOST_IMAGES:,} images")
    return images


def may_hold_labels(folder: Path) -> bool:
    names = (entry.name.lower() for inner in _folders(folder, DEEPEST) for entry in scan(inner))
    return any(name.endswith(_LABEL_SUFFIXES) and not name.startswith(("readme", "licen")) for name in names)


def _folders(folder: Path, depth: int) -> Iterator[Path]:
    yield folder
    for inner in subfolders(folder) if depth else ():
        yield from _folders(inner, depth - 1)
