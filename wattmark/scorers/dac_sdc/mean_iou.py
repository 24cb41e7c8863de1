"""2018 to 2022: the mean overlap of one box an image, in inclusive pixels."""

import numpy as np

from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.errors import counted
from wattmark.core.rules import ScoreOptions
from wattmark.core.scores import Metrics, OverlapDetail, Score
from wattmark.scorers.dac_sdc.ratios import ratio_resampler
from wattmark.scorers.overlap import iou


def score_mean_iou(truth: DetectionTruth, detections: Detections, options: ScoreOptions) -> Score:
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
        resampler=lambda: ratio_resampler(truth, overlap, np.ones(len(overlap))),
    )
