"""Opening a user's image, so that whatever Pillow makes of a bad one becomes an error that names the file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wattmark.core.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image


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
