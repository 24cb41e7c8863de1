"""What a dataset hands to a run, and what a run hands back. Neither holds any truth beyond a tracker's first box."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar

import msgspec

from wattmark.core.columns import Pixels

Task = Literal["detect", "track", "navigate"]
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Clip:
    """A tracking sequence: the workload's frames `start` to `stop - 1`, and the target's box in the first."""

    name: str
    start: int
    stop: int
    first_xywh: Box


@dataclass(frozen=True)
class Workload:
    task: Task
    ids: tuple[str, ...]
    """One unique name a frame. Answers come back under these names; a submission never sees them."""
    files: tuple[Path, ...]
    clips: tuple[Clip, ...] = ()
    prepare: Callable[[Path], Pixels | None] | None = None
    """Gives the pixels that the submission receives, such as a prescribed crop; or None, for the file as it is."""


class Found(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One object in a detector's answer, in the pixels of the image it was given, counted from 0. Always finite."""

    xyxy: Box | None = None
    score: float | None = None
    label: str | int | None = None
    polygons: list[list[float]] | None = None


DetectorAnswer = list[Found]
TrackerAnswer = tuple[float | None, float | None, float | None, float | None] | None
"""x, y, w, h. None stands for NaN, for a lost target, and for the first frame of a sequence."""
NavigatorAnswer = tuple[float, float]
"""Steering, then collision probability."""

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Answers(Generic[Answer]):
    """One repetition of a run, by frame id."""

    values: Mapping[str, Answer]
    seconds: Mapping[str, float]
    """A frame's time on the clock; for a batch, an equal share of the batch's."""
