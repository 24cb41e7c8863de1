"""A chart of lines, its axes' ticks, and the thinning that keeps a long series small."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wattmark.core.columns import Floats

BUCKETS = 300
# Told apart with every common colour blindness. A line's dashes differ too.
COLOURS = ("#0b6aa8", "#c8500a", "#0a8060", "#8a4fa8", "#5b6570", "#a07800")
DASHES = ((), (6, 3), (1.5, 2.5), (8, 3, 1.5, 3), (3, 3), (12, 3))
BAND_COLOUR = "#fdf3d9"


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: tuple[float, ...]
    """Evenly spaced, from one end of the axis to the other."""

    @property
    def texts(self) -> list[str]:
        decimals = max(0, -math.floor(math.log10(self.ticks[1] - self.ticks[0]) + 1e-6))
        return [f"{tick:z,.{decimals}f}" for tick in self.ticks]

    def share(self, values: Floats) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        return (values - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Line:
    label: str
    x: Floats
    y: Floats
    """NaN leaves a gap."""
    filled: bool = False
    marked: bool = False
    """Whether each point has a dot."""


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    lines: Sequence[Line]
    """At most as many as there are colours."""
    bands: Sequence[tuple[float, float]] = ()
    """Stretches of x that are shaded."""
    band_label: str = ""


def axis(label: str, low: float, high: float, *, whole: bool = False) -> Axis:
    """Round ticks that cover the range in about five steps; if `whole`, none is a fraction."""
    span = high - low if high - low > 1e-9 * max(abs(high), 1e-3) else abs(high) or 1.0
    magnitude = 10.0 ** math.floor(math.log10(span / 6))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if span / (factor * magnitude) <= 6)
    step = max(step, 1) if whole else step
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return Axis(label, tuple(index * step for index in range(first, max(last, first + 1) + 1)))


def thinned(label: str, x: Floats, y: Floats) -> Line:
    """The line through the ends and the extremes of each stretch, so that no peak and no gap is lost."""
    if len(x) <= 2 * BUCKETS:
        return Line(label, x, y)
    edges = np.linspace(0, len(x), BUCKETS + 1).astype(int)
    kept = {0, len(x) - 1}
    for start, stop in pairwise(edges):
        stretch = y[start:stop]
        gaps = np.isnan(stretch)
        lowest, highest = np.where(gaps, np.inf, stretch).argmin(), np.where(gaps, -np.inf, stretch).argmax()
        kept.update(start + index for index in (lowest, highest, *np.flatnonzero(gaps)[:1]))
    order = sorted(kept)
    return Line(label, x[order], y[order])
