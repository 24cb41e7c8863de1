"""The parts that a submission's page is made of. The templates have a macro for each kind of body."""

from collections.abc import Sequence
from dataclasses import dataclass

from wattmark.core.workload import Box
from wattmark.reports.charts.chart import Chart
from wattmark.reports.tables import TextTable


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
class Facts:
    facts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Verbatim:
    text: str


@dataclass(frozen=True)
class Panel:
    title: str
    body: Chart | Bars | Thumbnails | Matrix | Gallery | Facts | Verbatim | TextTable
    note: str = ""
    wide: bool = False
    stem: str | None = None
    """Of a chart's SVG and PNG files in the site, where it has them."""


@dataclass(frozen=True)
class Section:
    title: str
    panels: Sequence[Panel]
    note: str = ""
