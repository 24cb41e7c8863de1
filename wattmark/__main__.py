"""The `wattmark` process: settings that are right for a short-lived program and would be rude in a library."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

# Collecting while modules load, and again at exit, finds nothing and takes a twentieth of a second.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


class _Output(io.FileIO):
    """Once its reader has left, as `head` does, the rest goes nowhere and the command still finishes its work."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outlast_readers() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:
            # It was closed. Left free, its number would go to the next file that is opened.
            nowhere = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(nowhere, True)
            setattr(sys, name, os.fdopen(nowhere, "r" if name == "stdin" else "w", errors="backslashreplace"))
        elif name != "stdin" and stream.isatty():
            stream.reconfigure(errors="backslashreplace")
        elif name != "stdin":
            raw = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(raw, stream.encoding, "backslashreplace", line_buffering=True))


def load_numpy_without_threads() -> None:
    """They would spin for a while on the core that reads files. Submissions must not inherit the setting."""
    if (name := "OPENBLAS_NUM_THREADS") not in os.environ:
        os.environ[name] = "1"
        import_module("numpy")
        del os.environ[name]


def _keep_freed_memory() -> None:
    """Make and free one large block. glibc then reuses smaller ones, and does not ask the kernel for fresh pages."""
    bytes(16 << 20)


def _leave_at_once(status: int) -> None:
    """Taking the modules apart is a twentieth of the time of a quick command. Those leave no file open."""
    if threading.active_count() > 1:
        return
    atexit._run_exitfuncs()
    with suppress(OSError):  # The usual way out reports it.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def start() -> None:
    _outlast_readers()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    _keep_freed_memory()
    load_numpy_without_threads()
    from wattmark.cli.main import main

    # Ending by an exception removes the temporary folders. A signal that is ignored, as under nohup, stays so.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    try:
        main()
    except SystemExit as ending:
        if sys.argv[1:2] in (["score"], ["power"], ["contest"]) and isinstance(ending.code, int):
            _leave_at_once(ending.code)
        raise
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
