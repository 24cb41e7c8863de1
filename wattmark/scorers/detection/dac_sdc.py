"""DAC-SDC's accuracy: the mean IoU of one box a frame to 2022, then F1 of boxes and the mean IoU of polygons."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices, Pixels
from wattmark.core.detection import Boxes, Detections, DetectionTruth, MatchDetail, Outcome, OverlapDetail, Polygons
from wattmark.core.errors import counted, missing_extra
from wattmark.core.metrics import Metric, Metrics
from wattmark.core.scores import Resampler, Score
from wattmark.scorers.detection import precision
from wattmark.scorers.overlap import intersection, iou, same_group_pairs

IOU = Metric.fraction("iou", "IoU", "Intersection over union: the mean overlap of the answer's box and the true one.")
BOX_METRICS = (
    Metric.fraction("precision", "Precision", "The share of the predicted boxes that found an object."),
    Metric.fraction("recall", "Recall", "The share of the objects that were found."),
    Metric.fraction("f1", "F1", "The harmonic mean of precision and recall, over all images and classes."),
)
MIOU = Metric.fraction("miou", "mIoU", "The mean overlap of each true lane or crosswalk with its predicted polygon.")
CLASS_METRICS = (
    *precision.CLASS_METRICS,
    Metric.count("fn", "FN", "Objects that were not found."),
    Metric.count("images", "Images", "The images of this category."),
    Metric.count("truth", "Truth", "The true polygons."),
)
BOX_CLASSES = 7
"""The first seven classes are boxes, and the other three polygons."""
MATCH_ABOVE_IOU = 0.5
_MASKS_KEPT = 32

Candidates = Iterable[tuple[Indices, Indices, Floats]]
"""Chunks of (truth row, predicted row, overlap), in the order of the truth's rows."""

CANVAS_PIXELS = 3000
# Filling takes a step for each row that an edge spans, on the canvas or off it.
FARTHEST_VERTEX = 100_000


def score_mean_iou(truth: DetectionTruth, detections: Detections) -> Score:
    """The truth has one row an image, in the images' order. Of several boxes for an image, the top-scoring counts."""
    by_score = np.argsort(-detections.score, kind="stable")
    images, first = np.unique(detections.boxes.image[by_score], return_index=True)
    written = detections.boxes.xyxy[by_score[first]]
    predicted = np.full((len(truth.images), 4), np.nan)
    predicted[images] = np.sort(written.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    with np.errstate(over="ignore", invalid="ignore"):
        overlap = iou(truth.boxes.xyxy, predicted, inclusive=True)

    warnings = []
    if inverted := int((written != predicted[images]).any(axis=1).sum()):
        warnings.append(
            f"swapped the minimum and maximum of {counted(inverted, 'inverted box', 'inverted boxes')}, as the "
            "contest does; check the order, which is xmin, xmax, ymin, ymax in the contest's own code"
        )
    labels = truth.boxes.label
    counts = np.bincount(labels, minlength=len(truth.classes))
    sums = np.bincount(labels, overlap, minlength=len(truth.classes))
    per_class: dict[str, Metrics] = {
        name: {"iou": float(total / count), "images": int(count)}
        for name, total, count in zip(truth.classes, sums, counts, strict=True)
        if count
    }
    return Score(
        metrics={"iou": float(overlap.mean())},
        per_class=per_class if len(per_class) > 1 else {},
        warnings=tuple(warnings),
        explain=lambda: OverlapDetail(
            truth, truth.boxes.xyxy, predicted, overlap, tuple(truth.classes[label] for label in labels)
        ),
        resampler=lambda key: Resampler.of_mean(truth.units, overlap),
    )


def score_boxes(truth: DetectionTruth, detections: Detections) -> Score:
    counted, judged = truth.boxes.label < BOX_CLASSES, detections.boxes.label < BOX_CLASSES
    claimed, _ = _claim(len(truth.boxes), _box_candidates(truth, detections.boxes))
    found = claimed >= 0

    def tally(truth_key: Indices, predicted_key: Indices, size: int) -> list[Indices]:
        """True positives, predictions and objects."""
        keys = (truth_key[found], predicted_key[judged], truth_key[counted])
        return [np.bincount(key, minlength=size) for key in keys]

    by_class = tally(truth.boxes.label, detections.boxes.label, BOX_CLASSES)
    hits, predictions, objects = tally(truth.boxes.image, detections.boxes.image, len(truth.images))
    ratios = {"precision": (hits, predictions), "recall": (hits, objects), "f1": (2 * hits, predictions + objects)}
    return Score(
        metrics=_rates(*(int(count.sum()) for count in by_class)),
        per_class={
            name: {**_rates(tp, predicted, true), "tp": tp, "fp": predicted - tp, "fn": true - tp}
            for name, tp, predicted, true in zip(truth.classes, *(count.tolist() for count in by_class), strict=False)
        },
        explain=lambda: _explain(truth, detections, claimed, counted, judged),
        resampler=lambda key: Resampler.of_ratio(truth.units, *np.array(ratios[key], float)),
    )


def score_boxes_and_polygons(truth: DetectionTruth, detections: Detections) -> Score:
    boxes = score_boxes(truth, detections)
    overlap = polygon_overlaps(truth, detections)
    per_class = dict(boxes.per_class)
    for label, name in enumerate(truth.classes[BOX_CLASSES:], start=BOX_CLASSES):
        of_class = overlap[truth.boxes.label == label]
        per_class[name] = {"miou": _mean(of_class), "truth": len(of_class)}
    is_polygon = truth.boxes.label >= BOX_CLASSES

    def resampler(key: str) -> Resampler | None:
        if key != "miou":
            return boxes.resampler and boxes.resampler(key)
        sums = (np.bincount(truth.boxes.image, column, len(truth.images)) for column in (overlap, is_polygon))
        return Resampler.of_ratio(truth.units, *np.array(list(sums), float))

    metrics = {**boxes.metrics, "miou": _mean(overlap[is_polygon])}
    return replace(boxes, metrics=metrics, per_class=per_class, resampler=resampler)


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


@dataclass(frozen=True)
class Mask:
    """The part of the canvas that a polygon can touch."""

    left: int
    top: int
    pixels: Pixels
    area: int

    def window(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        return self.pixels[top - self.top : bottom - self.top, left - self.left : right - self.left]


def rasterise(polygons: Polygons) -> Mask:
    """Vertices are truncated to whole pixels, and boundary pixels belong to the mask."""
    try:
        import cv2
    except ImportError:
        raise missing_extra("opencv", "The polygon mIoU of DAC-SDC 2024") from None

    pieces = [np.clip(piece, -FARTHEST_VERTEX, FARTHEST_VERTEX).astype(np.int32).reshape(-1, 2) for piece in polygons]
    vertices = np.concatenate(pieces)
    left, top = np.clip(vertices.min(axis=0), 0, CANVAS_PIXELS).tolist()
    right, bottom = np.clip(vertices.max(axis=0) + 1, 0, CANVAS_PIXELS).tolist()
    pixels = np.zeros((bottom - top, right - left), dtype=np.uint8)
    if pixels.size:
        # One call a piece: in a single call, the parts where pieces overlap would cancel.
        for piece in pieces:
            cv2.fillPoly(pixels, [piece - np.array([left, top], dtype=np.int32)], (1,))
    return Mask(left, top, pixels, int(np.count_nonzero(pixels)))


def mask_iou(a: Mask, b: Mask) -> float:
    left, top = max(a.left, b.left), max(a.top, b.top)
    right = min(a.left + a.pixels.shape[1], b.left + b.pixels.shape[1])
    bottom = min(a.top + a.pixels.shape[0], b.top + b.pixels.shape[0])
    if left >= right or top >= bottom:
        return 0.0
    shared = int(np.count_nonzero(a.window(left, top, right, bottom) & b.window(left, top, right, bottom)))
    return shared / (a.area + b.area - shared) if shared else 0.0
