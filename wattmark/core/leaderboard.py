"""Entries, and the ranked table that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError
from wattmark.core.metrics import Glossary, Metric, Metrics
from wattmark.core.notebooks import data_frame, html_table
from wattmark.core.rules import Ranking
from wattmark.core.runs import Failure, Identity, Provenance, RunView, Status
from wattmark.core.scores import Score

Verdict = Literal["better", "worse", "unclear"]


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """One entry's figure less another's."""

    value: float
    interval: Interval | None
    """None where nothing could be tested."""
    verdict: Verdict
    leaves_out: tuple[str, ...] = ()
    """What the interval does not cover, in words that are safe to publish."""
    untested: bool = False
    """Whether it is unclear only because it rests on figures whose error is unknown."""


@dataclass(frozen=True, eq=False)
class Runs:
    """Every time that an entry was run over the dataset, which shows its noise."""

    metrics: tuple[Metrics, ...]
    frames: Sequence[str]
    frame_seconds: Floats
    """A row a run and a column for each of `frames`."""
    records: int
    """Repetitions within one record follow each other, while those of several took turns with other entries'."""
    record_s: float
    """How long the first record took to make."""
    disturbed: tuple[str, ...] = ()
    """`busy` or `throttled`, where the target was."""


@dataclass(frozen=True)
class Entry:
    """One submission's result under one set of rules."""

    name: str
    rules: str
    status: Status = "ok"
    failure: Failure | None = None
    metrics: Metrics = field(default_factory=dict)
    """The rules' own metrics, then whichever of speed, energy, size and `total` are known."""
    meter: Provenance | None = None
    """None where there is neither time nor energy."""
    target: str | None = None
    late: bool = False
    barred: str | None = None
    """Why the entry may not rank although it ran: a requirement that it misses."""
    over_budget: bool = False
    """Whether only a requirement bars it, so that its figures still compare with the others'."""
    upload: str | None = None
    """In a season, which of the team's uploads this is."""
    remarks: tuple[str, ...] = ()
    """The organiser's decisions, to be published."""
    meter_failed: bool = False
    """Whether it lacks an energy through the meter's fault, which another run may mend."""
    spread: Mapping[str, Metrics] = field(default_factory=dict)
    """For a repeated run: `mean`, `stdev`, `min` and `max` of each figure."""
    warnings: tuple[str, ...] = ()
    score: Score | None = field(default=None, repr=False)
    run: RunView | None = field(default=None, repr=False)
    runs: Runs | None = field(default=None, repr=False)

    @property
    def footing(self) -> tuple[str | None, ...]:
        """Speed and energy compare only between entries that have the same: target, kind and scope."""
        return self.target, *(self.meter.footing if self.meter else ())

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

    def to_pandas(self, by: Literal["class", "sequence"] | None = None) -> Any:
        """A frame of one row, or with a row for each class or sequence. Figures are in SI units."""
        if by not in (None, "class", "sequence"):
            raise InputError(f'`by` must be "class", "sequence" or None, not {by!r}')
        parts = self.per_class if by == "class" else self.per_sequence
        return data_frame([{by: name, **figures} for name, figures in parts.items()] if by else [self.as_row()])

    def as_row(self) -> dict[str, object]:
        origin = {"target": self.target, "kind": self.meter and self.meter.kind}
        return {"name": self.name, "status": self.status, **origin, **self.metrics}

    def _repr_html_(self) -> str:
        facts = self.as_row() | {"failure": self.failure and self.failure.reason, "warnings": "; ".join(self.warnings)}
        rows = [{"figure": key, "value": value} for key, value in facts.items() if value not in (None, "")]
        return html_table(f"{self.name} under {self.rules}", rows[1:])


@dataclass(frozen=True)
class Row:
    group: str
    """The rows that can be compared, in words: target, kind and scope."""
    rank: int | None
    entry: Entry
    """With `total` among its metrics, where the rules have one."""
    unranked: str | None = None
    """Why there is no rank, in words that are safe to publish."""
    intervals: Mapping[str, Interval] = field(default_factory=dict)
    leaves_out: tuple[str, ...] = ()
    """What the interval of the figure that ranks does not cover."""
    gap: Difference | None = None
    """From the next in rank, on the figure that ranks."""
    against_baseline: Mapping[str, Difference] = field(default_factory=dict)
    """In accuracy and, where they compare, in speed and energy."""

    @property
    def separated(self) -> bool | None:
        """Whether it is surely ahead of the next in rank. None where there is no next, or that could not be tested."""
        return None if self.gap is None or self.gap.untested else self.gap.verdict == "better"


@dataclass(frozen=True)
class Leaderboard:
    title: str
    rules: Ranking
    glossary: Glossary
    rows: tuple[Row, ...]
    """Group by group, best first, unranked last."""
    means: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By group: the means over the field that the formula uses."""
    notes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By group: what was done beyond the formula, in words that are safe to publish."""
    dataset: Identity | None = None
    baseline: str | None = None
    """The name of the entry that the others are compared with."""
    public_data: bool = False
    """Whether pages may show images, truth, per-image figures and submissions' own words."""
    warnings: tuple[str, ...] = ()
    pinned_mean_j: float | None = None
    sampling: str = ""
    """What the intervals take the dataset to be a sample of."""

    @property
    def mean_energy_j(self) -> dict[str, float]:
        return {group: means["energy_j"] for group, means in self.means.items() if "energy_j" in means}

    @property
    def accuracy(self) -> Metric:
        return self.glossary[self.rules.accuracy]

    def groups(self) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {}
        for row in self.rows:
            found.setdefault(row.group, []).append(row)
        return found

    def to_pandas(self) -> Any:
        """A frame with a row for each entry. Figures are in SI units."""
        return data_frame(self._as_rows())

    def _repr_html_(self) -> str:
        minor = {key for key, metric in self.glossary.items() if metric.minor}
        return html_table(self.title, [{key: row[key] for key in row if key not in minor} for row in self._as_rows()])

    def _as_rows(self) -> list[dict[str, object]]:
        return [
            {"rank": row.rank, **row.entry.as_row(), "group": row.group, "unranked": row.unranked} for row in self.rows
        ]
