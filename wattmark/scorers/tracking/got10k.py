"""GOT-10k's scores, which pool every visible frame after the first, over all sequences and repetitions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import listed
from wattmark.core.metrics import Metric, Metrics
from wattmark.core.scores import Resampler, Score
from wattmark.core.tracking import TrackingTruth, Tracks
from wattmark.scorers.tracking.toolkit import (
    lost_warnings,
    mean_of,
    share_above,
    speeds,
    toolkit_iou,
    tracked_sequences,
    usable_seconds,
)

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


def score_got10k(truth: TrackingTruth, predictions: Tracks) -> Score:
    seconds = [usable_seconds(track) for track in predictions.tracks]
    speed = speeds(np.concatenate(seconds))
    overlaps, lost = ([], []) if truth.withheld else _overlaps(truth, predictions)
    pools = [iou[~np.isnan(iou)] for iou in overlaps] or [np.empty(0)] * len(truth.videos)
    per_sequence = {
        video.name: {"frames": track.xywh.shape[1], **_got10k_accuracy(pool), **speeds(times)}
        for video, track, pool, times in zip(truth.videos, predictions.tracks, pools, seconds, strict=True)
    }
    unscored = Score({**dict.fromkeys(metric.key for metric in GOT10K_METRICS), **speed}, per_sequence=per_sequence)
    if truth.withheld:
        return unscored

    hidden = [video.name for video, pool in zip(truth.videos, pools, strict=True) if not pool.size]
    warnings = lost_warnings(truth, lost)
    if hidden:
        warnings.append(f"no frame is scored in {listed(hidden)}: the target is never visible after the first")
    if len(hidden) == len(pools):
        return replace(unscored, warnings=tuple(warnings))

    pool = np.concatenate(pools)
    success = share_above(pool, GOT10K_THRESHOLDS)
    per_class = _per_class(truth, [figures["ao"] for figures in per_sequence.values()])
    return Score(
        metrics={**_got10k_accuracy(pool), "mao": mean_of(figures["ao"] for figures in per_class.values()), **speed},
        per_class=per_class,
        per_sequence=per_sequence,
        curves={"thresholds": GOT10K_THRESHOLDS.tolist(), "success": success.tolist()},
        warnings=tuple(warnings),
        explain=partial(tracked_sequences, truth, predictions, overlaps),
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
        iou = np.where(scored, toolkit_iou(bounded(xywh, image_wh), bounded(true_xywh, image_wh)), np.nan)

        starts = np.cumsum([0, *(track.xywh.size // 4 for track in tracks[:-1])])
        parts = np.split(iou, starts[1:])
        overlaps += [part.reshape(track.xywh.shape[:2]) for part, track in zip(parts, tracks, strict=True)]
        lost += np.add.reduceat(scored & np.isnan(xywh).any(axis=1), starts, dtype=np.intp).tolist()
    return overlaps, lost


def _joined(boxes: Sequence[Floats]) -> Floats:
    """Stored column by column, which is how the arithmetic reads them."""
    return np.concatenate(boxes, out=np.empty((sum(map(len, boxes)), 4), order="F"))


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
    return {name: {"ao": mean_of(by_class[name])} for name in sorted(by_class)}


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
