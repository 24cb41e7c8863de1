"""Accuracy against energy or speed, with the Pareto front marked and each label where it covers nothing."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from wattmark.core.columns import Box, Flags, Floats
from wattmark.core.leaderboard import Row
from wattmark.core.metrics import format_number
from wattmark.reports.charts import COLOURS, axis
from wattmark.reports.comparison import Point, TradeOff
from wattmark.reports.drawing import MUTED, plot, short_label

MARKER_RADIUS = 4.5
DISTANCES = (6, 14, 24, 36, 52, 72)
_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_MARGIN = 1.5
_LEADER_STEP = 3

WIDE_IN, NARROW_IN = (5.6, 3.9), (3.6, 3.7)
ALL_LABELLED_UP_TO = 14
LEADERS_LABELLED = 3
LOG_SCALE_FROM_RATIO = 12
_PADDING = 0.08


@dataclass(frozen=True)
class LabelPlace:
    centre: Floats
    leader_end: Floats | None
    """Where a line from the point meets the label, if the label is too far away to do without one."""


class LabelPlacer:
    """Finds each label a place that covers no point, line or other label. Lengths are in points."""

    def __init__(self, frame_xyxy: Box, markers: Floats, lines_xyxy: Iterable[Box]) -> None:
        self._frame = np.array(frame_xyxy)
        self._markers = np.hstack([markers - MARKER_RADIUS, markers + MARKER_RADIUS])
        self._lines = np.array(list(lines_xyxy)).reshape(-1, 4)
        self._labels = np.empty((0, 4))

    def place(self, point: Floats, size: Floats) -> LabelPlace | None:
        """The nearest free place for a label of this width and height, which is then taken."""
        others = self._markers[~_meets(np.r_[point, point], self._markers)]
        # A line that runs over another point seems to be that point's, so it is the last resort.
        for crossed, distance in product((others, others[:0]), DISTANCES):
            for direction in map(np.array, _DIRECTIONS):
                end = point + direction * max(distance / np.hypot(*direction), MARKER_RADIUS + 0.1)
                centre = end + direction * (size / 2 + _MARGIN)
                box = np.r_[centre - size / 2 - _MARGIN, centre + size / 2 + _MARGIN]
                if (box[:2] < self._frame[:2]).any() or (box[2:] > self._frame[2:]).any():
                    continue
                if any(_meets(box, taken).any() for taken in (self._markers, self._lines, self._labels)):
                    continue
                # A label that lies close to another point too needs a line to say whose it is.
                reach = box + np.array([-1, -1, 1, 1]) * MARKER_RADIUS
                if distance == DISTANCES[0] and _meets(reach, others).any():
                    continue
                steps = np.linspace(point, end, distance // _LEADER_STEP + 1)
                leader = np.hstack([steps, steps])[2:]
                obstacles = np.vstack([self._labels, crossed])
                if any(_meets(step, obstacles).any() for step in leader):
                    continue
                self._labels = np.vstack([self._labels, box])
                self._lines = np.vstack([self._lines, leader])
                return LabelPlace(centre, None if distance == DISTANCES[0] else end)
        return None


def _meets(box: Floats, boxes: Floats) -> Flags:
    return np.asarray(((box[:2] < boxes[:, 2:]) & (box[2:] > boxes[:, :2])).all(axis=1))


def save_front(trade_off: TradeOff, *paths: Path, size_in: tuple[float, float] = WIDE_IN) -> None:
    with plot(*paths, size_in=size_in) as axes:
        draw_front(axes, trade_off)


def draw_front(axes: Axes, trade_off: TradeOff) -> None:
    front = trade_off.front
    on_front = {id(point) for point in front}
    others = [point for point in trade_off.points if id(point) not in on_front]
    line = axes.plot(
        *_columns(front).T, "D-", color=COLOURS[0], ms=5.5, mec="white", mew=0.6, lw=1.2, drawstyle="steps-post"
    )[0]
    line.set(label="Pareto front", zorder=4)
    if others:
        axes.plot(*_columns(others).T, "o", color=MUTED, mfc="white", ms=5, zorder=3, label="Other entries")
    _set_axes(axes, trade_off)
    _shade_beaten(axes, trade_off)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1.03), ncols=2, borderaxespad=0, borderpad=0, columnspacing=1.2)
    leaders = trade_off.points[: None if len(trade_off.points) <= ALL_LABELLED_UP_TO else LEADERS_LABELLED]
    wanted = [point for point in trade_off.points if id(point) in on_front]
    _label(axes, trade_off, [*wanted, *(point for point in leaders if id(point) not in on_front)])


def _shade_beaten(axes: Axes, trade_off: TradeOff) -> None:
    """All that some point of the front matches or beats on both counts."""
    cost, accuracy = _columns(trade_off.front).T
    dearest = axes.get_xlim()[1 if trade_off.cost.better == "lower" else 0]
    worst = axes.get_ylim()[1 if trade_off.accuracy.better == "lower" else 0]
    edge = np.r_[cost, dearest], np.r_[accuracy, accuracy[-1]]
    axes.fill_between(*edge, worst, step="post", color=COLOURS[0], alpha=0.07, linewidth=0)


def _columns(points: Sequence[Point]) -> Floats:
    return np.array([(point.cost, point.accuracy) for point in points], dtype=float)


def _set_axes(axes: Axes, trade_off: TradeOff) -> None:
    (least, worst), (most, best) = _columns(trade_off.points).min(axis=0), _columns(trade_off.points).max(axis=0)
    meter = trade_off.points[0].row.entry.meter
    label = trade_off.cost.heading(meter.kind if meter else None)
    if least > 0 and most / least >= LOG_SCALE_FROM_RATIO:
        margin = (most / least) ** _PADDING
        ticks = _log_ticks(least / margin, most * margin)
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xticks(ticks, [format_number(tick, digits=1) for tick in ticks])
        axes.set_xlim(least / margin, most * margin)
        axes.set_xlabel(f"{label}, log scale", wrap=True)
    else:
        end = most * (1 + _PADDING) or 1
        x = axis(label, 0, end)
        axes.set_xticks(x.ticks, x.texts)
        axes.set(xlim=(0, end), xlabel=label)
    padding = max(best - worst, 0.02) * _PADDING
    y = axis(trade_off.accuracy.heading(), worst - padding, best + padding)
    # The margin past what the metric can be has no tick.
    low, high = max(trade_off.accuracy.bounds[0], min(worst, 0)), trade_off.accuracy.bounds[1]
    shown = [(tick, text) for tick, text in zip(y.ticks, y.texts, strict=True) if low - 1e-9 <= tick <= high + 0.001]
    axes.set_yticks([tick for tick, _ in shown], [text for _, text in shown])
    limits = max(y.ticks[0], low - padding), min(y.ticks[-1], high + padding)
    axes.set(ylim=limits, ylabel=y.label)


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [factor * 10.0**decade for decade in decades for factor in ((1, 3) if high / low < 1000 else (1,))]
    ticks = [tick for tick in ticks if low <= tick <= high]
    return ticks[:: math.ceil(len(ticks) / 6)]


def _label(axes: Axes, trade_off: TradeOff, wanted: Sequence[Point]) -> None:
    figure = axes.figure.figure
    # Places are worked out in points on the final layout, which must then stay as it is.
    figure.set_dpi(72)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    to_points, to_data = axes.transData.transform, axes.transData.inverted().transform
    steps = _steps(to_points(_columns(trade_off.front)))
    left, bottom, right, top = axes.bbox.extents
    placer = LabelPlacer((left, bottom, right, top), to_points(_columns(trade_off.points)), steps)
    for point in wanted:
        for words in _names(point.row):
            text = axes.text(point.cost, point.accuracy, words, size=8.5, ha="center", va="center", zorder=5)
            place = placer.place(to_points((point.cost, point.accuracy)), np.array(text.get_window_extent().size))
            if place is None:
                text.remove()
                continue
            text.set_position(tuple(to_data(place.centre)))
            if place.leader_end is not None:
                x, y = to_data(place.leader_end)
                axes.plot([point.cost, x], [point.accuracy, y], color=MUTED, lw=0.6, zorder=2)
            break


def _steps(front: Floats) -> Iterator[Box]:
    for (x1, y1), (x2, y2) in pairwise(front):
        yield min(x1, x2), y1, max(x1, x2), y1
        yield x2, y1, x2, y2


def _names(row: Row) -> list[str]:
    """What to call a point, in order of choice. Its rank stands in for a name that cannot be drawn or does not fit."""
    if row.rank is None:
        return list(filter(None, (short_label(row.entry.name), "unranked")))
    return list(filter(None, (short_label(f"#{row.rank} {row.entry.name}"), f"#{row.rank}")))
