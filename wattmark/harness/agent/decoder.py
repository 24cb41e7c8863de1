"""The trusted process that decodes frames off the clock. One JSON line in, one out, for each stage."""

import json
import os
import sys
from typing import Any, Dict, List

from .shim.frames import decode

# Beyond this, a board's memory is the limit and not its cores.
MOST_CORES = 4


def _write(frames: List[List[Any]], layout: str) -> None:
    """Each frame has its file, its shape, the path or descriptor that its pixels go to, and their offset there."""
    for path, shape, to, offset in frames:
        image = decode(path, layout == "L")
        if [image.height, image.width, len(layout)] != shape:
            raise ValueError(f"{path} has changed its size since the run began")
        with open(to, "r+b", buffering=0, closefd=isinstance(to, str)) as file:
            pixels = image.tobytes("raw", layout)
            if os.pwrite(file.fileno(), pixels, offset) < len(pixels):
                raise OSError("there is no room for the pixels")


def _obey(order: Dict[str, Any]) -> None:
    """Forked copies share the work. An order for no frame only times a round trip."""
    frames = order["frames"]
    if not frames:
        return
    cores = min(MOST_CORES, len(os.sched_getaffinity(0)), len(frames)) if order["on_all_cores"] else 1
    copies = []
    for core in range(1, cores):
        copies.append(os.fork())
        if copies[-1] == 0:
            try:
                _write(frames[core::cores], order["layout"])
                os._exit(0)
            finally:
                os._exit(1)
    try:
        _write(frames[::cores], order["layout"])
    finally:
        failed = [core for core, copy in enumerate(copies, start=1) if os.waitpid(copy, 0)[1]]
    for core in failed:  # Again here, to raise its error.
        _write(frames[core::cores], order["layout"])


def main() -> None:
    for line in sys.stdin:
        reply = {}
        try:
            _obey(json.loads(line))
        except Exception as error:  # Pillow raises many kinds, and the host finds out which file it was.
            reply["error"] = f"{type(error).__name__}: {error}"
        sys.stdout.write(json.dumps(reply) + "\n")
        sys.stdout.flush()
