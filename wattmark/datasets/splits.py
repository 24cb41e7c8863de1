"""Datasets that keep each split in a folder of its own, with the images beside their labels."""

from collections.abc import Sequence
from pathlib import Path

from wattmark.core.errors import InputError, listed
from wattmark.core.files import child
from wattmark.datasets.family import ReadOptions


def choose_split(path: Path, wanted: str | None, splits: Sequence[str]) -> tuple[Path, list[str]]:
    """The split's folder, and any warning. `splits` starts with the default. `path` may be a split itself."""
    if not path.is_dir():
        raise InputError(f"{path}: is a file; name the dataset's folder")
    present = [folder for name in splits if (folder := child(path, name)) and folder.is_dir()]
    if wanted is None:
        if not present:
            return path, []
        if present[0].name.casefold() == splits[0]:
            return present[0], []
        if len(present) == 1:
            return present[0], [f"{path}: has no {splits[0]} split, so its only split, {present[0].name}, is used"]
        wanted = splits[0]
    # `test` also names a folder `testing`, and `val` one called `validation`.
    names = [wanted.casefold(), *(name for name in splits if name.startswith(wanted.casefold()))]
    for name in names:
        if (folder := child(path, name)) and folder.is_dir():
            return folder, []
    if path.resolve().name.casefold() in names:
        return path, []
    remedy = f"choose {listed(folder.name for folder in present)} with --split" if present else "leave out --split"
    raise InputError(f"{path}: has no split named {wanted!r}; {remedy}")


def refuse_relocation(rules: str, options: ReadOptions) -> None:
    """Ignoring these would let a user believe that other files were read."""
    for option, value in (("--images", options.images), ("--truth-format", options.truth_format)):
        if value:
            raise InputError(f"{rules} finds its labels and images by their layout; leave out {option}")
