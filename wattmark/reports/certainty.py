"""Whether the data can tell neighbours in a ranking apart, in figures and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from wattmark.core.leaderboard import Leaderboard, Row
from wattmark.ranking.intervals import Interval, bootstrap
from wattmark.reports.charts import Axis, axis
from wattmark.reports.comparison import format_points, gain_in_points, gap_words

LEADERS = 8


@dataclass(frozen=True)
class Gap:
    """A row's accuracy against that of the row ranked next, as `gain_in_points` gives it."""

    below: Row
    points: float
    low: float
    high: float
    separated: bool

    @property
    def span(self) -> str:
        return f"{format_points(self.low)} to {format_points(self.high)}"


class Certainty:
    def __init__(self, board: Leaderboard) -> None:
        self._rules, self._accuracy, self._ranked_by = (
            board.rules,
            board.accuracy,
            board.glossary[board.rules.ranked_by],
        )
        resamplers = [
            (row, row.entry.score.resampler)
            for row in board.rows
            if row.entry.metrics.get(board.rules.accuracy) is not None and row.entry.score and row.entry.score.resampler
        ]
        # Rows go by identity: two may be alike in every field.
        self._positions = {id(row): position for position, (row, _) in enumerate(resamplers)}
        self._bootstrap = bootstrap(make() for _, make in resamplers) if resamplers else None
        self.note = self._bootstrap.note if self._bootstrap else ""
        ranked = ([row for row in rows if row.rank is not None] for rows in board.groups().values())
        self._gaps = {id(upper): self._gap(upper, lower) for rows in ranked for upper, lower in pairwise(rows)}

    def interval(self, row: Row) -> Interval | None:
        position = self._positions.get(id(row))
        return (
            None
            if self._bootstrap is None or position is None
            else self._bootstrap.interval(position, self._accuracy.bounds)
        )

    def gap_below(self, row: Row) -> Gap | None:
        return self._gaps.get(id(row))

    def leaders(self, rows: Sequence[Row]) -> tuple[list[Row], Axis]:
        """The first ranked rows that have an interval, and an axis that holds them."""
        key = self._rules.accuracy
        shown = [(row, interval) for row in rows if row.rank and (interval := self.interval(row))][:LEADERS]
        ends = [end for row, span in shown for end in (span.low, span.high, row.entry.metrics[key]) if end is not None]
        return [row for row, _ in shown], axis(self._accuracy.label, min(ends, default=0), max(ends, default=1))

    def verdict(self, rows: Sequence[Row]) -> str | None:
        """Is the first of a group really ahead of the second?"""
        gap = self.gap_below(rows[0])
        if gap is None:
            return None
        first, second, accuracy = rows[0].entry.name, gap.below.entry.name, self._accuracy.label
        if gap.points:
            lead = f"{gap_words(self._accuracy, gap.points)} {'ahead of' if gap.points > 0 else 'behind'}"
        else:
            lead = f"level on {accuracy} with"
        low, high = (gap.low, gap.high) if gap.points >= 0 else (-gap.high, -gap.low)
        finding = f"{first} is {lead} {second} (95% interval: {format_points(low)} to {format_points(high)})"
        if self._rules.formula is None and gap.points >= 0:
            return f"Yes. {finding}." if gap.separated else f"The data cannot tell. {finding}."
        answer = "That gap is no accident of the sample" if gap.separated else "The data cannot separate the two"
        return (
            f"{finding}. {answer}. The ranking is by {self._ranked_by.label.lower()}, "
            f"and the interval is of {accuracy} alone: it says nothing of speed or energy."
        )

    def _gap(self, upper: Row, lower: Row) -> Gap | None:
        first, second = self._positions.get(id(upper)), self._positions.get(id(lower))
        ours, theirs = (row.entry.metrics.get(self._rules.accuracy) for row in (upper, lower))
        if self._bootstrap is None or first is None or second is None or ours is None or theirs is None:
            return None
        difference = self._bootstrap.difference(first, second)
        if difference is None:
            return None
        separated = self._bootstrap.separates(first, second)
        low, high = sorted(gain_in_points(self._accuracy, end) for end in (difference.low, difference.high))
        return Gap(lower, gain_in_points(self._accuracy, ours - theirs), low, high, separated)
