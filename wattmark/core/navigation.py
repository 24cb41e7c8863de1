"""Navigation truth and predictions: a steering value and a collision probability for each frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from wattmark.core.columns import Floats
from wattmark.core.scores import Units

OUTPUTS = STEERING, COLLISION = "steering", "collision"

NavigatorAnswer = tuple[
    Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)] | None, Annotated[float, msgspec.Meta(ge=0, le=1)] | None
]
"""Steering, then collision probability. None for an output that the network lacks."""


@dataclass(frozen=True)
class Drive:
    """A sequence of frames, in time order."""

    name: str
    start: int
    stop: int
    """It has rows `start` to `stop - 1` of the truth's and the predictions' columns."""
    frame_names: tuple[str, ...]
    """Empty where there are neither images nor labels that name them."""
    folder: Path
    files: tuple[Path, ...]
    """Empty where the dataset came without its images."""

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)


@dataclass(frozen=True)
class NavigationTruth:
    drives: tuple[Drive, ...]
    steering: Floats
    """A row a frame, drive after drive. NaN where the drive has no such label."""
    collision: Floats
    """0 or 1, or NaN likewise."""
    warnings: tuple[str, ...] = ()

    @property
    def units(self) -> Units:
        return Units("sequence", [drive.name for drive in self.drives])


@dataclass(frozen=True)
class Navigations:
    """Rows as in the truth. NaN where there is no answer."""

    steering: Floats
    collision: Floats
    """A probability."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class NavigatedSequence:
    """Every array has a row a frame, in time order. A label that the sequence lacks is NaN."""

    name: str
    files: tuple[str, ...]
    true_steering: Floats
    true_collision: Floats
    steering: Floats
    collision: Floats
