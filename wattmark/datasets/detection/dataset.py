"""What every format's module hands to the reader: a dataset's splits, each of which can be read into truth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wattmark.core.detection import DetectionTruth
from wattmark.datasets.family import ReadOptions

Splits = Mapping[str, Callable[[ReadOptions], DetectionTruth]]
"""How to read each split, by name. Empty where a path is not in the format."""

WHOLE = "all"
"""The split that holds every image, and the only one of a dataset that is not divided."""


@dataclass(frozen=True)
class Dataset(DetectionTruth):
    """Truth, with what it takes to pair results with it."""

    image_ids: tuple[int | str, ...] | None = None
    """COCO's ids. `images` then holds the files' names, which is how every other format knows an image."""
    split: str | None = None
    names_file: Path | None = None
    """The user's list of what the numbers in a detector's answers stand for."""
    all_classes: Callable[[], tuple[str, ...]] | None = None
    """Those of every split. Where labels name their classes, one split may lack some."""


def sequences_or_none(videos: Sequence[str], images: Sequence[str]) -> tuple[str, ...] | None:
    """Where some images name their video, each of the others stands alone."""
    return tuple(video or image for video, image in zip(videos, images, strict=True)) if any(videos) else None


def split_of(truth: DetectionTruth) -> str | None:
    return truth.split if isinstance(truth, Dataset) else None
