"""What a submission's processes use, and the watch that holds them to their limits."""

import os
import re
import threading
import time
from contextlib import suppress
from typing import Any, Callable, Dict, Set

from .faults import SubmissionError
from .processes import Tree, read_proc, stat_fields

LOOK_EVERY_S = 0.1
LOOKS_BETWEEN_SCRATCH_WALKS = 10
MAX_SCRATCH_FILES = 100000

_TICKS_PER_S = os.sysconf("SC_CLK_TCK")
_MEMORY_LINE = re.compile(rb"^(VmRSS|VmHWM|VmSwap|Pss):\s+(\d+) kB", re.MULTILINE)


def _memory(pid: int, name: str) -> Dict[bytes, int]:
    return {key: int(kibibytes) << 10 for key, kibibytes in _MEMORY_LINE.findall(read_proc(pid, name))}


def _cpu_clock(pid: int) -> int:
    """The id that clock_getcpuclockid(3) gives: nanoseconds, where /proc counts hundredths of a second."""
    return (~pid << 3) | 2


class Usage:
    def __init__(self, keeper: int, scratch: str, limits: Dict[str, Any], fail: Callable[[SubmissionError], None]):
        self.peak_memory_bytes = 0
        self._keeper, self._scratch, self._limits, self._fail = keeper, scratch, limits, fail
        self._tree = Tree(keeper)
        self._members: Set[int] = set()
        self._own_s: Dict[int, float] = {}
        self._reaped_s = self._departed_s = self._cpu_s = 0.0
        self._resident_when_measured = 0
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def cpu_seconds(self) -> float:
        """So far, for the processes known at the last look. Quick enough to ask after every call."""
        with self._lock:
            for pid in self._members:
                with suppress(OSError):
                    self._own_s[pid] = time.clock_gettime(_cpu_clock(pid))
            # A parent that ignores its children's exit is never credited with their time; we saw most of it.
            ended_s = max(self._reaped_s, self._departed_s)
            self._cpu_s = max(self._cpu_s, sum(self._own_s.values()) + ended_s)
            return self._cpu_s

    def look(self) -> None:
        with self._lock:
            stats = {pid: stat_fields(pid) for pid in (self._keeper, *self._tree.members())}
            self._members = {pid for pid, fields in stats.items() if fields and pid != self._keeper}
            self._reaped_s = sum(int(ticks) for fields in stats.values() for ticks in fields[13:15]) / _TICKS_PER_S
            for pid in set(self._own_s) - self._members:
                self._departed_s += self._own_s.pop(pid)
            self.peak_memory_bytes = max(self.peak_memory_bytes, self._memory_bytes())
        self.cpu_seconds()
        if self.peak_memory_bytes > self._limits["memory_bytes"]:
            limit = self._limits["memory_bytes"] >> 20
            self._fail(SubmissionError("out_of_memory", f"used more than the limit of {limit:,} MiB of memory"))
        if len(self._members) > self._limits["processes"]:
            self._fail(SubmissionError("invalid", f"ran more than the limit of {self._limits['processes']} processes"))

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self.look()

    def _memory_bytes(self) -> int:
        statuses = {pid: _memory(pid, "status") for pid in self._members}
        largest = max((status.get(b"VmHWM", 0) for status in statuses.values()), default=0)
        swapped = sum(status.get(b"VmSwap", 0) for status in statuses.values())
        resident = swapped + sum(status.get(b"VmRSS", 0) for status in statuses.values())
        if resident < 1.1 * largest:
            return max(largest, resident)
        # Forked workers share pages. Counting those once is slow, so it is done only when it could matter.
        if resident < 1.1 * self._resident_when_measured and resident <= self._limits["memory_bytes"]:
            return largest
        self._resident_when_measured = resident
        shares = (_memory(pid, "smaps_rollup").get(b"Pss", status.get(b"VmRSS", 0)) for pid, status in statuses.items())
        return max(largest, swapped + sum(shares))

    def _scratch_overflows(self) -> bool:
        size = files = 0
        folders = [self._scratch]
        while folders and files <= MAX_SCRATCH_FILES:
            with suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    size, files = size + entry.stat(follow_symlinks=False).st_blocks * 512, files + 1
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        return size > self._limits["scratch_bytes"] or files > MAX_SCRATCH_FILES

    def _watch(self) -> None:
        looks = 0
        while not self._stopping.wait(LOOK_EVERY_S):
            self.look()
            looks += 1
            if looks % LOOKS_BETWEEN_SCRATCH_WALKS == 0 and self._scratch_overflows():
                limit = f"{self._limits['scratch_bytes'] >> 20:,} MiB or {MAX_SCRATCH_FILES:,} files"
                self._fail(SubmissionError("invalid", f"wrote more than the limit of {limit} to its scratch folder"))
