"""Starting one of this package's modules in a process, and finding and ending a tree of processes."""

import ctypes
import os
import signal
import time
from contextlib import suppress
from typing import Dict, List, Optional, Set

PACKAGE = __name__.rpartition(".")[0]
ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_KILL_PATIENCE_S = 10


def module_command(python: List[str], root: str, module: str) -> List[str]:
    """The command that calls a module's `main`, with `root` in place of the working directory on sys.path."""
    script = f"import sys; sys.path[0] = sys.argv.pop(1); from {PACKAGE}.{module} import main; main()"
    return [*python, "-B", "-c", script, root]


def adopt_orphans() -> None:
    """Keep every descendant below this process, even one that leaves its session and its parent."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def signal_on_parent_death(number: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number, 0, 0, 0)


def read_proc(pid: int, name: str) -> bytes:
    """A process's file in /proc; empty once the process is gone."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read(8192)
    except OSError:
        return b""


def stat_fields(pid: int) -> List[bytes]:
    """The fields of /proc/PID/stat from the state on. The name before them can hold anything."""
    return read_proc(pid, "stat").rpartition(b")")[2].split()


class Tree:
    """The descendants of a process that adopts orphans. No other process can join them, so each is read once."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._belongs: Dict[int, bool] = {}

    def members(self) -> Set[int]:
        alive = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        self._belongs = {pid: known for pid, known in self._belongs.items() if pid in alive}
        return {pid for pid in sorted(alive) if self._descends(pid)}

    def _descends(self, pid: int) -> Optional[bool]:
        """None where a parent ended while we looked, which the next look settles."""
        if pid not in self._belongs:
            fields = stat_fields(pid)
            if not fields:
                return None
            parent = int(fields[1])
            verdict = parent == self._root or (parent > 1 and self._descends(parent))
            if verdict is None:
                return None
            self._belongs[pid] = verdict
        return self._belongs[pid]


def end_descendants() -> None:
    """Kill and reap everything below this process, until nothing is left that could fork again."""
    deadline = time.monotonic() + _KILL_PATIENCE_S
    while time.monotonic() < deadline:
        for pid in Tree(os.getpid()).members():
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        time.sleep(0.002)
