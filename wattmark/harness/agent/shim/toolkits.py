"""The adapters for trackers that are written for pysot or pytracking. Each gives one the methods that we call."""

import copy
import importlib
import inspect
from types import SimpleNamespace
from typing import Any, Callable, Dict

from .handlers import ContractError


class Pysot:
    """`init(image, box)` and `track(image)`, on BGR arrays."""

    def __init__(self, build: Callable[..., Any], arguments: Dict[str, Any]) -> None:
        self._tracker = _having(build(**arguments), "pysot", "init", "track")

    def init(self, image: Any, box: Any) -> None:
        self._tracker.init(image, box.tolist())

    def update(self, image: Any) -> Any:
        return _box_in(self._tracker.track(image), "bbox")


class Pytracking:
    """`initialize(image, info)` and `track(image, info)`, on RGB arrays."""

    def __init__(self, build: Callable[..., Any], arguments: Dict[str, Any]) -> None:
        wanted = inspect.signature(build).parameters.get("params")
        if "params" in arguments or (wanted and wanted.default is wanted.empty):
            arguments = dict(arguments, params=_parameters(arguments.get("params", {})))
        self._unused = _having(build(**arguments), "pytracking", "initialize", "track")
        self._takes_info = len(inspect.signature(self._unused.track).parameters) > 1

    def init(self, image: Any, box: Any) -> None:
        # pytracking builds a tracker for each sequence. Here that would put its network's loading on the clock.
        self._tracker = copy.copy(self._unused)
        for name, value in vars(self._unused).items():
            if isinstance(value, (list, dict, set)):
                setattr(self._tracker, name, copy.copy(value))
        self._previous = self._tracker.initialize(image, {"init_bbox": box.tolist()}) or {}

    def update(self, image: Any) -> Any:
        info = ({"previous_output": self._previous},) if self._takes_info else ()
        self._previous = self._tracker.track(image, *info)
        return _box_in(self._previous, "target_bbox")


ADAPTERS: Dict[str, Callable[..., Any]] = {"pysot": Pysot, "pytracking": Pytracking}


class _Parameters(SimpleNamespace):
    def get(self, name: str, default: Any = None) -> Any:
        return getattr(self, name, default)

    def has(self, name: str) -> bool:
        return hasattr(self, name)


def _parameters(given: Any) -> Any:
    """From the name of one of pytracking's parameter modules, or from a table of values."""
    if isinstance(given, str):
        module, _, function = given.partition(":")
        return getattr(importlib.import_module(module), function or "parameters")()
    return _Parameters(**given)


def _having(tracker: Any, adapter: str, *methods: str) -> Any:
    for method in methods:
        if not callable(getattr(tracker, method, None)):
            raise ContractError(f"{type(tracker).__name__} has no method {method}, which a {adapter} tracker needs")
    return tracker


def _box_in(answer: Any, key: str) -> Any:
    if not isinstance(answer, dict) or key not in answer:
        raise ContractError(f"under this adapter, track returns a dict with the box in {key!r}")
    return answer[key]
