"""OpenCV's trackers behind the GOT-10k toolkit's interface. While the target is lost, the last box stands."""

from typing import Any, List, Sequence, Tuple

import numpy as np

from .needs import need_opencv

# OpenCV's correlation filters fail on a target that is smaller or thinner.
SMALLEST_SIDE_PX = 4
LONGEST_ASPECT = 32


class OpenCvTracker:
    def __init__(self, algorithm: str) -> None:
        self._cv2 = need_opencv(f"Tracker{algorithm}_create")
        self._create = getattr(self._cv2, f"Tracker{algorithm}_create")

    def init(self, image: Any, box: Sequence[float]) -> None:
        smallest = max(SMALLEST_SIDE_PX, int(max(box[2:]) / LONGEST_ASPECT))
        x, width = _whole_pixels(box[0], box[2], smallest, image.width)
        y, height = _whole_pixels(box[1], box[3], smallest, image.height)
        # Made anew, since KCF keeps its last target's state.
        self._tracker = self._create()
        self._tracker.init(self._bgr(image), (x, y, width, height))
        self._xywh = list(box)

    def update(self, image: Any) -> List[float]:
        found, xywh = self._tracker.update(self._bgr(image))
        if found:
            self._xywh = list(xywh)
        return self._xywh

    def _bgr(self, image: Any) -> Any:
        return self._cv2.cvtColor(np.asarray(image), self._cv2.COLOR_RGB2BGR)


def _whole_pixels(start: float, length: float, smallest: int, limit: int) -> Tuple[int, int]:
    """The start and length of the part that lies inside the frame."""
    first = min(max(round(float(start)), 0), limit - smallest)
    return first, max(min(round(float(start + length)), limit) - first, smallest)
