"""What a submission's processes use (CPU time, memory, devices), and the watch that holds them to their limits."""

import ctypes
import os
import platform
import re
import struct
import threading
import time
from contextlib import suppress
from typing import Any, Callable, Dict, FrozenSet, List, Optional, Set

from .channel import SubmissionError
from .processes import Tree, read_proc, stat_fields

HIDDEN = "a device that it hides"

# Anything else under /dev counts, so that an accelerator need not be known to us.
_HARMLESS = "null|zero|full|u?random|tty|ptmx|console|kmsg|fuse|cpu_dma_latency|pts|shm|mqueue|hugepages"
# Seen from outside, every path in bubblewrap 0.2's sandbox starts with /newroot.
_DEVICE = re.compile(rf"(?:/newroot)?(/dev/(?!(?:{_HARMLESS})(?:$|[/ ]))\S+)")
_IN_THE_PROCESSOR = re.compile(r"/sys/devices/pci0000:00/0000:00:[0-9a-f.]+$")

# /proc counts in hundredths of a second, and a process can end between two readings.
ROUNDING_S = 0.1

_TICKS_PER_S = os.sysconf("SC_CLK_TCK")
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "armv7l": 364, "i686": 336}
# A perf_event_attr for the software event task-clock, with inherit, exclude_kernel and exclude_hv set. The last two
# let a user without privileges open it; time in the kernel is counted all the same.
_TASK_CLOCK = struct.pack("IIQQQQQ", 1, 64, 1, 0, 0, 0, 0b1100010).ljust(64, b"\0")
_CLOSE_ON_EXEC = 8

# A look takes about a millisecond, which a meter sees during the calls.
LOOK_EVERY_S = 0.25
LOOKS_BETWEEN_SCRATCH_WALKS = 4
MAX_SCRATCH_FILES = 100000

_MEMORY_LINE = re.compile(rb"^(VmRSS|VmHWM|VmSwap|Pss):\s+(\d+) kB", re.MULTILINE)


def open_devices(pid: int, *, mapped_too: bool) -> Set[str]:
    """A device stays usable through a mapping after it is closed. Listing those is slow."""
    paths: List[str] = []
    try:
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(FileNotFoundError):
                paths.append(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
        if mapped_too:
            with open(f"/proc/{pid}/maps", errors="replace") as maps:
                paths += [line.split(None, 5)[-1] for line in maps]
    except PermissionError:
        # So it also is with a process that is ending, which has no memory left.
        return {HIDDEN} if any(map(int, stat_fields(pid)[20:21])) else set()
    except OSError:
        pass
    return {device.group(1) for device in map(_DEVICE.match, paths) if device}


def is_integrated(device: str) -> bool:
    """Whether it is a GPU or NPU inside an Intel processor, and so within the package that RAPL measures."""
    try:
        number = os.stat(device).st_rdev
        place = os.path.realpath(f"/sys/dev/char/{os.major(number)}:{os.minor(number)}/device")
        with open(os.path.join(place, "vendor")) as vendor:
            return bool(_IN_THE_PROCESSOR.match(place)) and vendor.read().strip() == "0x8086"
    except OSError:
        return False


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
        self._keeper = keeper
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

    def follow(self, members: Set[int]) -> None:
        self._members = members
        # The kernel drops the counter from a set-user-id program, which bubblewrap is on some systems.
        self.exact = self._poll() / 2 < self._counted_s() + ROUNDING_S / 10 and self.exact

    def close(self) -> None:
        if self._counter is not None:
            os.close(self._counter)

    def _counted_s(self) -> float:
        return 0.0 if self._counter is None else float(struct.unpack("Q", os.read(self._counter, 8))[0] / 1e9)

    def _poll(self) -> float:
        # Read first, so that a child which ends meanwhile is not counted twice.
        reaped = (ticks for pid in (self._keeper, *self._members) for ticks in stat_fields(pid)[13:15])
        self._reaped_s = sum(map(int, reaped)) / _TICKS_PER_S
        own_s = {}
        for pid in self._members:
            with suppress(OSError):
                own_s[pid] = time.clock_gettime(_cpu_clock(pid))
        self._departed_s += sum(seconds for pid, seconds in self._own_s.items() if pid not in own_s)
        self._own_s = own_s
        self._polled_s = max(self._polled_s, sum(self._own_s.values()) + max(self._reaped_s, self._departed_s))
        return self._polled_s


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
            self._cpu.follow(self._members)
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
