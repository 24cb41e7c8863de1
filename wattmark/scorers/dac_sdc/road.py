"""2023 and 2024: F1 of boxes pooled over all images and classes, and the mean overlap of lane and crosswalk masks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.core.rules import ScoreOptions
from wattmark.core.scores import MatchDetail, Metrics, Outcome, Score
from wattmark.scorers.dac_sdc.masks import mask_iou, rasterise
from wattmark.scorers.dac_sdc.ratios import ratio_resampler
from wattmark.scorers.overlap import intersection, iou, same_group_pairs

BOX_CLASSES = 7
"""The first seven classes are boxes, and the other three polygons."""
MATCH_ABOVE_IOU = 0.5
_MASKS_KEPT = 32

Candidates = Iterable[tuple[Indices, Indices, Floats]]
"""Chunks of (truth row, predicted row, overlap), in the order of the truth's rows."""


def score_boxes(truth: DetectionTruth, detections: Detections, options: ScoreOptions) -> Score:
    counted, judged = truth.boxes.label < BOX_CLASSES, detections.boxes.label < BOX_CLASSES
    claimed, _ = _claim(len(truth.boxes), _box_candidates(truth, detections.boxes))
    found = claimed >= 0

    def tally(truth_key: Indices, predicted_key: Indices, size: int) -> list[Indices]:
        """True positives, predictions and objects."""
        keys = (truth_key[found], predicted_key[judged], truth_key[counted])
        return [np.bincount(key, minlength=size) for key in keys]

    by_class = tally(truth.boxes.label, detections.boxes.label, BOX_CLASSES)
    hits, predictions, objects = tally(truth.boxes.image, detections.boxes.image, len(truth.images))
    return Score(
        metrics=_rates(*(int(count.sum()) for count in by_class)),
        per_class={
            name: {**_rates(tp, predicted, true), "tp": tp, "fp": predicted - tp, "fn": true - tp}
            for name, tp, predicted, true in zip(truth.classes, *(count.tolist() for count in by_class), strict=False)
        },
        explain=lambda: _explain(truth, detections, claimed, counted, judged),
        resampler=lambda: ratio_resampler(truth, 2 * hits.astype(float), (predictions + objects).astype(float)),
    )


def score_boxes_and_polygons(truth: DetectionTruth, detections: Detections, options: ScoreOptions) -> Score:
    boxes = score_boxes(truth, detections, options)
    overlap = polygon_overlaps(truth, detections)
    per_class = dict(boxes.per_class)
    for label, name in enumerate(truth.classes[BOX_CLASSES:], start=BOX_CLASSES):
        of_class = overlap[truth.boxes.label == label]
        per_class[name] = {"miou": _mean(of_class), "truth": len(of_class)}
    miou = _mean(overlap[truth.boxes.label >= BOX_CLASSES])
    return replace(boxes, metrics={**boxes.metrics, "miou": miou}, per_class=per_class)


def polygon_overlaps(truth: DetectionTruth, detections: Detections) -> Floats:
    """For each truth row, the mask IoU of the polygon that it claimed; 0 for none."""
    return _claim(len(truth.boxes), _polygon_candidates(truth, detections.boxes))[1]


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def _rates(hits: int, predictions: int, objects: int) -> Metrics:
    return {
        "precision": hits / predictions if predictions else None,
        "recall": hits / objects if objects else None,
        "f1": 2 * hits / (predictions + objects) if predictions + objects else None,
    }


def _claim(truth_rows: int, candidates: Candidates) -> tuple[Indices, Floats]:
    """In file order, each object takes the unused candidate that overlaps it most; the earliest wins a tie."""
    claimed, overlap = [-1] * truth_rows, [0.0] * truth_rows
    used = set()
    for true, predicted, overlaps in candidates:
        order = np.lexsort((predicted, -overlaps, true))
        for row, other, value in zip(*(column[order].tolist() for column in (true, predicted, overlaps)), strict=True):
            if claimed[row] < 0 and other not in used:
                claimed[row], overlap[row] = other, value
                used.add(other)
    return np.array(claimed, dtype=np.intp), np.array(overlap)


def _pairs(truth: DetectionTruth, predicted: Boxes, wanted: Flags) -> Iterator[tuple[Indices, Indices]]:
    """The wanted truth rows, each with the predictions of its image and class."""
    rows, images = np.flatnonzero(wanted), len(truth.images)
    groups = (truth.boxes.label * images + truth.boxes.image)[rows]
    for true, other in same_group_pairs(groups, predicted.label * images + predicted.image):
        yield rows[true], other


def _box_candidates(truth: DetectionTruth, predicted: Boxes) -> Candidates:
    for true, other in _pairs(truth, predicted, truth.boxes.label < BOX_CLASSES):
        with np.errstate(over="ignore", invalid="ignore"):
            overlaps = iou(truth.boxes.xyxy[true], predicted.xyxy[other], inclusive=True)
        close = overlaps > MATCH_ABOVE_IOU
        yield true[close], other[close], overlaps[close]


def _polygon_candidates(truth: DetectionTruth, predicted: Boxes) -> Candidates:
    true_polygons, predicted_polygons = truth.boxes.polygons, predicted.polygons
    if not true_polygons or not predicted_polygons:
        return
    true_mask = lru_cache(_MASKS_KEPT)(lambda row: rasterise(true_polygons[row] or []))
    predicted_mask = lru_cache(_MASKS_KEPT)(lambda row: rasterise(predicted_polygons[row] or []))
    for true, other in _pairs(truth, predicted, truth.boxes.label >= BOX_CLASSES):
        near = intersection(np.trunc(truth.boxes.xyxy[true]), np.trunc(predicted.xyxy[other]), inclusive=True) > 0
        true, other = true[near], other[near]
        overlaps = np.array(
            [
                mask_iou(true_mask(a), predicted_mask(b)) if true_polygons[a] and predicted_polygons[b] else 0.0
                for a, b in zip(true.tolist(), other.tolist(), strict=True)
            ]
        )
        touching = overlaps > 0
        yield true[touching], other[touching], overlaps[touching]


def _explain(
    truth: DetectionTruth, detections: Detections, claimed: Indices, counted: Flags, judged: Flags
) -> MatchDetail:
    outcome = np.where(judged, Outcome.UNMATCHED, Outcome.IGNORED).astype(np.intp)
    partner = np.full(len(detections.boxes), -1, dtype=np.intp)
    # A candidate that was left unused lost its object to another prediction.
    for true, other, _ in _box_candidates(truth, detections.boxes):
        outcome[other], partner[other] = Outcome.DUPLICATE, true
    found = np.flatnonzero(claimed >= 0)
    outcome[claimed[found]], partner[claimed[found]] = Outcome.MATCHED, found
    return MatchDetail(truth, detections, MATCH_ABOVE_IOU, True, outcome, partner, counted, curves={})
