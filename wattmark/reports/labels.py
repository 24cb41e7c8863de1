"""Places for the names of a chart's points, where they cover nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from wattmark.core.columns import Box, Flags, Floats

MARKER_RADIUS = 5.5
DISTANCES = (7, 16, 28, 42, 60, 84)
_DIRECTIONS = ((1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1))
_MARGIN = 1.5
_LEADER_STEP = 3


@dataclass(frozen=True)
class LabelPlace:
    centre: Floats
    leader_end: Floats | None
    """Where a line from the point meets the label, if the label is too far away to do without one."""


class LabelPlacer:
    """Finds each label a place that covers no point, line or other label. Lengths are in pixels."""

    def __init__(self, frame_xyxy: Box, markers: Floats, lines_xyxy: Iterable[Box]) -> None:
        self._frame = np.array(frame_xyxy)
        self._markers = np.hstack([markers - MARKER_RADIUS, markers + MARKER_RADIUS])
        self._lines = np.array(list(lines_xyxy)).reshape(-1, 4)
        self._labels = np.empty((0, 4))

    def place(self, point: Floats, size: Floats) -> LabelPlace | None:
        """The nearest free place for a label of this width and height, which is then taken."""
        others = self._markers[~_meets(np.r_[point, point], self._markers)]
        # A line that runs over another point seems to be that point's, so it is the last resort.
        for crossed, distance in product((others, others[:0]), DISTANCES):
            for direction in map(np.array, _DIRECTIONS):
                end = point + direction * max(distance / np.hypot(*direction), MARKER_RADIUS + 0.1)
                centre = end + direction * (size / 2 + _MARGIN)
                box = np.r_[centre - size / 2 - _MARGIN, centre + size / 2 + _MARGIN]
                if (box[:2] < self._frame[:2]).any() or (box[2:] > self._frame[2:]).any():
                    continue
                if any(_meets(box, taken).any() for taken in (self._markers, self._lines, self._labels)):
                    continue
                # A label that lies close to another point too needs a line to say whose it is.
                reach = box + np.array([-1, -1, 1, 1]) * MARKER_RADIUS
                if distance == DISTANCES[0] and _meets(reach, others).any():
                    continue
                steps = np.linspace(point, end, distance // _LEADER_STEP + 1)
                leader = np.hstack([steps, steps])[2:]
                obstacles = np.vstack([self._labels, crossed])
                if any(_meets(step, obstacles).any() for step in leader):
                    continue
                self._labels = np.vstack([self._labels, box])
                self._lines = np.vstack([self._lines, leader])
                return LabelPlace(centre, None if distance == DISTANCES[0] else end)
        return None


def _meets(box: Floats, boxes: Floats) -> Flags:
    return np.asarray(((box[:2] < boxes[:, 2:]) & (box[2:] > boxes[:, :2])).all(axis=1))
