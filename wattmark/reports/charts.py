"""What each chart shows: its lines, its axes' ticks, and the thinning that keeps a long series small."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from wattmark.core.columns import Floats
from wattmark.core.leaderboard import Entry
from wattmark.core.metrics import Metric, format_number
from wattmark.core.runs import Calls, Kind
from wattmark.records.figures import POWER_W

BUCKETS = 300

LATENCY_BINS = 40
OUTLIER_RATIO = 2

LEAST_CHECKPOINTS = 3


BARS_A_DECADE = 4
SMALLEST_SHARE = 1e-6
MARKED_SHARES = (0.01, 0.09)


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: tuple[float, ...]
    """Evenly spaced, unless it is `log`."""
    log: bool = False
    limits: tuple[float, float] | None = None
    """Where it does not run from its first tick to its last."""

    @property
    def ends(self) -> tuple[float, float]:
        return self.limits or (self.ticks[0], self.ticks[-1])

    @property
    def texts(self) -> list[str]:
        if self.log or len(self.ticks) < 2:
            return [format_number(tick, digits=1) for tick in self.ticks]
        decimals = max(0, -math.floor(math.log10(self.ticks[1] - self.ticks[0]) + 1e-6))
        if decimals > 6 or max(map(abs, self.ticks)) >= 1e9:
            return [f"{tick:z.6g}" for tick in self.ticks]
        return [f"{tick:z,.{decimals}f}" for tick in self.ticks]

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        places, ends = np.clip(np.asarray(values, float), *self.ends), np.array(self.ends)
        if self.log:
            places, ends = np.log(places), np.log(ends)
        return np.asarray((places - ends[0]) / (ends[1] - ends[0]))


@dataclass(frozen=True)
class Line:
    label: str
    x: Floats
    y: Floats
    """NaN leaves a gap."""
    filled: bool = False
    marked: bool = False
    """Whether each point has a dot."""
    style: int | None = None
    """The number of its colour and dashes, where that is not its place in the chart."""


@dataclass(frozen=True)
class Dot:
    """A point that a reader can name and, given its `href`, open."""

    name: str
    x: float
    y: float
    href: str = ""
    series: str = ""
    """Its name in the legend. It takes the colour of the line that has this label, if there is one."""
    named: bool = False
    """Whether its name is written beside it, where there is room."""
    eligible: bool = True
    """One that is not, such as a late entry, is a cross and never on a front."""
    rank: int | None = None
    figures: str = ""
    """Said after its name. By default, its place on the two axes."""


@dataclass(frozen=True)
class Guide:
    """A line across the chart, such as a threshold."""

    axis: Literal["x", "y"]
    at: float
    label: str


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    bands: Sequence[tuple[float, float]] = ()
    """Stretches of x that are shaded."""
    band_label: str = ""
    dots: Sequence[Dot] = ()
    guides: Sequence[Guide] = ()
    legend: bool = False
    """Whether even a single line is named."""


def axis(label: str, low: float, high: float, *, whole: bool = False) -> Axis:
    """Round ticks that cover the range in about five steps; if `whole`, none is a fraction."""
    span = high - low if high - low > 1e-9 * max(abs(high), 1e-3) else abs(high) or 1.0
    magnitude = 10.0 ** math.floor(math.log10(span / 6))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if span / (factor * magnitude) <= 6)
    step = max(step, 1) if whole else step
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return Axis(label, tuple(index * step for index in range(first, max(last, first + 1) + 1)))


def log_axis(label: str, low: float, high: float) -> Axis:
    """From `low` to `high`, which are above 0."""
    low, high = (low, high) if high > 3 * low else (low / 2, high * 2)
    factors = (1, 2, 5) if high / low < 30 else (1, 3) if high / low < 1000 else (1,)
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [tick for decade in decades for factor in factors if low <= (tick := factor * 10.0**decade) <= high]
    return Axis(f"{label}, log scale", tuple(ticks[:: math.ceil(len(ticks) / 6)]), True, (low, high))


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


def power_chart(time_s: Floats, power_w: Floats, kind: Kind, windows_s: tuple[Floats, Floats] | None = None) -> Chart:
    """`windows_s` holds the starts and the ends of the timed windows."""
    starts, ends = windows_s or (np.empty(0), np.empty(0))
    moments = np.concatenate([time_s, starts, ends])
    origin, span = (moments.min(), np.ptp(moments)) if len(moments) else (0.0, 0.0)
    known = power_w[np.isfinite(power_w)]
    return Chart(
        axis("Time (s)", 0, span),
        axis(POWER_W.heading(kind), known.min(initial=0), known.max(initial=0) * 1.05),
        [thinned("Power", time_s - origin, power_w)],
        _joined(starts - origin, ends - origin, span / BUCKETS),
        "Timed",
    )


def _joined(starts: Floats, ends: Floats, least_gap: float) -> list[tuple[float, float]]:
    """The windows, with those that lie too close to draw apart made one."""
    if not len(starts):
        return []
    apart = starts[1:] - ends[:-1] > least_gap
    return list(zip(starts[np.r_[True, apart]].tolist(), ends[np.r_[apart, True]].tolist(), strict=True))


def latency_chart(calls: Calls, *, shared: bool = False) -> Chart:
    """`shared` divides a batch's time among its frames, as format 1 does. The last bin takes in any far outliers."""
    milliseconds = calls.seconds / (calls.frames if shared else 1) * 1e3
    usual_ms = float(np.percentile(np.repeat(milliseconds, calls.frames), 99, method="lower"))
    most = min(milliseconds.max(), OUTLIER_RATIO * usual_ms)
    x = axis("Latency (ms)", 0, most)
    end = x.ticks[-1]
    if milliseconds.max() > max(end, most):
        x = replace(x, label=f"{x.label}; the last bin runs to {format_number(milliseconds.max())}")
    counts, edges = np.histogram(np.minimum(milliseconds, end), LATENCY_BINS, (0, end), weights=calls.frames)
    outline = Line("Frames", np.repeat(edges, 2), np.r_[0.0, np.repeat(counts, 2), 0.0], filled=True)
    return Chart(x, axis("Frames", 0, counts.max(), whole=True), [outline])


def progress_chart(entries: Sequence[Entry], accuracy: Metric) -> Chart | None:
    """Accuracy against the number in the entries' names, if they differ in that alone, as `epoch-10` and `epoch-20`."""
    scored = [entry for entry in entries if entry.metrics.get(accuracy.key) is not None]
    pieces = [re.split("([0-9]{1,9})", entry.name) for entry in scored]
    if len(scored) < LEAST_CHECKPOINTS or len(set(map(len, pieces))) > 1:
        return None
    varying = [place for place, alike in enumerate(zip(*pieces, strict=True)) if len(set(alike)) > 1]
    if len(varying) != 1 or varying[0] % 2 == 0:
        return None
    place = varying[0]
    x, y = np.array(
        sorted((int(parts[place]), e.metrics[accuracy.key]) for parts, e in zip(pieces, scored, strict=True))
    ).T
    words = re.findall("[A-Za-z]{2,}", pieces[0][place - 1]) or ["number"]
    line = Line(accuracy.heading(), x, y, marked=True)
    return Chart(
        axis(words[-1].capitalize(), x[0], x[-1], whole=True), axis(accuracy.heading(), y.min(), y.max()), [line]
    )


def box_sizes_chart(area_shares: Floats) -> Chart:
    """A histogram of box area over frame area, under its cumulative curve. The outer bars take what lies beyond."""
    shown = 100 * np.sort(np.clip(area_shares, SMALLEST_SHARE, 1))
    first = min(int(np.floor(np.log10(shown[0]))), -1)
    edges, fine = np.logspace(first, 2, (2 - first) * BARS_A_DECADE + 1), np.logspace(first, 2, 400)
    heights = np.histogram(np.clip(shown, edges[0], edges[-1]), edges)[0] / len(shown)
    lines = [
        Line("of this size", np.repeat(edges, 2), 100 * np.r_[0, np.repeat(heights, 2), 0], filled=True),
        Line("up to this size", fine, 100 * np.searchsorted(shown, fine, "right") / len(shown)),
    ]
    below = {share: float((area_shares < share).mean()) for share in MARKED_SHARES}
    dots = [
        Dot(f"{boxes:.0%} under {share:.0%}", 100 * share, 100 * boxes, series=lines[1].label, named=True)
        for share, boxes in below.items()
    ]
    x = log_axis("Box area over frame area (%)", edges[0], 100)
    return Chart(x, axis(f"Share of {len(shown):,} boxes (%)", 0, 100), lines, dots=dots)
