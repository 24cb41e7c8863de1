"""Which entries' speed and energy can be compared, their Pareto fronts, and each entry against a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.metrics import Metric, format_number
from wattmark.reports.provenance import source
from wattmark.reports.standings import fullest_key
from wattmark.reports.tables import TIMES

ENERGY_MEASURES = ("energy_per_frame_j", "energy_j")


def footing(entry: Entry) -> tuple[str | None, str]:
    """Speed and energy compare only between entries of one target, kind and scope."""
    return entry.target, source(entry.meter)


@dataclass(frozen=True)
class Point:
    row: Row
    cost: float
    accuracy: float


@dataclass(frozen=True)
class TradeOff:
    """Accuracy against energy or speed, for entries on one footing."""

    accuracy: Metric
    cost: Metric
    points: Sequence[Point]

    @property
    def front(self) -> list[Point]:
        """The points that no other matches on both counts and beats on one, cheapest first."""
        front: list[Point] = []
        gain = self.accuracy.sign
        for point in sorted(self.points, key=lambda point: (-self.cost.sign * point.cost, -gain * point.accuracy)):
            last = front[-1] if front else point
            if gain * (point.accuracy - last.accuracy) > 0 or (point.cost, point.accuracy) == (
                last.cost,
                last.accuracy,
            ):
                front.append(point)
        return front


def trade_offs(board: Leaderboard, rows: Sequence[Row]) -> list[TradeOff]:
    """Against energy and against speed, for each footing. An entry alone on its footing is shown only if all are."""
    footings: dict[object, list[Row]] = {}
    for row in rows:
        if not row.entry.barred and row.entry.metrics.get(board.rules.accuracy) is not None:
            footings.setdefault(footing(row.entry), []).append(row)
    found = []
    for peers in footings.values():
        energy_key = fullest_key([row.entry for row in peers], *ENERGY_MEASURES, "power_w")
        found += [_trade_off(board.accuracy, board.glossary[key], peers) for key in (energy_key, "fps")]
    least = 2 if any(len(trade_off.points) > 1 for trade_off in found) else 1
    return [trade_off for trade_off in found if len(trade_off.points) >= least]


def _trade_off(accuracy: Metric, cost: Metric, rows: Sequence[Row]) -> TradeOff:
    figures = [(row, row.entry.metrics.get(cost.key), row.entry.metrics.get(accuracy.key)) for row in rows]
    return TradeOff(accuracy, cost, [Point(row, x, y) for row, x, y in figures if x is not None and y is not None])


@dataclass(frozen=True)
class Comparison:
    entry: Entry
    baseline: Entry
    accuracy: Metric
    points: float
    """The gain in accuracy, as `gain_in_points` gives it."""
    speed_ratio: float | None
    energy_ratio: float | None

    @property
    def sentence(self) -> str:
        if self.points:
            gain = f"{gap_words(self.accuracy, self.points)} {'better' if self.points > 0 else 'worse'}"
            opening = f"{self.entry.name} is {gain} than {self.baseline.name}"
        else:
            opening = f"{self.entry.name} has the same {self.accuracy.label} as {self.baseline.name}"
        kind = self.entry.meter.kind if self.entry.meter else ""
        speed = "speed" if kind in ("", "measured", "estimated") else f"{kind} speed"
        ratios = [(self.speed_ratio, speed), (self.energy_ratio, f"{kind} energy".strip())]
        costs = " and ".join(f"{format_ratio(ratio)} the {what}" for ratio, what in ratios if ratio is not None)
        return f"{opening}, at {costs}." if costs else f"{opening}."


def gain_in_points(metric: Metric, difference: float) -> float:
    """Above 0 for the better. In hundredths for an accuracy that ends at 1, and in its own unit for any other."""
    return metric.sign * difference * (100 if metric.in_points else metric.scale)


def gap_words(metric: Metric, points: float) -> str:
    unit = "points" if metric.in_points else metric.unit
    return f"{format_points(abs(points))} {f'{unit} of' if unit else 'in'} {metric.label}"


def format_points(points: float) -> str:
    return format_number(points, decimals=1, digits=2)


def format_ratio(ratio: float) -> str:
    return format_number(ratio) + TIMES


def compared_with_baseline(board: Leaderboard, entry: Entry) -> Comparison | None:
    """None for the baseline itself, and where either has no accuracy."""
    key = board.rules.accuracy
    candidates = [row.entry for row in board.rows if row.entry.name == board.baseline and row.entry.status == "ok"]
    baseline = max(candidates, key=lambda candidate: footing(candidate) == footing(entry), default=None)
    if baseline is None or baseline is entry or entry.status != "ok" or _published(entry) != _published(baseline):
        return None
    ours, theirs = entry.metrics.get(key), baseline.metrics.get(key)
    if ours is None or theirs is None:
        return None
    speed, energy = _ratio(entry, baseline, "fps"), _ratio(entry, baseline, *ENERGY_MEASURES)
    return Comparison(entry, baseline, board.accuracy, gain_in_points(board.accuracy, ours - theirs), speed, energy)


def _published(entry: Entry) -> bool:
    """A published accuracy was taken on other data."""
    return entry.meter is not None and entry.meter.kind == "published"


def _ratio(entry: Entry, baseline: Entry, *keys: str) -> float | None:
    if footing(entry) != footing(baseline) or entry.barred or baseline.barred:
        return None
    pairs = ((entry.metrics.get(key), baseline.metrics.get(key)) for key in keys)
    return next((ours / theirs for ours, theirs in pairs if ours is not None and theirs), None)
