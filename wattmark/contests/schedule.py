"""Which of a contest's runs are still to be made, and making them one after another."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from wattmark.contests.contest_file import Contest, Entrant, Pool
from wattmark.core.errors import InputError, SetupError, WattmarkError
from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress
from wattmark.core.runs import Failure
from wattmark.harness.bench import Bench
from wattmark.harness.job import Job
from wattmark.harness.session import RunInterruptedError, require_isolation
from wattmark.records.record import open_record, repeat_place
from wattmark.records.store import is_finished
from wattmark.tasks.registry import PlugInError, naming_plug_ins


class ChangedSubmissionError(WattmarkError):
    """A submission was edited or removed while it waited for its turn."""


@dataclass
class Slot:
    """One submission on one pool of targets."""

    entrant: Entrant
    pool: Pool
    bench: Bench
    name: str
    record: Path | None = None
    error: WattmarkError | None = None
    """Why there is no finished record."""
    repeat_of: Path | None = None
    """For a further run: the first one's record."""

    @property
    def pending(self) -> bool:
        return self.record is not None and not is_finished(self.record)

    @contextmanager
    def job(self) -> Iterator[Job]:
        with self.bench.job(self.entrant.source, self.entrant.options) as job:
            # A reference is our own code, and so may run on a target that cannot isolate it.
            if self.entrant.is_reference and job.settings.isolation == "bubblewrap":
                job = replace(job, settings=structs.replace(job.settings, isolation="auto"))
            yield job

    @contextmanager
    def planned_job(self) -> Iterator[Job]:
        """The job that the record is named after."""
        assert self.record
        with ExitStack() as stack:
            try:
                job = stack.enter_context(self.job())
            except (InputError, OSError) as error:
                raise ChangedSubmissionError(f"it changed while the contest ran: {error}") from None
            if not (self.repeat_of or self.record).name.startswith(job.record_name()):
                raise ChangedSubmissionError("it changed while the contest ran; give the same command again to run it")
            yield job

    def runs_made(self) -> int | None:
        """None where it is not to be run again, since a run has failed."""
        if self.error or not self.record or not is_finished(self.record):
            return None
        first = open_record(self.record)
        records = [first, *first.repeats()]
        return len(records) if all(record.facts.status == "ok" for record in records) else None

    def repeat(self, number: int) -> "Slot":
        assert self.record
        return replace(self, record=repeat_place(self.record, number), repeat_of=self.record)

    def entry(self) -> Entry:
        if isinstance(self.error, InputError):
            failure = Failure("could not be opened as a submission for these rules", str(self.error))
            return Entry(self.name, self.bench.rules.name, "invalid", failure, target=self.pool.name)
        if self.error is not None:
            return self.bench.cut_short(self.name, self.error)
        assert self.record
        try:
            with naming_plug_ins():
                entry = self.bench.judge.record_entry(open_record(self.record), self.pool.power_log)
        except PlugInError as error:
            return self.bench.cut_short(self.name, error)
        if entry.failure:
            advice = f"its failure is kept in {self.record}, with the log; remove that folder to try again"
            entry = replace(entry, warnings=(*entry.warnings, advice))
        return replace(entry, name=self.name)


def plan(contest: Contest, bench: Bench, progress: Progress) -> list[Slot]:
    """Opens every submission once, so that the organiser's own slips show before hours of running."""
    entrants = [entrant for entrant in contest.entrants if entrant.is_run]
    if entrants:
        # Here a bad frame stops the contest. Below it would be blamed on a submission.
        bench.frames()
    # Repeats take turns, as records of their own. Only those that make one score together share a record.
    once = {} if contest.rules.task.pools_repetitions else {"repeats": None}
    benches = {pool: bench.on(pool.targets[0], structs.replace(pool.settings, **once)) for pool in contest.pools}
    slots: list[Slot] = []
    for number, entrant in enumerate(entrants):
        progress("Opening submissions", number, len(entrants))
        for pool in contest.pools:
            slots.append(slot := Slot(entrant, pool, benches[pool], entrant.table.name or entrant.fallback_name))
            try:
                with slot.job() as job:
                    slot.name = entrant.table.name or job.submission.manifest.name
            except (InputError, OSError) as error:
                if entrant.is_reference:
                    raise
                slot.error = InputError(str(error))
            except SetupError as error:
                slot.error = error
            else:
                slot.record = bench.place(job)
    return slots


def run_here(slots: Sequence[Slot], progress: Progress) -> None:
    strangers = (slot.bench for slot in slots if not slot.entrant.is_reference)
    for bench in dict.fromkeys(strangers):
        if bench.settings.isolation != "none":
            require_isolation(bench.connection.survey(isolation_only=True)["isolation"], bench.target.name)
    for number, slot in enumerate(slots, start=1):
        assert slot.record
        try:
            with slot.planned_job() as job, naming_plug_ins():
                slot.bench.run(job, slot.record, _numbered(progress, f"{number}/{len(slots)}"))
        except (ChangedSubmissionError, RunInterruptedError, PlugInError) as error:
            slot.error = error


def _numbered(progress: Progress, number: str) -> Progress:
    return lambda step, done, total: progress(f"[{number}] {step}", done, total)
