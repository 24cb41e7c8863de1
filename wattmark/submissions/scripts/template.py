"""A tracker that needs no weights: it looks for the first frame's patch by normalised cross-correlation."""

from typing import Any, List, Tuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from PIL import Image


class Template:
    """Searches around the last box, at three sizes. The patch is never updated, so it cannot drift or adapt."""

    SIDE = 24
    MARGIN = 12
    GROWTHS = (1.0, 0.96, 1.04)
    SMALLEST_PX = 4.0

    def init(self, image: Any, box: Any) -> None:
        x, y, width, height = box
        self.centre = np.array([x + width / 2, y + height / 2])
        self.size = np.maximum([width, height], self.SMALLEST_PX)
        patch = self.sample(image.convert("L"), self.size, 0)
        self.patch = patch - patch.mean()

    def update(self, image: Any) -> List[float]:
        grey = image.convert("L")
        matches = [self.match(grey, self.size * growth) for growth in self.GROWTHS]
        _, centre, size = max(matches, key=lambda match: match[0])
        self.centre, self.size = np.clip(centre, 0, grey.size), np.clip(size, self.SMALLEST_PX, grey.size)
        return [*(self.centre - self.size / 2), *self.size]

    def sample(self, grey: Any, size: Any, margin: int) -> Any:
        """A box of this size at the current centre, as SIDE x SIDE samples with `margin` more on every side."""
        side = self.SIDE + 2 * margin
        reach = size * side / self.SIDE / 2
        region = (*(self.centre - reach), *(self.centre + reach))
        resampled = grey.transform((side, side), Image.EXTENT, region, Image.BILINEAR)  # type: ignore[attr-defined]
        return np.asarray(resampled, dtype=np.float64)

    def match(self, grey: Any, size: Any) -> Tuple[float, Any, Any]:
        """The best correlation for a box of this size, with that box's centre and size."""
        region = self.sample(grey, size, self.MARGIN)
        shifts = 2 * self.MARGIN + 1
        windows = as_strided(region, (shifts, shifts, self.SIDE, self.SIDE), region.strides * 2)
        product = np.einsum("yxij,ij->yx", windows, self.patch)
        spread = np.einsum("yxij,yxij->yx", windows, windows) - np.einsum("yxij->yx", windows) ** 2 / self.patch.size
        correlation = product / np.sqrt(spread + 1)
        if correlation.max() <= 0:
            return 0.0, self.centre, size
        row, column = divmod(int(correlation.argmax()), shifts)
        shift = np.array([column, row]) - self.MARGIN
        return float(correlation.max()), self.centre + shift * size / self.SIDE, size
