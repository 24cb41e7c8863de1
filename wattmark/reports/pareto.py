"""Accuracy against a cost, such as energy or speed, with the Pareto front marked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wattmark.core.metrics import Metric
from wattmark.reports.charts import Axis, Chart, Dot, Line, axis, log_axis

FRONT = "Pareto front"
ALL_NAMED_UP_TO = 14
LEADERS_NAMED = 3
LOG_SCALE_FROM_RATIO = 12
_PADDING = 0.08


def front_of(cost: Metric, accuracy: Metric, dots: Sequence[Dot]) -> list[Dot]:
    """The eligible dots that no other matches on both counts and beats on one, cheapest first."""
    front: list[Dot] = []
    eligible = (dot for dot in dots if dot.eligible)
    for dot in sorted(eligible, key=lambda dot: (-cost.sign * dot.x, -accuracy.sign * dot.y)):
        last = front[-1] if front else dot
        if accuracy.sign * (dot.y - last.y) > 0 or (dot.x, dot.y) == (last.x, last.y):
            front.append(dot)
    return front


def front_chart(
    cost: Metric, accuracy: Metric, dots: Sequence[Dot], kind: str | None = None, ineligible: str = "Not ranked"
) -> Chart:
    """There is at least one dot. They are in SI units, and the best come first."""
    front = front_of(cost, accuracy, dots)
    on_front, named = set(map(id, front)), len(dots) if len(dots) <= ALL_NAMED_UP_TO else LEADERS_NAMED
    shown = [
        replace(
            dot,
            x=dot.x * cost.scale,
            y=dot.y * accuracy.scale,
            series=FRONT if id(dot) in on_front else (dot.series or "Others") if dot.eligible else ineligible,
            named=dot.named or id(dot) in on_front or place < named,
            figures=f"{accuracy.heading()} {accuracy.format(dot.y)}; {cost.heading(kind)} {cost.format(dot.x)}",
        )
        for place, dot in enumerate(dots)
    ]
    x, y = np.array([(dot.x * cost.scale, dot.y * accuracy.scale) for dot in front]).reshape(-1, 2).T
    lines = [Line(FRONT, np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1])] if front else []
    return Chart(
        _cost_axis(cost.heading(kind), [dot.x for dot in shown]),
        _accuracy_axis(accuracy, [dot.y for dot in shown]),
        lines,
        dots=shown,
        legend=True,
    )


def better_corner(cost: Metric, accuracy: Metric) -> str:
    return f"{'Up' if accuracy.sign > 0 else 'Down'} and to the {'right' if cost.sign > 0 else 'left'} is better."


def _cost_axis(label: str, costs: Sequence[float]) -> Axis:
    least, most = min(costs), max(costs)
    if least > 0 and most / least >= LOG_SCALE_FROM_RATIO:
        margin = (most / least) ** _PADDING
        return log_axis(label, least / margin, most * margin)
    return axis(label, min(0, least), most * (1 + _PADDING / 2) or 1)


def _accuracy_axis(accuracy: Metric, values: Sequence[float]) -> Axis:
    """The margin past what the metric can be has no tick."""
    worst, best = min(values), max(values)
    padding = max(best - worst, 0.02) * _PADDING
    whole = axis(accuracy.heading(), worst - padding, best + padding)
    low, high = min(worst, max(accuracy.bounds[0], 0)), max(best, accuracy.bounds[1] * accuracy.scale)
    ticks = tuple(tick for tick in whole.ticks if low - 1e-9 <= tick <= high + 1e-9)
    return replace(whole, ticks=ticks, limits=(max(whole.ends[0], low - padding), min(whole.ends[1], high + padding)))
