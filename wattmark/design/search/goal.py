"""What a search wants: bounds on cost, bounds on accuracy and a formula, on every target, as one fitness."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Self

from wattmark.core.errors import InputError
from wattmark.core.metrics import Glossary, Metric, Metrics
from wattmark.core.rules import Rules
from wattmark.models.candidates import Candidate
from wattmark.ranking.formulas import Field, formula_keys, glossary_of, work_out
from wattmark.ranking.ranks import Requirement

HEADROOM = 0.1
"""A measured cost must beat its bound by this share, so that it still meets it when it is measured again."""
_UNDEFINED_MISS = 2.0
_OF_A_WHOLE_RUN = {"seconds": "fps", "energy_j": "energy_per_frame_j", "cpu_seconds": "fps", "frames": "fps"}

FITS = Metric("fits", "Fits (estimated)", "1 if every layer fits the accelerator.", source="stated", decimals=0)
FPS_CEILING = Metric(
    "fps_ceiling",
    "FPS ceiling (estimated)",
    "The highest frame rate that the accelerator could reach.",
    source="stated",
    decimals=1,
)

Figures = Mapping[str, Metrics]
"""By target."""


@dataclass(frozen=True)
class Goal:
    rules: Rules
    requirements: Sequence[Requirement]
    means: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By target, what the formula's `mean` stands for."""

    def __post_init__(self) -> None:
        for requirement in self.requirements:
            if better := _OF_A_WHOLE_RUN.get(requirement.metric):
                raise InputError(
                    f"--require {requirement}: that metric depends on the number of frames, which the search "
                    f"chooses; put the bound on {better} instead"
                )

    @cached_property
    def glossary(self) -> Glossary:
        return glossary_of(self.rules)

    @cached_property
    def budget(self) -> list[Requirement]:
        """The bounds that can be checked before training."""
        return [bound for bound in self.requirements if self.glossary[bound.metric].source != "answers"]

    @cached_property
    def costs(self) -> list[Metric]:
        """Those that the user cares about, or else speed and energy."""
        keys = dict.fromkeys([*(bound.metric for bound in self.budget), *formula_keys(self.rules, "own")])
        named = [self.glossary[key] for key in keys if key != FITS.key]
        costs = [metric for metric in named if metric.source != "answers" and metric.better]
        return costs or [self.glossary["fps"], self.glossary["energy_per_frame_j"]]

    @property
    def needs_targets(self) -> bool:
        """Whether a network must run to show that it is within the budget."""
        return any(self.glossary[bound.metric].depends_on_device for bound in self.budget)

    def among(self, sketches: Sequence[Candidate]) -> Self:
        """The field changes all through a search, so the sketches stand for it."""
        means: dict[str, dict[str, float]] = {target: {} for target in sketches[0].figures}
        for target in means:
            for key in formula_keys(self.rules, "mean"):
                if values := [value for sketch in sketches if (value := sketch.figure(key, target))]:
                    means[target][key] = fmean(values)
        return replace(self, means=means)

    def excess(self, figures: Figures, *, stated_only: bool = False) -> float:
        """0 within the budget. Each bound that is missed adds a share of up to 1, on the target that does worst."""
        measured = [bound for bound in self.budget if self.glossary[bound.metric].depends_on_device]
        bounds = [bound for bound in self.budget if bound not in measured]
        if not stated_only:
            bounds += map(_with_headroom, measured)
        return max(_missed(bounds, metrics) for metrics in figures.values())

    def fitness(self, figures: Figures) -> float:
        """The accuracy or the total on the worst target, for a network that meets every bound.

        All that miss a bound on accuracy lie between -2 and -1, and all that are over the budget below them.
        """
        if excess := self.excess(figures):
            return -2 - excess
        return min(self._within_budget(target, metrics) for target, metrics in figures.items())

    def _within_budget(self, target: str, metrics: Metrics) -> float:
        rules = self.rules
        bounds = [bound for bound in self.requirements if bound not in self.budget]
        if rules.accuracy_floor:
            bounds.append(Requirement(rules.accuracy, ">=", rules.accuracy_floor))
        value = metrics.get(rules.accuracy)
        if rules.formula:
            total = work_out(rules.formula, metrics, Field(self.means.get(target, {})), self.glossary)
            metrics, value = {**metrics, "total": total.value}, None if total.reason else total.value
        missed = _missed(bounds, metrics)
        if value is None or missed:
            # Where the rules give no rank, more accuracy is the usual remedy.
            missed += 0 if value is not None else 1 / (1 + (metrics.get(rules.accuracy) or 0))
            return -1 - missed / (1 + missed)
        merit = self.glossary[rules.ranked_by].sign * value
        return merit if merit >= 0 else merit / (1 - merit)

    def front(self, sketches: Sequence[Candidate]) -> list[Candidate]:
        """Those that no other matches in accuracy and in every cost on every target, and beats in one."""

        def merits(sketch: Candidate) -> list[float]:
            metrics = [self.glossary[self.rules.accuracy], *self.costs]
            values = ((metric, sketch.figure(metric.key, target)) for metric in metrics for target in sketch.figures)
            return [-float("inf") if value is None else metric.sign * value for metric, value in values]

        def beats(one: list[float], other: list[float]) -> bool:
            return one != other and all(mine >= theirs for mine, theirs in zip(one, other, strict=True))

        able = [sketch for sketch in sketches if sketch.steps] or list(sketches[:1])
        return [sketch for sketch in able if not any(beats(merits(other), merits(sketch)) for other in able)]


def _with_headroom(bound: Requirement) -> Requirement:
    return replace(bound, bound=bound.bound * (1 + HEADROOM) ** (1 if bound.comparison.startswith(">") else -1))


def _missed(bounds: Iterable[Requirement], metrics: Metrics) -> float:
    def share(bound: Requirement) -> float:
        if (value := metrics.get(bound.metric)) is None:
            return _UNDEFINED_MISS
        if bound.holds(value):
            return 0
        # A strict bound can be missed by nothing.
        return max(1e-9, abs(value - bound.bound) / (max(abs(value), abs(bound.bound)) or 1))

    return sum(map(share, bounds))
