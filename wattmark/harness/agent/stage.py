"""Batches made ready off the clock, and kept out of the submission's reach until their calls."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Tuple, Union

from .channel import TargetError
from .pixels import Store
from .processes import ROOT, module_command

ROUND_TRIPS = 5
COOLING_S = 0.005

# Else each frame's memory goes back to the system and is faulted in again, which takes half as long as decoding it.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(64 << 20), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}
_random = random.SystemRandom()


class Batch(NamedTuple):
    token: bytes
    """The request's id and the folder's name: random, so that no answer can be written ahead."""
    frames: int
    notice: bytes
    request: bytes
    """A program gets one line. The shim gets all but the id as a notice, so as to be ready when the clock starts."""
    folder: Optional[Tuple[str, str]]
    """Where its files wait, and where a rename shows them."""
    span: Optional[Tuple[int, int]]
    """Where its pixels lie in the store."""


class Stage:
    def __init__(self, exchange: str) -> None:
        self.inputs = os.path.join(exchange, "inputs")
        self.store = Store()
        self._staged = os.path.join(exchange, "staged")
        self._frames: List[Any] = []
        self._stored_bytes = 0
        os.mkdir(self.inputs)
        os.mkdir(self._staged)
        self._decoder = subprocess.Popen(
            module_command([sys.executable], ROOT, "decoder"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[self.store.descriptor],
            env=dict(os.environ, **_KEEP_FREED_MEMORY),
        )

    def prepare(self, orders: List[Dict[str, Any]], delivery: Dict[str, Any], inputs_seen_as: str) -> List[Batch]:
        """These take the place of the batches before."""
        self.clear()
        batches = [self._batch(order, delivery, inputs_seen_as) for order in orders]
        self._decode(frames=self._frames, layout=delivery["layout"], on_all_cores=delivery["on_all_cores"])
        return batches

    def clear(self) -> None:
        self._frames, self._stored_bytes = [], 0
        for parent in (self.inputs, self._staged):
            for name in os.listdir(parent):
                shutil.rmtree(os.path.join(parent, name), ignore_errors=True)

    def round_trip_s(self) -> float:
        """What a JSON line costs here, to a trusted process and back, once both have been waiting."""
        seconds = []
        for _ in range(ROUND_TRIPS):
            time.sleep(COOLING_S)
            start_s = time.monotonic()
            self._decode(frames=[])
            seconds.append(time.monotonic() - start_s)
        return sorted(seconds)[ROUND_TRIPS // 2]

    def _batch(self, order: Dict[str, Any], delivery: Dict[str, Any], inputs_seen_as: str) -> Batch:
        token = str(_random.randrange(10**14, 10**15))
        staged, seen = os.path.join(self._staged, token), os.path.join(inputs_seen_as, token)
        request = dict(order["request"])
        folder = span = None
        if delivery["files"] or delivery["pixels"] == "file":
            os.mkdir(staged)
            folder = staged, os.path.join(self.inputs, token)
        if delivery["files"]:
            first = _random.randrange(10**11, 10**12)
            names = [f"{first + index}{suffix}" for index, suffix in enumerate(order["suffixes"])]
            for source, name in zip(order["files"], names):
                # A copy, since a link would give away the file's name, age and inode.
                shutil.copyfile(source, os.path.join(staged, name))
            request["files"] = [os.path.join(seen, name) for name in names]
        shapes = [[height, width, len(delivery["layout"])] for height, width in order["sizes"]]
        if delivery["pixels"] == "file":
            Path(staged, "pixels").touch()
            self._plan(order["files"], shapes, os.path.join(staged, "pixels"), 0)
            request.update(shapes=shapes, pixels=os.path.join(seen, "pixels"))
        elif delivery["pixels"] == "slot":
            span = self._stored_bytes, self._plan(order["files"], shapes, self.store.descriptor, self._stored_bytes)
            request["shapes"], self._stored_bytes = shapes, span[1]
        if delivery["in_python"]:
            lines = json_line(request), f"{token}\n".encode()
        else:
            lines = b"", json_line(dict(request, id=int(token)))
        return Batch(token.encode(), len(order["files"]), *lines, folder, span)

    def _plan(self, files: List[str], shapes: List[List[int]], to: Union[str, int], offset: int) -> int:
        """Note where the decoder is to put each frame. Returns the offset of the end."""
        for file, shape in zip(files, shapes):
            self._frames.append((file, shape, to, offset))
            offset += shape[0] * shape[1] * shape[2]
        return offset

    def _decode(self, **order: Any) -> None:
        assert self._decoder.stdin
        assert self._decoder.stdout
        self._decoder.stdin.write(json_line(order))
        self._decoder.stdin.flush()
        reply = dict(json.loads(self._decoder.stdout.readline().decode() or '{"error": "the decoder died"}'))
        if "error" in reply:
            raise TargetError(f"the target could not decode a frame with Pillow: {reply['error']}")


def json_line(message: Dict[str, Any]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
