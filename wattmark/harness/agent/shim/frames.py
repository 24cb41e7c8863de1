"""Frames as pixels: decoding files, and viewing the agent's slots as arrays or Pillow images."""

import mmap
import os
import sys
from typing import IO, Any, Dict, Iterable, List, Optional, Tuple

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

    The layout is `L`, `RGB`, `BGR`, or `RGBX`, which is how Pillow holds an RGB image in memory.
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


class _Slot:
    def __init__(self, number: int, size_bytes: int) -> None:
        self.number, self.memory = number, mmap.mmap(SLOTS_FD, size_bytes, offset=number * size_bytes)
        self.shape: List[int] = []
        self.holder: Any = self.memory
        """What every view of a frame refers to: the memory, or Pillow's own object over it."""
        self.own_references = sys.getrefcount(self.holder)

    def is_lent(self) -> bool:
        return sys.getrefcount(self.holder) > self.own_references


class Frames:
    """Turns a request into the images that a Python submission takes, without copying them.

    A slot is filled again only when nothing refers to it, so a frame that the submission keeps never changes.
    """

    def __init__(self, delivery: Dict[str, Any], as_paths: bool, adapter: Optional[str] = None) -> None:
        import numpy
        from PIL import Image

        Image.preinit()
        self._numpy, self._core, self._blank = numpy, vars(Image)["core"], Image.new("RGB", (0, 0))
        self._grey, self._as_paths = delivery["colour"] == "L", as_paths
        self._as_pillow, self._as_bgr = bool(delivery["first_method"]) and not adapter, adapter == "pysot"
        self._slots: List[_Slot] = []
        self._forked_with: List[Any] = []
        self._slot = self._slot_bytes = self._last_slot = 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._leave_to_child)

    def reserve(self, slot_bytes: int, slots: int) -> None:
        self._slot_bytes, self._last_slot = slot_bytes, slots - 1
        for number in range(max(1, min(SLOTS_TOUCHED_AHEAD, TOUCHED_AHEAD_BYTES // slot_bytes))):
            self._slots.append(_Slot(number, slot_bytes))
            self._numpy.frombuffer(self._slots[-1].memory, "B")[:: mmap.PAGESIZE] = 0

    def views(self, request: Dict[str, Any]) -> List[Any]:
        """Of the slot, which is still being filled. Empty where the frames come as files."""
        if "shapes" not in request:
            return []
        slot, shapes = self._slots[self._slot], request["shapes"]
        return [self._image(slot, shapes[0])] if self._as_pillow else self._arrays(slot, shapes)

    def images(self, request: Dict[str, Any], views: List[Any]) -> List[Any]:
        if views:
            # The last slot is never lent, so that there is always one to fill.
            return [view.copy() for view in views] if self._slot == self._last_slot else views
        if self._as_paths:
            return list(request["files"])
        images = (decode(path, self._grey) for path in request["files"])
        if self._as_bgr:
            return [self._numpy.asarray(image)[..., ::-1].copy() for image in images]
        return list(images if self._as_pillow else map(self._numpy.array, images))

    def next_slot(self) -> int:
        for slot in self._slots:
            if not slot.is_lent():
                self._slot = slot.number
                return slot.number
        if self._slots:
            self._slot = len(self._slots)
            self._slots.append(_Slot(self._slot, self._slot_bytes))
        return self._slot

    def _arrays(self, slot: _Slot, shapes: List[List[int]]) -> List[Any]:
        arrays, offset = [], 0
        for height, width, channels in shapes:
            shape = (height, width) if self._grey else (height, width, channels)
            arrays.append(self._numpy.ndarray(shape, "B", slot.memory, offset))
            offset += height * width * channels
        return arrays

    def _image(self, slot: _Slot, shape: List[int]) -> Any:
        """Image.frombuffer would call the same bytes RGBX, and make them read-only."""
        mode = "L" if self._grey else "RGB"
        if slot.shape != shape or slot.holder.mode != mode:  # `putalpha` changes the mode in place.
            given = (slot.memory, (shape[1], shape[0]), "raw", *_unused_arguments(self._core), 0, (mode, 0, 1))
            slot.shape, slot.holder = shape, self._core.map_buffer(*given)
            slot.own_references = sys.getrefcount(slot.holder)
        return self._blank._new(slot.holder)

    def _leave_to_child(self) -> None:
        """Whether a forked child still holds a frame cannot be known."""
        self._forked_with = [slot.holder for slot in self._slots if slot.is_lent()]
