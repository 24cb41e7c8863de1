"""Running the programs that report power, and the meter for any that prints one reading in watts a line."""

import fcntl
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import termios
import threading
import time
import tty
from contextlib import ExitStack, closing, suppress
from typing import IO, Generator, Iterator, Sequence

from ..channel import MeterUnavailableError, SensorAbsentError
from .meter import Readings, SampledMeter, Settings

LONGEST_LINE_BYTES = 8192
# Lines that arrive together share one stamp, so of a flood only the newest say anything.
LINES_AT_ONCE = 8
GRACE_S = 1.0

_WATTS = re.compile(r"\s*([+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|nan|inf))\s*W?\s*", re.IGNORECASE)


def find_program(name: str, remedy: str) -> str:
    path = shutil.which(os.path.expanduser(name))
    if path is None:
        raise SensorAbsentError(f"no program {name} can be run; {remedy}")
    return os.path.abspath(path)


def program_output(arguments: Sequence[str]) -> str:
    """All that a short-lived program prints."""
    try:
        done = subprocess.run(
            arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=5
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MeterUnavailableError(str(error)) from None
    if done.returncode:
        raise _ended(arguments[0], done.returncode, done.stdout)
    return done.stdout.decode(errors="replace")


def program_lines(arguments: Sequence[str], stopping: threading.Event) -> Generator[str, None, None]:
    """Each line as it is printed, until `stopping` is set. The program ends with the generator.

    It writes to a terminal, since most programs hold their output back in a pipe. That is also its controlling
    terminal, so the kernel hangs it up even if the agent is killed.
    """
    with ExitStack() as stack:
        complaints = stack.enter_context(tempfile.TemporaryFile())
        ours, theirs = os.openpty()
        stack.callback(os.close, ours)
        try:
            process = _spawn(arguments, theirs, complaints)
        finally:
            os.close(theirs)
        try:
            yield from _lines(ours, stopping)
            if not stopping.is_set():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(GRACE_S)
        finally:
            _end(process)
        if not stopping.is_set():
            complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - LONGEST_LINE_BYTES))
            raise _ended(arguments[0], process.returncode, complaints.read())


def _spawn(arguments: Sequence[str], terminal: int, complaints: IO[bytes]) -> "subprocess.Popen[bytes]":
    tty.setraw(terminal)
    try:
        return subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=terminal,
            stderr=complaints,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
            env=dict(os.environ, TERM="dumb", NO_COLOR="1"),
        )
    except OSError as error:
        raise MeterUnavailableError(f"{arguments[0]} cannot be started: {error.strerror}") from None


def _lines(terminal: int, stopping: threading.Event) -> Iterator[str]:
    unfinished = b""
    while not stopping.is_set():
        if not select.select([terminal], [], [], 0.1)[0]:
            continue
        try:
            data = os.read(terminal, 65536)
        except OSError:  # How a terminal reports that its other end has closed.
            return
        if not data:
            return
        *lines, unfinished = (unfinished + data).replace(b"\r", b"\n").split(b"\n")
        unfinished = unfinished[:LONGEST_LINE_BYTES]
        lines = [line for line in lines if line.strip()]
        for line in lines[-LINES_AT_ONCE:]:
            yield line.decode(errors="replace")
        if len(lines) != 1:
            time.sleep(0.005)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Ask first, so that the program can let go of its instrument; then kill whatever is left of its group."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_S)


def _ended(program: str, status: int, said: bytes) -> MeterUnavailableError:
    last_words = said.decode(errors="replace").strip().splitlines()[-1:]
    return MeterUnavailableError(": ".join([f"{os.path.basename(program)} ended with status {status}", *last_words]))


class CommandMeter(SampledMeter):
    name = "command"
    rails = total = ("power",)
    interval_s = None

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.scope = settings.scope
        try:
            words = shlex.split(settings.program)
        except ValueError as error:
            raise MeterUnavailableError(f"cannot split {settings.program!r} into words: {error}") from None
        if not words:
            raise MeterUnavailableError("name a program that prints watts, one reading a line: command:PROGRAM")
        self._arguments = [find_program(words[0], "give its path on the target and make it executable"), *words[1:]]

    def readings(self) -> Readings:
        begun, heading = False, None
        try:
            with closing(program_lines(self._arguments, self.stopping)) as lines:
                for line in lines:
                    watts = _WATTS.fullmatch(line)
                    if watts or begun:
                        begun = True
                        yield {"power": float(watts.group(1)) if watts else None}
                    else:
                        heading = line
        except MeterUnavailableError as error:
            self.fault = self.fault or str(error)
            raise
        finally:
            if heading and self.fault and not begun:
                self.fault += f"; it printed {heading[:80]!r}, which is not a number of watts"
