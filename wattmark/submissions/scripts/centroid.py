"""A navigator that needs no weights: it takes the road to be bright, and an obstacle to be dark."""

from typing import Any, Tuple

import numpy as np


class Centroid:
    """Steers for the middle of the bright ground ahead, and fears a collision as the view ahead fills with dark."""

    GROUND_ROWS = slice(55, 125)
    STEERING_GAIN = 1.4
    AHEAD = slice(40, 180), slice(50, 150)
    DARK_BELOW = 64
    EVEN_ODDS_DARK_SHARE = 0.38

    def navigate(self, image: Any) -> Tuple[float, float]:
        ground = image[self.GROUND_ROWS].astype(np.float64)
        brightness = np.maximum(ground - ground.mean() - ground.std() / 2, 0).sum(axis=0)
        leftward = np.linspace(1, -1, len(brightness))
        steering = self.STEERING_GAIN * brightness.dot(leftward) / (brightness.sum() + 1)
        dark_share = np.mean(image[self.AHEAD] < self.DARK_BELOW)
        return float(np.clip(steering, -1, 1)), float(min(1.0, dark_share / self.EVEN_ODDS_DARK_SHARE / 2))
