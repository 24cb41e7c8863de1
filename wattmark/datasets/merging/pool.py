"""The images and objects of several datasets in one list, under names that are safe as files and never collide."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import Problems, did_you_mean, listed
from wattmark.datasets.detection.splits import WHOLE, Dataset, DatasetWithRegions

MAX_NAME_BYTES = 200

_UNSAFE = re.compile(r"^\.+|[^\w.-]+")


@dataclass(frozen=True)
class Source:
    name: str
    splits: Mapping[str, DetectionTruth]

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(name for truth in self.splits.values() for name in truth.classes))


class Object(NamedTuple):
    label: str
    xyxy: list[float]
    wh: list[float]
    difficult: bool
    crowd: bool
    occluded_percent: int
    area: float | None


@dataclass
class Picture:
    name: str
    source: int
    original_name: str
    file: Path | None
    wh: tuple[float, float] | None
    origin: int
    """The coordinate of the top-left pixel in `objects`."""
    sequence: str | None
    coco_id: int | str | None
    format: str = ""
    objects: list[Object] = field(default_factory=list)
    splits: list[str] = field(default_factory=list)
    ignored_xyxy: list[list[float]] = field(default_factory=list)
    lacks_people: bool = False
    """Whether its people have no labels, although the merged dataset has other classes than cyclists."""


def pictures_of(source: Source, number: int) -> list[Picture]:
    """Each image once, however many splits list it. Splits kept in separate files may reuse a name."""
    found: dict[tuple[object, ...], Picture] = {}
    for split, truth in source.splits.items():
        for picture in _pictures(truth, number):
            place = None if WHOLE in source.splits else picture.file or split
            key = (place, picture.original_name, repr(picture.objects) if place else None)
            found.setdefault(key, picture).splits.append(split)
    return list(found.values())


def _pictures(truth: DetectionTruth, source: int) -> list[Picture]:
    ids = truth.image_ids if isinstance(truth, Dataset) else None
    sizes = [None] * len(truth.images) if truth.image_wh is None else truth.image_wh.tolist()
    pictures = [
        Picture(
            name,
            source,
            name,
            truth.image_file(image),
            (size[0], size[1]) if size and size[0] > 0 and size[1] > 0 else None,
            truth.origin,
            truth.sequences[image] if truth.sequences and truth.sequences[image] != name else None,
            ids[image] if ids else None,
            truth.format,
        )
        for image, (name, size) in enumerate(zip(truth.images, sizes, strict=True))
    ]
    boxes = truth.boxes
    objects = map(
        Object,
        map(truth.classes.__getitem__, boxes.label.tolist()),
        boxes.xyxy.astype(np.float64).tolist(),
        boxes.sizes.astype(np.float64).tolist(),
        repeat(False) if truth.difficult is None else truth.difficult.tolist(),
        repeat(False) if truth.crowd is None else truth.crowd.tolist(),
        repeat(0) if truth.occluded_percent is None else truth.occluded_percent.tolist(),
        repeat(None) if truth.area is None else truth.area.tolist(),
    )
    for image, item in zip(boxes.image.tolist(), objects, strict=True):
        pictures[image].objects.append(item)
    if isinstance(truth, DatasetWithRegions):
        for image, xyxy in zip(truth.ignored.image.tolist(), truth.ignored.xyxy.tolist(), strict=True):
            pictures[image].ignored_xyxy.append(xyxy)
    return pictures


def give_unique_names(pictures: Sequence[Picture], sources: Sequence[Source]) -> int:
    """A name that is taken twice gains its source's name (a lone source: its split's), and then a number if need be.

    Letter case does not tell names apart, since many file systems ignore it. Returns how many names collided.
    """
    for picture in pictures:
        picture.name = safe_name(picture.original_name)
    times = Counter(picture.name.casefold() for picture in pictures)
    taken = {name for name, uses in times.items() if uses == 1}
    colliding = [picture for picture in pictures if times[picture.name.casefold()] > 1]
    candidates: dict[str, Iterator[str]] = {}
    for picture in colliding:
        prefix = sources[picture.source].name if len(sources) > 1 else picture.splits[-1]
        stem = safe_name(picture.name if prefix == WHOLE else f"{prefix}_{picture.name}")
        choices = candidates.setdefault(stem, _numbered(stem))
        picture.name = next(name for name in choices if name.casefold() not in taken)
        taken.add(picture.name.casefold())
    return len(colliding)


def _numbered(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))


def safe_name(name: str) -> str:
    """One word that names a file within its folder."""
    return _UNSAFE.sub("_", name).encode()[:MAX_NAME_BYTES].decode(errors="ignore") or "_"


def plain_number(value: float) -> float:
    """`12` for 12.0, since many readers of these formats take only integers."""
    return int(value) if value == int(value) else value


def new_names(sources: Sequence[Source], rename: Mapping[str, str], keep: Sequence[str]) -> list[dict[str, str]]:
    """For each source, the new name of each class that stays. The key `2:car` renames in the second source alone."""
    scoped = [{f"{number}:{name}": name for name in source.classes} for number, source in enumerate(sources, start=1)]
    names = [{name: rename.get(key, rename.get(name, name)) for key, name in keys.items()} for keys in scoped]
    old = list(dict.fromkeys(name for source in names for name in source))
    new = list(dict.fromkeys(name for source in names for name in source.values()))
    with Problems() as problems:
        for key, name in rename.items():
            if key not in old and not any(key in keys for keys in scoped):
                problems.add(
                    f"--rename: no class is named {key!r}{did_you_mean(key, old)}; there are {listed(old, 20)}"
                )
            if not name:
                problems.add(f"--rename: {key!r} needs a new name; to leave a class out, name the others with --keep")
        for name in keep:
            if name not in new:
                problems.add(
                    f"--keep: no class is named {name!r}{did_you_mean(name, new)}; "
                    f"after renaming there are {listed(new, 20)}"
                )
    return [{before: after for before, after in source.items() if not keep or after in keep} for source in names]
