"""The `wattmark` process: settings that are right for a short-lived program and would be rude in a library."""

import gc
import os
import signal
import sys

# Collecting while modules load, and again at exit, finds nothing and takes a twentieth of a second.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def start() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    if sys.argv[1:2] == ["score"]:
        # Scoring multiplies no matrices. A command that runs submissions must not pass this on to them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from wattmark.cli.main import main

    # Ending by an exception removes the temporary folders. A signal that is ignored, as under nohup, stays so.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
