"""A tracker's boxes in memory: for each sequence, a row of x, y, width and height a frame."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from wattmark.core.errors import InputError, Problems
from wattmark.core.tracking import Track, TrackingTruth, Tracks, Video
from wattmark.datasets.arrays import check_keys, flags, numbers, paired, require
from wattmark.datasets.tracking.boxes import slips


def from_arrays(truth: Any, predictions: Any, *, needs_size: bool) -> tuple[TrackingTruth, Tracks]:
    videos, tracks = [], []
    with Problems() as problems:
        for name, (true, predicted) in paired(truth, predictions, "sequence").items():
            with problems.noting():
                videos.append(_video(name, true, needs_size=needs_size))
                tracks.append(_track(predicted, videos[-1]))
    return TrackingTruth(tuple(videos)), Tracks(tuple(tracks), tuple(slips(videos, tracks)))


def results_from_arrays(truth: TrackingTruth, predictions: Any) -> Tracks:
    """Against a truth from files: a dict by sequence, or a list in the truth's order."""
    if truth.withheld:
        raise InputError("this split's truth is withheld, so only its server can score it")
    pairs = paired({video.name: video for video in truth.videos}, predictions, "sequence").values()
    videos, tracks = [video for video, _ in pairs], [_track(predicted, video) for video, predicted in pairs]
    return Tracks(tuple(tracks), tuple(slips(videos, tracks)))


def _columns(item: Any, place: str, *optional: str) -> Mapping[str, Any]:
    columns = item if isinstance(item, Mapping) else {"xywh": item}
    check_keys(columns, ("xywh", *optional), place)
    if "xywh" not in columns:
        raise InputError(f"{place}: needs xywh")
    return columns


def _video(name: str, item: Any, *, needs_size: bool) -> Video:
    place = f"the truth of sequence {name}"
    columns = _columns(item, place, "visible", "image_wh", "object_class")
    xywh = numbers(columns["xywh"], (None, 4), f"{place}, xywh", gaps=True)
    visible = np.isfinite(xywh.sum(axis=1))
    if not visible[:1].any():
        raise InputError(f"{place}: needs the target's box in the first frame")
    if "visible" in columns:
        visible &= flags(columns["visible"], len(xywh), f"{place}, visible")
    if not visible.any():
        raise InputError(f"{place}: the target is visible in no frame")

    image_wh = None
    if "image_wh" in columns:
        size = numbers(columns["image_wh"], (2,), f"{place}, image_wh")
        require(size > 0, size, f"{place}, image_wh", "a width and height above 0")
        image_wh = float(size[0]), float(size[1])
    elif needs_size:
        raise InputError(f"{place}: these rules need the image's size; give {{'xywh': ..., 'image_wh': (w, h)}}")
    object_class = None if columns.get("object_class") is None else str(columns["object_class"])
    return Video(name, len(xywh), xywh, visible, Path(), tuple, image_wh, object_class)


def _track(item: Any, video: Video) -> Track:
    frames, place = len(video.xywh), f"the predictions of sequence {video.name}"
    if item is None:
        return Track(np.full((1, frames, 4), np.nan))
    columns = _columns(item, place, "seconds")
    xywh = numbers(columns["xywh"], (None, frames, 4), f"{place}, xywh (repetitions x frames x 4)", gaps=True)
    if not len(xywh):
        raise InputError(f"{place}: holds no box; give one per frame, with NaN where the target is lost")
    if "seconds" not in columns:
        return Track(xywh)
    return Track(xywh, numbers(columns["seconds"], xywh.shape[:2], f"{place}, seconds", gaps=True).T)
