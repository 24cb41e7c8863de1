"""Where a detector loses accuracy, from the outcomes behind its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from wattmark.core.columns import Box, Flags, Floats, Indices
from wattmark.core.detection import MatchDetail, Outcome, OverlapDetail
from wattmark.scorers.detection.precision import image_and_class
from wattmark.scorers.overlap import area, best_overlaps

BACKGROUND = "background"
NEAR_IOU = 0.1
WORST_IMAGES = 12

ERROR_KINDS = {
    "wrong class": "a false detection that overlaps an object of another class enough to match it",
    "poor localisation": f"a false detection that overlaps an object of its class by an IoU of {NEAR_IOU} or more, "
    "but too little to match it",
    "duplicate": "a false detection on an object that another detection had found",
    "background": "any other false detection",
    "missed": "an object that was not found, and that no wrong-class or poorly localised detection accounts for",
}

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
    min_score: float | None = None
    """Detections that score less are left out of every figure here. None where all are kept."""
    confusion: Confusion | None = None
    errors: Mapping[str, int] = field(default_factory=dict)
    """A count for each of ERROR_KINDS. Like `confusion`, only where images hold many objects."""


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


def diagnose_overlaps(detail: OverlapDetail, *, worst: int = WORST_IMAGES) -> Diagnosis:
    names, category = np.unique(detail.categories, return_inverse=True)
    lowest = np.argsort(detail.iou, kind="stable")[:worst]
    return Diagnosis(
        measure="mean IoU",
        by_size=by_size(detail.truth_xyxy, detail.iou),
        by_category=by_label(names.tolist(), category, detail.iou),
        worst=tuple(_worst_image(detail, image) for image in lowest.tolist() if detail.iou[image] < 1),
    )


def _worst_image(detail: OverlapDetail, image: int) -> WorstImage:
    origin, predicted = detail.truth.origin, detail.predicted_xyxy[image]
    truths = (Mark(from_zero(detail.truth_xyxy[image], origin), detail.categories[image], None),)
    if np.isnan(predicted).any():
        return WorstImage(image, "no answer", truths, ())
    return WorstImage(image, f"IoU {detail.iou[image]:.2f}", truths, (Mark(from_zero(predicted, origin), "", None),))


@dataclass(frozen=True)
class _Kept:
    """What remains above the cut."""

    true: Flags
    """Like `false`, a flag a detection."""
    false: Flags
    found: Flags
    """Like `unfound`, a flag an object. One that is not counted is neither."""
    unfound: Flags


@dataclass(frozen=True)
class _Unmatched:
    """The detections that overlap no object of their class enough, best score first, and what they lie on instead."""

    rows: Indices
    confused_with: Indices
    """An object of another class, or -1."""
    near: Indices
    """Otherwise an object of its own class, or -1."""


def diagnose_matches(detail: MatchDetail, *, worst: int = WORST_IMAGES) -> Diagnosis:
    min_score = _best_cut(detail)
    kept = _keep(detail, min_score)
    unmatched = _examine(detail, kept)
    objects, counted = detail.truth.boxes, detail.counted
    return Diagnosis(
        measure="recall",
        by_size=by_size(objects.xyxy[counted], kept.found[counted]),
        by_category=by_label(detail.truth.classes, objects.label[counted], kept.found[counted]),
        worst=_worst_images(detail, kept, worst),
        min_score=min_score,
        confusion=_confusion(detail, kept, unmatched),
        errors=_errors(kept, unmatched),
    )


def _best_cut(detail: MatchDetail) -> float | None:
    """The lowest score to keep. Detections are matched by falling score, so a cut changes no outcome above it."""
    judged = detail.outcome != Outcome.IGNORED
    is_true = detail.outcome[judged] == Outcome.MATCHED
    if not detail.curves or not is_true.any():
        return None
    negated, standing = np.unique(-detail.detections.score[judged], return_inverse=True)
    true, listed = np.bincount(standing, is_true).cumsum(), np.bincount(standing).cumsum()
    best = np.argmax(2 * true / (listed + np.count_nonzero(detail.counted)))
    return None if best == len(negated) - 1 else float(-negated[best])


def _keep(detail: MatchDetail, min_score: float | None) -> _Kept:
    judged = detail.outcome != Outcome.IGNORED
    if min_score is not None:
        judged &= detail.detections.score >= min_score
    true = judged & (detail.outcome == Outcome.MATCHED)
    found = np.isin(np.arange(len(detail.counted)), detail.partner[true])
    return _Kept(true, judged & ~true, found, detail.counted & ~found)


def _examine(detail: MatchDetail, kept: _Kept) -> _Unmatched:
    objects, detected, classes = detail.truth.boxes, detail.detections.boxes, len(detail.detections.classes)
    rows = np.flatnonzero(kept.false & (detail.outcome == Outcome.UNMATCHED))
    rows = rows[np.argsort(-detail.detections.score[rows], kind="stable")]

    def best(group: Indices, object_group: Indices, least_iou: float) -> Indices:
        row, overlap = best_overlaps(
            detected.xyxy[rows], group[rows], objects.xyxy, object_group, inclusive=detail.inclusive_pixels
        )
        return np.where(overlap >= least_iou, row, -1)

    of_any_class = best(detected.image, objects.image, detail.iou_threshold)
    of_own_class = best(image_and_class(detected, classes), image_and_class(objects, classes), NEAR_IOU)
    confused_with = np.where(of_any_class == of_own_class, -1, of_any_class)
    return _Unmatched(rows, confused_with, np.where(confused_with >= 0, -1, of_own_class))


def _errors(kept: _Kept, unmatched: _Unmatched) -> dict[str, int]:
    wrong_class, near = int(np.sum(unmatched.confused_with >= 0)), int(np.sum(unmatched.near >= 0))
    return {
        "wrong class": wrong_class,
        "poor localisation": near,
        "duplicate": int(kept.false.sum()) - len(unmatched.rows),
        "background": len(unmatched.rows) - wrong_class - near,
        "missed": len(np.setdiff1d(np.flatnonzero(kept.unfound), [unmatched.confused_with, unmatched.near])),
    }


def _confusion(detail: MatchDetail, kept: _Kept, unmatched: _Unmatched) -> Confusion:
    """Each object and each detection is in one cell: an unfound object pairs with its best wrong-class detection."""
    names = (*detail.detections.classes, BACKGROUND)
    background, object_label = len(names) - 1, detail.truth.boxes.label
    confused = np.isin(unmatched.confused_with, np.flatnonzero(kept.unfound))
    mistaken, first = np.unique(unmatched.confused_with[confused], return_index=True)
    true_label = np.where(kept.true, detail.detections.boxes.label, background)
    true_label[unmatched.rows[confused][first]] = object_label[mistaken]

    shown = kept.true | kept.false
    overlooked = object_label[np.setdiff1d(np.flatnonzero(kept.unfound), mistaken)]
    rows = np.concatenate([true_label[shown], overlooked])
    columns = np.concatenate([detail.detections.boxes.label[shown], np.full(len(overlooked), background)])
    occurring = np.unique(np.concatenate([rows, columns, [background]]))
    counts = np.zeros((len(occurring), len(occurring)), np.intp)
    np.add.at(counts, (np.searchsorted(occurring, rows), np.searchsorted(occurring, columns)), 1)
    return Confusion(tuple(names[label] for label in occurring), counts)


def _worst_images(detail: MatchDetail, kept: _Kept, most: int) -> tuple[WorstImage, ...]:
    truth, detections, shown = detail.truth, detail.detections, kept.true | kept.false
    unfound = np.bincount(truth.boxes.image[kept.unfound], minlength=len(truth.images))
    false = np.bincount(detections.boxes.image[kept.false], minlength=len(truth.images))

    def of_object(row: int) -> Mark:
        found = bool(kept.found[row]) if detail.counted[row] else None
        return Mark(from_zero(truth.boxes.xyxy[row], truth.origin), truth.classes[truth.boxes.label[row]], found)

    def of_detection(row: int) -> Mark:
        xyxy, label = from_zero(detections.boxes.xyxy[row], truth.origin), detections.boxes.label[row]
        score = float(detections.score[row]) if detail.curves else None
        return Mark(xyxy, detections.classes[label], bool(kept.true[row]), score)

    return tuple(
        WorstImage(
            image,
            f"{unfound[image]:,} not found, {false[image]:,} false",
            tuple(map(of_object, np.flatnonzero(truth.boxes.image == image).tolist())),
            tuple(map(of_detection, np.flatnonzero(shown & (detections.boxes.image == image)).tolist())),
        )
        for image in np.argsort(-(unfound + false), kind="stable")[:most].tolist()
        if unfound[image] or false[image]
    )
