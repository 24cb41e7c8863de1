"""Baselines that never look at a frame: the floor of accuracy, time and energy."""

from typing import Any, List, Sequence, Tuple


class StaticTracker:
    def init(self, image: Any, box: Sequence[float]) -> None:
        self._xywh = list(box)

    def update(self, image: Any) -> List[float]:
        return self._xywh


class ConstantNavigator:
    def __init__(self, steering: float, collision: float) -> None:
        self._answer = steering, collision

    def navigate(self, image: Any) -> Tuple[float, float]:
        return self._answer
