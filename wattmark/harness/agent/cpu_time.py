"""The CPU time of a submission's whole tree of processes, those that have ended included."""

import ctypes
import os
import platform
import struct
import time
from contextlib import suppress
from typing import Dict, List, Optional, Set

# /proc counts in hundredths of a second, and a process can end between two readings.
ROUNDING_S = 0.1

_TICKS_PER_S = os.sysconf("SC_CLK_TCK")
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "armv7l": 364, "i686": 336}
# A perf_event_attr for the software event task-clock, with inherit, exclude_kernel and exclude_hv set. The last two
# let a user without privileges open it; time in the kernel is counted all the same.
_TASK_CLOCK = struct.pack("IIQQQQQ", 1, 64, 1, 0, 0, 0, 0b1100010).ljust(64, b"\0")
_CLOSE_ON_EXEC = 8


def _open_counter(pid: int) -> Optional[int]:
    number = _PERF_EVENT_OPEN.get(platform.machine())
    counter = ctypes.CDLL(None).syscall(number, _TASK_CLOCK, pid, -1, -1, _CLOSE_ON_EXEC) if number else -1
    return counter if counter >= 0 else None


def _cpu_clock(pid: int) -> int:
    """The id that clock_getcpuclockid(3) gives."""
    return (~pid << 3) | 2


class CpuTime:
    """From a counter that every thread and child inherits, where the kernel allows one; else process by process."""

    def __init__(self, keeper: int) -> None:
        self._counter = _open_counter(keeper)
        self.exact = self._counter is not None
        self._members: Set[int] = set()
        self._own_s: Dict[int, float] = {}
        self._reaped_s = self._departed_s = self._polled_s = 0.0

    def seconds(self) -> float:
        """Quick enough to ask round every call."""
        return self._counted_s() if self.exact else self._poll()

    @property
    def whole(self) -> bool:
        """A parent that ignores its children's exit is never credited with their time, which polling then misses."""
        return self.exact or self._departed_s <= self._reaped_s + ROUNDING_S

    def follow(self, members: Set[int], stats: Dict[int, List[bytes]]) -> None:
        """`stats` holds the fields of /proc/PID/stat, the keeper's too."""
        self._members = members
        self._reaped_s = sum(int(ticks) for fields in stats.values() for ticks in fields[13:15]) / _TICKS_PER_S
        for pid in set(self._own_s) - members:
            self._departed_s += self._own_s.pop(pid)
        # The kernel drops the counter from a set-user-id program, which bubblewrap is on some systems.
        self.exact = self._poll() / 2 < self._counted_s() + ROUNDING_S / 10 and self.exact

    def close(self) -> None:
        if self._counter is not None:
            os.close(self._counter)

    def _counted_s(self) -> float:
        return 0.0 if self._counter is None else float(struct.unpack("Q", os.read(self._counter, 8))[0] / 1e9)

    def _poll(self) -> float:
        for pid in self._members:
            with suppress(OSError):
                self._own_s[pid] = time.clock_gettime(_cpu_clock(pid))
        self._polled_s = max(self._polled_s, sum(self._own_s.values()) + max(self._reaped_s, self._departed_s))
        return self._polled_s
