"""A file with a box for each frame, and the slips that a tracker's boxes can show."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, listed
from wattmark.core.tracking import Track, Video
from wattmark.files.number_rows import read_numbers

# Trackers that count from 1, or that round, restate the first box a little differently.
FIRST_BOX_WITHIN_PX = 2.0

POLYGONS = "rows of 8 numbers are read as four corners, and each stands for the upright box around it"
FRACTIONS = "every number lies between 0 and 1: answer in pixels, not in fractions of the image"
CORNERS = "the boxes look like x1,y1,x2,y2: a box is x,y,width,height"


def read_boxes(path: Path | str) -> tuple[Floats, bool]:
    """Rows of x, y, width and height, and whether the file had VOT's polygons in their place."""
    try:
        return read_numbers(path, 4), False
    except InputError as as_boxes:
        try:
            corners = read_numbers(path, 8).reshape(-1, 4, 2)
        except InputError as as_polygons:
            raise min(as_boxes, as_polygons, key=lambda error: len(error.problems)) from None
    with np.errstate(invalid="ignore"):
        return np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)]), True


def slip_of(first_xywh: Floats, later_xywh: Floats) -> str | None:
    """Judged by the given box alone, from which a target moves little in one frame."""
    later = later_xywh[np.isfinite(later_xywh).all(axis=1)]
    if not later.any():
        return None
    if first_xywh[2:].min() > 1 and ((later >= 0) & (later <= 1)).all():
        return FRACTIONS
    corner, size = first_xywh[:2], first_xywh[2:]
    off_as_corners, off_as_size = abs(later[0, 2:] - corner - size).sum(), abs(later[0, 2:] - size).sum()
    return CORNERS if 4 * off_as_corners < off_as_size > size.mean() / 2 else None


def slips(videos: Sequence[Video], tracks: Sequence[Track]) -> Iterator[str]:
    """Nothing here rests on more of the truth than a tracker is given."""
    pairs = list(zip(videos, tracks, strict=True))
    moved = [v.name for v, track in pairs if (abs(track.xywh[:, 0] - v.xywh[0]) > FIRST_BOX_WITHIN_PX).any()]
    if moved:
        yield f"the first row is not the given box in {listed(moved)}; check that rows are x,y,width,height"
    # A slip is in every sequence, so a few of them are enough to tell.
    found = [slip_of(video.xywh[0], track.xywh[0, 1:]) for video, track in pairs[:9]]
    for slip in (FRACTIONS,) if moved else (FRACTIONS, CORNERS):
        if 2 * found.count(slip) > len(found):
            yield slip
