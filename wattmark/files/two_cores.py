"""Reading on two cores. Parsers hold Python's lock, so the second core gets a forked copy of the process."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, TypeVar

from wattmark.core.errors import InputError, Problems

Item = TypeVar("Item")
Result = TypeVar("Result")

FILES_A_PART = 250
_PIPE_BYTES = 1 << 20
_forked = threading.Lock()


def on_two_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`, with every second item done by the copy. `work` must change nothing in memory.

    What fails there, or cannot be sent back, is done again here, and so raises its error here.
    """
    if len(items) < 2 or not _can_fork():
        yield from map(work, items)
        return
    with _forked, _copy_at(work, items[1::2]) as results:
        for at, item in enumerate(items):
            found = []
            if at % 2:
                with suppress(EOFError, pickle.UnpicklingError):
                    found = pickle.load(results)
            yield found.pop() if found else work(item)


def read_each(read: Callable[[Item], Result], files: Sequence[Item]) -> Iterator[Result]:
    """For many small files. One error at the end names all those that could not be read."""

    def read_part(part: Sequence[Item]) -> tuple[list[Result], list[str]]:
        results, faults = [], []
        for file in part:
            try:
                results.append(read(file))
            except InputError as error:
                faults += error.problems
        return results, faults

    parts = [files[start : start + FILES_A_PART] for start in range(0, len(files), FILES_A_PART)]
    with Problems() as problems:
        for results, faults in on_two_cores(read_part, parts):
            problems.add(*faults)
            yield from results


def _can_fork() -> bool:
    """Elsewhere, or beside a thread, a copy can hang on a lock. A progress bar's thread locks only the terminal."""
    if sys.platform != "linux" or _forked.locked() or len(os.sched_getaffinity(0)) < 2:
        return False
    return sum(not type(thread).__module__.startswith("rich.") for thread in threading.enumerate()) == 1


@contextmanager
def _copy_at(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[IO[bytes]]:
    """The pipe from a copy that sends, for each item, a list with its result or an empty one."""
    import fcntl

    ours, theirs = os.pipe()
    with open(ours, "rb") as results:
        with open(theirs, "wb") as to_parent:
            with suppress(OSError):  # A larger pipe only saves time.
                fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            child = None
            with suppress(OSError):  # Without a copy the pipe is empty, and all is done here.
                child = os.fork()
            if child == 0:
                try:
                    results.close()
                    _send_each(work, items, to_parent)
                finally:
                    os._exit(0)
        try:
            yield results
        finally:
            if child:
                with suppress(ChildProcessError, ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
                    os.waitpid(child, 0)


def _send_each(work: Callable[[Item], Result], items: Sequence[Item], to_parent: IO[bytes]) -> None:
    sys.stdout = sys.stderr = None
    for item in items:
        try:
            message = pickle.dumps([work(item)], pickle.HIGHEST_PROTOCOL)
        except Exception:
            message = pickle.dumps([])
        to_parent.write(message)
        to_parent.flush()
