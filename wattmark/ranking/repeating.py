"""Which entries of a contest or a sweep to run again, where speed or energy decides a rank.

The choice depends on the records alone, so the same command given again chooses nothing more.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product

from wattmark.core.leaderboard import Difference, Leaderboard, Runs
from wattmark.ranking.evidence import FEWEST_RUNS, RUNS_MATTER_FROM, SURE, Evidence
from wattmark.ranking.formulas import ranks_by_device
from wattmark.ranking.ranks import Requirement
from wattmark.ranking.verdicts import neighbours

MOST_RUNS = 9
SHORT_S = 60.0
"""Every entry is repeated if that takes no longer than this."""
EXTRA_SHARE = 0.5
"""The most that repeats add to the time of the first runs, beyond those of the closest pair."""


def worth_repeating(board: Leaderboard, requirements: Sequence[Requirement], open_to: Collection[Runs]) -> list[Runs]:
    """Those of `open_to` that should be run again now, the most pressing first."""
    bounds = [bound for bound in requirements if board.glossary[bound.metric].depends_on_device]
    if not ranks_by_device(board.rules) and not bounds:
        return []
    everyone = [row.entry.runs for row in board.rows if row.entry.runs]
    first_s = sum(runs.record_s for runs in everyone)
    left_s = max(SHORT_S, EXTRA_SHARE * first_s) - sum(runs.record_s * (runs.records - 1) for runs in everyone)
    few = [runs for runs in everyone if runs in open_to and runs.records < FEWEST_RUNS]
    if few and _cost_s(few) <= min(SHORT_S, left_s):
        return few
    evidence, chosen = Evidence(board), list[Runs]()
    # Until some have been repeated, nothing says how close is close. So the closest go first, whatever they cost.
    starting = sum(runs.records >= FEWEST_RUNS for runs in everyone) < 2
    for _, places in sorted([*_open_pairs(evidence), *_open_bounds(evidence, bounds)]):
        members = [runs for at in places if (runs := board.rows[at].entry.runs) and runs in open_to]
        fewest = min((runs.records for runs in members), default=MOST_RUNS)
        due = [runs for runs in members if runs.records == fewest < MOST_RUNS and runs not in chosen]
        if starting and due and fewest < FEWEST_RUNS:
            return due
        if _cost_s([*chosen, *due]) <= left_s:
            chosen += due
    return chosen


def next_count(made: int) -> int:
    """An odd number of runs has a middle one to report."""
    return made + 1 + made % 2


def _cost_s(entries: Iterable[Runs]) -> float:
    return sum(runs.record_s * (next_count(runs.records) - runs.records) for runs in entries)


def _open_pairs(evidence: Evidence) -> Iterator[tuple[float, tuple[int, ...]]]:
    """Neighbours that further runs could tell apart. The closer they are, and the higher, the sooner."""
    board = evidence.board
    for upper, lower in neighbours(board) if ranks_by_device(board.rules) else ():
        gap = evidence.difference(upper, lower, "total", SURE)
        if gap.verdict != "unclear":
            continue
        of_runs = evidence.difference(upper, lower, "total", SURE, ("runs",))
        if not evidence.is_tested("total", upper, lower) or _width(of_runs) > RUNS_MATTER_FROM * _width(gap):
            size = max(abs(board.rows[at].entry.metrics["total"] or 0) for at in (upper, lower)) or 1
            yield abs(gap.value) / size * (board.rows[upper].rank or 1), (upper, lower)


def _open_bounds(evidence: Evidence, bounds: Sequence[Requirement]) -> Iterator[tuple[float, tuple[int, ...]]]:
    """Entries that noise could put on either side of a bound."""
    for (at, row), bound in product(enumerate(evidence.board.rows), bounds):
        if value := row.entry.metrics.get(bound.metric):
            interval = evidence.interval(at, bound.metric)
            if interval is None or interval.low < bound.bound < interval.high:
                yield abs(bound.bound / value - 1), (at,)


def _width(difference: Difference) -> float:
    return difference.interval.high - difference.interval.low if difference.interval else 0.0
