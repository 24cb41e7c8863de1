"""Holding a contest: run what is missing, score everything, and rank it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from wattmark.contests.contest_file import Contest, Entrant
from wattmark.contests.repeating import in_turns, next_count, worth_repeating
from wattmark.contests.schedule import Slot, plan, run_here
from wattmark.contests.uploads import uploaded_entries
from wattmark.core.errors import InputError, did_you_mean, listed
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.progress import Progress
from wattmark.harness.bench import Bench
from wattmark.harness.judge import mixed_machines
from wattmark.ranking.ranks import rank_entries
from wattmark.ranking.verdicts import with_verdicts
from wattmark.records.store import Store, sole_writer

Entered = list[tuple[Entrant, Entry]]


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
        uploads = [*uploaded_entries(contest, bench.judge, progress)]
        slots = plan(contest, bench, progress)
        # One that could not be opened has no name yet, and may be the baseline.
        if not any(slot.error for slot in slots):
            _check_baseline(file.baseline, [*(slot.name for slot in slots), *(entry.name for _, entry in uploads)])
        _run([slot for slot in slots if slot.pending], scheduler, progress)
        measured = _measure_fairly(
            contest, slots, uploads, partial(_run, scheduler=scheduler, progress=progress), progress
        )
        progress("Working out intervals", 0, 0)
        board = with_verdicts(_ranked(contest, [*uploads, *measured]))
        entries = [row.entry for row in board.rows]
        notes = list(mixed_machines(entries))
        if len({id(entrant) for entrant, entry in (*uploads, *measured) if entry.name == file.baseline}) > 1:
            notes.append(f"several entries are named {file.baseline!r}; give the baseline a table with that `name`")
        if file.baseline and not any(entry.name == file.baseline and entry.status == "ok" for entry in entries):
            notes.append(f"the baseline {file.baseline!r} has no result, so nothing is compared with it")
        yield replace(
            board,
            dataset=bench.judge.identity(bench.frames().sha256 if slots else ""),
            public_data=file.public_data,
            warnings=(*contest.warnings, *bench.judge.warnings, *board.warnings, *notes),
        )


def _measure_fairly(
    contest: Contest, slots: list[Slot], uploads: Entered, run: Callable[[list[Slot]], None], progress: Progress
) -> Entered:
    """Repeats what the contest file asks for or, where it does not say, what the ranking needs."""
    lost: dict[int, str] = {}

    def repeat(goals: Mapping[int, int]) -> None:
        wanted = [(slots[at], made, goal) for at, goal in goals.items() if (made := slots[at].runs_made())]
        for turn in in_turns(wanted):
            run([slot for slot in turn if places[slot.repeat_of] not in lost])
            lost.update(
                {places[slot.repeat_of]: f"a further run was lost: {slot.error}" for slot in turn if slot.error}
            )

    def scored(chosen: Collection[int]) -> Iterator[tuple[int, Entry]]:
        for done, at in enumerate(chosen):
            progress("Scoring", done, len(chosen))
            entry = slots[at].entry()
            yield at, replace(entry, warnings=(*entry.warnings, lost[at])) if at in lost else entry

    places, asked = {slot.record: at for at, slot in enumerate(slots)}, contest.file.repeats
    if asked and not contest.rules.task.pools_repetitions:
        repeat(dict.fromkeys(range(len(slots)), asked))
    entries = dict(scored(range(len(slots))))
    while True:
        measured = [(slots[at].entrant, entry) for at, entry in entries.items()]
        fit = {entry.runs: at for at, entry in entries.items() if entry.runs and at not in lost}
        # An entry that has had a run fail, or refused, has fewer to show than were made.
        fit = {runs: at for runs, at in fit.items() if not asked and slots[at].runs_made() == runs.records}
        chosen = worth_repeating(_ranked(contest, [*uploads, *measured]), contest.requirements, fit) if fit else []
        if not chosen:
            return measured
        repeat(dict(sorted((fit[runs], next_count(runs.records)) for runs in chosen)))
        entries.update(scored([fit[runs] for runs in chosen]))


def _ranked(contest: Contest, entered: Entered) -> Leaderboard:
    file, rules = contest.file, contest.rules
    return rank_entries(
        rules,
        [replace(entry, late=entrant.table.late) for entrant, entry in _one_baseline(file.baseline, entered)],
        title=file.title,
        mean_energy_j=file.mean_energy,
        baseline=file.baseline,
        accuracy_floor=rules.accuracy_floor if file.accuracy_floor is None else file.accuracy_floor,
        requirements=contest.requirements,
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


def _one_baseline(baseline: str | None, entered: Entered) -> Entered:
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
