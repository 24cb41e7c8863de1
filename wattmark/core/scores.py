"""What a scorer returns: the figures, and ways to explain and to resample them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.metrics import Metrics


@dataclass(frozen=True)
class Resampler:
    """The rules' headline accuracy as a function of how often each unit is drawn: all that a bootstrap needs."""

    unit: str
    """`image` or `sequence`. Every submission on a dataset has the same units in the same order."""
    count: int
    accuracy: Callable[[Floats], Floats]
    """From draws x `count` weights to one accuracy a draw, NaN where undefined. Weights of 1 give the score."""

    @classmethod
    def of_ratio(cls, numerators: Floats, denominators: Floats, unit: str = "image") -> Self:
        """For an accuracy that is one sum over another, as a mean and a pooled F1 both are."""

        def accuracy(weights: Floats) -> Floats:
            whole = weights @ denominators
            ratios: Floats = np.divide(weights @ numerators, whole, out=np.full(len(whole), np.nan), where=whole > 0)
            return ratios

        return cls(unit, len(numerators), accuracy)


@dataclass(frozen=True)
class Score:
    metrics: Metrics
    per_class: Mapping[str, Metrics] = field(default_factory=dict)
    per_sequence: Mapping[str, Metrics] = field(default_factory=dict)
    curves: Mapping[str, list[float]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # Both are built on demand, so that plain scoring does not pay for reports. The task's panels read the first.
    explain: Callable[[], Any] | None = field(default=None, repr=False, compare=False)
    resampler: Callable[[], Resampler] | None = field(default=None, repr=False, compare=False)
