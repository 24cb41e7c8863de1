"""The agent's end of its link to the host, JSON lines on standard input and output, and the faults that it reports."""

import json
import os
import signal
import sys
from typing import Any, Dict, Iterator, Optional

CHUNK_BYTES = 1 << 18


class TargetError(Exception):
    """The target cannot do what was asked, through no fault of the submission. The message says what to do."""


class SubmissionError(Exception):
    """The submission failed. `reason` is in the harness's words; `detail` may be in the submission's."""

    def __init__(self, status: str, reason: str, detail: Optional[str] = None, too_large: bool = False) -> None:
        super().__init__(reason)
        self.status, self.reason, self.detail, self.too_large = status, reason, detail, too_large


class MeterUnavailableError(Exception):
    """Says why a meter cannot be used here, and what would make it work."""


class SensorAbsentError(MeterUnavailableError):
    """The machine has no such sensor, as opposed to having one that cannot be used."""


class HostGone(BaseException):
    """The connection has ended, or the host has been silent for too long."""


def _give_up(*_: object) -> None:
    raise HostGone


class Channel:
    def __init__(self) -> None:
        self._in = sys.stdin.buffer
        # A vendor's library that prints must not corrupt the link.
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self.patience_s = 0
        """A cut cable gives no end-of-file. Once this is set, a host that is silent so long counts as gone."""
        for number in (signal.SIGALRM, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _give_up)

    def fileno(self) -> int:
        """Readable while the agent works only if the host has hung up."""
        return self._in.fileno()

    def receive(self) -> Dict[str, Any]:
        signal.alarm(self.patience_s)
        line = self._in.readline()
        signal.alarm(0)
        if not line.endswith(b"\n"):
            raise HostGone
        return dict(json.loads(line.decode()))

    def receive_bytes(self, count: int) -> Iterator[bytes]:
        while count:
            signal.alarm(self.patience_s)
            chunk = self._in.read(min(count, CHUNK_BYTES))
            signal.alarm(0)
            if not chunk:
                raise HostGone
            count -= len(chunk)
            yield chunk

    def send(self, message: Dict[str, Any]) -> None:
        line = json.dumps(message).encode() + b"\n"
        try:
            for start in range(0, len(line), CHUNK_BYTES):
                signal.alarm(self.patience_s)
                self._out.write(line[start : start + CHUNK_BYTES])
                self._out.flush()
        except BrokenPipeError:
            raise HostGone from None
        finally:
            signal.alarm(0)

    def ignore_signals(self) -> None:
        """So that nothing interrupts the clearing up."""
        for number in (signal.SIGALRM, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
