"""What each chart shows: its lines, its axes' ticks, and the thinning that keeps a long series small."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.leaderboard import Entry
from wattmark.core.metrics import Metric, format_number
from wattmark.core.runs import Calls, Kind
from wattmark.records.figures import POWER_W

BUCKETS = 300
# Told apart with every common colour blindness. A line's dashes differ too.
COLOURS = ("#0b6aa8", "#c8500a", "#0a8060", "#8a4fa8", "#5b6570", "#a07800")

LATENCY_BINS = 40
OUTLIER_RATIO = 2

LEAST_CHECKPOINTS = 3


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
