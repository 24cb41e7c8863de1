"""Mean average precision as the PASCAL VOC kit computes it."""

from statistics import fmean

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.detection import Detections, DetectionTruth, Outcome
from wattmark.core.metrics import Metric
from wattmark.core.scores import Score
from wattmark.scorers.detection.precision import (
    Judged,
    average_precision,
    counts_at_hits,
    flags_or_false,
    image_and_class,
    mean_ap_resampler,
    ranked_rows,
    ranking_warnings,
    tally,
)
from wattmark.scorers.overlap import best_overlaps

METRICS = (Metric.fraction("map", "mAP", "The mean over the classes of their average precision."),)


def score_voc(
    truth: DetectionTruth, detections: Detections, *, recall_levels: Floats | None, iou: float = 0.5
) -> Score:
    judged = _judge(truth, detections, iou)

    per_class = {
        name: {
            "ap": float(average_precision(*counts_at_hits(is_true), truths, recall_levels)) if truths else None,
            **tally(is_true, truths),
        }
        for name, is_true, truths in judged.rankings()
    }
    defined = [figures["ap"] for figures in per_class.values() if figures["ap"] is not None]
    return Score(
        {"map": fmean(defined) if defined else None},
        per_class,
        warnings=ranking_warnings(truth, detections.score, per_class),
        explain=lambda: judged.detail(iou, inclusive_pixels=True),
        resampler=lambda key: mean_ap_resampler(
            judged, [judged.outcome == Outcome.MATCHED], [judged.outcome == Outcome.IGNORED], recall_levels
        ),
    )


def _judge(truth: DetectionTruth, detections: Detections, threshold: float) -> Judged:
    """A detection's object does not depend on earlier matches, so the first to claim an object is the true one."""
    objects, found, classes = truth.boxes, detections.boxes, len(detections.classes)
    counted = ~(flags_or_false(truth.difficult, len(objects)) | flags_or_false(truth.crowd, len(objects)))
    best, overlap = best_overlaps(
        found.xyxy, image_and_class(found, classes), objects.xyxy, image_and_class(objects, classes), inclusive=True
    )
    rows = ranked_rows(detections, ties_by_image=False)
    partner = np.where(overlap >= threshold, best, -1)[rows]

    claims = np.flatnonzero(partner >= 0)
    outcome = np.full(len(rows), Outcome.UNMATCHED)
    outcome[claims] = Outcome.DUPLICATE
    outcome[claims[np.unique(partner[claims], return_index=True)[1]]] = Outcome.MATCHED
    outcome[claims[~counted[partner[claims]]]] = Outcome.IGNORED
    return Judged(truth, detections, counted, rows, outcome, partner)
