"""Diagnosis where images hold many objects.

AP rewards a long tail of unlikely detections that nobody would act on, and they would drown every count here. So
the detector is examined at its best operating point: the score cut with the highest F1.
"""

from dataclasses import dataclass

import numpy as np

from wattmark.core.columns import Flags, Indices
from wattmark.core.scores import MatchDetail, Outcome
from wattmark.scorers.detection.order import image_and_class
from wattmark.scorers.diagnosis.findings import (
    BACKGROUND,
    NEAR_IOU,
    WORST_IMAGES,
    Confusion,
    Diagnosis,
    Mark,
    WorstImage,
    from_zero,
)
from wattmark.scorers.diagnosis.slices import by_label, by_size
from wattmark.scorers.overlap import best_overlaps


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
