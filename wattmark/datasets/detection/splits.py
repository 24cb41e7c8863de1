"""A dataset's splits: what each format's module hands to the reader, and how one of them is found and chosen."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from wattmark.core.columns import Indices
from wattmark.core.detection import Boxes, DetectionTruth
from wattmark.core.errors import InputError, listed
from wattmark.core.rules import ReadOptions
from wattmark.files.folders import subfolders

Splits = Mapping[str, Callable[[ReadOptions], DetectionTruth]]
"""How to read each split, by name. Empty where a path is not in the format."""

WHOLE = "all"
"""The split that holds every image, and the only one of a dataset that is not divided."""

LEVELS_SEARCHED = 2
MOST_FOLDERS_SEARCHED = 30

_SPLIT_WORD = re.compile(r"(?:.*[\W_])?(trainval|train|val|test)(?:ing|id|idation)?[0-9]*(?:[\W_].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Dataset(DetectionTruth):
    """Truth, with what it takes to pair results with it."""

    image_ids: tuple[int | str, ...] | None = None
    """COCO's ids. `images` then holds the files' names, which is how every other format knows an image."""
    as_listed: Indices | None = None
    """The images in the order of the COCO file, which need not be that of their ids."""
    split: str | None = None
    names_file: Path | None = None
    """The user's list of what the numbers in a detector's answers stand for."""
    all_classes: Callable[[], tuple[str, ...]] | None = None
    """Those of every split. Where labels name their classes, one split may lack some."""


@dataclass(frozen=True, kw_only=True)
class DatasetWithRegions(Dataset):
    """A class of its own, since a record's hash of the truth covers every field."""

    ignored: Boxes
    """Regions that were not labelled, where a detection of any class is neither true nor false."""


def with_regions(truth: Dataset, regions: Sequence[tuple[int, Sequence[float]]]) -> Dataset:
    """`regions` has the image and the corners of each region to ignore that `dataset merge` has kept."""
    if not regions:
        return truth
    image, xyxy = zip(*regions, strict=True)
    ignored = Boxes(np.array(image, np.intp), np.zeros(len(image), np.intp), np.array(xyxy, np.float64))
    return DatasetWithRegions(**{item.name: getattr(truth, item.name) for item in fields(truth)}, ignored=ignored)


def sequences_or_none(videos: Sequence[str], images: Sequence[str]) -> tuple[str, ...] | None:
    """Where some images name their video, each of the others stands alone."""
    return tuple(video or image for video, image in zip(videos, images, strict=True)) if any(videos) else None


def split_of(truth: DetectionTruth) -> str | None:
    return truth.split if isinstance(truth, Dataset) else None


def kind_of_split(name: str) -> str | None:
    """`val` for `valid`, `val2017` and `obj_Validation_data`; likewise `train` and `test`."""
    word = _SPLIT_WORD.fullmatch(name)
    return word[1].lower() if word else None


def find_splits(path: Path, formats: Sequence[Callable[[Path], Splits]], levels: int = LEVELS_SEARCHED) -> Splits:
    """The splits of the dataset at `path`, or of the only one within it, or of its folders `train`, `val`, ..."""
    if splits := next(filter(None, (recognise(path) for recognise in formats)), None):
        return splits
    folders = subfolders(path) if levels and path.is_dir() else []
    if len(folders) > MOST_FOLDERS_SEARCHED:
        return {}
    inside = {folder.name: splits for folder in folders if (splits := find_splits(folder, formats, levels - 1))}
    if all(kind_of_split(name) and len(splits) == 1 for name, splits in inside.items()):
        return {name: read for name, splits in inside.items() for read in splits.values()}
    if len(inside) > 1:
        raise InputError(f"{path}: holds more than one dataset ({listed(inside)}); name the folder of one")
    return next(iter(inside.values()))


def choose_split(names: Sequence[str], wanted: str | None, path: Path) -> str:
    """The wanted split or, if none is wanted, the evident one: the only one, or the only one for testing."""
    named = [name for name in names if name != WHOLE]
    if wanted is None:
        held_out = _of_kind(named, "test") or _of_kind(named, "val")
        if len(choices := held_out or named or names) == 1:
            return choices[0]
        raise InputError(f"{path}: has several splits; choose {listed(names, 12)} with --split")
    same = [name for name in names if name == wanted] or [name for name in names if name.lower() == wanted.lower()]
    if len(choices := same or _of_kind(named, "val" if wanted in ("valid", "validation") else wanted.lower())) == 1:
        return choices[0]
    if not named and _is_named(path, wanted):
        return WHOLE
    remedy = f"choose {listed(names, 12)}" if named else "it is not divided, so leave out --split"
    raise InputError(f"{path}: has no split {wanted!r}; {remedy}")


def _of_kind(names: Sequence[str], kind: str) -> list[str]:
    return [name for name in names if kind_of_split(name) == kind]


def _is_named(path: Path, split: str) -> bool:
    """Whether the path is that split already, as `instances_val2017.json` or `labelData/test` is."""
    names = [path.stem, *path.absolute().parts[-2:]]
    return any(split.lower() in (kind_of_split(name), name.lower(), name.lower().rpartition("_")[2]) for name in names)
