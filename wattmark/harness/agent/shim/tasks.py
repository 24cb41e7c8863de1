"""Calling a submission's class, for each task. The host checks the answers."""

import math
from typing import Any, Dict, List, Optional, Tuple

Request = Dict[str, Any]

_SEQUENCES, _NUMBERS = (list, tuple), {int, float}


class ContractError(Exception):
    """The submission does not keep to the contract, as opposed to crashing."""


class Handler:
    methods: Tuple[str, ...] = ()
    batches = False

    def __init__(self, model: Any) -> None:
        for name in self.methods:
            if not callable(getattr(model, name, None)):
                raise ContractError(f"{type(model).__name__} has no method {name}")
        self.model = model

    def answer(self, request: Request, images: List[Any]) -> Any:
        raise NotImplementedError


class Detect(Handler):
    def __init__(self, model: Any) -> None:
        self.batches = callable(getattr(model, "detect_batch", None))
        self.methods = ("detect_batch" if self.batches else "detect",)
        self._singly = callable(getattr(model, "detect", None))
        super().__init__(model)

    def answer(self, request: Request, images: List[Any]) -> Any:
        if self.batches and (request["batched"] or not self._singly):
            return self.model.detect_batch(images)
        return [self.model.detect(images[0])]


class Track(Handler):
    methods = ("init", "update")

    def __init__(self, model: Any) -> None:
        import numpy

        super().__init__(model)
        self._array = numpy.array

    def answer(self, request: Request, images: List[Any]) -> Any:
        if request["op"] == "init":
            self.model.init(images[0], self._array(request["box"], dtype=float))
            return [None]
        box = self.model.update(images[0])
        if type(box) not in _SEQUENCES and hasattr(box, "tolist"):
            box = box.tolist()
        # The usual answer needs no numpy, whose calls would take longer than all the rest of the hand-over.
        if type(box) in _SEQUENCES and len(box) == 4:
            x, y, width, height = box
            if {type(x), type(y), type(width), type(height)} <= _NUMBERS and abs(x + y + width + height) < math.inf:
                return [box]
        try:
            numbers = self._array(box, dtype=float).ravel().tolist()
        except (TypeError, ValueError):
            return [box]
        return [None if box is None else [_finite(number) for number in numbers]]


class Navigate(Handler):
    methods = ("navigate",)

    def answer(self, request: Request, images: List[Any]) -> Any:
        answer = self.model.navigate(images[0])
        return [answer.reshape(-1) if hasattr(answer, "reshape") else answer]


def _finite(number: float) -> Optional[float]:
    return number if math.isfinite(number) else None


HANDLERS = {"detect": Detect, "track": Track, "navigate": Navigate}
