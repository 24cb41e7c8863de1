"""The least that a detector needs: a class with `detect`. It does not import Wattmark."""

import numpy as np

PATCH = 20


class Detector:
    def __init__(self):
        """Runs once, off the clock: load weights here."""

    def detect(self, image):
        """Takes an RGB uint8 array, height x width x 3, and answers with the brightest patch."""
        rows, columns = max(1, image.shape[0] // PATCH), max(1, image.shape[1] // PATCH)
        centres = image[PATCH // 2 :: PATCH, PATCH // 2 :: PATCH][:rows, :columns].mean(axis=2)
        row, column = np.unravel_index(centres.argmax(), centres.shape)
        x, y = column * PATCH, row * PATCH
        return [{"xyxy": [x, y, x + PATCH, y + PATCH], "score": centres.max() / 255, "label": "person"}]
