"""Which entries' speed and energy can be compared, and each entry against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wattmark.core.leaderboard import Difference, Entry, Leaderboard, Row
from wattmark.core.metrics import Metric, format_number
from wattmark.ranking.verdicts import ENERGY_MEASURES, baseline_of
from wattmark.reports.certainty import gain_in_points, gap_words, left_out
from wattmark.reports.standings import fullest_key
from wattmark.reports.tables import TIMES


class Point(NamedTuple):
    row: Row
    cost: float
    accuracy: float


@dataclass(frozen=True)
class TradeOff:
    """Accuracy against energy or speed, for entries on one footing."""

    accuracy: Metric
    cost: Metric
    points: Sequence[Point]


def trade_offs(board: Leaderboard, rows: Sequence[Row]) -> list[TradeOff]:
    """Against energy and against speed, for each footing. An entry alone on its footing is shown only if all are."""
    footings: dict[object, list[Row]] = {}
    for row in rows:
        if (row.entry.over_budget or not row.entry.barred) and row.entry.metrics.get(board.rules.accuracy) is not None:
            footings.setdefault(row.entry.footing, []).append(row)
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
class AgainstBaseline:
    entry: Entry
    baseline: Entry
    accuracy: Metric
    differences: Mapping[str, Difference]

    @property
    def points(self) -> float:
        """The gain in accuracy, as `gain_in_points` gives it."""
        return gain_in_points(self.accuracy, self.differences[self.accuracy.key].value)

    @property
    def speed_ratio(self) -> float | None:
        return self._ratio("fps")

    @property
    def energy_ratio(self) -> float | None:
        return self._ratio(*ENERGY_MEASURES)

    @property
    def unclear(self) -> dict[str, Difference]:
        """The differences that may be chance, by the name that the sentence gives them."""
        names = {self.accuracy.key: self.accuracy.label, "fps": "speed"}
        found = self.differences.items()
        return {names.get(key, "energy"): one for key, one in found if one.value and one.verdict == "unclear"}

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
        sentences = [f"{opening}, at {costs}." if costs else f"{opening}."]
        if self.unclear:
            sentences.append(f"We cannot tell whether the difference in {' or '.join(self.unclear)} is real.")
        return " ".join([*sentences, *left_out("The test", self.differences.values())])

    def _ratio(self, *keys: str) -> float | None:
        pairs = ((self.entry.metrics[key], self.baseline.metrics[key]) for key in keys if key in self.differences)
        return next((ours / theirs for ours, theirs in pairs if ours is not None and theirs), None)


def format_ratio(ratio: float) -> str:
    return format_number(ratio) + TIMES


def compared_with_baseline(board: Leaderboard, row: Row) -> AgainstBaseline | None:
    """None for the baseline itself, and where either has no accuracy."""
    if not row.against_baseline or (at := baseline_of(board, row.entry)) is None:
        return None
    return AgainstBaseline(row.entry, board.rows[at].entry, board.accuracy, row.against_baseline)
