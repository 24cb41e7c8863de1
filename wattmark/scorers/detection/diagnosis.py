"""Where a detector loses accuracy: the parts of any diagnosis, and the diagnosis of one box an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wattmark.core.columns import Box, Flags, Floats, Indices
from wattmark.core.detection import OverlapDetail
from wattmark.scorers.overlap import area

NEAR_IOU = 0.1
GOOD_IOU = 0.5

SIDES_PX = (16, 32, 64, 128, 256)
_SIZE_NAMES = (
    f"under {SIDES_PX[0]} px",
    *(f"{low} to {high} px" for low, high in pairwise(SIDES_PX)),
    f"{SIDES_PX[-1]} px or more",
)


@dataclass(frozen=True)
class Slice:
    """The objects of one size or category."""

    name: str
    objects: int
    accuracy: float


@dataclass(frozen=True)
class Confusion:
    names: tuple[str, ...]
    """The classes that occur, then `background`."""
    counts: Indices
    """A row a true class and a column a predicted one. The last row is the other false detections; the last column,
    the other objects that were not found."""


@dataclass(frozen=True)
class Mark:
    """A box to draw, in the image's pixels counted from 0."""

    xyxy: Box
    label: str
    correct: bool | None
    """Whether the object was found, or the prediction true. None where the rules ignore it or have no threshold."""
    score: float | None = None


@dataclass(frozen=True)
class WorstImage:
    image: int
    """Index into the truth's `images`."""
    summary: str
    truths: tuple[Mark, ...]
    predictions: tuple[Mark, ...]


@dataclass(frozen=True)
class Diagnosis:
    measure: str
    """What a slice's accuracy is: `recall` or `mean IoU`."""
    by_size: tuple[Slice, ...]
    """Smallest first. Like `by_category`, it has no empty slice."""
    by_category: tuple[Slice, ...]
    worst: tuple[WorstImage, ...]
    """Worst first. An image without a fault is never listed."""
    faulty_images: int = 0
    """How many have a fault. With one object an image, that is an IoU under GOOD_IOU."""
    confusion: Confusion | None = None
    """Only where images hold many objects."""


def from_zero(xyxy: Floats, origin: int) -> Box:
    xmin, ymin, xmax, ymax = (xyxy - origin).tolist()
    return xmin, ymin, xmax, ymax


def by_size(xyxy: Floats, accuracy: Floats | Flags) -> tuple[Slice, ...]:
    """An object's size is the side of the square that has its box's area."""
    return by_label(_SIZE_NAMES, np.searchsorted(np.square(SIDES_PX), area(xyxy), side="right"), accuracy)


def by_label(names: Sequence[str], label: Indices, accuracy: Floats | Flags) -> tuple[Slice, ...]:
    objects, sums = np.bincount(label), np.bincount(label, accuracy)
    return tuple(
        Slice(names[k], int(objects[k]), float(sums[k] / objects[k])) for k in np.flatnonzero(objects).tolist()
    )


def diagnose_overlaps(detail: OverlapDetail, *, worst: int) -> Diagnosis:
    names, category = np.unique(detail.categories, return_inverse=True)
    lowest = np.argsort(detail.iou, kind="stable")[:worst]
    return Diagnosis(
        measure="mean IoU",
        by_size=by_size(detail.truth_xyxy, detail.iou),
        by_category=by_label(names.tolist(), category, detail.iou),
        worst=tuple(overlap_image(detail, image) for image in lowest.tolist() if detail.iou[image] < 1),
        faulty_images=int(np.sum(detail.iou < GOOD_IOU)),
    )


def overlap_errors(detail: OverlapDetail) -> dict[str, tuple[Flags, str]]:
    """With one box an image, each is of one kind: its images, and its meaning."""
    answered = np.asarray(~np.isnan(detail.predicted_xyxy).any(axis=1))
    near, good = detail.iou >= NEAR_IOU, detail.iou >= GOOD_IOU
    return {
        "loose fit": (good & (detail.iou < 1), f"the target was found, with an IoU from {GOOD_IOU} to under 1"),
        "poor localisation": (near & ~good, f"an IoU from {NEAR_IOU} to under {GOOD_IOU}"),
        "background": (answered & ~near, f"a box on something else, with an IoU under {NEAR_IOU}"),
        "missed": (~answered, "no answer"),
    }


def overlap_image(detail: OverlapDetail, image: int) -> WorstImage:
    origin, predicted = detail.truth.origin, detail.predicted_xyxy[image]
    truths = (Mark(from_zero(detail.truth_xyxy[image], origin), detail.categories[image], None),)
    if np.isnan(predicted).any():
        return WorstImage(image, "no answer", truths, ())
    return WorstImage(image, f"IoU {detail.iou[image]:.2f}", truths, (Mark(from_zero(predicted, origin), "", None),))
