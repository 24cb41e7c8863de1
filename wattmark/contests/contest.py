"""`contest`: run what is missing, score everything, rank it and publish the site."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from wattmark.contests.benchmark import Benchmark, open_benchmark
from wattmark.contests.contest_file import Contest, Entrant, read_contest
from wattmark.contests.entries import record_entry
from wattmark.contests.publishing import check_site_place, site_draft
from wattmark.contests.requirements import Requirement, parse_requirements, unmet
from wattmark.contests.running import cut_short
from wattmark.contests.schedule import Slot, plan, run_here
from wattmark.contests.scoring import AnyPath
from wattmark.contests.uploads import uploaded_entries
from wattmark.core.errors import InputError, did_you_mean, listed
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.progress import Progress, silent
from wattmark.core.runs import Failure
from wattmark.harness.agent.environment import bearing_on_speed
from wattmark.harness.frames import open_frames
from wattmark.harness.journal import sole_writer
from wattmark.harness.record import open_record
from wattmark.scorers.ranking import rank_entries
from wattmark.scorers.rules import find_rules


def contest(
    file: AnyPath,
    out: AnyPath,
    *,
    dataset: AnyPath | None = None,
    scheduler: str | None = None,
    pages: bool = True,
    progress: Progress = silent,
) -> Leaderboard:
    """Hold the contest that a file describes. `out` gets `site/`, to publish, and `records/`, to keep private."""
    from wattmark.reports import site as sites

    site = Path(out) / "site"
    described = read_contest(Path(file), Path(out), None if dataset is None else Path(dataset))
    check_site_place(site)
    with held(described, Path(out), scheduler, progress) as board, site_draft(site) as draft:
        progress("Writing the site", 0, 0)
        (sites.write_site if pages else sites.write_tables)(board, draft)
    return board


@contextmanager
def held(contest: Contest, out: Path, scheduler: str | None, progress: Progress) -> Iterator[Leaderboard]:
    """The leaderboard. Its dataset stays open, and `out` is ours alone, until the block ends."""
    file, rules = contest.file, find_rules(contest.file.rules)
    requirements = parse_requirements(file.require, rules)
    # A wrong mean should show before the runs, not after them.
    rank_entries(rules, [], title="", mean_energy_j=file.mean_energy)
    with open_benchmark(rules, contest.dataset, contest.read_options(), file.iou) as benchmark, sole_writer(out):
        entered = [*uploaded_entries(contest, benchmark, progress)]
        frames_sha256, slots = "", []
        if any(entrant.is_run for entrant in contest.entrants):
            (out / "records").mkdir(mode=0o700, exist_ok=True)
            with open_frames(benchmark.workload, progress) as frames:
                frames_sha256, slots = frames.sha256, plan(contest, benchmark, frames, out, progress)
                # One that could not be opened has no name yet, and may be the baseline.
                if not any(slot.error for slot in slots):
                    _check_baseline(file.baseline, [*(slot.name for slot in slots), *(e.name for _, e in entered)])
                _run([slot for slot in slots if slot.pending], scheduler, progress)
            for number, slot in enumerate(slots):
                progress("Scoring", number, len(slots))
                entered.append((slot.entrant, _slot_entry(slot, benchmark)))

        entries = [_judged(entrant, entry, requirements) for entrant, entry in _one_baseline(file.baseline, entered)]
        notes = list(mixed_machines(entries))
        if len({id(entrant) for entrant, entry in entered if entry.name == file.baseline}) > 1:
            notes.append(f"several entries are named {file.baseline!r}; give the baseline a table with that `name`")
        if not slots:
            _check_baseline(file.baseline, [entry.name for entry in entries])
        if file.baseline and not any(entry.name == file.baseline and entry.status == "ok" for entry in entries):
            notes.append(f"the baseline {file.baseline!r} has no result, so nothing is compared with it")
        floor = rules.accuracy_floor if file.accuracy_floor is None else file.accuracy_floor
        board = rank_entries(rules, entries, title=file.title, mean_energy_j=file.mean_energy, accuracy_floor=floor)
        yield replace(
            board,
            dataset=benchmark.identity(frames_sha256),
            baseline=file.baseline,
            public_data=file.public_data,
            warnings=(*contest.warnings, *benchmark.truth.warnings, *board.warnings, *notes),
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


def _slot_entry(slot: Slot, benchmark: Benchmark) -> Entry:
    if isinstance(slot.error, InputError):
        failure = Failure("could not be opened as a submission for these rules", str(slot.error))
        return Entry(slot.name, benchmark.rules.name, "invalid", failure, target=slot.pool.name)
    if slot.error is not None:
        return cut_short(slot.name, benchmark, slot.pool.name, slot.error)
    assert slot.record
    entry = record_entry(benchmark, open_record(slot.record), slot.pool.power_log)
    retry = (
        [f"its failure is kept in {slot.record}, with the log; remove that folder to try again"]
        if entry.failure
        else []
    )
    return replace(entry, name=slot.name, warnings=(*entry.warnings, *retry))


def _judged(entrant: Entrant, entry: Entry, requirements: list[Requirement]) -> Entry:
    missed = unmet(requirements, entry.metrics) if entry.status == "ok" else []
    return replace(entry, late=entrant.table.late, barred=entry.barred or "; ".join(missed) or None)


def mixed_machines(entries: list[Entry]) -> Iterator[str]:
    """Records travel, and `local` is another machine wherever they go."""
    kinds: dict[str | None, set[tuple[object, ...]]] = {}
    environments: dict[str | None, set[tuple[object, ...]]] = {}
    for entry in entries:
        if entry.run:
            machine = entry.run.facts.machine
            kinds.setdefault(entry.target, set()).add((machine.board, machine.cpu, machine.cores))
            variables = bearing_on_speed(entry.run.facts.runtime.environment)
            environments.setdefault(entry.target, set()).add(tuple(variables.items()))
    for target, settings in environments.items():
        if len(settings) > 1:
            yield f"the runs on {target} had different thread or device variables, so their speeds do not compare"
    for target, machines in kinds.items():
        if len(machines) > 1:
            yield f"the runs on {target} were made on {len(machines)} kinds of machine, so their speeds do not compare"
