"""Overlap of polygons as the 2024 contest rasterises them, on patches no larger than each polygon."""

from dataclasses import dataclass

import numpy as np

from wattmark.core.columns import Pixels
from wattmark.core.detection import Polygons
from wattmark.core.errors import missing_extra

CANVAS_PIXELS = 3000
# Filling takes a step for each row that an edge spans, on the canvas or off it.
FARTHEST_VERTEX = 100_000


@dataclass(frozen=True)
class Mask:
    """The part of the canvas that a polygon can touch."""

    left: int
    top: int
    pixels: Pixels
    area: int

    def window(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        return self.pixels[top - self.top : bottom - self.top, left - self.left : right - self.left]


def rasterise(polygons: Polygons) -> Mask:
    """Vertices are truncated to whole pixels, and boundary pixels belong to the mask."""
    try:
        import cv2
    except ImportError:
        raise missing_extra("opencv", "The polygon mIoU of DAC-SDC 2024") from None

    pieces = [np.clip(piece, -FARTHEST_VERTEX, FARTHEST_VERTEX).astype(np.int32).reshape(-1, 2) for piece in polygons]
    vertices = np.concatenate(pieces)
    left, top = np.clip(vertices.min(axis=0), 0, CANVAS_PIXELS).tolist()
    right, bottom = np.clip(vertices.max(axis=0) + 1, 0, CANVAS_PIXELS).tolist()
    pixels = np.zeros((bottom - top, right - left), dtype=np.uint8)
    if pixels.size:
        # One call a piece: in a single call, the parts where pieces overlap would cancel.
        for piece in pieces:
            cv2.fillPoly(pixels, [piece - np.array([left, top], dtype=np.int32)], (1,))
    return Mask(left, top, pixels, int(np.count_nonzero(pixels)))


def mask_iou(a: Mask, b: Mask) -> float:
    left, top = max(a.left, b.left), max(a.top, b.top)
    right = min(a.left + a.pixels.shape[1], b.left + b.pixels.shape[1])
    bottom = min(a.top + a.pixels.shape[0], b.top + b.pixels.shape[0])
    if left >= right or top >= bottom:
        return 0.0
    shared = int(np.count_nonzero(a.window(left, top, right, bottom) & b.window(left, top, right, bottom)))
    return shared / (a.area + b.area - shared) if shared else 0.0
