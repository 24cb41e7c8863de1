"""Where a detector loses accuracy, from the outcomes behind its score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from wattmark.core.columns import Box, Flags, Floats, Indices
from wattmark.core.detection import Boxes, Detections, MatchDetail, Outcome, OverlapDetail
from wattmark.scorers.detection.precision import image_and_class
from wattmark.scorers.overlap import area, best_overlaps

BACKGROUND = "background"
NEAR_IOU = 0.1
GOOD_IOU = 0.5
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
    faulty_images: int = 0
    """How many have a fault. With one object an image, that is an IoU under GOOD_IOU."""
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


class Examination:
    """A detector's outcomes at the cut with the best F1, for all its classes or for one."""

    def __init__(self, detail: MatchDetail) -> None:
        self.detail, self.min_score = detail, _best_cut(detail)
        self._kept = _keep(detail, self.min_score)
        self._unmatched = _examine(detail, self._kept)

    def diagnosis(self, worst: int = WORST_IMAGES) -> Diagnosis:
        objects, counted, found = self.detail.truth.boxes, self.detail.counted, self._kept.found
        return Diagnosis(
            measure="recall",
            by_size=by_size(objects.xyxy[counted], found[counted]),
            by_category=by_label(self.detail.truth.classes, objects.label[counted], found[counted]),
            worst=self.worst(worst),
            faulty_images=int(np.count_nonzero(self.faults())),
            min_score=self.min_score,
            confusion=_confusion(self.detail, self._kept, self._unmatched),
            errors=self.errors(),
        )

    def _of(self, label: int | None) -> _Kept:
        if label is None:
            return self._kept
        kept, detections, objects = self._kept, self.detail.detections.boxes, self.detail.truth.boxes
        named, being = detections.label == label, objects.label == label
        return _Kept(kept.true & named, kept.false & named, kept.found & being, kept.unfound & being)

    def errors(self, label: int | None = None) -> dict[str, int]:
        """A false detection counts for the class that it names, and a missed object for its own."""
        kept, unmatched = self._of(label), self._unmatched
        ours = kept.false[unmatched.rows]
        wrong_class, near = (int(np.sum(ours & (target >= 0))) for target in (unmatched.confused_with, unmatched.near))
        return {
            "wrong class": wrong_class,
            "poor localisation": near,
            "duplicate": int(kept.false.sum() - ours.sum()),
            "background": int(ours.sum()) - wrong_class - near,
            "missed": len(_missed(kept, unmatched)),
        }

    def faults(self, label: int | None = None) -> Indices:
        """For each image, its objects that were not found and its false detections."""
        kept, truth = self._of(label), self.detail.truth
        images = np.r_[truth.boxes.image[kept.unfound], self.detail.detections.boxes.image[kept.false]]
        return np.bincount(images, minlength=len(truth.images))

    def worst(self, most: int, label: int | None = None) -> tuple[WorstImage, ...]:
        faults = self.faults(label)
        order = np.argsort(-faults, kind="stable")[:most].tolist()
        return tuple(self.image(image, label) for image in order if faults[image])

    def image(self, image: int, label: int | None = None) -> WorstImage:
        truth, detections, kept = self.detail.truth, self.detail.detections, self._of(label)
        objects = np.flatnonzero((truth.boxes.image == image) & (label is None or truth.boxes.label == label))
        answers = np.flatnonzero((kept.true | kept.false) & (detections.boxes.image == image))

        def of_object(row: int) -> Mark:
            found = bool(kept.found[row]) if self.detail.counted[row] else None
            return Mark(from_zero(truth.boxes.xyxy[row], truth.origin), truth.classes[truth.boxes.label[row]], found)

        def of_detection(row: int) -> Mark:
            xyxy, name = from_zero(detections.boxes.xyxy[row], truth.origin), detections.boxes.label[row]
            score = float(detections.score[row]) if self.detail.curves else None
            return Mark(xyxy, detections.classes[name], bool(kept.true[row]), score)

        summary = f"{kept.unfound[objects].sum():,} not found, {kept.false[answers].sum():,} false"
        return WorstImage(
            image, summary, tuple(map(of_object, objects.tolist())), tuple(map(of_detection, answers.tolist()))
        )


def diagnose_matches(detail: MatchDetail, *, worst: int = WORST_IMAGES) -> Diagnosis:
    return Examination(detail).diagnosis(worst)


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


def _missed(kept: _Kept, unmatched: _Unmatched) -> Indices:
    return np.setdiff1d(np.flatnonzero(kept.unfound), [unmatched.confused_with, unmatched.near])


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


def mended(detail: MatchDetail) -> Iterator[tuple[str, Detections]]:
    """For each of ERROR_KINDS, the detections of any score as they would be without it, to be scored again."""
    kept, objects, found = _keep(detail, None), detail.truth.boxes, detail.detections
    unmatched, none = _examine(detail, kept), np.empty(0, np.intp)

    def changed(dropped: Indices, rows: Indices = none, targets: Indices = none, *, onto: bool = True) -> Detections:
        """Each of `rows` takes its target's class and, if `onto`, its box. Targets past them get new detections."""
        boxes, new = found.boxes, len(targets) - len(rows)
        columns = (boxes.image, boxes.label, boxes.xyxy, boxes.sizes, found.score)
        image, label, xyxy, wh, score = (np.r_[one, np.zeros((new, *one.shape[1:]), one.dtype)] for one in columns)
        score[len(boxes) :], rows = found.score.max(initial=1) + 1, np.r_[rows, len(boxes) + np.arange(new)]
        image[rows], label[rows] = objects.image[targets], objects.label[targets]
        if onto:
            xyxy[rows], wh[rows] = objects.xyxy[targets], objects.sizes[targets]
        stay = np.delete(np.arange(len(score)), np.setdiff1d(dropped, rows))
        polygons = boxes.polygons and tuple(boxes.polygons[row] if row < len(boxes) else None for row in stay.tolist())
        boxes = Boxes(image[stay], label[stay], xyxy[stay], wh[stay], polygons)
        return replace(found, boxes=boxes, score=score[stay])

    def claims(target: Indices) -> tuple[Indices, Indices, Indices]:
        """The detections of a kind, the best of them for each object that was not found, and those objects."""
        useful = np.isin(target, np.flatnonzero(kept.unfound))
        targets, first = np.unique(target[useful], return_index=True)
        return unmatched.rows[target >= 0], unmatched.rows[useful][first], targets

    yield "wrong class", changed(*claims(unmatched.confused_with), onto=False)
    # Rules that ask for a closer fit than the threshold of the matches lose by true detections too.
    loose, best, targets = claims(unmatched.near)
    true = np.flatnonzero(kept.true)
    yield "poor localisation", changed(loose, np.r_[best, true], np.r_[targets, detail.partner[true]])
    yield "duplicate", changed(np.flatnonzero(detail.outcome == Outcome.DUPLICATE))
    yield "background", changed(unmatched.rows[(unmatched.confused_with < 0) & (unmatched.near < 0)])
    yield "missed", changed(none, none, _missed(kept, unmatched))
