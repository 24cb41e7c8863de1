"""A named protocol: the task, the metrics, what is timed and how entries rank."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from wattmark.core.scores import Metrics, Score
from wattmark.core.workload import Task

Family = Literal["detection", "drone", "road", "got10k", "otb", "dronet"]
"""A set of file formats that hold the same kind of truth and predictions."""


@dataclass(frozen=True)
class Timing:
    decoding_timed: bool = False
    """Whether reading and decoding the image are on the clock, or the model call alone."""
    batch_frames: int = 1
    """The most frames that one call may carry."""


@dataclass(frozen=True)
class Total:
    value: float | None
    reason: str | None = None
    """Why there is no value, or why the value earns no rank."""
    note: str | None = None
    """Anything done beyond the official formula, such as scaling the energy."""


class Formula(Protocol):
    """A contest's way of folding accuracy, speed and energy into one number."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The keys of the figures that a total is made of, apart from energy."""

    @property
    def uses_energy(self) -> bool: ...

    @property
    def uses_field(self) -> bool:
        """Whether a total depends on the mean energy of the other entries."""

    def total(self, metrics: Metrics, mean_energy_j: float | None) -> Total: ...


@dataclass(frozen=True)
class ScoreOptions:
    iou: float | None = None
    """The overlap that counts as a match, under rules that let it be chosen."""


@dataclass(frozen=True)
class Rules:
    name: str
    summary: str
    """A sentence or two for a leaderboard: the metric, the formula and what is timed."""
    task: Task
    family: Family
    scorer: Callable[[Any, Any, ScoreOptions], Score]
    """Takes the family's truth and predictions."""
    metrics: tuple[str, ...]
    """The keys of the scorer's accuracy metrics, in the order shown."""
    accuracy: str
    """The headline among them. Higher is better, and it ranks the entries where there is no formula."""
    timing: Timing = Timing()
    formula: Formula | None = None
    takes_iou: bool = False
    accuracy_floor: float | None = None
    """In a contest, speed and energy cannot lift an entry below this accuracy over one that reaches it."""
    rails: str | None = None
    """The DAC-SDC edition whose choice of Ultra96 rails makes the total."""
    fallback_accuracy: str | None = None
    """Takes the place of `accuracy` in a ranking where the dataset's labels leave that undefined for everyone."""

    @property
    def ranked_by(self) -> str:
        return self.accuracy if self.formula is None else "total"
