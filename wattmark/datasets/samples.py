"""The truth of a part of a dataset, for each task. The numbers of what is kept come in rising order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wattmark.core.detection import Boxes, DetectionTruth
from wattmark.datasets.detection.splits import Dataset, DatasetWithRegions

if TYPE_CHECKING:
    from wattmark.core.navigation import NavigationTruth
    from wattmark.core.tracking import TrackingTruth

_OF_AN_IMAGE = ("images", "image_ids", "image_wh", "image_files", "sequences")
_OF_A_BOX = ("difficult", "crowd", "area", "occluded_percent")


def of_images(truth: DetectionTruth, images: Sequence[int]) -> DetectionTruth:
    boxes, rows = _boxes_on(truth.boxes, images)
    if isinstance(truth, Dataset):
        truth = replace(truth, as_listed=None)
    if isinstance(truth, DatasetWithRegions):
        truth = replace(truth, ignored=_boxes_on(truth.ignored, images)[0])
    return replace(truth, boxes=boxes, **_parts(truth, _OF_AN_IMAGE, images), **_parts(truth, _OF_A_BOX, rows))


def in_image_order(truth: DetectionTruth) -> DetectionTruth:
    """The same boxes, as the scorer of one object an image takes them. A COCO file may list them in any order."""
    rows = np.argsort(truth.boxes.image, kind="stable").tolist()
    boxes = replace(truth.boxes, **_parts(truth.boxes, vars(truth.boxes), rows))
    return replace(truth, boxes=boxes, **_parts(truth, _OF_A_BOX, rows))


def _boxes_on(boxes: Boxes, images: Sequence[int]) -> tuple[Boxes, list[int]]:
    """With the rows that they had."""
    rows = np.flatnonzero(np.isin(boxes.image, images)).tolist()
    kept = replace(boxes, **_parts(boxes, vars(boxes), rows))
    return replace(kept, image=np.searchsorted(images, kept.image)), rows


def of_sequences(truth: "TrackingTruth", videos: Sequence[int]) -> "TrackingTruth":
    return replace(truth, **_parts(truth, ["videos"], videos))


def of_frames(truth: "NavigationTruth", frames: Sequence[int]) -> "NavigationTruth":
    drives = []
    for drive in truth.drives:
        start, stop = np.searchsorted(frames, (drive.start, drive.stop)).tolist()
        if own := [frame - drive.start for frame in frames[start:stop]]:
            drives.append(replace(drive, start=start, stop=stop, **_parts(drive, ("frame_names", "files"), own)))
    return replace(truth, drives=tuple(drives), **_parts(truth, ("steering", "collision"), frames))


def _parts(whole: object, names: Iterable[str], kept: Sequence[int]) -> dict[str, Any]:
    """Those of the named columns that it has, cut down to the kept rows."""
    columns = {name: column for name in names if (column := getattr(whole, name, None)) is not None and len(column)}
    return {
        name: column[list(kept)] if isinstance(column, np.ndarray) else tuple(column[at] for at in kept)
        for name, column in columns.items()
    }
