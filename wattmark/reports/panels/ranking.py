"""The panels that say why an entry has its rank: the gap above it, what would close that, and its total."""

import math
from collections.abc import Iterator

from wattmark.core.leaderboard import Leaderboard, Row
from wattmark.core.metrics import Metric, format_number
from wattmark.ranking.formulas import parse
from wattmark.ranking.working import DIGITS, MOST_FACTOR, Remedy, figures_of, remedies, worked_total
from wattmark.reports.certainty import gain_in_points, gap_words, is_it_real
from wattmark.reports.panels.parts import Facts, Panel, Working
from wattmark.reports.standings import Addresses
from wattmark.reports.tables import TIMES

_WHOSE = {"own": "", "mean": ", the mean of all entries", "baseline": ", the baseline's"}


def ranking_panels(board: Leaderboard, row: Row, pages: Addresses) -> Iterator[Panel]:
    ranked = [other for other in board.rows if other.group == row.group and other.rank]
    if row.rank and len(ranked) > 1:
        yield _gap(board, ranked, next(place for place, other in enumerate(ranked) if other is row), pages)
    if steps := worked_total(board, row):
        shown = [(step.part, step.filled, f"{step.value:z.{DIGITS}g}") for step in steps]
        note = f"{board.rules.formula} Each step uses the values from the steps before it."
        note += "".join(f" Note: {words}." for words in board.notes.get(row.group, ()))
        yield Panel("How the total is worked out", Working(list(_figures(board, row)), shown), note)


def _figures(board: Leaderboard, row: Row) -> Iterator[tuple[str, str, str]]:
    named = parse(board.rules.formula.text).figures if board.rules.formula else ()
    for (whose, key), value in figures_of(board, row).items():
        if (whose, key) in named:
            metric = board.glossary[key]
            pinned = (whose, key) == ("mean", "energy_j") and board.pinned_mean_j
            what = f"{metric.label}{', as the organiser set it' if pinned else _WHOSE[whose]}"
            # The formula takes SI units, which are not always those of the tables.
            unit = (
                f", which is {_amount(metric, value)}"
                if metric.scale != 1
                else f", in {metric.unit}" * bool(metric.unit)
            )
            meaning = f" {metric.meaning}" * (whose == "own")
            yield key if whose == "own" else f"{whose}({key})", f"{value:z.{DIGITS}g}", f"{what}{unit}.{meaning}"


def _gap(board: Leaderboard, ranked: list[Row], place: int, pages: Addresses) -> Panel:
    metric, row = board.glossary[board.rules.ranked_by], ranked[place]
    neighbours = [ranked[near] for near in (place - 1, place + 1) if 0 <= near < len(ranked)]
    links = [
        (f"{'Above' if other is ranked[place - 1] and place else 'Below'}: {_name(other)}", pages[id(other)])
        for other in neighbours
    ]
    other, upper = neighbours[0], ranked[max(0, place - 1)]
    words = [_distance(metric, row, other)]
    if upper.gap and other.rank != row.rank:
        words.append(is_it_real(metric, upper))
    rival = next((one for one in reversed(ranked[:place]) if one.rank != row.rank), None)
    if rival is None:
        return Panel("Its lead", Facts((), words, links))
    if rival is not other:
        words.append(_distance(metric, row, rival))
    title = f"The gap to {_name(rival)}"
    if board.rules.formula is None:
        words.append(f"Only {metric.label} ranks here, so more speed or less energy would not have closed the gap.")
        return Panel(title, Facts((), words, links))
    found = [(one.what[0].upper() + one.what[1:], _remedy(one, rival)) for one in remedies(board, row, rival)]
    words.append("What would have closed the gap, with the formula's other figures as they are:")
    return Panel(title, Facts(found, words, links))


def _name(row: Row) -> str:
    return f"#{row.rank} {row.entry.name}"


def _distance(metric: Metric, row: Row, other: Row) -> str:
    ours, theirs = (one.entry.metrics[metric.key] or 0.0 for one in (row, other))
    if row.rank == other.rank:
        return f"It is level with {other.entry.name}, at {metric.format(ours)}."
    points = gain_in_points(metric, ours - theirs)
    figures = f"{metric.format(ours)} against {metric.format(theirs)}"
    return (
        f"It is {'ahead of' if points > 0 else 'behind'} {other.entry.name} by {gap_words(metric, points)}: {figures}."
    )


def _remedy(remedy: Remedy, rival: Row) -> str:
    metric, now, needed = remedy.metric, remedy.now, remedy.needed
    theirs = rival.entry.metrics.get(metric.key)
    beside = f" {rival.entry.name} has {_amount(metric, theirs)}." if theirs is not None else ""
    if needed is None:
        most = "the best possible" if metric.source == "answers" else f"{MOST_FACTOR:,} times better"
        return f"Changing only this is not enough, even at {most}. It has {_amount(metric, now)}.{beside}"
    more = "more" if needed > now else "less"
    if metric.in_points:
        change = f"{_at_least(100 * abs(needed - now))} points {more} {remedy.what}"
    elif now <= 0:
        change = f"{_at_least(metric.scale * abs(needed - now))} {more} {remedy.what}"
    elif needed >= 2 * now:
        change = f"{_at_least(needed / now)}{TIMES} the {remedy.what}"
    else:
        change = f"{_at_least(100 * abs(needed / now - 1))}% {more} {remedy.what}"
    return f"{change}: {_amount(metric, needed)} in place of {_amount(metric, now)}.{beside}"


def _at_least(value: float) -> str:
    """Rounded up to three digits, so that it is enough."""
    step = 10.0 ** (math.floor(math.log10(value or 1)) - 2)
    return format_number(math.ceil(value / step - 1e-3) * step)


def _amount(metric: Metric, value: float) -> str:
    return f"{metric.format(value)} {metric.unit or 'FPS' * (metric.key == 'fps')}".strip()
