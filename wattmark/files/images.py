"""Opening a user's image, and turning a photo that a camera stored on its side."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wattmark.core.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

ORIENTATION = 0x0112
_TURNED, _ON_ITS_SIDE = range(2, 9), range(5, 9)


@contextmanager
def opened_image(path: Path, data: bytes | None = None) -> Iterator["Image"]:
    """Pillow decodes lazily, so the block is covered too. `data` is the file's content, where that is at hand."""
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(path if data is None else io.BytesIO(data)) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "it is in no known format" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"{path}: cannot be read as an image: {cause}; replace the file") from None


def eight_bit(image: "Image") -> "Image":
    """The image itself, unless its pixels are wider. Pillow would clip those: fractions to black, 16 bits to white.

    Call it where the image is opened, which turns its ValueError into an error that names the file.
    """
    from PIL import Image

    if not image.mode.startswith(("I", "F")):
        return image
    pixels = np.asarray(image)
    least, most = pixels.min(), pixels.max()
    if not 0 <= least <= most < 1 << 16:
        raise ValueError(f"its pixels go from {least:g} to {most:g}, and must be within 0..1, 0..255 or 0..65535")
    scaled = (
        pixels // 256 if most >= 256 else np.rint(pixels * 255) if image.mode == "F" and most < 2 else np.rint(pixels)
    )
    return Image.fromarray(scaled.clip(0, 255).astype(np.uint8))


def upright_size(image: "Image") -> tuple[int, int]:
    return image.size[::-1] if _orientation(image) in _ON_ITS_SIDE else image.size


def turned_as_labelled(image: "Image", truth_format: str, stated_wh: Sequence[float] | None) -> "Image | None":
    """The upright photo, where the labels were drawn on that and not on the pixels as stored.

    YOLO's tools always turn a photo. Another format shows it by stating the turned size.
    """
    from PIL import ImageOps

    states_turned_size = tuple(stated_wh or ()) == upright_size(image) != image.size
    if states_turned_size or (truth_format == "yolo" and _orientation(image) in _TURNED):
        return ImageOps.exif_transpose(image)
    return None


def _orientation(image: "Image") -> object:
    # Asking a PNG file that has no such data would decode all of it.
    return image.getexif().get(ORIENTATION) if "exif" in image.info else None
