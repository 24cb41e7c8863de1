"""DroNet's preprocessing: from an image file to the 200 x 200 grey pixels that a navigator receives.

The original layout is prepared with OpenCV. Its fixed-point arithmetic is followed here, so that the pixels are the
same and OpenCV is not needed.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wattmark.core.columns import Indices, Pixels
from wattmark.core.errors import InputError
from wattmark.files.images import opened_image

SIDE = 200
RESIZED_WH = (320, 240)

_GREY_WEIGHTS, _GREY_BITS = (9798, 19235, 3735), 15
_ONE = 2048


def prepare(path: Path) -> Pixels:
    """A PGM is a frame of the PULP sets, which are cropped as they are. So is a frame that was cropped beforehand."""
    pixels = to_grey(_read_rgb(path))
    if path.suffix.lower() != ".pgm" and pixels.shape != (SIDE, SIDE):
        pixels = resize(pixels, *RESIZED_WH)
    height, width = pixels.shape
    if min(height, width) < SIDE:
        raise InputError(f"{path}: {width} x {height} pixels are too few for DroNet's crop of {SIDE} x {SIDE}")
    left = width // 2 - SIDE // 2
    return np.ascontiguousarray(pixels[-SIDE:, left : left + SIDE])


def _read_rgb(path: Path) -> Pixels:
    from PIL import ImageOps

    with opened_image(path) as image:
        if image.mode.startswith(("I", "F")):
            raise InputError(f"{path}: has more than 8 bits a pixel; convert the frames to 8 bits")
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def to_grey(rgb: Pixels) -> Pixels:
    weighted = sum(rgb[..., channel] * np.int32(weight) for channel, weight in enumerate(_GREY_WEIGHTS))
    return np.asarray((weighted + (1 << _GREY_BITS - 1)) >> _GREY_BITS, dtype=np.uint8)


def resize(grey: Pixels, width: int, height: int) -> Pixels:
    """Bilinear, from the two nearest pixels on each axis however far the image shrinks."""
    left, right, left_weight, right_weight = _taps(grey.shape[1], width)
    top, bottom, top_weight, bottom_weight = _taps(grey.shape[0], height)
    across = (grey[:, left] * left_weight + grey[:, right] * right_weight) >> 4
    down = (across[top] * top_weight[:, None] >> 16) + (across[bottom] * bottom_weight[:, None] >> 16)
    return np.asarray((down + 2) >> 2, dtype=np.uint8)


def _taps(source: int, target: int) -> tuple[Indices, Indices, NDArray[np.int32], NDArray[np.int32]]:
    """For each new pixel on one axis: the old pixels before and after its centre, and their weights out of 2048."""
    centre = ((np.arange(target) + 0.5) * (1 / (target / source)) - 0.5).astype(np.float32)
    before = np.floor(centre)
    past = centre - before
    first, second = (np.clip(before + step, 0, source - 1).astype(np.intp) for step in (0, 1))
    return first, second, np.rint((1 - past) * _ONE).astype(np.int32), np.rint(past * _ONE).astype(np.int32)
