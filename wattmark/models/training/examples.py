"""Labelled frames, read from disk one at a time and augmented."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from wattmark.core.columns import Floats, Indices, Pixels
from wattmark.files.images import eight_bit, opened_image, turned_as_labelled
from wattmark.models.skynet import Network

IGNORED = -1
"""In place of a class: a box in which a detection is neither right nor wrong."""
ZOOM_RANGE = (0.85, 1.2)
SHIFT_SHARE = 0.1
BRIGHTNESS_SPREAD, TINT_SPREAD = 0.25, 0.06
LEAST_SHARE_IN_VIEW = 0.5
_GREY = (128, 128, 128)


@dataclass(frozen=True, eq=False)
class Example:
    file: Path
    xyxy: Floats
    """A row an object, in the image's pixels, from 0."""
    labels: Indices
    truth_format: str = ""
    stated_wh: list[float] | None = None
    """With the format, it tells whether the boxes were drawn on the photo turned upright."""

    def read(self) -> Image.Image:
        with opened_image(self.file) as image:
            return eight_bit(turned_as_labelled(image, self.truth_format, self.stated_wh) or image).convert("RGB")

    def size(self) -> tuple[int, int]:
        with opened_image(self.file) as image:
            return (turned_as_labelled(image, self.truth_format, self.stated_wh) or image).size

    def check(self) -> None:
        """A draft is as small as the format can make it, which is the quick way to learn that the file is whole."""
        with opened_image(self.file) as image:
            image.draft(None, (1, 1))
            image.load()


def view_size(network: Network, crop: float) -> tuple[int, int]:
    """Width and height of `crop` times the network's input, in whole cells: two or more, for batch norm's sake."""
    rows, columns = network.grid
    return network.stride * max(2, round(columns * crop)), network.stride * max(2, round(rows * crop))


def augmented(
    example: Example, image: Image.Image, random: np.random.Generator, view_wh: tuple[int, int], crop_wh: Floats
) -> tuple[Pixels, Floats]:
    """A zoomed, shifted, mirrored and relit view of about `crop_wh` of each side of the frame, and its boxes.

    A box is a row: its centre and size as shares of the view, and its class. One object, drawn by lot, is whole.
    """
    window = crop_wh * image.size / random.uniform(*ZOOM_RANGE, 2)
    xyxy = example.xyxy.clip(0, image.size * 2)
    whole = xyxy[random.choice(counted)] if len(counted := np.flatnonzero(example.labels != IGNORED)) else None
    if whole is not None:
        window = np.maximum(window, whole[2:] - whole[:2])
    spare = image.size - window
    ends = np.array([np.minimum(spare, 0) - window * SHIFT_SHARE, np.maximum(spare, 0) + window * SHIFT_SHARE])
    first, last = ends if whole is None else ends.clip(whole[2:] - window, whole[:2])
    corner = first + random.random(2) * (last - first)
    # Nearest-neighbour sampling, as when the model runs.
    view = image.transform(view_wh, Image.Transform.EXTENT, (*corner, *(corner + window)), fillcolor=_GREY)
    boxes = _in_view(xyxy, example.labels, corner, window)
    if random.random() < 0.5:
        view, boxes[:, 0] = view.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 1 - boxes[:, 0]
    gains = 1 + random.uniform(-BRIGHTNESS_SPREAD, BRIGHTNESS_SPREAD) + random.uniform(-TINT_SPREAD, TINT_SPREAD, 3)
    levels = np.outer(gains, np.arange(256)).clip(max=255).astype(np.uint8)
    return np.asarray(view.point(levels.ravel().tolist())), boxes


def _in_view(xyxy: Floats, labels: Indices, corner: Floats, window: Floats) -> Floats:
    """Boxes are cut at the edge, and one of which little is left is ignored."""
    centre, size = (xyxy[:, :2] + xyxy[:, 2:]) / 2, np.maximum(xyxy[:, 2:] - xyxy[:, :2], 1)
    low, high = (((centre + sign * size / 2 - corner) / window).clip(0, 1) for sign in (-1, 1))
    share = np.prod((high - low) * window / size, axis=1)
    rows = np.column_stack([(low + high) / 2, high - low, np.where(share < LEAST_SHARE_IN_VIEW, IGNORED, labels)])
    return np.asarray(rows[share > 0])
