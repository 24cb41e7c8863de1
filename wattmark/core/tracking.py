"""Tracking: truth, predictions and the overlaps behind a score. A box is x, y, width and height, in pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wattmark.core.columns import Flags, Floats
from wattmark.core.scores import Units

TrackerAnswer = tuple[float | None, float | None, float | None, float | None] | None
"""x, y, w, h. None stands for NaN, for a lost target, and for the first frame of a sequence."""


@dataclass(frozen=True)
class Video:
    """A sequence of frames with one target."""

    name: str
    frames: int | None
    """None for a test sequence that came without its images, since nothing else tells its length."""
    xywh: Floats
    """A row a frame or, where the truth is withheld, only the first."""
    visible: Flags
    """For each row, whether the target can be seen."""
    folder: Path
    files: Callable[[], tuple[Path, ...]]
    """Lists the images, which scoring does not need. Empty where the dataset came without them."""
    image_wh: tuple[float, float] | None = None
    object_class: str | None = None
    aliases: tuple[str, ...] = ()
    """What other toolkits call the sequence in their result files."""


@dataclass(frozen=True)
class TrackingTruth:
    videos: tuple[Video, ...]
    withheld: bool = False
    """A test split: it gives each target's first box and no more."""
    warnings: tuple[str, ...] = ()

    @property
    def units(self) -> Units:
        return Units("sequence", [video.name for video in self.videos])


@dataclass(frozen=True)
class Track:
    """What a tracker made of one video."""

    xywh: Floats
    """Repetitions x frames x 4, first frame included. NaN where the tracker gave no box."""
    frame_seconds: Floats | None = None
    """A row a frame and a column a run, where times were kept."""


@dataclass(frozen=True)
class Tracks:
    tracks: tuple[Track, ...]
    """In the order of the truth's videos."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class TrackedSequence:
    """A sequence's first repetition. Every array has a row a frame."""

    name: str
    files: tuple[str, ...]
    """The frames' paths; empty where the dataset came without them."""
    truth_xywh: Floats
    predicted_xywh: Floats
    iou: Floats
    """NaN for a frame that is not scored."""
