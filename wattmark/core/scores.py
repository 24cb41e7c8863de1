"""What a scorer returns: the figures, and the outcomes behind them that reports draw."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import Detections, DetectionTruth

Metrics = Mapping[str, float | None]
"""Fractions, not percent. An undefined value is None."""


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


@dataclass(frozen=True)
class TrackDetail:
    thresholds: Floats
    success: Floats
    sequences: tuple[TrackedSequence, ...]


@dataclass(frozen=True)
class NavigatedSequence:
    """Every array has a row a frame, in time order. A label that the sequence lacks is NaN."""

    name: str
    files: tuple[str, ...]
    true_steering: Floats
    true_collision: Floats
    steering: Floats
    collision: Floats


@dataclass(frozen=True)
class NavigationDetail:
    sequences: tuple[NavigatedSequence, ...]


Detail = MatchDetail | OverlapDetail | TrackDetail | NavigationDetail


@dataclass(frozen=True)
class Resampler:
    """The rules' headline accuracy as a function of how often each unit is drawn: all that a bootstrap needs."""

    unit: str
    """`image` or `sequence`. Every submission on a dataset has the same units in the same order."""
    count: int
    accuracy: Callable[[Floats], Floats]
    """From draws x `count` weights to one accuracy a draw, NaN where undefined. Weights of 1 give the score."""


@dataclass(frozen=True)
class Score:
    metrics: Metrics
    per_class: Mapping[str, Metrics] = field(default_factory=dict)
    per_sequence: Mapping[str, Metrics] = field(default_factory=dict)
    curves: Mapping[str, list[float]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # Both are built on demand, so that plain scoring does not pay for reports.
    explain: Callable[[], Detail] | None = field(default=None, repr=False, compare=False)
    resampler: Callable[[], Resampler] | None = field(default=None, repr=False, compare=False)
