"""Detection: a detector's answer, truth and predictions as columns, and the outcomes behind a score."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.scores import Units

XML_CORNERS = ("xmin", "ymin", "xmax", "ymax")
MAX_COORDINATE = 1e9
"""Far beyond any image, yet small enough that no area overflows."""

Polygons = list[list[float]]
"""An outline in one or more pieces, each a flat list x1, y1, x2, y2, ..."""


Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
_ClassName = Annotated[str, msgspec.Meta(max_length=200)]
_ClassNumber = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15, multiple_of=1)]


class Found(msgspec.Struct, omit_defaults=True, gc=False):
    """One object in a detector's answer, in the pixels of the image it was given, counted from 0."""

    xyxy: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None
    score: float | None = None
    label: _ClassName | _ClassNumber | None = None
    polygons: list[list[Coordinate]] | None = None

    def __post_init__(self) -> None:
        if self.xyxy is None and not self.polygons:
            raise ValueError("An object needs `xyxy` or `polygons`")
        if self.polygons and any(not polygon or len(polygon) % 2 for polygon in self.polygons):
            raise ValueError("A polygon is a flat list x1, y1, x2, y2, ...")
        # A network gives class 3 as 3.0.
        self.label = int(self.label) if isinstance(self.label, float) else self.label
        self.polygons = self.polygons or None


DetectorAnswer = list[Found]


@dataclass(frozen=True)
class Boxes:
    """One row an object. Row order is the order in the files, which official scorers use to break ties."""

    image: Indices
    """Index into the truth's `images`."""
    label: Indices
    """Index into `classes`."""
    xyxy: Floats
    """N x 4 corners in the dataset's own pixels, as written. Where a format gives a size, xmax = x + width."""
    wh: Floats | None = None
    """N x 2 sizes, where a format gives them: x + w - x is not always w in floating point."""
    polygons: tuple[Polygons | None, ...] | None = None
    """Where some objects are outlines. Such a row's `xyxy` is the outline's bounding box."""

    def __len__(self) -> int:
        return len(self.image)

    @property
    def sizes(self) -> Floats:
        """N x 2 widths and heights in continuous pixels."""
        return self.xyxy[:, 2:] - self.xyxy[:, :2] if self.wh is None else self.wh


@dataclass(frozen=True)
class DetectionTruth:
    format: str
    images: tuple[str, ...]
    """Unique ids, in the order in which the official scorer joins images (COCO: by ascending numeric id)."""
    classes: tuple[str, ...]
    boxes: Boxes
    origin: Literal[0, 1] = 0
    """The coordinate of the top-left pixel."""
    difficult: Flags | None = None
    crowd: Flags | None = None
    area: Floats | None = None
    """COCO's annotated area, which decides an object's size range."""
    occluded_percent: Indices | None = None
    """Tsinghua-Daimler's tags: 0, or more than 10, 40 or 80."""
    image_wh: Floats | None = None
    """One row an image; NaN where the labels give no size."""
    image_files: tuple[str | None, ...] | None = None
    """Each image's file, relative to `root`; None where it was not found."""
    root: Path = Path()
    sequences: tuple[str, ...] | None = None
    """Each image's video, where the data are frames of videos."""
    class_ids: tuple[int, ...] | None = None
    """The numbers by which the format names its classes, where they are not positions in `classes`."""
    warnings: tuple[str, ...] = ()

    @property
    def units(self) -> Units:
        return Units("image", self.images, self.sequences, in_order=True)

    def image_file(self, image: int) -> Path | None:
        name = self.image_files[image] if self.image_files else None
        return None if name is None else self.root / name

    def stated_wh(self, image: int) -> list[float] | None:
        return None if self.image_wh is None else self.image_wh[image].tolist()


@dataclass(frozen=True)
class Detections:
    """Predictions in the truth's pixels, with its image and class indices."""

    classes: tuple[str, ...]
    """The truth's classes, followed by any that only the predictions name."""
    boxes: Boxes
    score: Floats
    answered: Flags | None = None
    """One flag an image, where the format can tell a left-out image from one in which nothing was found."""
    seconds: float | None = None
    """Self-reported, like `fps` and `energy_j`."""
    fps: float | None = None
    energy_j: float | None = None
    warnings: tuple[str, ...] = ()


class Outcome(IntEnum):
    """What became of a detection."""

    MATCHED = 0
    UNMATCHED = 1
    """False: it overlaps no object of its class enough."""
    DUPLICATE = 2
    """False: its object was claimed by another detection."""
    IGNORED = 3
    """Neither true nor false: it lies on a difficult, crowd or ignored object, or is past the rules' cap."""


@dataclass(frozen=True)
class Curve:
    recall: Floats
    precision: Floats


@dataclass(frozen=True)
class MatchDetail:
    """Many objects an image. Matches are at one IoU threshold: 0.5 for `coco`, moderate-ignore for `tdcb`."""

    truth: DetectionTruth
    detections: Detections
    iou_threshold: float
    inclusive_pixels: bool
    outcome: Indices
    """An `Outcome` for each detection."""
    partner: Indices
    """For each detection, the truth row that it matched, duplicated or was ignored on; -1 for none."""
    counted: Flags
    """For each truth row, whether failing to find it is a miss."""
    curves: Mapping[str, Curve]
    """By class. Empty under rules that never read a score."""


@dataclass(frozen=True)
class OverlapDetail:
    """One object an image. Every array has a row an image."""

    truth: DetectionTruth
    truth_xyxy: Floats
    predicted_xyxy: Floats
    """NaN where there is no answer."""
    iou: Floats
    categories: tuple[str, ...]
