"""Batches made ready off the clock, out of the submission's reach until one rename shows them to it."""

import json
import os
import random
import shutil
import subprocess
import sys
from typing import Any, Dict, NamedTuple, Optional

from .faults import TargetError
from .launching import ROOT, module_command

# Below a pipe's capacity, sending the pixels is quicker than mapping a file.
INLINE_BYTES = 48 << 10

_random = random.SystemRandom()


class Batch(NamedTuple):
    token: str
    """The request's id and the folder's name: random, so that no answer can be written ahead."""
    frames: int
    request: bytes
    staged: Optional[str]
    shown: Optional[str]


class Stage:
    def __init__(self, exchange: str) -> None:
        self.inputs = os.path.join(exchange, "inputs")
        self._staged = os.path.join(exchange, "staged")
        os.mkdir(self.inputs)
        os.mkdir(self._staged)
        self._decoder: Optional["subprocess.Popen[bytes]"] = None

    def prepare(self, order: Dict[str, Any], delivery: Dict[str, bool], inputs_seen_as: str) -> Batch:
        token = str(_random.randrange(10**14, 10**15))
        staged, seen = os.path.join(self._staged, token), os.path.join(inputs_seen_as, token)
        os.mkdir(staged)
        request = dict(order["request"], id=int(token))
        if delivery["files"]:
            first = _random.randrange(10**11, 10**12)
            names = [f"{first + index}{suffix}" for index, suffix in enumerate(order["suffixes"])]
            for source, name in zip(order["files"], names):
                # A copy, since a link would give away the file's name, age and inode.
                shutil.copyfile(source, os.path.join(staged, name))
            request["files"] = [os.path.join(seen, name) for name in names]
        if delivery["pixels"]:
            pixels = os.path.join(staged, "pixels")
            request["shapes"] = self._decode(order["files"], delivery["grey"], pixels)
            if delivery["inline"] and os.path.getsize(pixels) <= INLINE_BYTES:
                with open(pixels, "rb") as file:
                    content = file.read()
                shutil.rmtree(staged)
                return Batch(
                    token, len(order["files"]), _line(dict(request, inline=len(content))) + content, None, None
                )
            request["pixels"] = os.path.join(seen, "pixels")
        return Batch(token, len(order["files"]), _line(request), staged, os.path.join(self.inputs, token))

    def clear(self) -> None:
        """Remove the batches that have been answered. Not done between calls, which then follow closely."""
        for name in os.listdir(self.inputs):
            shutil.rmtree(os.path.join(self.inputs, name), ignore_errors=True)

    def _decode(self, files: Any, grey: bool, to: str) -> Any:
        if self._decoder is None:
            command = module_command([sys.executable], ROOT, "decoder")
            self._decoder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=-1)
        assert self._decoder.stdin
        assert self._decoder.stdout
        self._decoder.stdin.write(_line({"files": files, "grey": grey, "to": to}))
        self._decoder.stdin.flush()
        reply = json.loads(self._decoder.stdout.readline().decode() or '{"error": "the decoder died"}')
        if "error" in reply:
            raise TargetError(f"the target could not decode a frame with Pillow: {reply['error']}")
        return reply["shapes"]


def _line(message: Dict[str, Any]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
