"""Which of a team's entries counts, and whose name an entry may bear."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from wattmark.contests.contest_file import Contest, RoundTable
from wattmark.contests.decisions import is_disqualified
from wattmark.contests.entrants import Entrant
from wattmark.contests.inbox import Upload
from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.ranking.ranks import rank_entries

Entered = list[tuple[Entrant, Entry]]

LATE = "came after the deadline"


def refusals(round: RoundTable, uploads: Sequence[Upload]) -> Iterator[tuple[Upload, str | None]]:
    """Each upload, and why it is not run. The quota goes to those seen first, so backdating a file gains nothing."""
    used: Counter[str] = Counter()
    for upload in uploads:
        if round.deadline and upload.time > round.deadline:
            yield upload, LATE
        else:
            used[upload.team] += 1
            is_over = round.quota is not None and used[upload.team] > round.quota
            yield upload, f"was over the quota of {round.quota}" if is_over else None


def counting(contest: Contest, entered: Entered, counts: str) -> set[Entrant]:
    """One entrant a team, and all that have no team. `entered` is in the order of time, and on the first target.

    Totals are compared with means over each team's last result, so that a team cannot move them by uploading more.
    """
    teams: dict[object, Entered] = {}
    for entrant, entry in entered:
        teams.setdefault(entrant.team or entrant, []).append((entrant, entry))
    # An upload that was disqualified by itself gives way to the team's others.
    fields = [[pair for pair in own if not is_disqualified(pair[1])] or own for own in teams.values()]
    if counts == "last" or all(len(own) == 1 for own in fields):
        return {own[-1][0] for own in fields}
    with_results = ([entrant for entrant, entry in own if entry.status == "ok"] for own in fields)
    in_means = {own[-1] for own in with_results if own}
    baseline = next((str(at) for at, (_, entry) in enumerate(entered) if entry.name == contest.file.baseline), None)
    numbered = [
        replace(entry, name=str(at), late=entrant not in in_means or entrant.table.late)
        for at, (entrant, entry) in enumerate(entered)
    ]
    board = rank_entries(
        contest.rules,
        numbered,
        title="",
        mean_energy_j=contest.file.mean_energy,
        baseline=baseline or contest.file.baseline,
        requirements=contest.requirements,
    )
    merits = {entered[int(row.entry.name)][0]: _merit(board, row, contest.accuracy_floor) for row in board.rows}
    return {max((entrant for entrant, _ in own), key=merits.__getitem__) for own in fields}


def _merit(board: Leaderboard, row: Row, floor: float | None) -> tuple[float, ...]:
    """Accuracy decides where totals do not, as for a team that is alone in the field."""
    keys = (board.rules.ranked_by, board.rules.accuracy)
    figures = [(row.entry.metrics.get(key), board.glossary[key].sign) for key in keys]
    total, accuracy = (-math.inf if value is None else sign * value for value, sign in figures)
    reaches_floor = not floor or accuracy >= board.accuracy.sign * floor
    return (
        row.entry.status == "ok",
        not row.entry.barred,
        row.unranked in (None, "late"),
        reaches_floor,
        total,
        accuracy,
    )


def named_apart(baseline: str | None, entered: Entered) -> Entered:
    """A manifest cannot take a rival's name, nor the baseline's: such an entry gains the name of its folder."""
    namesakes = [entrant for entrant, entry in entered if entry.name == baseline]
    meant = max(
        namesakes,
        key=lambda e: (not e.upload and bool(e.table.name), e.is_reference, not e.team, e.fallback_name == baseline),
        default=None,
    )
    claims: dict[str, set[object]] = {}
    for entrant, entry in entered:
        for name in (entry.name, entrant.fallback_name):
            claims.setdefault(name.casefold(), set()).add(entrant.team or entrant)

    def name_of(entrant: Entrant, name: str) -> str:
        borrowed = entrant.team and not entrant.table.name and name.casefold() != entrant.fallback_name.casefold()
        taken = (name == baseline and entrant is not meant) or (
            borrowed and entrant is not meant and len(claims[name.casefold()]) > 1
        )
        return f"{name} ({'team' if entrant.upload else entrant.fallback_name})" if taken else name

    return [(entrant, replace(entry, name=name_of(entrant, entry.name))) for entrant, entry in entered]
