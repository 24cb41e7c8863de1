"""The `otb` rules: one pass through each sequence, with the sequences' curves averaged at equal weight."""

from functools import partial

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.rules import ScoreOptions
from wattmark.core.scores import Metrics, Resampler, Score
from wattmark.core.tracking import TrackingTruth, Tracks
from wattmark.scorers.tracking.frames import (
    count_up_to,
    lost_warnings,
    mean_of,
    share_above,
    speeds,
    toolkit_iou,
    track_detail,
    usable_seconds,
)

METRICS = ("auc", "precision")
THRESHOLDS = np.linspace(0, 1, 21)
DISTANCES_PX = np.arange(51.0)
PRECISION_AT_PX = 20


def score_otb(truth: TrackingTruth, predictions: Tracks, options: ScoreOptions) -> Score:
    seconds = [usable_seconds(track) for track in predictions.tracks]
    overlaps, successes, precisions, lost, per_sequence = [], [], [], [], {}
    for video, track, times in zip(truth.videos, predictions.tracks, seconds, strict=True):
        xywh = track.xywh.copy()
        xywh[:, 0] = video.xywh[0]
        iou = np.where(video.visible, toolkit_iou(xywh, video.xywh), np.nan)
        overlaps.append(iou)
        successes.append(share_above(iou[:, video.visible], THRESHOLDS))
        distance_px = _centre_distance_px(xywh, video.xywh)[:, video.visible]
        precisions.append(count_up_to(distance_px, DISTANCES_PX) / distance_px.size)
        lost.append(int(np.isnan(xywh[:, video.visible]).any(axis=-1).sum()))
        per_sequence[video.name] = {"frames": video.frames, **_accuracy(successes[-1], precisions[-1]), **speeds(times)}

    success, precision = np.mean(successes, axis=0), np.mean(precisions, axis=0)
    aucs = np.mean(successes, axis=1)
    return Score(
        metrics={
            **_accuracy(success, precision),
            "fps": speeds(np.concatenate(seconds))["fps"],
            "toolkit_fps": mean_of(figures["toolkit_fps"] for figures in per_sequence.values()),
        },
        per_sequence=per_sequence,
        curves={
            "thresholds": THRESHOLDS.tolist(),
            "success": success.tolist(),
            "distances_px": DISTANCES_PX.tolist(),
            "precision": precision.tolist(),
        },
        warnings=tuple(lost_warnings(truth, lost)),
        explain=partial(track_detail, truth, predictions, overlaps, THRESHOLDS, success),
        resampler=partial(Resampler, "sequence", len(aucs), lambda weights: weights @ aucs / weights.sum(axis=1)),
    )


def _accuracy(success: Floats, precision: Floats) -> Metrics:
    return {"auc": float(success.mean()), "precision": float(precision[PRECISION_AT_PX])}


def _centre_distance_px(a_xywh: Floats, b_xywh: Floats) -> Floats:
    """NaN for a NaN box, which sorts above every threshold and so is a miss."""
    with np.errstate(invalid="ignore", over="ignore"):
        a_centre, b_centre = (xywh[..., :2] + (xywh[..., 2:] - 1) / 2 for xywh in (a_xywh, b_xywh))
        distance_px: Floats = np.sqrt(np.sum((a_centre - b_centre) ** 2, axis=-1))
    return distance_px
