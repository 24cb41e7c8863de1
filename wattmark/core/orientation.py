"""Photos that a camera stored on their side, with an EXIF tag that says how to turn them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

_ORIENTATION = 0x0112
_TURNED, _ON_ITS_SIDE = range(2, 9), range(5, 9)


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
    return image.getexif().get(_ORIENTATION) if "exif" in image.info else None
