"""The parts that an entry's page is made of. The templates have a macro for each kind of body."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from wattmark.core.columns import Box
from wattmark.core.errors import InputError
from wattmark.core.metrics import Metrics
from wattmark.files.images import opened_image
from wattmark.reports.charts import Chart
from wattmark.reports.tables import TextTable

FOLDER = "frames"
LONGEST_SIDE = 960
GALLERY_SIZE = 12
_BLANK_MARGIN = 1.2

Turn = Callable[[Image.Image], Image.Image | None]
"""Gives the photo the way up that it was labelled, where that is not as stored."""


@dataclass(frozen=True)
class Bar:
    label: str
    share: float
    """Of the full length, from 0 to 1."""
    text: str
    note: str = ""


@dataclass(frozen=True)
class Bars:
    bars: Sequence[Bar]


@dataclass(frozen=True)
class Thumbnails:
    """Many small charts on the same axes, each captioned by its one line's label."""

    charts: Sequence[Chart]


@dataclass(frozen=True)
class Matrix:
    names: Sequence[str]
    counts: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Outline:
    xyxy: Box
    style: str
    """`truth` or `prediction`, followed by `faint` where the box is no fault."""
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


@dataclass(frozen=True)
class Gallery:
    pictures: Sequence[Picture]

    @property
    def styles(self) -> set[str]:
        return {outline.style for picture in self.pictures for outline in picture.outlines}


@dataclass(frozen=True)
class Breakdown:
    """A table with a row for each class or sequence. Its headings come from the rules' metrics."""

    what: str
    metrics: Mapping[str, Metrics]


@dataclass(frozen=True)
class Facts:
    facts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Verbatim:
    text: str


@dataclass(frozen=True)
class Panel:
    title: str
    body: Chart | Bars | Thumbnails | Matrix | Gallery | Breakdown | Facts | Verbatim | TextTable
    note: str = ""
    wide: bool = False
    stem: str | None = None
    """Of a chart's files in the site, once it is drawn."""


@dataclass(frozen=True)
class Section:
    title: str
    panels: Sequence[Panel]
    note: str = ""


class Pictures:
    """Small copies of dataset images for the galleries, each made once however many pages show it."""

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
