"""NanoTrack: a Siamese network that finds the first frame's target in a window around its last place."""

from typing import Any, List, Sequence

import numpy as np
from PIL import Image, ImageStat

from .runtime import open_session

TEMPLATE_SIDE, SEARCH_SIDE = 127, 255
GRID_SIDE, STRIDE = 16, 16
CHANGE_PENALTY, WINDOW_WEIGHT, SIZE_RATE = 0.055, 0.455, 0.37
SMALLEST_PX = 10

CELLS_XY = (np.indices((GRID_SIDE, GRID_SIDE))[::-1].reshape(2, -1) - GRID_SIDE // 2) * STRIDE
WINDOW = np.sqrt(np.outer(np.hanning(GRID_SIDE), np.hanning(GRID_SIDE))).ravel()


class NanoTrack:
    def __init__(self, backbone: str, head: str) -> None:
        self._backbone, self._head = open_session(backbone), open_session(head)

    def init(self, image: Any, box: Sequence[float]) -> None:
        corner, size = np.reshape(box, (2, 2))
        self._centre, self._size = corner + size / 2, np.maximum(size, 1.0)
        self._mean_colour = tuple(round(level) for level in ImageStat.Stat(image).mean)
        self._template = self._features(image, TEMPLATE_SIDE, TEMPLATE_SIDE / _with_context(self._size))

    def update(self, image: Any) -> List[float]:
        zoom = TEMPLATE_SIDE / _with_context(self._size)
        search = self._features(image, SEARCH_SIDE, zoom)
        logits, reaches = self._head.run(None, {"input1": self._template, "input2": search})
        background, target = logits.reshape(2, -1)
        # From each cell's centre to the box's left and top, and to its right and bottom.
        before, after = reaches.reshape(2, 2, -1)
        sizes = (before + after) / zoom

        growth = _with_context(sizes) / _with_context(self._size)
        stretch = sizes[0] / sizes[1] * self._size[1] / self._size[0]
        change = np.maximum(growth, 1 / growth) * np.maximum(stretch, 1 / stretch)
        confidence = np.exp(CHANGE_PENALTY * (1 - change)) / (1 + np.exp(background - target))
        best = np.argmax((1 - WINDOW_WEIGHT) * confidence + WINDOW_WEIGHT * WINDOW)

        shift = (CELLS_XY + (after - before) / 2)[:, best] / zoom
        size = self._size + SIZE_RATE * confidence[best] * (sizes[:, best] - self._size)
        self._centre, self._size = np.clip(self._centre + shift, 0, image.size), np.clip(size, SMALLEST_PX, image.size)
        return [*(self._centre - self._size / 2), *self._size]

    def _features(self, image: Any, side: int, zoom: float) -> Any:
        """Of the square around the target that, zoomed, has this side."""
        reach = side / zoom / 2
        region = (*(self._centre - reach), *(self._centre + reach))
        crop = image.transform((side, side), Image.EXTENT, region, Image.BILINEAR, fillcolor=self._mean_colour)  # type: ignore[attr-defined]
        return self._backbone.run(None, {"input": np.asarray(crop, np.float32).transpose(2, 0, 1)[None]})[0]


def _with_context(size: Any) -> Any:
    """The side of a square as large as the box with its margin."""
    margin = (size[0] + size[1]) / 2
    return np.sqrt((size[0] + margin) * (size[1] + margin))
