"""Holding a contest: run what is missing, score everything, and rank it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from wattmark.contests.contest_file import Contest, Entrant
from wattmark.contests.schedule import Slot, plan, run_here
from wattmark.contests.uploads import uploaded_entries
from wattmark.core.errors import InputError, did_you_mean, listed
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.progress import Progress
from wattmark.harness.bench import Bench
from wattmark.harness.judge import mixed_machines
from wattmark.ranking.ranks import rank_entries
from wattmark.records.store import Store, sole_writer


@contextmanager
def hold_contest(contest: Contest, out: Path, scheduler: str | None, progress: Progress) -> Iterator[Leaderboard]:
    """The leaderboard. Its dataset stays open, and `out` is ours alone, until the block ends."""
    file, rules, pool = contest.file, contest.rules, contest.pools[0]
    bench = Bench(
        rules,
        contest.dataset,
        pool.targets[0],
        pool.settings,
        Store(out / "records"),
        reading=contest.read_options(),
        private=[out],
        rivals=[entrant.place for entrant in contest.entrants if entrant.place],
        progress=progress,
    )
    with bench, sole_writer(out):
        entered = [*uploaded_entries(contest, bench.judge, progress)]
        slots = plan(contest, bench, progress)
        # One that could not be opened has no name yet, and may be the baseline.
        if not any(slot.error for slot in slots):
            _check_baseline(file.baseline, [*(slot.name for slot in slots), *(entry.name for _, entry in entered)])
        _run([slot for slot in slots if slot.pending], scheduler, progress)
        for number, slot in enumerate(slots):
            progress("Scoring", number, len(slots))
            entered.append((slot.entrant, slot.entry()))
        entries = [replace(entry, late=entrant.table.late) for entrant, entry in _one_baseline(file.baseline, entered)]
        notes = list(mixed_machines(entries))
        if len({id(entrant) for entrant, entry in entered if entry.name == file.baseline}) > 1:
            notes.append(f"several entries are named {file.baseline!r}; give the baseline a table with that `name`")
        if file.baseline and not any(entry.name == file.baseline and entry.status == "ok" for entry in entries):
            notes.append(f"the baseline {file.baseline!r} has no result, so nothing is compared with it")
        board = rank_entries(
            rules,
            entries,
            title=file.title,
            mean_energy_j=file.mean_energy,
            baseline=file.baseline,
            accuracy_floor=rules.accuracy_floor if file.accuracy_floor is None else file.accuracy_floor,
            requirements=contest.requirements,
        )
        yield replace(
            board,
            dataset=bench.judge.identity(bench.frames().sha256 if slots else ""),
            public_data=file.public_data,
            warnings=(*contest.warnings, *bench.judge.warnings, *board.warnings, *notes),
        )


def _run(slots: list[Slot], scheduler: str | None, progress: Progress) -> None:
    if scheduler is None:
        run_here(slots, progress)
    elif slots:
        from wattmark.contests.cluster.dispatch import run_on_cluster

        run_on_cluster(slots, scheduler, progress)


def _check_baseline(baseline: str | None, names: list[str]) -> None:
    if baseline is not None and baseline not in names:
        raise InputError(
            f"the baseline {baseline!r} is not entered{did_you_mean(baseline, names)}: {listed(names, 20)}"
        )


def _one_baseline(baseline: str | None, entered: list[tuple[Entrant, Entry]]) -> list[tuple[Entrant, Entry]]:
    """A team that takes the baseline's name gains its folder's. The organiser's own naming goes first."""
    namesakes = [entrant for entrant, entry in entered if entry.name == baseline]
    meant = max(
        namesakes,
        key=lambda e: (bool(e.table.name), e.is_reference, not e.matched_with, e.fallback_name == baseline),
        default=None,
    )
    return [
        (entrant, replace(entry, name=f"{entry.name} ({entrant.fallback_name})"))
        if entry.name == baseline and entrant is not meant
        else (entrant, entry)
        for entrant, entry in entered
    ]
