"""What a diagnosis holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wattmark.core.columns import Floats, Indices
from wattmark.core.workload import Box

BACKGROUND = "background"
NEAR_IOU = 0.1
WORST_IMAGES = 12

ERROR_KINDS = {
    "wrong class": "a false detection that overlaps an object of another class enough to match it",
    "poor localisation": f"a false detection that overlaps an object of its class by an IoU of {NEAR_IOU} or more, "
    "but too little to match it",
    "duplicate": "a false detection on an object that another detection had found",
    "background": "any other false detection",
    "missed": "an object that was not found, and that no wrong-class or poorly localised detection accounts for",
}


@dataclass(frozen=True)
class Slice:
    """The objects of one size or category."""

    name: str
    objects: int
    accuracy: float


@dataclass(frozen=True)
class Confusion:
    names: tuple[str, ...]
    """The classes that occur, then `background`."""
    counts: Indices
    """A row a true class and a column a predicted one. The last row is the other false detections; the last column,
    the other objects that were not found."""


@dataclass(frozen=True)
class Mark:
    """A box to draw, in the image's pixels counted from 0."""

    xyxy: Box
    label: str
    correct: bool | None
    """Whether the object was found, or the prediction true. None where the rules ignore it or have no threshold."""
    score: float | None = None


@dataclass(frozen=True)
class WorstImage:
    image: int
    """Index into the truth's `images`."""
    summary: str
    truths: tuple[Mark, ...]
    predictions: tuple[Mark, ...]


@dataclass(frozen=True)
class Diagnosis:
    measure: str
    """What a slice's accuracy is: `recall` or `mean IoU`."""
    by_size: tuple[Slice, ...]
    """Smallest first. Like `by_category`, it has no empty slice."""
    by_category: tuple[Slice, ...]
    worst: tuple[WorstImage, ...]
    """Worst first. An image without a fault is never listed."""
    min_score: float | None = None
    """Detections that score less are left out of every figure here. None where all are kept."""
    confusion: Confusion | None = None
    errors: Mapping[str, int] = field(default_factory=dict)
    """A count for each of ERROR_KINDS. Like `confusion`, only where images hold many objects."""


def from_zero(xyxy: Floats, origin: int) -> Box:
    xmin, ymin, xmax, ymax = (xyxy - origin).tolist()
    return xmin, ymin, xmax, ymax
