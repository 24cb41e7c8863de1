"""Fitting a frame to a network's input, in each of the ways that exporters' own predictors do."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .resizing import resized_in_fixed_point

LETTERBOX_GREY = 114
BILINEAR = 2  # Pillow has moved the name between versions.
# What each channel's bytes are divided by, then what is taken off, then what that is divided by.
PIXEL_RANGES = {
    "0..255": (1, 0, 1),
    "0..1": (255, 0, 1),
    "-1..1": (127.5, 1, 1),
    "imagenet": (255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
}


class Fitted(NamedTuple):
    planes: Any
    """Bytes, as channels x height x width."""
    offset: Any
    scale: Any
    """From the planes' pixels, less the offset, to the frame's."""


def fit(image: Any, size: Any, how: str, *, stride: int = 0, smooth: bool = False) -> Fitted:
    """Without a `size` the frame stays as it is. With a `stride`, bars are no wider than reaches a multiple of it."""
    image_size = np.array(image.shape[1::-1])
    inner = size = image_size if size is None else np.array(size)
    if how == "letterbox":
        inner = np.maximum(np.rint(image_size * np.min(size / image_size)), 1).astype(int)
        size = inner + (size - inner) % stride if stride else size
    elif how == "keep-shape":
        short, long = sorted(image_size)
        side = min(size.min(), size.max() * short / long)
        inner = size = np.maximum(np.where(image_size == short, np.rint(side), int(side * long / short)), 1).astype(int)
    (width, height), (left, top) = inner, (size - inner) // 2
    planes = np.full((3, size[1], size[0]), LETTERBOX_GREY, np.uint8)
    if smooth or (inner == image_size).all():
        resized = np.asarray(Image.fromarray(image).resize((width, height), BILINEAR)).transpose(2, 0, 1)
    else:
        resized = resized_in_fixed_point(image, width, height)
    planes[:, top : top + height, left : left + width] = resized
    return Fitted(planes, np.array([left, top] * 2), np.tile(image_size / inner, 2))


def scaled(batch: Any, pixels: str) -> Any:
    """From bytes, as frames x channels x height x width, to the numbers that a network was trained on."""
    first, mean, spread = (np.array(value, np.float32).reshape(-1, 1, 1) for value in PIXEL_RANGES[pixels])
    batch = batch / first
    return (batch - mean) / spread if mean.any() else batch
