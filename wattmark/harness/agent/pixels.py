"""Decoded frames in memory: the store that holds a stage of them, and the slots through which the shim gets each.

Mapping a new frame would cost the submission a page fault for every few pages that it reads. So the shim maps its
slots once, and each frame is copied into one while the clock is stopped.
"""

import ctypes
import fcntl
import mmap
import os
import re
import weakref
from typing import Dict, Tuple

MOST_SLOTS = 32
FEWEST_SLOTS = 3
SLOTS_BYTES = 512 << 20

_MFD_CLOEXEC_AND_SEALING = 3
_F_ADD_SEALS, _SEAL_SEALS_AND_SHRINKING = 1033, 3
_MAP_POPULATE = 0x8000
_NEXT_SLOT = re.compile(rb'"slot":(\d\d?)}$')


def _memory_file() -> int:
    """It cannot shrink, which would kill a process that has it mapped."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"frames", _MFD_CLOEXEC_AND_SEALING)
    if descriptor < 0:
        raise OSError(f"cannot make a file in memory: {os.strerror(ctypes.get_errno())}")
    fcntl.fcntl(descriptor, _F_ADD_SEALS, _SEAL_SEALS_AND_SHRINKING)
    return descriptor


def _mapped(descriptor: int, size: int, offset: int = 0) -> memoryview:
    return memoryview(mmap.mmap(descriptor, size, mmap.MAP_SHARED | _MAP_POPULATE, offset=offset))


class Store:
    """Written by the decoder, and never within the submission's reach."""

    def __init__(self) -> None:
        self.descriptor = _memory_file()
        self._view = memoryview(b"")
        weakref.finalize(self, os.close, self.descriptor)

    def read(self, span: Tuple[int, int]) -> memoryview:
        if span[1] > len(self._view):
            self._view = _mapped(self.descriptor, 0)
        return self._view[span[0] : span[1]]


class Slots:
    """Shared with the shim. Each of its replies names a slot whose frame the submission has let go of."""

    def __init__(self) -> None:
        self.descriptor = _memory_file()
        self._views: Dict[int, memoryview] = {}
        self._bytes = self._count = self._next = 0

    def reserve(self, call_bytes: int) -> Dict[str, int]:
        """Returns what the shim needs to know. A slot takes no memory until it is used."""
        self._bytes = (call_bytes // mmap.PAGESIZE + 1) * mmap.PAGESIZE
        self._count = max(FEWEST_SLOTS, min(MOST_SLOTS, SLOTS_BYTES // self._bytes))
        os.ftruncate(self.descriptor, max(self._bytes * self._count, os.fstat(self.descriptor).st_size))
        return {"slot_bytes": self._bytes, "slots": self._count}

    def fill(self, pixels: memoryview, start: int = 0) -> None:
        if self._next not in self._views:
            self._views[self._next] = _mapped(self.descriptor, self._bytes, self._next * self._bytes)
        self._views[self._next][start : len(pixels)] = pixels[start:]

    def heed(self, reply: bytes) -> None:
        named = _NEXT_SLOT.search(reply[-16:])
        self._next = int(named.group(1)) % self._count if named else 0

    def close(self) -> None:
        self._views.clear()
        os.close(self.descriptor)
