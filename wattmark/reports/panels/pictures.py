"""A dataset's frames with boxes on them, each with a magnified crop of the place that matters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from wattmark.core.columns import Box, Floats
from wattmark.core.errors import InputError
from wattmark.files.images import eight_bit, opened_image

FOLDER = "frames"
LONGEST_SIDE = 1920
GALLERY_SIZE = 12
LEAST_CROP_PX = 24
CROP_OVER_BOX = 2.5
MOST_CROP_SHARE = 0.6
_BLANK_MARGIN = 1.2
_STYLES = {
    "truth": "Truth",
    "prediction": "Prediction",
    "rival": "The other's prediction",
    "truth faint": "Truth, found or ignored",
    "prediction faint": "Prediction, true or ignored",
}

Turn = Callable[[Image.Image], Image.Image | None]
"""Gives the photo the way up that it was labelled, where that is not as stored."""


@dataclass(frozen=True)
class Outline:
    xyxy: Box
    style: str
    """`truth`, `prediction` or `rival`. The first two are followed by `faint` where the box is no fault."""
    label: str


@dataclass(frozen=True)
class Picture:
    file: str | None
    """In the site's folder of frames. None where the dataset came without the image."""
    width: float
    height: float
    title: str
    caption: str
    outlines: Sequence[Outline] = ()

    def paths(self, window_xywh: Box) -> Iterator[tuple[str, str, str]]:
        """The style, label and SVG path of each outline that reaches into the window."""
        x, y, width, height = window_xywh
        for outline in self.outlines:
            xmin, ymin, xmax, ymax = outline.xyxy
            if (
                max(xmin, xmax) >= x
                and min(xmin, xmax) <= x + width
                and max(ymin, ymax) >= y
                and min(ymin, ymax) <= y + height
            ):
                yield outline.style, outline.label, f"M{xmin:.1f} {ymin:.1f}H{xmax:.1f}V{ymax:.1f}H{xmin:.1f}z"

    @property
    def crop(self) -> Box | None:
        """x, y, width and height around the first fault that the frame is too large to show. Truths come first."""
        faults = [outline for outline in self.outlines if "faint" not in outline.style]
        boxes = np.array([fault.xyxy for fault in faults])
        crops = (self._around(np.array(fault.xyxy), boxes) for fault in faults if fault.style == faults[0].style)
        return next(filter(None, crops), None)

    def _around(self, box: Floats, boxes: Floats) -> Box | None:
        touching = ((boxes[:, :2] <= box[2:]) & (boxes[:, 2:] >= box[:2])).all(axis=1)
        # A far larger box would shrink it again.
        alike = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) <= CROP_OVER_BOX * max(*(box[2:] - box[:2]), 1)
        near = np.vstack([box, boxes[touching & alike]])
        low, high = near[:, :2].min(axis=0), near[:, 2:].max(axis=0)
        width = max(LEAST_CROP_PX, CROP_OVER_BOX * float(((high - low) * (1, 4 / 3)).max()))
        if not width <= MOST_CROP_SHARE * self.width:
            return None
        size = np.array([width, width * 3 / 4])
        x, y = np.clip((low + high - size) / 2, 0, np.maximum(0, (self.width, self.height) - size)).tolist()
        return x, y, width, width * 3 / 4


@dataclass(frozen=True)
class Gallery:
    pictures: Sequence[Picture]
    names: Mapping[str, str] = field(default_factory=dict)
    """For the legend, by style, in place of the usual ones."""

    @property
    def legend(self) -> dict[str, str]:
        used = {outline.style for picture in self.pictures for outline in picture.outlines}
        return {style: name for style, name in {**_STYLES, **self.names}.items() if style in used}


class Pictures:
    """Copies of dataset images for the galleries, each made once however many pages show it."""

    def __init__(self, site: Path) -> None:
        self._folder = site / FOLDER
        self._copies: dict[Path, tuple[str, int, int] | None] = {}

    def picture(
        self, path: Path | None, title: str, caption: str, outlines: Sequence[Outline] = (), turn: Turn | None = None
    ) -> Picture:
        """Without a readable image, the outlines stand on a blank that is large enough for them."""
        if path is not None and path not in self._copies:
            self._copies[path] = self._copy(path, f"{len(self._copies) + 1}.jpg", turn)
        if path is not None and (copy := self._copies[path]):
            return Picture(*copy, title, caption, outlines)
        truths = [outline for outline in outlines if outline.style.startswith("truth")] or outlines
        width, height = (max((outline.xyxy[side] for outline in truths), default=0) for side in (2, 3))
        width = max(width, height * 4 / 3, 1) * _BLANK_MARGIN
        return Picture(None, width, width * 3 / 4, title, caption, outlines)

    def _copy(self, path: Path, name: str, turn: Turn | None) -> tuple[str, int, int] | None:
        try:
            with opened_image(path) as stored:
                image = eight_bit((turn and turn(stored)) or stored)
                width, height = image.size
                image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
                small = image.convert("RGB")
        except InputError:
            return None
        self._folder.mkdir(exist_ok=True)
        # Colour is kept at full resolution, for crops of a few pixels.
        small.save(self._folder / name, quality=88, subsampling=0, comment="")
        return f"{FOLDER}/{name}", width, height
