"""Decodes frames for a program that takes pixels, under rules that put decoding on the submission's clock."""

import json
import os
import subprocess
import tempfile
import threading
from typing import IO, List

from ..keeper import ANSWERS_FD, REQUESTS_FD
from .frames import write_pixels


def relay(command: List[str], colour: str, requests: IO[bytes]) -> None:
    """Pass requests on with pixels in place of files. The program answers the agent directly."""
    from PIL import Image

    Image.preinit()
    redirect = f'exec "$@" {REQUESTS_FD}<&0 </dev/null'
    program = subprocess.Popen(["sh", "-c", redirect, "sh", *command], stdin=subprocess.PIPE, pass_fds=[ANSWERS_FD])
    assert program.stdin
    os.close(ANSWERS_FD)
    _leave_with(program)
    pixels = os.path.join(tempfile.mkdtemp(), "pixels")
    for line in requests:
        request = json.loads(line.decode())
        with open(pixels, "wb") as file:
            request.update(shapes=write_pixels(request.pop("files"), colour, file), pixels=pixels)
        program.stdin.write(json.dumps(request, separators=(",", ":")).encode() + b"\n")
        program.stdin.flush()


def _leave_with(program: "subprocess.Popen[bytes]") -> None:
    """Exit as the program does, so that its status is the one reported."""

    def follow() -> None:
        status = program.wait()
        os._exit(128 - status if status < 0 else status)

    threading.Thread(target=follow, daemon=True).start()
