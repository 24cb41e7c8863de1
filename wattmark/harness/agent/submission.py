"""A submission's process: starting it, exchanging lines with it within its limits, pausing it and ending it."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from typing import Any, Dict, FrozenSet, List, Optional, Tuple

from .channel import HostGone, SubmissionError
from .device import remove_tree
from .environment import Variables
from .keeper import ANSWERS_FD
from .machine import kernel_memory_kills
from .pixels import Slots
from .processes import ROOT, module_command
from .sandbox import START_LIMIT_S, STARTED, Places, Unconfined
from .stage import Batch
from .streams import Answers, Log, StampedAnswers
from .usage import Usage

POLL_MS = 100
EXIT_GRACE_S = 1.0
# A runtime may compile its model in the first call.
LOADING_CALL_FACTOR = 5
# The most that Linux passes to a program.
LONGEST_WORD_BYTES = 128 << 10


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


def find_python(name: Optional[str], folder: str) -> str:
    if name is None:
        return sys.executable
    path = shutil.which(os.path.join(folder, os.path.expanduser(name)) if "/" in name else name)
    if path is None:
        raise SubmissionError("crashed", "names an interpreter that the target does not have", name)
    return os.path.abspath(path)


def _signal(groups: FrozenSet[int], number: int) -> None:
    for group in groups:
        with suppress(OSError):  # It has ended, or is another user's.
            os.killpg(group, number)


class Submission:
    def __init__(
        self,
        order: Dict[str, Any],
        work: str,
        inputs: str,
        packages: str,
        sandbox: Unconfined,
        variables: Variables,
        host_fd: int,
    ) -> None:
        self._limits = order["limits"]
        self._folder = os.path.join(work, "process")
        folder, scratch = (os.path.join(self._folder, name) for name in ("submission", "scratch"))
        places = Places(folder, scratch, inputs, ROOT, packages)
        _lay_out(places.submission, order["files"])
        os.mkdir(places.scratch)
        self.view = sandbox.view(places)
        python = find_python(order["python"], places.submission)
        python_seen_as = python.replace(places.submission, self.view.submission, 1)
        command = order["command"]
        if order["shim"]:
            shim = module_command([python_seen_as, "-u"], self.view.agent, "shim.serve")
            command = [*shim, json.dumps(order["shim"])]

        launcher = sandbox.launcher(places, python, command, ANSWERS_FD)
        if max(len(os.fsencode(word)) for word in launcher) >= LONGEST_WORD_BYTES:
            raise SubmissionError("invalid", f"has a command or arguments of over {LONGEST_WORD_BYTES >> 10} KiB")

        self._failure: Optional[SubmissionError] = None
        self._failure_to_start = partial(sandbox.failure_to_start, python=python, variables=variables)
        self._unread = self._unsent = b""
        self._memory_kills = kernel_memory_kills()
        self._allowance_s = (self._limits["total_s"] or float("inf")) - order["spent_s"]
        self._paused: FrozenSet[int] = frozenset()
        self.slots = Slots()
        self._answers = Answers() if order["command"] else StampedAnswers()
        keeper = module_command([sys.executable, "-S", "-E"], ROOT, "keeper")
        keeper += [str(self._limits["scratch_bytes"]), str(self.slots.descriptor)]
        self._keeper = subprocess.Popen(
            [*keeper, *launcher],
            stdin=subprocess.PIPE,
            stdout=self._answers.theirs,
            stderr=subprocess.PIPE,
            pass_fds=[self.slots.descriptor],
            env=sandbox.environment(places, python_seen_as, variables),
        )
        # At once, so that the count of CPU time begins before the keeper has a child.
        self.usage = Usage(self._keeper.pid, places.scratch, self._limits, self._fail)
        os.close(self._answers.theirs)
        assert self._keeper.stdin
        assert self._keeper.stderr
        self._requests = self._keeper.stdin
        os.set_blocking(self._requests.fileno(), False)
        self._poll = select.poll()
        for descriptor in (self._answers.ours, host_fd):
            self._poll.register(descriptor, select.POLLIN)
        self.log = Log(self._keeper.stderr, self._limits["output_bytes"], self._fail)

    def await_launcher(self) -> None:
        """Until the launcher's line, nothing of the submission's has run, so neither time nor a failure is its own."""
        allowance_s, self._allowance_s = self._allowance_s, float("inf")
        try:
            started = self._exchange(b"", START_LIMIT_S, "")[0] == STARTED.encode()
        except SubmissionError:
            if self._failure:
                raise
            started = False
        if not started:
            self._keeper.terminate()
            raise self._failure_to_start(self.log.finish())
        self._allowance_s = allowance_s

    def ask(self, request: bytes) -> bytes:
        """While it loads. The answer to no request is the line with which it says that it is ready."""
        return self._exchange(request, self._limits["setup_s"], "was not ready within")[0]

    def announce(self, notice: bytes) -> None:
        self._unsent = self._write(notice)

    def answer(self, batch: Batch, loading: bool) -> Tuple[bytes, float]:
        """The reply, and when its last byte came."""
        limit_s = self._limits["call_s"] + self._limits["frame_s"] * batch.frames
        return self._exchange(batch.request, limit_s * (LOADING_CALL_FACTOR if loading else 1), "gave no answer within")

    def lift_timeout(self) -> None:
        """For calls that the harness adds. The limit on each call stays."""
        self._allowance_s = float("inf")

    @property
    def paused(self) -> bool:
        return bool(self._paused)

    def pause(self) -> None:
        groups = self.usage.groups
        _signal(groups - self._paused, signal.SIGSTOP)
        self._paused |= groups

    def resume(self) -> None:
        _signal(self._paused, signal.SIGCONT)
        self._paused = frozenset()

    def check(self) -> None:
        """Raise whatever limit has been broken so far."""
        self.usage.look()
        if self._failure:
            raise self._failure

    def hold(self) -> None:
        """Pause it for longer, together with any process that the check finds to be new."""
        self.pause()
        self.check()
        self.pause()

    def end(self) -> Dict[str, Any]:
        """Returns what it used."""
        used = self.usage.stop()
        self._keeper.terminate()
        # An unconfined submission may have stopped its keeper.
        self._keeper.send_signal(signal.SIGCONT)
        self._keeper.wait()
        for channel in (self._requests, self._answers, self.slots):
            channel.close()
        remove_tree(self._folder)
        return used

    def _exchange(self, request: bytes, limit_s: float, lateness: str) -> Tuple[bytes, float]:
        start_s = end_s = time.monotonic()
        unsent, self._unsent = self._write(self._unsent + request), b""
        was_paused = self.paused
        self.resume()
        parts, size = [self._unread], len(self._unread)
        while b"\n" not in parts[-1]:
            events = self._poll.poll(1 if unsent else POLL_MS)
            if len(events) == 1 and events[0][0] == self._answers.ours:
                piece, end_s = self._answers.read()
                parts.append(piece)
                if b"\n" in piece:
                    break
                if not piece:
                    raise self._death()
                size += len(piece)
            elif events:
                raise HostGone
            elif self._keeper.poll() is not None and not self._poll.poll(0):
                raise self._death()
            elif was_paused:
                # A child that was changing its group as it was paused has missed its signal.
                _signal(self.usage.groups, signal.SIGCONT)
            unsent = self._write(unsent) if unsent else unsent
            self._enforce(size, time.monotonic() - start_s, limit_s, lateness)
        line, _, self._unread = b"".join(parts).partition(b"\n")
        self._allowance_s -= end_s - start_s
        if self._allowance_s < 0:
            raise self._out_of_time()
        return line, end_s

    def _write(self, data: bytes) -> bytes:
        """Send what the pipe takes, and return the rest."""
        try:
            return data[os.write(self._requests.fileno(), data) :]
        except BlockingIOError:
            return data
        except BrokenPipeError:
            return b""

    def _enforce(self, reply_bytes: int, waited_s: float, limit_s: float, lateness: str) -> None:
        if self._failure:
            raise self._failure
        if reply_bytes > self._limits["reply_bytes"]:
            limit = self._limits["reply_bytes"] >> 20
            raise SubmissionError("invalid", f"sent an answer past the limit of {limit} MiB", too_large=True)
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
        kills = kernel_memory_kills()
        if number == signal.SIGKILL and (kills is None or self._memory_kills is None):
            return SubmissionError("out_of_memory", "was killed, most likely by the kernel for lack of memory")
        if number == signal.SIGKILL and kills != self._memory_kills:
            return SubmissionError("out_of_memory", "was killed by the kernel when the target ran out of memory")
        if 0 < number < signal.SIGRTMIN and number in set(signal.Signals):
            return SubmissionError("crashed", f"was killed by {signal.Signals(number).name}")
        return SubmissionError("crashed", f"exited with status {status} before it answered")
