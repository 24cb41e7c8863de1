"""Stands in for the GOT-10k toolkit's base class, so that a board needs none of the toolkit's dependencies."""

import importlib.util
import sys
from types import ModuleType


class Tracker:
    def __init__(self, name: str, is_deterministic: bool = False) -> None:
        self.name, self.is_deterministic = name, is_deterministic


def overrides_track(model: object) -> bool:
    """Whether a subclass of the toolkit's class has its own loop over a whole sequence."""
    classes = [
        (kind.__module__ == __name__ or kind.__module__.startswith("got10k."), kind) for kind in type(model).__mro__
    ]
    return any(theirs for theirs, _ in classes) and any("track" in vars(kind) for theirs, kind in classes if not theirs)


class _RestOfToolkit:
    """An import hook, asked last."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name.startswith("got10k."):
            raise ImportError(f"{name} needs the whole toolkit on the target: pip install got10k six", name=name)


def provide_if_absent() -> None:
    if importlib.util.find_spec("got10k") is None:
        package = ModuleType("got10k")
        package.__dict__.update(trackers=sys.modules[__name__], __path__=[])
        sys.modules.update({"got10k": package, "got10k.trackers": sys.modules[__name__]})
        sys.meta_path.append(_RestOfToolkit())
