"""What all trackers' scores share: the GOT-10k toolkit's overlap and speed, and the detail for a page."""

from collections.abc import Iterable, Sequence

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.errors import WattmarkError, counted, listed
from wattmark.core.metrics import Metric, Metrics
from wattmark.core.tracking import Track, TrackedSequence, TrackingTruth, Tracks, Video
from wattmark.scorers.overlap import intersection, share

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


def toolkit_iou(a_xywh: Floats, b_xywh: Floats) -> Floats:
    """In the toolkit's own arithmetic, because the last bit decides a frame that lies on a threshold. NaN gives 0."""
    with np.errstate(invalid="ignore", over="ignore"):
        shared = intersection(_corners(a_xywh), _corners(b_xywh))
        union = a_xywh[..., 2] * a_xywh[..., 3] + b_xywh[..., 2] * b_xywh[..., 3] - shared
        return np.minimum(share(shared, union + _EPSILON), 1.0)


def _corners(xywh: Floats) -> Floats:
    xyxy = xywh.copy(order="K")
    xyxy[..., 2:] += xywh[..., :2]
    return xyxy


def share_above(values: Floats, thresholds: Floats) -> Floats:
    """For each threshold, the share of the values that are strictly above it."""
    return (values.size - count_up_to(values, thresholds)) / values.size


def count_up_to(values: Floats, thresholds: Floats) -> Indices:
    """For each threshold, how many of the values are at most that. NaN is above them all."""
    return np.searchsorted(np.sort(values, axis=None), thresholds, side="right")


def mean_of(values: Iterable[float | None]) -> float | None:
    """The mean of those that are defined."""
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None


def usable_seconds(track: Track) -> Floats:
    """A time that is NaN, 0 or negative stands for a frame that was not timed."""
    seconds = np.empty(0) if track.frame_seconds is None else track.frame_seconds
    return seconds[(seconds > 0) & (seconds < np.inf)]


def speeds(seconds: Floats) -> Metrics:
    """Frames over time, and the toolkit's mean of 1/t, which a single quick frame can inflate without bound."""
    if not seconds.size:
        return {"fps": None, "toolkit_fps": None}
    return {"fps": seconds.size / float(seconds.sum()), "toolkit_fps": float((1 / seconds).sum()) / seconds.size}


def lost_warnings(truth: TrackingTruth, lost: Sequence[int]) -> list[str]:
    """`lost` counts each video's scored frames whose box is NaN."""
    names = [video.name for video, count in zip(truth.videos, lost, strict=True) if count]
    return [f"{counted(sum(lost), 'NaN box', 'NaN boxes')} scored as a miss, in {listed(names)}"] if names else []


def tracked_sequences(truth: TrackingTruth, predictions: Tracks, overlaps: Sequence[Floats]) -> list[TrackedSequence]:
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
