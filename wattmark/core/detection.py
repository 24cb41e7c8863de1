"""Detection truth and predictions, as columns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wattmark.core.columns import Flags, Floats, Indices

XML_CORNERS = ("xmin", "ymin", "xmax", "ymax")
MAX_COORDINATE = 1e9
"""Far beyond any image, yet small enough that no area overflows."""

Polygons = list[list[float]]
"""An outline in one or more pieces, each a flat list x1, y1, x2, y2, ..."""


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
