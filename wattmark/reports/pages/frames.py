"""Small copies of dataset images for the galleries, each made once however many pages show it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image

from wattmark.core.errors import InputError
from wattmark.core.pictures import opened_image
from wattmark.reports.pages.panels import Outline, Picture

FOLDER = "frames"
LONGEST_SIDE = 960
GALLERY_SIZE = 12
_BLANK_MARGIN = 1.2

Turn = Callable[[Image.Image], Image.Image | None]
"""Gives the photo the way up that it was labelled, where that is not as stored."""


class Frames:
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
                image = (turn and turn(stored)) or stored
                width, height = image.size
                image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
                small = image.convert("RGB")
        except InputError:
            return None
        self._folder.mkdir(exist_ok=True)
        small.save(self._folder / name, quality=85, comment="")
        return f"{FOLDER}/{name}", width, height
