"""A leaderboard's intervals, and its verdicts on neighbours and on the baseline. Every output shows these same ones."""

from dataclasses import replace
from itertools import pairwise

from wattmark.core.leaderboard import Difference, Entry, Leaderboard
from wattmark.ranking.evidence import Evidence
from wattmark.ranking.formulas import formula_keys

ENERGY_MEASURES = ("energy_per_frame_j", "energy_j")


def with_verdicts(board: Leaderboard) -> Leaderboard:
    evidence, rules = Evidence(board), board.rules
    keys = dict.fromkeys([rules.ranked_by, rules.accuracy, "fps", *ENERGY_MEASURES, "power_w", *formula_keys(rules)])
    below = dict(neighbours(board))
    rows = [
        replace(
            row,
            intervals={key: interval for key in keys if (interval := evidence.interval(at, key))},
            leaves_out=evidence.leaves_out(rules.ranked_by, at) if row.rank else (),
            gap=evidence.difference(at, below[at], rules.ranked_by) if at in below else None,
            against_baseline=_against_baseline(evidence, at),
        )
        for at, row in enumerate(board.rows)
    ]
    return replace(board, rows=tuple(rows), sampling=evidence.sampling_words())


def neighbours(board: Leaderboard) -> list[tuple[int, int]]:
    """The places of each ranked row and of the next in its group."""
    pairs = enumerate(pairwise(board.rows))
    return [(at, at + 1) for at, (upper, lower) in pairs if upper.rank and lower.rank and upper.group == lower.group]


def baseline_of(board: Leaderboard, entry: Entry) -> int | None:
    """The baseline's place, on the entry's own target if it ran there. None for the baseline itself."""
    places = [at for at, row in enumerate(board.rows) if row.entry.name == board.baseline and row.entry.status == "ok"]
    at = max(places, key=lambda at: board.rows[at].entry.footing == entry.footing, default=None)
    return None if at is None or board.rows[at].entry is entry else at


def _against_baseline(evidence: Evidence, at: int) -> dict[str, Difference]:
    board, entry = evidence.board, evidence.board.rows[at].entry
    if entry.status != "ok" or (other := baseline_of(board, entry)) is None:
        return {}
    baseline, accuracy = board.rows[other].entry, board.rules.accuracy
    # A published accuracy was taken on other data.
    if ("published" in entry.footing[1:]) != ("published" in baseline.footing[1:]):
        return {}
    if entry.metrics.get(accuracy) is None or baseline.metrics.get(accuracy) is None:
        return {}
    alike = entry.footing == baseline.footing and not entry.barred and not baseline.barred
    shared = [key for key in entry.metrics if alike and entry.metrics[key] is not None and baseline.metrics.get(key)]
    energy = [key for key in ENERGY_MEASURES if key in shared][:1]
    return {key: evidence.difference(at, other, key) for key in (accuracy, *{"fps"} & {*shared}, *energy)}
