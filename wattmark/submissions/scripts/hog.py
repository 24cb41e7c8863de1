"""OpenCV's people detector: histograms of oriented gradients and a linear SVM in a sliding 64 x 128 window."""

import math
from typing import Any, Dict, List

import numpy as np

from .needs import need_opencv

# The window holds background around the person: this share of its width and height on each side.
MARGIN_X, MARGIN_Y = 0.2, 0.1


class Hog:
    def __init__(self) -> None:
        self._cv2 = need_opencv("HOGDescriptor")
        self._hog = self._cv2.HOGDescriptor()
        self._hog.setSVMDetector(self._cv2.HOGDescriptor_getDefaultPeopleDetector())

    def detect(self, image: Any) -> List[Dict[str, Any]]:
        window_width, window_height = self._hog.winSize
        # OpenCV reads out of bounds when the window does not fit.
        if image.shape[0] < window_height or image.shape[1] < window_width:
            return []
        bgr = self._cv2.cvtColor(image, self._cv2.COLOR_RGB2BGR)
        windows, distances = self._hog.detectMultiScale(bgr, winStride=(8, 8), padding=(8, 8), scale=1.05)
        # OpenCV's threads give the windows in no set order.
        found = sorted(zip(np.ravel(distances).tolist(), np.reshape(windows, (-1, 4)).tolist()), reverse=True)
        return [
            {
                "xyxy": [x + MARGIN_X * w, y + MARGIN_Y * h, x + (1 - MARGIN_X) * w, y + (1 - MARGIN_Y) * h],
                "score": 1 / (1 + math.exp(-distance)),
                "label": "person",
            }
            for distance, (x, y, w, h) in found
        ]
