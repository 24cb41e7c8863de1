"""A leaderboard's verdicts in words and marks: whether neighbours are really apart, and what that leaves out."""

from collections.abc import Iterable, Sequence

from wattmark.core.errors import listed
from wattmark.core.leaderboard import Difference, Interval, Leaderboard, Row
from wattmark.core.metrics import Metric, format_number

CLOSE, UNTESTED = "\N{ALMOST EQUAL TO}", "?"
MARK_MEANINGS = {
    CLOSE: "the evidence cannot separate it from the next in rank",
    UNTESTED: "its lead over the next in rank rests on figures whose error is unknown",
}


def mark(row: Row) -> str:
    """Empty for a row that is surely ahead of the next, or has none."""
    return "" if row.gap is None or row.separated else UNTESTED if row.gap.untested else CLOSE


def interval_text(metric: Metric, interval: Interval) -> str:
    return f"{metric.format(interval.low)} to {metric.format(interval.high)}"


def gain_in_points(metric: Metric, difference: float) -> float:
    """Above 0 for the better. In hundredths for an accuracy that ends at 1, and in its own unit for any other."""
    return metric.sign * difference * (100 if metric.in_points else metric.scale)


def format_points(points: float) -> str:
    return format_number(points, decimals=1, digits=2)


def gap_words(metric: Metric, points: float) -> str:
    unit = "points" if metric.in_points else metric.unit
    return f"{format_points(abs(points))} {f'{unit} of' if unit else 'in'} {_noun(metric)}"


def lead_heading(metric: Metric) -> str:
    unit = "points" if metric.in_points else metric.unit
    return f"Lead over the next ({unit})" if unit else "Lead over the next"


def lead_text(metric: Metric, gap: Difference) -> str:
    """`+2.1 (0.5 to 3.7)`, in the unit of `gain_in_points`."""
    points = gain_in_points(metric, gap.value)
    return "+" * (points > 0) + format_points(points) + (f" ({_span(metric, gap.interval)})" if gap.interval else "")


def verdict(board: Leaderboard, rows: Sequence[Row]) -> str | None:
    """Is the first of a group really ahead of the second?"""
    if (gap := rows[0].gap) is None:
        return None
    metric = board.glossary[board.rules.ranked_by]
    points = gain_in_points(metric, gap.value)
    first, second = rows[0].entry.name, rows[1].entry.name
    finding = f"{first} is level with {second} in {_noun(metric)}"
    if points:
        finding = f"{first} is {'ahead of' if points > 0 else 'behind'} {second} by {gap_words(metric, points)}"
    if gap.untested:
        finding += ", but that could not be tested"
    elif gap.interval:
        finding += f" (95% interval: {_span(metric, gap.interval)})"
    return " ".join([f"{'Yes' if rows[0].separated else 'We cannot tell'}. {finding}.", *left_out("This", [gap])])


def is_it_real(metric: Metric, upper: Row) -> str:
    """Of the gap between a row and the next in rank."""
    gap = upper.gap
    if gap is None or gap.untested or gap.interval is None:
        finding = "We cannot tell whether the gap is real, since it could not be tested."
    else:
        answer = "The gap is real" if upper.separated else "We cannot tell whether the gap is real"
        finding = f"{answer}: its 95% interval is {_span(metric, gap.interval)}."
    return " ".join([finding, *left_out("This", [gap] if gap else [])])


def left_out(subject: str, figures: Iterable[Difference | Row]) -> list[str]:
    """A sentence, where there is anything to say."""
    omissions = dict.fromkeys(words for figure in figures for words in figure.leaves_out)
    return [f"{subject} leaves out {'; and '.join(omissions)}."] if omissions else []


def verdict_notes(board: Leaderboard, rows: Sequence[Row]) -> list[str]:
    """What stands under a group's table."""
    marks = {mark(row) for row in rows}
    notes = [f"{sign} marks an entry where {meaning}." for sign, meaning in MARK_MEANINGS.items() if sign in marks]
    notes += left_out(f"The interval of {_noun(board.glossary[board.rules.ranked_by])}", rows)
    for how in ("busy", "throttled"):
        if names := [row.entry.name for row in rows if row.entry.runs and how in row.entry.runs.disturbed]:
            notes.append(
                f"The target was {how} while it ran {listed(names, 10)}, which makes speed and energy less reliable."
            )
    return notes


def _noun(metric: Metric) -> str:
    return "the total" if metric.key == "total" else metric.label


def _span(metric: Metric, interval: Interval) -> str:
    return " to ".join(map(format_points, sorted(gain_in_points(metric, end) for end in interval)))
