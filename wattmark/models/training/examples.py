"""Labelled frames, read from disk one at a time and augmented."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from wattmark.core.columns import Floats, Pixels
from wattmark.files.images import opened_image
from wattmark.models.skynet import INPUT_HEIGHT, INPUT_WIDTH, Network

ZOOM_RANGE = (0.85, 1.2)
SHIFT_SHARE = 0.1
BRIGHTNESS_SPREAD, TINT_SPREAD = 0.25, 0.06
_GREY = (128, 128, 128)
_INPUT_WH = INPUT_WIDTH, INPUT_HEIGHT


@dataclass(frozen=True)
class Example:
    file: Path
    xyxy: Floats
    """In the image's pixels, from 0."""


def read_image(file: Path, *, draft: bool = False) -> Image.Image:
    """A draft is as small as the format can make it, which is the quick way to learn that the file is whole."""
    with opened_image(file) as image:
        if draft:
            image.draft(None, (1, 1))
        return image.convert("RGB")


def view_size(network: Network, crop: float) -> tuple[int, int]:
    """Width and height of `crop` times the network's input, in whole cells: two or more, for batch norm's sake."""
    rows, columns = network.grid
    cell = INPUT_HEIGHT // rows
    return cell * max(2, round(columns * crop)), cell * max(2, round(rows * crop))


def augmented(
    example: Example, random: np.random.Generator, view_wh: tuple[int, int] = _INPUT_WH
) -> tuple[Pixels, Floats]:
    """A zoomed, shifted, mirrored and relit view, and the box's centre and size as shares of it.

    A view smaller than the network's input shows a part of the frame, at the scale that the network will see it.
    """
    image = read_image(example.file)
    low, high = example.xyxy[:2], example.xyxy[2:]
    window = np.maximum(np.divide(view_wh, _INPUT_WH) * image.size / random.uniform(*ZOOM_RANGE, 2), high - low)
    spare = image.size - window
    first, last = np.minimum(spare, 0) - window * SHIFT_SHARE, np.maximum(spare, 0) + window * SHIFT_SHARE
    # The whole box stays in view.
    corner = first.clip(high - window, low)
    corner += random.random(2) * (last.clip(high - window, low) - corner)
    # Nearest-neighbour sampling, as when the model runs.
    extent = (*corner, *(corner + window))
    view = image.transform(view_wh, Image.Transform.EXTENT, extent, fillcolor=_GREY)
    centre, size = ((low + high) / 2 - corner) / window, np.maximum(high - low, 1) / window
    if random.random() < 0.5:
        view, centre[0] = view.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 1 - centre[0]
    gains = 1 + random.uniform(-BRIGHTNESS_SPREAD, BRIGHTNESS_SPREAD) + random.uniform(-TINT_SPREAD, TINT_SPREAD, 3)
    levels = np.outer(gains, np.arange(256)).clip(max=255).astype(np.uint8)
    return np.asarray(view.point(levels.ravel().tolist())), np.concatenate([centre, size])
