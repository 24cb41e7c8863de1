"""Single-object detectors that need no weights: the floor that a network has to clear."""

from typing import Any, Dict, List, Tuple

import numpy as np

Answer = List[Dict[str, Any]]


class CentreBox:
    """Ignores the picture. A drone keeps its target near the middle, so this much IoU comes free."""

    SHARE_OF_WIDTH, SHARE_OF_HEIGHT = 0.06, 0.18

    def detect(self, image: Any) -> Answer:
        height, width = image.shape[:2]
        x, y = width / 2, height / 2
        reach_x, reach_y = x * self.SHARE_OF_WIDTH, y * self.SHARE_OF_HEIGHT
        return [{"xyxy": [x - reach_x, y - reach_y, x + reach_x, y + reach_y]}]


class Saliency:
    """Finds the patch whose colour is rarest in the frame and least like its surroundings, and grows a box from it."""

    WORKING_WIDTH = 160
    LEVEL_BITS = 3
    CENTRE_RADIUS, SURROUND_RADIUS = 1, 12
    CENTRE_SPREAD = 0.3
    SHARE_OF_PEAK = 0.35

    def detect(self, image: Any) -> Answer:
        step = max(1, image.shape[1] // self.WORKING_WIDTH)
        saliency = self.saliency(block_means(image, step))
        rows, columns = saliency.shape
        y, x = np.ogrid[-0.5 : 0.5 : rows * 1j, -0.5 : 0.5 : columns * 1j]
        near_centre = np.exp(-(x**2 + y**2) / (2 * self.CENTRE_SPREAD**2))
        peak = np.unravel_index((box_mean(saliency, self.CENTRE_RADIUS) * near_centre).argmax(), saliency.shape)
        row, column = int(peak[0]), int(peak[1])
        left, top, right, bottom = grow_box(saliency > self.SHARE_OF_PEAK * saliency[row, column], row, column)
        xyxy = [left * step, top * step, right * step - 1, bottom * step - 1]
        # The drone contests need the box alone. Other rules rank boxes by score, within a class.
        return [{"xyxy": xyxy, "score": 1.0, "label": "person"}]

    def saliency(self, pixels: Any) -> Any:
        colours = pixels.astype(np.float64)
        contrast = np.linalg.norm(colours - box_mean(colours, self.SURROUND_RADIUS), axis=2)
        levels = (pixels >> (8 - self.LEVEL_BITS)).astype(np.intp)
        bins = levels.dot([1, 1 << self.LEVEL_BITS, 1 << 2 * self.LEVEL_BITS])
        rarity = -np.log(np.bincount(bins.ravel())[bins] / bins.size)
        return contrast * rarity


def block_means(image: Any, side: int) -> Any:
    """Each square's rounded mean, with smaller ones at the far edges. Pillow has this only from version 7."""
    sums, counts = image, []
    for _ in range(2):
        rows = sums[::side].astype(np.int32)
        for offset in range(1, side):
            more = sums[offset::side]
            rows[: len(more)] += more
        counts.append(np.bincount(np.arange(len(sums)) // side))
        sums = rows.swapaxes(0, 1)
    sizes = np.outer(*counts)[..., None]
    return ((sums + sizes // 2) // sizes).astype(np.uint8)


def box_mean(values: Any, radius: int) -> Any:
    """The mean over a square around each pixel, the edge pixels repeating outwards."""
    side = 2 * radius + 1
    for _ in range(2):
        padding = [(radius + 1, radius)] + [(0, 0)] * (values.ndim - 1)
        sums = np.pad(values, padding, "edge").cumsum(axis=0)
        values = ((sums[side:] - sums[:-side]) / side).swapaxes(0, 1)
    return values


def grow_box(mask: Any, row: int, column: int, least_share: float = 0.25) -> Tuple[int, int, int, int]:
    """From one pixel, push out each side while enough of the line beyond it is set. Right and bottom are exclusive."""

    def filled(line: Any) -> bool:
        return bool(line.size and line.mean() >= least_share)

    box = column, row, column + 1, row + 1
    while True:
        left, top, right, bottom = box
        box = (
            left - filled(mask[top:bottom, max(0, left - 1) : left]),
            top - filled(mask[max(0, top - 1) : top, left:right]),
            right + filled(mask[top:bottom, right : right + 1]),
            bottom + filled(mask[bottom : bottom + 1, left:right]),
        )
        if box == (left, top, right, bottom):
            return box
