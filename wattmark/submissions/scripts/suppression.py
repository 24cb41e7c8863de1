"""From a network's many candidate boxes to a detector's answer."""

from typing import Any, Dict, List

import numpy as np

MOST_DETECTIONS = 300


def corners(centres: Any, sizes: Any) -> Any:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=1)


def best_detections(
    xyxy: Any, scores: Any, classes: Any, names: Any, score_threshold: float, nms_iou: float
) -> List[Dict[str, Any]]:
    """The boxes above the threshold, best first, less those that overlap a better one of the same class.

    `names` gives each class's name by its number.
    """
    areas = np.prod(xyxy[:, 2:] - xyxy[:, :2], axis=1)
    left = np.flatnonzero((scores > score_threshold) & (areas > 0))
    left = left[np.argsort(-scores[left], kind="mergesort")]
    found: List[Dict[str, Any]] = []
    while len(left) and len(found) < MOST_DETECTIONS:
        best, left = left[0], left[1:]
        found.append({"xyxy": xyxy[best].tolist(), "score": float(scores[best]), "label": names[classes[best]]})
        if nms_iou >= 1:
            continue
        sides = np.minimum(xyxy[left, 2:], xyxy[best, 2:]) - np.maximum(xyxy[left, :2], xyxy[best, :2])
        shared = np.prod(np.maximum(sides, 0), axis=1)
        left = left[(classes[left] != classes[best]) | (shared <= nms_iou * (areas[left] + areas[best] - shared))]
    return found
