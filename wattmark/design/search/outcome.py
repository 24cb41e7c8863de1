"""The end of a search: its finalists, run on frames that nothing has seen, and the one that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from wattmark.core.errors import counted
from wattmark.core.leaderboard import Entry, Row
from wattmark.design.choosing import Choice, choose, rank_candidates
from wattmark.design.search.goal import Goal
from wattmark.design.search.workshop import Workshop
from wattmark.harness.bench import Bench
from wattmark.models.candidates import Candidate
from wattmark.ranking.ranks import unmet

NOT_CHOSEN = "another was chosen, on the validation frames"


@dataclass(frozen=True)
class Search(Choice):
    """The rows are the finalists. Only the chosen one can have a rank, and it has none if it misses a bound."""

    chosen: str = ""
    """The name of the submission in `best/`: the winner, or else the nearest."""
    candidates: tuple[Candidate, ...] = ()


def conclude(finalists: Sequence[Candidate], benches: Sequence[Bench], workshop: Workshop) -> Search:
    """The held-out frames' accuracy never chooses. Their costs may, since a bound has to hold."""
    goal, entries = workshop.goal, dict[str, list[Entry]]()
    for finalist in finalists:
        # Two make a field for the formula. A third is worth overtime only while it may be needed.
        if len(entries) > 1 and workshop.clock.until(1) < 0 and _first_within_budget(entries, goal):
            break
        workshop.progress(f"Running {finalist.name} on the held-out frames", 0, 0)
        stated = workshop.stated(finalist.network)
        runs = (bench.measure(workshop.folder / finalist.name) for bench in benches)
        entries[finalist.name] = [replace(entry, metrics={**entry.metrics, **stated}) for entry in runs]
    excess = {name: goal.excess({str(run.target): run.metrics for run in runs}) for name, runs in entries.items()}
    chosen = _first_within_budget(entries, goal) or min(excess, key=excess.__getitem__)

    # Nobody is barred yet, so that all have a total and the formula has a field.
    board = rank_candidates(goal.rules, (entry for runs in entries.values() for entry in runs), (), "Search")
    own = [row for row in board.rows if row.entry.name == chosen]
    faults = _faults([row.entry for row in own], goal) or [row.unranked for row in own if row.unranked]

    def placed(row: Row) -> Row:
        if row.entry.name == chosen:
            return replace(row, rank=None if faults else 1, unranked="; ".join(faults) or None)
        return replace(row, rank=None, unranked="; ".join(_faults([row.entry], goal)) or NOT_CHOSEN)

    groups = (sorted(rows, key=lambda row: row.entry.name != chosen) for rows in board.groups().values())
    choice = choose(replace(board, rows=tuple(placed(row) for rows in groups for row in rows)), benches[0].judge)
    verdict = _verdict([row.entry for row in own], faults, goal, len(benches[0].judge.workload.files))
    options = {finalist.name: _described(finalist) for finalist in finalists}
    choice = replace(choice, verdict=verdict, options=options)
    return Search(**vars(choice), chosen=chosen, candidates=tuple(workshop.study.candidates()))


def _first_within_budget(entries: Mapping[str, Sequence[Entry]], goal: Goal) -> str | None:
    return next((name for name in entries if not _faults(entries[name], goal, costs_only=True)), None)


def _faults(entries: Sequence[Entry], goal: Goal, *, costs_only: bool = False) -> list[str]:
    bounds = goal.budget if costs_only else goal.requirements
    return [
        f"on {entry.target}, {fault}" if len(entries) > 1 else fault
        for entry in entries
        for fault in ([f"it {entry.failure.reason}"] if entry.failure else unmet(bounds, entry.metrics))
    ]


def _verdict(entries: Sequence[Entry], faults: Sequence[str], goal: Goal, frames: int) -> str:
    name, accuracy = entries[0].name, goal.glossary[goal.rules.accuracy]
    values = [value for entry in entries if (value := entry.metrics.get(accuracy.key)) is not None]
    score = f"{accuracy.label} {accuracy.format(fmean(values) if values else None)}"
    held_out = f"{score} on {counted(frames, 'frame')} that neither training nor selection saw"
    if faults:
        return (
            f"No network meets the bounds. The nearest, which is in best/, is {name}: {'; '.join(faults)}. {held_out}."
        )
    bounds = f" It meets {', '.join(map(str, goal.requirements))}." if goal.requirements else ""
    return f"The winner is {name}, with {held_out}.{bounds}"


def _described(candidate: Candidate) -> dict[str, object]:
    network = candidate.network
    return {
        "bundle": network.kind,
        "channels": network.channels,
        "pool_after": network.pool_after,
        "bypass": network.bypass is not None,
        "activation": network.activation,
    }
