"""A second core for work that holds the interpreter's lock, where a fresh process would take too long to start."""

import os
import pickle
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def side_by_side(first: Callable[[], T], second: Callable[[], T]) -> list[T]:
    """Both results, as if made one after the other. `second` must have no effect but its result."""
    # Elsewhere, or beside another thread, a forked copy can hang on a lock.
    if sys.platform != "linux" or threading.active_count() > 1:
        return [first(), second()]
    with tempfile.TemporaryFile() as result:
        child = os.fork()
        if child == 0:
            try:
                pickle.dump(second(), result, pickle.HIGHEST_PROTOCOL)
                result.flush()
                os._exit(0)
            finally:
                os._exit(1)
        try:
            own = first()
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            status = 1
            with suppress(ChildProcessError):
                status = os.waitpid(child, 0)[1]
        result.seek(0)
        # What failed there is done again here, to raise its error.
        return [own, second() if status else pickle.load(result)]
