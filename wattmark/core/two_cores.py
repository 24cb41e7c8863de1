"""Sharing work between two cores, by forking. Threads would gain little, since parsers hold Python's lock."""

import mmap
import os
import pickle
import select
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Generic, TypeVar

from wattmark.core.errors import InputError, Problems

Item = TypeVar("Item")
Result = TypeVar("Result")

FILES_A_PART = 250
_forked = threading.Lock()


def on_two_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`. Each core takes the next item that is free, so `work` must change nothing in memory.

    What fails in the copy, or cannot be sent back, is done again here, and so raises its error here.
    """
    if len(items) < 2 or not _can_fork():
        yield from map(work, items)
        return
    with _forked, ExitStack() as cleanup:
        shared = _SharedWork(work, items, cleanup)
        yield from map(shared.result, range(len(items)))


def read_each(read: Callable[[Item], Result], files: Sequence[Item]) -> Iterator[Result]:
    """For many small files. One error at the end names all those that could not be read."""

    def read_part(part: Sequence[Item]) -> tuple[list[Result], list[str]]:
        results: list[Result] = []
        faults: list[str] = []
        for file in part:
            try:
                results.append(read(file))
            except InputError as error:
                faults += error.problems
        return results, faults

    with Problems() as problems:
        for results, faults in on_two_cores(read_part, in_parts(files, FILES_A_PART)):
            problems.add(*faults)
            yield from results


def in_parts(files: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [files[start : start + size] for start in range(0, len(files), size)]


def _can_fork() -> bool:
    """Elsewhere, or beside a thread, a copy can hang on a lock. A progress bar's thread locks only the terminal."""
    if sys.platform != "linux" or _forked.locked() or len(os.sched_getaffinity(0)) < 2:
        return False
    return sum(not type(thread).__module__.startswith("rich.") for thread in threading.enumerate()) == 1


class _SharedWork(Generic[Item, Result]):
    """The copy sends each result as an open temporary file, so that it need not wait until we read it."""

    def __init__(self, work: Callable[[Item], Result], items: Sequence[Item], cleanup: ExitStack) -> None:
        self._work, self._items = work, items
        self._done: dict[int, list[Result]] = {}
        """A list with the result, or an empty one after a failure."""
        # A byte an item. Should both cores take one at the same moment, it is only done twice.
        self._taken = cleanup.enter_context(mmap.mmap(-1, len(items)))
        self._taken[0] = 1
        self._from_copy, to_parent = map(cleanup.enter_context, socket.socketpair(type=socket.SOCK_SEQPACKET))
        with to_parent, suppress(OSError):  # Without a copy, all is done here.
            if (copy := os.fork()) == 0:
                try:
                    self._serve(to_parent)
                finally:
                    os._exit(0)
            cleanup.callback(self._end, copy)
        self._poll = select.poll()
        self._poll.register(self._from_copy, select.POLLIN)

    def result(self, at: int) -> Result:
        """While the copy has this item, later ones are done here. The first item is always ours."""
        while at > 0 and at not in self._done:
            free = self._taken.find(b"\0", at)
            if free < 0 or (free > at and self._poll.poll(0)):
                self._receive(at)
            else:
                self._taken[free] = 1
                self._done[free] = self._attempt(free)
        return found[0] if (found := self._done.pop(at, [])) else self._work(self._items[at])

    def _attempt(self, at: int) -> list[Result]:
        try:
            return [self._work(self._items[at])]
        except Exception:
            return []

    def _receive(self, awaited: int) -> None:
        number, descriptors, _, _ = socket.recv_fds(self._from_copy, 32, 1)
        if not descriptors:
            self._done[awaited] = []
            return
        with open(descriptors[0], "rb") as file:
            file.seek(0)
            self._done[int(number)] = pickle.load(file)

    def _serve(self, to_parent: socket.socket) -> None:
        # Ending by an exception removes its temporary folders.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        self._from_copy.close()
        sys.stdout = sys.stderr = None
        while (at := self._taken.find(b"\0", 0)) >= 0:
            self._taken[at] = 1
            with tempfile.TemporaryFile() as file:
                pickle.dump(self._attempt(at), file, pickle.HIGHEST_PROTOCOL)
                file.flush()
                socket.send_fds(to_parent, [b"%d" % at], [file.fileno()])

    def _end(self, copy: int) -> None:
        self._from_copy.close()
        with suppress(ChildProcessError, ProcessLookupError):
            os.kill(copy, signal.SIGTERM)
            os.waitpid(copy, 0)
