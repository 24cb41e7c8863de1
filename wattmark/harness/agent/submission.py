"""A submission's process: starting it, exchanging lines with it against the clock, and ending it."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, Dict, List, Optional, Tuple

from .channel import HostGone
from .device import remove_tree
from .faults import SubmissionError
from .launching import ROOT, module_command
from .log import Log
from .machine import kernel_memory_kills
from .sandbox import Places, Unconfined
from .stage import Batch
from .usage import Usage

READ_BYTES = 1 << 16
POLL_MS = 100
EXIT_GRACE_S = 1.0


def _lay_out(folder: str, files: List[Dict[str, Any]]) -> None:
    """A fresh copy, so that one repetition leaves nothing for the next."""
    os.makedirs(folder)
    for file in files:
        path = os.path.join(folder, file["name"])
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if "link" in file:
            os.symlink(file["link"], path)
        else:
            shutil.copyfile(file["source"], path)
            os.chmod(path, 0o755 if file["executable"] else 0o644)


def _find_python(name: Optional[str], folder: str) -> str:
    if name is None:
        return sys.executable
    path = shutil.which(os.path.join(folder, name) if "/" in name else name)
    if path is None:
        raise SubmissionError("crashed", "names an interpreter that the target does not have", name)
    return os.path.abspath(path)


class Submission:
    def __init__(self, order: Dict[str, Any], work: str, inputs: str, sandbox: Unconfined, host_fd: int) -> None:
        self._limits, self._host_fd = order["limits"], host_fd
        self._folder = os.path.join(work, "process")
        places = Places(os.path.join(self._folder, "submission"), os.path.join(self._folder, "scratch"), inputs, ROOT)
        _lay_out(places.submission, order["files"])
        os.mkdir(places.scratch)
        self.view = sandbox.view(places)
        python = _find_python(order["python"], places.submission)
        python_seen_as = python.replace(places.submission, self.view.submission, 1)
        command = order["command"]
        if order["shim"]:
            shim = module_command([python_seen_as, "-u"], self.view.agent, "shim.serve")
            command = [*shim, json.dumps(order["shim"])]

        self._failure: Optional[SubmissionError] = None
        self._unread = b""
        self._memory_kills = kernel_memory_kills()
        self._allowance_s = self._limits["total_s"] or float("inf")
        keeper = module_command([sys.executable, "-S", "-E"], ROOT, "keeper")
        self._keeper = subprocess.Popen(
            [*keeper, str(self._limits["scratch_bytes"]), *sandbox.launcher(places, python), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=sandbox.environment(places, python_seen_as),
        )
        assert self._keeper.stdin
        assert self._keeper.stdout
        assert self._keeper.stderr
        self._pipes = (self._keeper.stdin, self._keeper.stdout)
        self._requests, self._answers = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self._requests, False)
        self._poll = select.poll()
        for descriptor in (self._answers, host_fd):
            self._poll.register(descriptor, select.POLLIN)
        self.log = Log(self._keeper.stderr, self._limits["output_bytes"], self._fail)
        self.usage = Usage(self._keeper.pid, places.scratch, self._limits, self._fail)

    def greeting(self) -> bytes:
        """The line with which the submission says that it is ready."""
        start_s = time.monotonic()
        line = self._exchange(b"", start_s, self._limits["setup_s"], "was not ready within")
        self._allowance_s -= time.monotonic() - start_s
        return line

    def call(self, batch: Batch) -> Tuple[float, float, bytes]:
        """The timed window, and the reply. Nothing of the batch can be reached before the window opens."""
        limit_s = self._limits["call_s"] + self._limits["frame_s"] * batch.frames
        start_s = time.monotonic()
        if batch.staged and batch.shown:
            os.rename(batch.staged, batch.shown)
        line = self._exchange(batch.request, start_s, limit_s, "gave no answer within")
        end_s = time.monotonic()
        self._allowance_s -= end_s - start_s
        if self._allowance_s < 0:
            raise self._out_of_time()
        return start_s, end_s, line

    def check(self) -> None:
        """Raise whatever limit has been broken so far."""
        self.usage.look()
        if self._failure:
            raise self._failure

    def end(self) -> None:
        self.usage.stop()
        self._keeper.terminate()
        # An unconfined submission may have stopped its keeper.
        self._keeper.send_signal(signal.SIGCONT)
        self._keeper.wait()
        for pipe in self._pipes:
            pipe.close()
        remove_tree(self._folder)

    def _exchange(self, request: bytes, start_s: float, limit_s: float, lateness: str) -> bytes:
        unsent = self._write(request) if request else b""
        parts, size = [self._unread], len(self._unread)
        while b"\n" not in parts[-1]:
            events = self._poll.poll(1 if unsent else POLL_MS)
            if len(events) == 1 and events[0][0] == self._answers:
                parts.append(os.read(self._answers, READ_BYTES))
                if b"\n" in parts[-1]:
                    break
                if not parts[-1]:
                    raise self._death()
                size += len(parts[-1])
            elif events:
                raise HostGone
            elif self._keeper.poll() is not None and not self._poll.poll(0):
                raise self._death()
            unsent = self._write(unsent) if unsent else unsent
            self._enforce(size, time.monotonic() - start_s, limit_s, lateness)
        line, _, self._unread = b"".join(parts).partition(b"\n")
        return line

    def _write(self, data: bytes) -> bytes:
        """Send what the pipe takes, and return the rest."""
        try:
            return data[os.write(self._requests, data) :]
        except BlockingIOError:
            return data
        except BrokenPipeError:
            return b""

    def _enforce(self, reply_bytes: int, waited_s: float, limit_s: float, lateness: str) -> None:
        if self._failure:
            raise self._failure
        if reply_bytes > self._limits["reply_bytes"]:
            raise SubmissionError(
                "invalid", f"sent an answer past the limit of {self._limits['reply_bytes'] >> 20} MiB"
            )
        if waited_s > self._allowance_s:
            raise self._out_of_time()
        if waited_s > limit_s:
            raise SubmissionError("timeout", f"{lateness} {limit_s:g} s")

    def _out_of_time(self) -> SubmissionError:
        return SubmissionError("timeout", f"did not finish within {self._limits['total_s']:g} s")

    def _fail(self, failure: SubmissionError) -> None:
        """Called from the watching threads."""
        self._failure = self._failure or failure
        self._keeper.terminate()

    def _death(self) -> SubmissionError:
        with suppress(subprocess.TimeoutExpired):
            self._keeper.wait(EXIT_GRACE_S)
        status = self._keeper.returncode
        if self._failure:
            return self._failure
        if status is None:
            return SubmissionError("invalid", "closed the descriptor on which it answers")
        number = -status if status < 0 else status - 128
        if number == signal.SIGKILL and kernel_memory_kills() > self._memory_kills:
            return SubmissionError("out_of_memory", "was killed by the kernel when the target ran out of memory")
        if 0 < number < signal.SIGRTMIN and number in set(signal.Signals):
            return SubmissionError("crashed", f"was killed by {signal.Signals(number).name}")
        return SubmissionError("crashed", f"exited with status {status} before it answered")
