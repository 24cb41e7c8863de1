"""A tracker's accuracy and speed, as the GOT-10k toolkit and pysot score them.

`got10k` pools every visible frame after the first, over all sequences and repetitions. `otb` makes one pass through
each sequence, and averages the sequences' curves at equal weight. So does `lasot`, with pysot's own ways.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.errors import WattmarkError, counted, listed
from wattmark.core.metrics import Metric, Metrics
from wattmark.core.scores import Resampler, Score
from wattmark.core.tracking import Track, TrackedSequence, TrackingTruth, Tracks, Video
from wattmark.scorers.overlap import intersection, share

GOT10K_METRICS = (
    Metric.fraction(
        "ao", "AO", "Average overlap: the mean IoU with the true box, over the frames that show the target."
    ),
    Metric.fraction(
        "sr50", "SR50", "Success rate: the share of the frames that show the target whose overlap is above 0.50."
    ),
    Metric.fraction(
        "sr75", "SR75", "Success rate: the share of the frames that show the target whose overlap is above 0.75."
    ),
    Metric.fraction(
        "mao", "mAO", "Mean average overlap: each class of target counts the same, however many sequences it has."
    ),
)
# As the toolkit makes them: ten differ from i / 100 in the last bit.
GOT10K_THRESHOLDS = np.linspace(0, 1, 101)
# One video is too little work for a numpy call, and all of them would not fit the processor's cache.
VIDEOS_AT_ONCE = 32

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

TOOLKIT_FPS = Metric(
    "toolkit_fps",
    "Toolkit FPS",
    "The GOT-10k toolkit's speed, the mean of 1 / each frame's time. A few quick frames inflate it.",
    source="target",
    decimals=2,
    digits=3,
    minor=True,
)
_EPSILON = np.finfo(np.float64).eps


def score_got10k(truth: TrackingTruth, predictions: Tracks) -> Score:
    seconds = [_usable_seconds(track) for track in predictions.tracks]
    speed = _speeds(np.concatenate(seconds))
    overlaps, lost = ([], []) if truth.withheld else _overlaps(truth, predictions)
    pools = [iou[~np.isnan(iou)] for iou in overlaps] or [np.empty(0)] * len(truth.videos)
    per_sequence = {
        video.name: {"frames": track.xywh.shape[1], **_got10k_accuracy(pool), **_speeds(times)}
        for video, track, pool, times in zip(truth.videos, predictions.tracks, pools, seconds, strict=True)
    }
    unscored = Score({**dict.fromkeys(metric.key for metric in GOT10K_METRICS), **speed}, per_sequence=per_sequence)
    if truth.withheld:
        return unscored

    hidden = [video.name for video, pool in zip(truth.videos, pools, strict=True) if not pool.size]
    warnings = _lost_warnings(truth, lost)
    if hidden:
        warnings.append(f"no frame is scored in {listed(hidden)}: the target is never visible after the first")
    if len(hidden) == len(pools):
        return replace(unscored, warnings=tuple(warnings))

    pool = np.concatenate(pools)
    success = _share_above(pool, GOT10K_THRESHOLDS)
    per_class = _per_class(truth, [figures["ao"] for figures in per_sequence.values()])
    return Score(
        metrics={**_got10k_accuracy(pool), "mao": _mean_of(figures["ao"] for figures in per_class.values()), **speed},
        per_class=per_class,
        per_sequence=per_sequence,
        curves={"thresholds": GOT10K_THRESHOLDS.tolist(), "success": success.tolist()},
        warnings=tuple(warnings),
        explain=partial(_tracked_sequences, truth, predictions, overlaps),
        resampler=partial(_got10k_resampler, truth, pools),
    )


def bounded(xywh: Floats, image_wh: Floats) -> Floats:
    """The toolkit's bounding, which is no crop: a box over the left or top edge slides inward at its full size."""
    inside = np.maximum(xywh, 0)
    xy, wh = inside[:, :2], inside[:, 2:]
    np.minimum(xy, image_wh, out=xy)
    np.minimum(wh, image_wh - xy, out=wh)
    return inside


def _overlaps(truth: TrackingTruth, predictions: Tracks) -> tuple[list[Floats], list[int]]:
    """For each video: IoU as repetitions x frames, NaN where not scored; and how many scored boxes are NaN."""
    overlaps, lost = [], []
    pairs = list(zip(truth.videos, predictions.tracks, strict=True))
    for first in range(0, len(pairs), VIDEOS_AT_ONCE):
        videos, tracks = zip(*pairs[first : first + VIDEOS_AT_ONCE], strict=True)
        passes = [video for video, track in zip(videos, tracks, strict=True) for _ in range(len(track.xywh))]
        frames = np.array([len(video.xywh) for video in passes])
        image_wh = np.repeat(np.array([video.image_wh for video in passes]).T, frames, axis=1).T
        true_xywh = _joined([video.xywh for video in passes])
        xywh = _joined([track.xywh.reshape(-1, 4) for track in tracks])
        scored = np.concatenate([video.visible for video in passes])
        scored[np.cumsum(frames) - frames] = False
        iou = np.where(scored, _toolkit_iou(bounded(xywh, image_wh), bounded(true_xywh, image_wh)), np.nan)

        starts = np.cumsum([0, *(track.xywh.size // 4 for track in tracks[:-1])])
        parts = np.split(iou, starts[1:])
        overlaps += [part.reshape(track.xywh.shape[:2]) for part, track in zip(parts, tracks, strict=True)]
        lost += np.add.reduceat(scored & np.isnan(xywh).any(axis=1), starts, dtype=np.intp).tolist()
    return overlaps, lost


def _joined(boxes: Sequence[Floats]) -> Floats:
    """Stored column by column, which is how the arithmetic reads them."""
    return np.asfortranarray(np.concatenate(boxes))


def _got10k_accuracy(pool: Floats) -> Metrics:
    totals = {"ao": pool.sum(), "sr50": np.count_nonzero(pool > 0.5), "sr75": np.count_nonzero(pool > 0.75)}
    return {key: float(total) / pool.size if pool.size else None for key, total in totals.items()}


def _per_class(truth: TrackingTruth, sequence_ao: Sequence[float | None]) -> dict[str, Metrics]:
    """Each class's mean over its sequences. Empty unless every sequence states its class."""
    by_class = defaultdict(list)
    for video, ao in zip(truth.videos, sequence_ao, strict=True):
        if video.object_class is None:
            return {}
        by_class[video.object_class].append(ao)
    return {name: {"ao": _mean_of(by_class[name])} for name in sorted(by_class)}


def _got10k_resampler(truth: TrackingTruth, pools: Sequence[Floats], key: str) -> Resampler | None:
    sizes = np.array([pool.size for pool in pools], float)
    means = np.array([_got10k_accuracy(pool).get("ao" if key == "mao" else key) or 0.0 for pool in pools])
    if key != "mao":
        return Resampler.of_ratio(truth.units, means * sizes, sizes)
    classes = np.array([video.object_class or "" for video in truth.videos])
    members = (classes[:, None] == np.unique(classes)) & (sizes[:, None] > 0)

    def mao(weights: Floats) -> Floats:
        kept = weights @ members
        return np.asarray(((weights * means) @ members / np.maximum(kept, 1)).sum(axis=1) / (kept > 0).sum(axis=1))

    return Resampler.of_weights(truth.units, mao, np.flatnonzero(sizes))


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
    iou = np.where(video.visible, _toolkit_iou(xywh, video.xywh), np.nan)
    distance_px = _distance(_centres(xywh), _centres(video.xywh))[:, video.visible]
    precision = _count_up_to(distance_px, DISTANCES_PX) / distance_px.size
    return _Pass(iou, {"success": _share_above(iou[:, video.visible], OTB_THRESHOLDS), "precision": precision})


def _lasot_pass(video: Video, track: Track) -> _Pass:
    """The first frame counts as it was written, and a frame without the target is a miss."""
    iou = np.where(video.visible & (video.xywh[:, 2:] > 0).all(axis=1), _toolkit_iou(track.xywh, video.xywh), 0.0)

    def precision(unit: Floats | float, thresholds: Floats) -> Floats:
        true_centres = _centres(video.xywh, unit)
        # pysot takes a true centre that is not above 0 for a hit, wherever the tracker is.
        distance = np.where((true_centres > 0).all(axis=1), _distance(_centres(track.xywh, unit), true_centres), -1)
        return _count_up_to(distance[:, video.visible], thresholds) / iou.size

    curves = {
        "success": _share_above(iou, OTB_THRESHOLDS),
        "precision": precision(1.0, DISTANCES_PX),
        "normalised_precision": precision(video.xywh[:, 2:] + 1e-16, NORMALISED_DISTANCES),
    }
    return _Pass(iou, curves)


def _score_one_pass(truth: TrackingTruth, predictions: Tracks, one_pass: Callable[[Video, Track], _Pass]) -> Score:
    pairs = list(zip(truth.videos, predictions.tracks, strict=True))
    passes, seconds = [one_pass(*pair) for pair in pairs], [_usable_seconds(track) for _, track in pairs]
    per_sequence: dict[str, Metrics] = {
        video.name: {"frames": video.frames, **_one_pass_accuracy(one.curves), **_speeds(times)}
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
            "fps": _speeds(np.concatenate(seconds))["fps"],
            "toolkit_fps": _mean_of(figures["toolkit_fps"] for figures in per_sequence.values()),
        },
        per_sequence=per_sequence,
        curves={key: curve.tolist() for key, curve in (axes | curves).items()},
        warnings=tuple(_lost_warnings(truth, lost)),
        explain=partial(_tracked_sequences, truth, predictions, [one.iou for one in passes]),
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


def _toolkit_iou(a_xywh: Floats, b_xywh: Floats) -> Floats:
    """In the toolkit's own arithmetic, because the last bit decides a frame that lies on a threshold. NaN gives 0."""
    with np.errstate(invalid="ignore", over="ignore"):
        shared = intersection(_corners(a_xywh), _corners(b_xywh))
        union = a_xywh[..., 2] * a_xywh[..., 3] + b_xywh[..., 2] * b_xywh[..., 3] - shared
        return np.minimum(share(shared, union + _EPSILON), 1.0)


def _corners(xywh: Floats) -> Floats:
    xyxy = xywh.copy(order="K")
    xyxy[..., 2:] += xywh[..., :2]
    return xyxy


def _share_above(values: Floats, thresholds: Floats) -> Floats:
    """For each threshold, the share of the values that are strictly above it."""
    return (values.size - _count_up_to(values, thresholds)) / values.size


def _count_up_to(values: Floats, thresholds: Floats) -> Indices:
    """For each threshold, how many of the values are at most that. NaN is above them all."""
    return np.searchsorted(np.sort(values, axis=None), thresholds, side="right")


def _mean_of(values: Iterable[float | None]) -> float | None:
    """The mean of those that are defined."""
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None


def _usable_seconds(track: Track) -> Floats:
    """A time that is NaN, 0 or negative stands for a frame that was not timed."""
    seconds = np.empty(0) if track.frame_seconds is None else track.frame_seconds
    return seconds[(seconds > 0) & (seconds < np.inf)]


def _speeds(seconds: Floats) -> Metrics:
    """Frames over time, and the toolkit's mean of 1/t, which a single quick frame can inflate without bound."""
    if not seconds.size:
        return {"fps": None, "toolkit_fps": None}
    return {"fps": seconds.size / float(seconds.sum()), "toolkit_fps": float((1 / seconds).sum()) / seconds.size}


def _lost_warnings(truth: TrackingTruth, lost: Sequence[int]) -> list[str]:
    """`lost` counts each video's scored frames whose box is NaN."""
    names = [video.name for video, count in zip(truth.videos, lost, strict=True) if count]
    return [f"{counted(sum(lost), 'NaN box', 'NaN boxes')} scored as a miss, in {listed(names)}"] if names else []


def _tracked_sequences(truth: TrackingTruth, predictions: Tracks, overlaps: Sequence[Floats]) -> list[TrackedSequence]:
    """`overlaps` are each video's repetitions x frames, with NaN for a frame that is not scored."""
    return [
        TrackedSequence(video.name, _frame_paths(video), video.xywh, track.xywh[0], iou[0])
        for video, track, iou in zip(truth.videos, predictions.tracks, overlaps, strict=True)
    ]


def _frame_paths(video: Video) -> tuple[str, ...]:
    """Pictures are a nicety, so frames that cannot be told or decoded stop no page."""
    try:
        files = video.files()
    except WattmarkError:
        return ()
    return tuple(map(str, files)) if len(files) == len(video.xywh) else ()
