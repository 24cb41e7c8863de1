"""FastestDet: one anchor-free prediction for each cell of a 22 x 22 grid, over COCO's 80 classes."""

from typing import Any, Dict, List, Sequence

import numpy as np

from .resizing import resized_planes
from .runtime import open_session
from .suppression import best_detections, corners

INPUT_SIDE, GRID_SIDE = 352, 22
NMS_IOU = 0.45
CELLS_XY = np.indices((GRID_SIDE, GRID_SIDE))[::-1].reshape(2, -1).T


class FastestDet:
    def __init__(self, model: str, classes: Sequence[str], score_threshold: float) -> None:
        self._session = open_session(model)
        self._classes = classes
        self._score_threshold = score_threshold

    def detect(self, image: Any) -> List[Dict[str, Any]]:
        bgr = resized_planes(image, INPUT_SIDE, INPUT_SIDE)[::-1]
        cells = self._session.run(None, {"input.1": bgr[None] / 255})[0].reshape(-1, GRID_SIDE**2).T
        objectness, offsets, sizes, probabilities = cells[:, 0], cells[:, 1:3], cells[:, 3:5], cells[:, 5:]
        height, width = image.shape[:2]
        xyxy = corners((CELLS_XY + np.tanh(offsets)) / GRID_SIDE, 1 / (1 + np.exp(-sizes))) * ([width, height] * 2)
        scores = objectness**0.6 * probabilities.max(axis=1) ** 0.4
        classes = probabilities.argmax(axis=1)
        return best_detections(xyxy, scores, classes, self._classes, self._score_threshold, NMS_IOU)
