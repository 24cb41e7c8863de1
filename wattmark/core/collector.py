"""Pausing the cyclic garbage collector, which otherwise walks a growing tree of parsed objects again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Best used as a decorator, so that the function's objects are freed before the collector wakes."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
