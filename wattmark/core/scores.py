"""What a scorer returns: the figures, and ways to explain and to resample them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.metrics import Metrics

CELLS_A_CALL = 1 << 20


@dataclass(frozen=True)
class Units:
    """What a dataset is a sample of. Every submission on it has the same units in the same order."""

    kind: str
    """`image`, `frame` or `sequence`."""
    names: Sequence[str]
    videos: Sequence[str] | None = None
    """Each unit's video, where that is known. The frames of one video are alike, and so count as one."""
    in_order: bool = False
    """Whether neighbours may be frames of one video that nobody has named."""


@dataclass(frozen=True)
class Resampler:
    """A metric as it would be without a part of the data: all that its interval needs."""

    units: Units
    without_each: Callable[[Indices], Floats]
    """From each unit's part, numbered from 0, to the metric without each part in turn. NaN where it is undefined."""
    counted: Indices | None = None
    """The units that the metric rests on, where that is not all of them."""

    @classmethod
    def of_mean(cls, units: Units, values: Floats) -> Self:
        """For the mean of a value that each unit has."""
        return cls.of_ratio(units, values, np.ones(len(values)))

    @classmethod
    def of_ratio(cls, units: Units, numerators: Floats, denominators: Floats) -> Self:
        return cls.of_sums(units, [numerators, denominators], np.divide, np.flatnonzero(denominators))

    @classmethod
    def of_sums(
        cls, units: Units, columns: Sequence[Floats], metric: Callable[..., Floats], counted: Indices | None = None
    ) -> Self:
        """For a metric that is a function of the sums of some columns, each with a row a unit."""

        def without_each(part: Indices) -> Floats:
            with np.errstate(divide="ignore", invalid="ignore"):
                return metric(*(column.sum() - np.bincount(part, column) for column in columns))

        return cls(units, without_each, counted)

    @classmethod
    def of_weights(cls, units: Units, metric: Callable[[Floats], Floats], counted: Indices | None = None) -> Self:
        """For any other. It takes rows of weights, 1 for a unit that is kept and 0 for one that is not."""

        def without_each(part: Indices) -> Floats:
            parts = np.arange(part.max() + 1)
            chunks = np.array_split(parts, min(len(parts), 1 + len(parts) * len(part) // CELLS_A_CALL))
            return np.concatenate([metric((part != chunk[:, None]).astype(float)) for chunk in chunks])

        return cls(units, without_each, counted)


@dataclass(frozen=True)
class Score:
    metrics: Metrics
    per_class: Mapping[str, Metrics] = field(default_factory=dict)
    per_sequence: Mapping[str, Metrics] = field(default_factory=dict)
    curves: Mapping[str, list[float]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # Both are built on demand, so that plain scoring does not pay for reports. The task's panels read the first.
    explain: Callable[[], Any] | None = field(default=None, repr=False, compare=False)
    resampler: Callable[[str], Resampler | None] | None = field(default=None, repr=False, compare=False)
    """By the metric's key."""
