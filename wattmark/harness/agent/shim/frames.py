"""Frames as pixels: decoding files, and viewing the agent's slots as arrays or Pillow images."""

import mmap
import os
import sys
from typing import IO, Any, Dict, Iterable, List, Tuple

from ..keeper import SLOTS_FD

# A submission that keeps its last frame or two uses this many slots in turn.
SLOTS_TOUCHED_AHEAD = 3
TOUCHED_AHEAD_BYTES = 64 << 20


def decode(path: str, grey: bool) -> Any:
    """A Pillow image with the pixels as stored. The host has turned any photo that was labelled upright."""
    from PIL import Image

    with open(path, "rb") as file:
        image: Any = Image.open(file)
        image.load()
    if image.mode.startswith("I"):
        # Converting 16-bit pixels would clip them to white.
        image = image.convert("I").point(lambda value: value * (1 / 256))
    mode = "L" if grey else "RGB"
    return image if image.mode == mode else image.convert(mode)


def write_pixels(files: Iterable[str], layout: str, to: IO[bytes]) -> List[List[int]]:
    """Decode files row by row and frame after frame. Returns each frame's height, width and bytes a pixel.

    The layout is `L`, `RGB`, or `RGBX`, which is how Pillow holds an RGB image in memory.
    """
    shapes = []
    for path in files:
        image = decode(path, layout == "L")
        to.write(image.tobytes("raw", layout))
        shapes.append([image.height, image.width, len(layout)])
    return shapes


def _unused_arguments(core: Any) -> Tuple[None, ...]:
    """Up to version 7.0, Pillow's map_buffer takes one more argument, which it ignores."""
    try:
        core.map_buffer(b"1234", (1, 1), "raw", 0, ("RGB", 0, 1))
    except TypeError:
        return (None,)
    return ()


class Frames:
    """Turns a request into the images that a Python submission takes. This is on the clock, so it copies nothing.

    A slot is filled again only when nothing refers to it, so a frame that the submission keeps never changes.
    """

    def __init__(self, task: str, as_paths: bool) -> None:
        import numpy
        from PIL import Image

        Image.preinit()
        self._numpy, self._core, self._blank = numpy, vars(Image)["core"], Image.new("RGB", (0, 0))
        self._grey, self._as_pillow, self._as_paths = task == "navigate", task == "track", as_paths
        self._unused = _unused_arguments(self._core)
        self._slots: List[mmap.mmap] = []
        self._forked_with: List[mmap.mmap] = []
        self._slot = self._slot_bytes = self._last_slot = self._own_references = 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._leave_to_child)

    def reserve(self, slot_bytes: int, slots: int) -> None:
        self._slot_bytes, self._last_slot = slot_bytes, slots - 1
        for _ in range(max(1, min(SLOTS_TOUCHED_AHEAD, TOUCHED_AHEAD_BYTES // slot_bytes))):
            self._map_slot()
            self._numpy.frombuffer(self._slots[-1], "B")[:: mmap.PAGESIZE] = 0
        self._own_references = sys.getrefcount(self._slots[0])

    def of(self, request: Dict[str, Any]) -> List[Any]:
        if self._as_paths:
            return list(request["files"])
        if "shapes" not in request:
            images = (decode(path, self._grey) for path in request["files"])
            return list(images if self._as_pillow else map(self._numpy.array, images))
        slot, offset = self._slots[self._slot], 0
        views: List[Any] = []
        for height, width, channels in request["shapes"]:
            if self._as_pillow:
                # Image.frombuffer would call the same bytes RGBX, and make them read-only.
                pixels = self._core.map_buffer(slot, (width, height), "raw", *self._unused, offset, ("RGB", 0, 1))
                views.append(self._blank._new(pixels))
            else:
                shape = (height, width) if self._grey else (height, width, channels)
                views.append(self._numpy.ndarray(shape, "B", slot, offset))
            offset += height * width * channels
        # The last slot is never lent, so that there is always one to fill.
        return [view.copy() for view in views] if self._slot == self._last_slot else views

    def next_slot(self) -> int:
        self._slot = 0
        while self._slot < len(self._slots) and self._is_lent(self._slot):
            self._slot += 1
        if self._slot == len(self._slots) > 0:
            self._map_slot()
        return self._slot

    def _is_lent(self, slot: int) -> bool:
        return slot < self._last_slot and sys.getrefcount(self._slots[slot]) > self._own_references

    def _map_slot(self) -> None:
        self._slots.append(mmap.mmap(SLOTS_FD, self._slot_bytes, offset=len(self._slots) * self._slot_bytes))

    def _leave_to_child(self) -> None:
        """Whether a forked child still holds a frame cannot be known."""
        self._forked_with = [self._slots[slot] for slot in range(len(self._slots)) if self._is_lent(slot)]
