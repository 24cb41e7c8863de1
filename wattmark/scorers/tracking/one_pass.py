"""OTB's and LaSOT's scores: one pass through each sequence, with the sequences' curves averaged at equal weight.

OTB follows the GOT-10k toolkit, and LaSOT follows pysot.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.metrics import Metric, Metrics
from wattmark.core.scores import Resampler, Score
from wattmark.core.tracking import Track, TrackingTruth, Tracks, Video
from wattmark.scorers.tracking.toolkit import (
    count_up_to,
    lost_warnings,
    mean_of,
    share_above,
    speeds,
    toolkit_iou,
    tracked_sequences,
    usable_seconds,
)

OTB_METRICS = (
    Metric.fraction(
        "auc",
        "AUC",
        "Area under the success curve: the mean share of frames whose overlap is above each threshold from 0 to 1.",
    ),
    Metric.fraction("precision", "Precision", "The share of frames whose centre is within 20 pixels of the truth's."),
)
OTB_THRESHOLDS = np.linspace(0, 1, 21)
DISTANCES_PX = np.arange(51.0)
PRECISION_AT_PX = 20
LASOT_METRICS = (
    *OTB_METRICS,
    Metric.fraction(
        "normalised_precision",
        "Norm. precision",
        "The share of frames whose centre is within 0.20 of the truth's, in units of the true width and height.",
    ),
)
NORMALISED_DISTANCES = np.arange(51) / 100
NORMALISED_AT = 20


@dataclass(frozen=True)
class _Pass:
    """One sequence under one-pass rules."""

    iou: Floats
    curves: dict[str, Floats]


def score_otb(truth: TrackingTruth, predictions: Tracks) -> Score:
    return _score_one_pass(truth, predictions, _otb_pass)


def score_lasot(truth: TrackingTruth, predictions: Tracks) -> Score:
    return _score_one_pass(truth, predictions, _lasot_pass)


def _otb_pass(video: Video, track: Track) -> _Pass:
    xywh = track.xywh.copy()
    xywh[:, 0] = video.xywh[0]
    iou = np.where(video.visible, toolkit_iou(xywh, video.xywh), np.nan)
    distance_px = _distance(_centres(xywh), _centres(video.xywh))[:, video.visible]
    precision = count_up_to(distance_px, DISTANCES_PX) / distance_px.size
    return _Pass(iou, {"success": share_above(iou[:, video.visible], OTB_THRESHOLDS), "precision": precision})


def _lasot_pass(video: Video, track: Track) -> _Pass:
    """The first frame counts as it was written, and a frame without the target is a miss."""
    iou = np.where(video.visible & (video.xywh[:, 2:] > 0).all(axis=1), toolkit_iou(track.xywh, video.xywh), 0.0)

    def precision(unit: Floats | float, thresholds: Floats) -> Floats:
        true_centres = _centres(video.xywh, unit)
        # pysot takes a true centre that is not above 0 for a hit, wherever the tracker is.
        distance = np.where((true_centres > 0).all(axis=1), _distance(_centres(track.xywh, unit), true_centres), -1)
        return count_up_to(distance[:, video.visible], thresholds) / iou.size

    curves = {
        "success": share_above(iou, OTB_THRESHOLDS),
        "precision": precision(1.0, DISTANCES_PX),
        "normalised_precision": precision(video.xywh[:, 2:] + 1e-16, NORMALISED_DISTANCES),
    }
    return _Pass(iou, curves)


def _score_one_pass(truth: TrackingTruth, predictions: Tracks, one_pass: Callable[[Video, Track], _Pass]) -> Score:
    pairs = list(zip(truth.videos, predictions.tracks, strict=True))
    passes, seconds = [one_pass(*pair) for pair in pairs], [usable_seconds(track) for _, track in pairs]
    per_sequence: dict[str, Metrics] = {
        video.name: {"frames": video.frames, **_one_pass_accuracy(one.curves), **speeds(times)}
        for video, one, times in zip(truth.videos, passes, seconds, strict=True)
    }
    curves = {key: np.mean([one.curves[key] for one in passes], axis=0) for key in passes[0].curves}
    axes = {"thresholds": OTB_THRESHOLDS, "distances_px": DISTANCES_PX}
    if "normalised_precision" in curves:
        axes["normalised_distances"] = NORMALISED_DISTANCES
    lost = [int(np.isnan(track.xywh[:, video.visible]).any(axis=-1).sum()) for video, track in pairs]
    return Score(
        metrics={
            **_one_pass_accuracy(curves),
            "fps": speeds(np.concatenate(seconds))["fps"],
            "toolkit_fps": mean_of(figures["toolkit_fps"] for figures in per_sequence.values()),
        },
        per_sequence=per_sequence,
        curves={key: curve.tolist() for key, curve in (axes | curves).items()},
        warnings=tuple(lost_warnings(truth, lost)),
        explain=partial(tracked_sequences, truth, predictions, [one.iou for one in passes]),
        resampler=lambda key: Resampler.of_mean(truth.units, np.array([one[key] for one in per_sequence.values()])),
    )


def _one_pass_accuracy(curves: dict[str, Floats]) -> Metrics:
    points = {"precision": PRECISION_AT_PX, "normalised_precision": NORMALISED_AT}
    precisions = {key: float(curves[key][point]) for key, point in points.items() if key in curves}
    return {"auc": float(curves["success"].mean()), **precisions}


def _centres(xywh: Floats, unit: Floats | float = 1.0) -> Floats:
    with np.errstate(all="ignore"):
        return (xywh[..., :2] + (xywh[..., 2:] - 1) / 2) / unit


def _distance(a_xy: Floats, b_xy: Floats) -> Floats:
    """NaN for a NaN box, which sorts above every threshold and so is a miss."""
    with np.errstate(invalid="ignore", over="ignore"):
        distance: Floats = np.sqrt(np.sum((a_xy - b_xy) ** 2, axis=-1))
    return distance
