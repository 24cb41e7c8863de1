"""Calling a submission's class as the task's delivery says. The host checks the answers."""

import math
from typing import Any, Dict, List, Optional

Request = Dict[str, Any]

_SEQUENCES, _NUMBERS = (list, tuple), {int, float}


class ContractError(Exception):
    """The submission does not keep to the contract, as opposed to crashing."""


class Handler:
    batches = False

    def __init__(self, model: Any, delivery: Dict[str, Any]) -> None:
        self.model = model

    def answer(self, request: Request, images: List[Any]) -> Any:
        raise NotImplementedError

    def _require(self, method: str) -> None:
        if not callable(getattr(self.model, method, None)):
            raise ContractError(f"{type(self.model).__name__} has no method {method}")


class ByFrame(Handler):
    """One method for a frame, another for a batch, or both."""

    def __init__(self, model: Any, delivery: Dict[str, Any]) -> None:
        super().__init__(model, delivery)
        self._method, self._flat = delivery["method"], delivery["flat_answer"]
        self.batches = callable(getattr(model, self._method + "_batch", None))
        self._singly = callable(getattr(model, self._method, None))
        if not self.batches:
            self._require(self._method)

    def answer(self, request: Request, images: List[Any]) -> Any:
        if request["batched"] or not self._singly:
            return getattr(self.model, self._method + "_batch")(images)
        answer = getattr(self.model, self._method)(images[0])
        return [answer.reshape(-1) if self._flat and hasattr(answer, "reshape") else answer]


class ByClip(Handler):
    """One method for a clip's first frame and box, and another that gives the box in each later frame."""

    def __init__(self, model: Any, delivery: Dict[str, Any]) -> None:
        import numpy

        super().__init__(model, delivery)
        self._first = delivery["first_method"]
        for adapter, methods in (("pysot", ("init", "track")), ("pytracking", ("initialize", "track"))):
            if not hasattr(model, delivery["method"]) and all(hasattr(model, name) for name in methods):
                raise ContractError(
                    f"{type(model).__name__} has no method {delivery['method']}; if it is written for {adapter}, "
                    f'add adapter = "{adapter}" to submission.toml'
                )
        for name in (self._first, delivery["method"]):
            self._require(name)
        self._array = numpy.array

    def answer(self, request: Request, images: List[Any]) -> Any:
        method = getattr(self.model, request["op"])
        if request["op"] == self._first:
            method(images[0], self._array(request["box"], dtype=float))
            return [None]
        box = method(images[0])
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


def _finite(number: float) -> Optional[float]:
    return number if math.isfinite(number) else None
