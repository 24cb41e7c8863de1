"""The descriptor on which a submission answers, and the time at which each piece of an answer came."""

import os
import socket
import struct
import time
from typing import Tuple

from .keeper import PIECE_BYTES

# The most that a stamp is believed. The kernel stamps by the date, which can jump.
LONGEST_WAKING_S = 0.0003

_SO_TIMESTAMPNS = 35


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
