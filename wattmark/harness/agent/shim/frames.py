"""Frames as pixels: decoding files, and viewing a buffer as arrays."""

import mmap
from typing import Any, Dict, Iterable, List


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


def write_pixels(files: Iterable[str], grey: bool, to: str) -> List[List[int]]:
    """Decode files into one, row by row and frame after frame. Returns each frame's height, width and channels."""
    shapes = []
    with open(to, "wb") as buffer:
        for path in files:
            image = decode(path, grey)
            buffer.write(image.tobytes())
            shapes.append([image.height, image.width, 1 if grey else 3])
    return shapes


def map_pixels(path: str) -> mmap.mmap:
    """A private mapping: the submission may draw on its frames, and keep them."""
    with open(path, "rb", buffering=0) as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


class Frames:
    """Turns a request into the images that a Python submission takes."""

    def __init__(self, task: str, as_paths: bool) -> None:
        import numpy
        from PIL import Image

        Image.preinit()
        self._numpy, self._image = numpy, Image
        self._grey, self._as_pillow, self._as_paths = task == "navigate", task == "track", as_paths

    def of(self, request: Dict[str, Any]) -> List[Any]:
        if self._as_paths:
            return list(request["files"])
        if "shapes" not in request:
            images = (decode(path, self._grey) for path in request["files"])
            return list(images if self._as_pillow else map(self._numpy.array, images))
        buffer: Any = request["inline"] if "inline" in request else map_pixels(request["pixels"])
        arrays, offset, view = [], 0, self._numpy.ndarray
        for height, width, channels in request["shapes"]:
            arrays.append(view((height, width) if self._grey else (height, width, channels), "B", buffer, offset))
            offset += height * width * channels
        return [self._image.fromarray(arrays[0])] if self._as_pillow else arrays
