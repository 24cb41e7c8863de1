"""A submission's printed output: always drained, so that it never blocks, and kept within bounds."""

import os
import threading
from typing import IO, Callable

from .faults import SubmissionError

KEPT_AT_EACH_END_BYTES = 1 << 18


class Log:
    def __init__(self, pipe: IO[bytes], limit_bytes: int, fail: Callable[[SubmissionError], None]) -> None:
        self._pipe, self._limit_bytes, self._fail = pipe, limit_bytes, fail
        self._head = self._tail = b""
        self._taken = self._total = 0
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def take(self) -> str:
        """The whole lines that have come since the last call, while there is room at the head."""
        start, self._taken = self._taken, max(self._taken, self._head.rfind(b"\n") + 1)
        return self._head[start : self._taken].decode(errors="replace")

    def finish(self) -> str:
        """The rest, once the processes have ended."""
        self._thread.join(timeout=2)
        omitted = self._total - len(self._head) - len(self._tail)
        gap = f"\n[{omitted:,} bytes left out]\n".encode() if omitted else b""
        return (self._head[self._taken :] + gap + self._tail).decode(errors="replace")

    def _drain(self) -> None:
        with self._pipe:
            for chunk in iter(lambda: os.read(self._pipe.fileno(), 1 << 16), b""):
                room = KEPT_AT_EACH_END_BYTES - len(self._head)
                self._head += chunk[:room]
                self._tail = (self._tail + chunk[room:])[-KEPT_AT_EACH_END_BYTES:]
                self._total += len(chunk)
                if self._total > self._limit_bytes:
                    self._fail(
                        SubmissionError("invalid", f"printed more than the limit of {self._limit_bytes >> 20:,} MiB")
                    )
