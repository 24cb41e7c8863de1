"""What a submission writes: its answers, each piece with the time at which it came, and its printed output."""

import os
import socket
import struct
import threading
import time
from typing import IO, Callable, Tuple

from .channel import SubmissionError
from .keeper import PIECE_BYTES

# The most that a stamp is believed. The kernel stamps by the date, which can jump.
LONGEST_WAKING_S = 0.0003

_SO_TIMESTAMPNS = 35

KEPT_AT_EACH_END_BYTES = 1 << 18


class Answers:
    """A pipe, which any program can write to."""

    def __init__(self) -> None:
        self.ours, self.theirs = os.pipe()

    def read(self) -> Tuple[bytes, float]:
        """A piece, and when it came."""
        return os.read(self.ours, PIECE_BYTES), time.monotonic()

    def close(self) -> None:
        os.close(self.ours)


class StampedAnswers(Answers):
    """A socket for the shim. The kernel stamps each piece as it is sent, so the agent's waking is not on the clock."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        self.ours, self.theirs = self._socket.fileno(), theirs.detach()
        self._room = socket.CMSG_SPACE(struct.calcsize("ll"))

    def read(self) -> Tuple[bytes, float]:
        piece, notes, _, _ = self._socket.recvmsg(PIECE_BYTES, self._room)
        date_s, now_s = time.time(), time.monotonic()
        if not notes:
            return piece, now_s
        seconds, nanoseconds = struct.unpack("ll", notes[0][2])
        return piece, now_s - min(max(date_s - seconds - nanoseconds / 1e9, 0.0), LONGEST_WAKING_S)

    def close(self) -> None:
        self._socket.close()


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
