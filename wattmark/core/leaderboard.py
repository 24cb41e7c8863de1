"""Entries, and the ranked table that they make."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wattmark.core.rules import Rules
from wattmark.core.runs import Failure, Identity, Provenance, RunView, Status
from wattmark.core.scores import Metrics, Score


@dataclass(frozen=True)
class Entry:
    """One submission's result under one set of rules."""

    name: str
    rules: str
    status: Status = "ok"
    failure: Failure | None = None
    metrics: Metrics = field(default_factory=dict)
    """The rules' accuracy metrics, then whichever of these are known: `frames seconds fps energy_j power_w
    energy_per_frame_j energy_uncertainty latency_p50_s latency_p90_s latency_p99_s peak_memory_bytes cpu_seconds
    timed_share idle_power_w parameters macs total`."""
    meter: Provenance | None = None
    """None where there is neither time nor energy."""
    target: str | None = None
    late: bool = False
    barred: str | None = None
    """Why the entry may not rank although it ran: a requirement that it misses."""
    spread: Mapping[str, Metrics] = field(default_factory=dict)
    """For a repeated run: `mean`, `stdev`, `min` and `max` of each figure."""
    warnings: tuple[str, ...] = ()
    score: Score | None = field(default=None, repr=False)
    run: RunView | None = field(default=None, repr=False)

    @property
    def ran_on(self) -> str:
        """The providers or devices that a run was seen to use."""
        return self.run.facts.runtime.ran_on if self.run else ""

    @property
    def per_class(self) -> Mapping[str, Metrics]:
        return self.score.per_class if self.score else {}

    @property
    def per_sequence(self) -> Mapping[str, Metrics]:
        return self.score.per_sequence if self.score else {}


@dataclass(frozen=True)
class Row:
    group: str
    """The rows that can be compared, in words: target, kind and scope."""
    rank: int | None
    entry: Entry
    """With `total` among its metrics, where the rules have one."""
    unranked: str | None = None
    """Why there is no rank, in words that are safe to publish."""


@dataclass(frozen=True)
class Leaderboard:
    title: str
    rules: Rules
    rows: tuple[Row, ...]
    """Group by group, best first, unranked last."""
    mean_energy_j: Mapping[str, float] = field(default_factory=dict)
    """By group, under rules that score energy against the field."""
    dataset: Identity | None = None
    baseline: str | None = None
    """The name of the entry that the others are compared with."""
    public_data: bool = False
    """Whether pages may show images, truth, per-image figures and submissions' own words."""
    warnings: tuple[str, ...] = ()
