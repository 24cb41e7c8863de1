"""What a submission's processes use, and the watch that holds them to their limits."""

import os
import re
import threading
from contextlib import suppress
from typing import Any, Callable, Dict, FrozenSet, List, Set

from .accelerators import is_integrated, open_devices
from .cpu_time import CpuTime
from .faults import SubmissionError
from .processes import Tree, read_proc, stat_fields

# A look takes about a millisecond, which a meter sees during the calls.
LOOK_EVERY_S = 0.25
LOOKS_BETWEEN_SCRATCH_WALKS = 4
MAX_SCRATCH_FILES = 100000

_MEMORY_LINE = re.compile(rb"^(VmRSS|VmHWM|VmSwap|Pss):\s+(\d+) kB", re.MULTILINE)


def _memory(pid: int, name: str) -> Dict[bytes, int]:
    return {key: int(kibibytes) << 10 for key, kibibytes in _MEMORY_LINE.findall(read_proc(pid, name))}


def _launchers(parent: int, stats: Dict[int, List[bytes]]) -> Set[int]:
    """Bubblewrap's own two processes, which only wait."""
    found: Set[int] = set()
    for _ in range(2):
        children = [pid for pid, fields in stats.items() if fields and int(fields[1]) == parent]
        if len(children) == 1 and read_proc(children[0], "comm") == b"bwrap\n":
            parent = children[0]
            found.add(parent)
    return found


class Usage:
    def __init__(self, keeper: int, scratch: str, limits: Dict[str, Any], fail: Callable[[SubmissionError], None]):
        self.peak_memory_bytes = self.threads = self._most_threads = 0
        self.groups: FrozenSet[int] = frozenset()
        """The process groups that hold the submission's own processes."""
        self._cpu = CpuTime(keeper)
        self._devices: Set[str] = set()
        self._keeper, self._scratch, self._limits, self._fail = keeper, scratch, limits, fail
        self._tree = Tree(keeper)
        self._members: Set[int] = set()
        self._resident_when_measured = 0
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def cpu_seconds(self) -> float:
        if self._cpu.exact:
            return self._cpu.seconds()
        with self._lock:
            return self._cpu.seconds()

    @property
    def counts_exactly(self) -> bool:
        return self._cpu.exact

    def facts(self) -> Dict[str, Any]:
        with self._lock:
            return {
                "peak_memory_bytes": self.peak_memory_bytes,
                "cpu_seconds": self._cpu.seconds(),
                "all_cpu_counted": self._cpu.whole,
                "threads": self._most_threads,
                "devices": {device: is_integrated(device) for device in self._devices},
            }

    def look(self, *, closely: bool = False) -> None:
        with self._lock:
            stats = {pid: stat_fields(pid) for pid in (self._keeper, *self._tree.members())}
            self._members = {pid for pid, fields in stats.items() if fields and pid != self._keeper}
            self._cpu.follow(self._members, stats)
            own = self._members - _launchers(self._keeper, stats)
            # Until it has made a session of its own, the keeper's child is in our group.
            self.groups = frozenset(int(stats[pid][2]) for pid in own) - {os.getpgrp()}
            self.threads = sum(int(stats[pid][17]) for pid in own)
            self._most_threads = max(self._most_threads, self.threads)
            self._devices.update(device for pid in own for device in open_devices(pid, mapped_too=closely))
            self.peak_memory_bytes = max(self.peak_memory_bytes, self._memory_bytes())
        if self.peak_memory_bytes > self._limits["memory_bytes"]:
            limit = self._limits["memory_bytes"] >> 20
            self._fail(SubmissionError("out_of_memory", f"used more than the limit of {limit:,} MiB of memory"))
        if len(self._members) > self._limits["processes"]:
            self._fail(SubmissionError("invalid", f"ran more than the limit of {self._limits['processes']} processes"))

    def stop(self) -> Dict[str, Any]:
        """The last facts."""
        self._stopping.set()
        self._thread.join()
        self.look(closely=True)
        facts = self.facts()
        self._cpu.close()
        return facts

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
