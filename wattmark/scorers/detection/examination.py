"""The errors of a detector of many objects: their kinds, the classes it confuses, and its boxes without each kind."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from wattmark.core.columns import Flags, Indices
from wattmark.core.detection import Boxes, Detections, MatchDetail, Outcome
from wattmark.scorers.detection.diagnosis import (
    NEAR_IOU,
    Confusion,
    Diagnosis,
    Mark,
    WorstImage,
    by_label,
    by_size,
    from_zero,
)
from wattmark.scorers.detection.precision import image_and_class
from wattmark.scorers.overlap import best_overlaps

BACKGROUND = "background"

ERROR_KINDS = {
    "wrong class": "a false detection that overlaps an object of another class enough to match it",
    "poor localisation": f"a false detection that overlaps an object of its class by an IoU of {NEAR_IOU} or more, "
    "but too little to match it",
    "duplicate": "a false detection on an object that another detection had found",
    "background": "any other false detection",
    "missed": "an object that was not found, and that no wrong-class or poorly localised detection accounts for",
}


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
        self.detail = detail
        self.min_score = _best_cut(detail)
        """Detections that score less are left out of every figure here. None where all are kept."""
        self._kept = _keep(detail, self.min_score)
        self._unmatched = _examine(detail, self._kept)

    def diagnosis(self, worst: int) -> Diagnosis:
        objects, counted, found = self.detail.truth.boxes, self.detail.counted, self._kept.found
        return Diagnosis(
            measure="recall",
            by_size=by_size(objects.xyxy[counted], found[counted]),
            by_category=by_label(self.detail.truth.classes, objects.label[counted], found[counted]),
            worst=self.worst(worst),
            faulty_images=int(np.count_nonzero(self.faults())),
            confusion=_confusion(self.detail, self._kept, self._unmatched),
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
