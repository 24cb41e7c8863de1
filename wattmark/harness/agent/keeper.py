"""The parent of a submission. It ends the whole tree when the submission exits or the agent dies.

Run as `python -m PACKAGE.keeper FILE_LIMIT_BYTES SLOTS PROGRAM ARGUMENT...` with requests on standard input, answers
on standard output, the log on standard error, and the frames' slots on the descriptor SLOTS. The program finds the
requests, answers and slots on descriptors 3, 4 and 5.
"""

import os
import resource
import signal
import sys
from contextlib import suppress
from typing import List

from .processes import adopt_orphans, end_descendants, signal_on_parent_death

REQUESTS_FD = 3
ANSWERS_FD = 4
SLOTS_FD = 5
PIECE_BYTES = 1 << 16
"""The most of an answer that the agent takes at once."""
CANNOT_START = 127


def _become(argv: List[str], file_limit_bytes: int, slots: int) -> None:
    os.setsid()
    if slots != SLOTS_FD:
        os.dup2(slots, SLOTS_FD)
        os.close(slots)
    os.dup2(0, REQUESTS_FD)
    os.dup2(1, ANSWERS_FD)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The user's own limit is lower still.
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit_bytes, file_limit_bytes))
    # When memory runs out, the kernel should pick the submission and spare the agent.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as adjustment:
        adjustment.write("1000")
    os.execvp(argv[0], argv)


def _finish(status: int) -> None:
    end_descendants()
    os._exit(status)


def main() -> None:
    adopt_orphans()
    signal.signal(signal.SIGTERM, lambda number, _: _finish(128 + number))
    signal_on_parent_death(signal.SIGTERM)
    child = os.fork()
    if child == 0:
        try:
            _become(sys.argv[3:], int(sys.argv[1]), int(sys.argv[2]))
        except OSError as error:
            sys.stderr.write(f"cannot start {sys.argv[3]}: {error.strerror}\n")
            sys.stderr.flush()
        os._exit(CANNOT_START)
    os.close(0)
    os.close(1)
    while True:
        pid, status = os.wait()
        if pid == child:
            _finish(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))
