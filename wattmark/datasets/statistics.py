"""What a detection dataset holds: counts by class, and how much of their frames the boxes cover."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import Problems, counted
from wattmark.datasets.images import read_size
from wattmark.datasets.merging.pool import Picture, Source, pictures_of

AREA_EDGES = (0.0, 0.0001, 0.001, 0.01, 0.04, 0.09, 0.25, 0.5)
"""Where each band of box area over frame area starts. The last has no end."""


@dataclass(frozen=True)
class ClassCounts:
    objects: int
    images: int
    difficult: int
    """Crowds included."""
    median_area_share: float | None


@dataclass(frozen=True)
class AreaBand:
    least: float
    below: float | None
    objects: int
    share: float
    cumulative_share: float


@dataclass(frozen=True)
class Statistics:
    format: str
    images: int
    images_without_objects: int
    objects: int
    sequences: int | None
    splits: Mapping[str, int]
    per_class: Mapping[str, ClassCounts]
    area_bands: Sequence[AreaBand]
    warnings: Sequence[str]


def describe(source: Source) -> tuple[Statistics, Floats]:
    """The figures, and each box's area over its frame's, where the frame's size is known."""
    pictures = pictures_of(source, 0)
    _measure_frames(pictures)
    rows: defaultdict[str, list[tuple[int, bool, float]]] = defaultdict(list)
    for image, picture in enumerate(pictures):
        frame = picture.wh[0] * picture.wh[1] if picture.wh else np.nan
        for item in picture.objects:
            rows[item.label].append(
                (image, item.difficult or item.crowd, max(item.wh[0], 0) * max(item.wh[1], 0) / frame)
            )
    columns = {name: np.array(rows[name], np.float64).reshape(-1, 3).T for name in source.classes}
    shares = np.concatenate([np.empty(0), *(share for _, _, share in columns.values())])
    known = shares[~np.isnan(shares)]
    warnings = list(dict.fromkeys(note for truth in source.splits.values() for note in truth.warnings))
    if len(known) < len(shares):
        warnings.append(
            f"the areas leave out {counted(len(shares) - len(known), 'box', 'boxes')} whose frame's size is unknown; "
            "name the images' folder with --images"
        )
    statistics = Statistics(
        next(iter(source.splits.values())).format,
        len(pictures),
        sum(not picture.objects for picture in pictures),
        len(shares),
        len({picture.sequence for picture in pictures if picture.sequence}) or None,
        {split: len(truth.images) for split, truth in source.splits.items()},
        {name: _class_counts(*column) for name, column in columns.items()},
        _bands(known),
        warnings,
    )
    return statistics, known


def _measure_frames(pictures: Sequence[Picture]) -> None:
    with Problems() as problems:
        for picture in pictures:
            if picture.objects and picture.file and not picture.wh:
                with problems.noting():
                    picture.wh = read_size(picture.file)


def _class_counts(image: Floats, difficult: Floats, area_share: Floats) -> ClassCounts:
    known = area_share[~np.isnan(area_share)]
    median = float(np.median(known)) if len(known) else None
    return ClassCounts(len(image), len(np.unique(image)), int(difficult.sum()), median)


def _bands(shares: Floats) -> list[AreaBand]:
    if not len(shares):
        return []
    counts = np.histogram(shares, [*AREA_EDGES, np.inf])[0]
    ends = [*AREA_EDGES[1:], None]
    return [
        AreaBand(least, below, count, count / len(shares), so_far / len(shares))
        for least, below, count, so_far in zip(AREA_EDGES, ends, counts.tolist(), counts.cumsum().tolist(), strict=True)
    ]
