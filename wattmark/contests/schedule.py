"""Which of a contest's runs are still to be made, and making them one after another."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from wattmark.contests.contest_file import Decision, Pool
from wattmark.contests.decisions import concerns, disqualification
from wattmark.contests.entrants import Entrant
from wattmark.contests.pools import Boards
from wattmark.core.errors import InputError, SetupError, WattmarkError
from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress
from wattmark.core.runs import Failure
from wattmark.harness.bench import Bench
from wattmark.harness.job import Job
from wattmark.harness.session import RunInterruptedError
from wattmark.records.record import open_record, repeat_place
from wattmark.records.store import is_finished
from wattmark.tasks.registry import PlugInError, naming_plug_ins


class ChangedSubmissionError(WattmarkError):
    """A submission was edited or removed while it waited for its turn."""


@dataclass(eq=False)
class Slot:
    """One submission on one pool of targets."""

    entrant: Entrant
    boards: Boards
    bench: Bench
    name: str
    whose: tuple[str, ...] = ()
    """In a season: the round and the team, which its record is named after."""
    record: Path | None = None
    error: WattmarkError | None = None
    """Why there is no finished record."""
    repeat_of: Path | None = None
    """For a further run: the first one's record."""
    why: str = "it is new, or has changed"
    """Why it is run, while it is pending."""
    remarks: tuple[str, ...] = ()
    barred: str | None = None

    @property
    def pool(self) -> Pool:
        return self.boards.pool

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
            # An upload is run from the copy that was kept.
            if not self.entrant.upload and job.record_name(*self.whose) not in (self.repeat_of or self.record).name:
                raise ChangedSubmissionError("it changed while the contest ran; give the same command again to run it")
            yield job

    def runs_made(self) -> int | None:
        """None where it is not to be run again, since a run has failed."""
        if self.error or not self.record or not is_finished(self.record):
            return None
        first = open_record(self.record)
        records = [first, *first.repeats()]
        return len(records) if all(record.facts.status == "ok" for record in records) else None

    def repeat(self, number: int, why: str = "the ranking needs a further run") -> "Slot":
        assert self.record
        return replace(self, record=repeat_place(self.record, number), repeat_of=self.record, why=why)

    def entry(self, *, first_run: bool = False) -> Entry:
        upload = self.entrant.upload
        entry = replace(
            self._scored(first_run), name=self.name, upload=upload.name if upload else None, remarks=self.remarks
        )
        return replace(entry, barred=self.barred or entry.barred)

    def _scored(self, first_run: bool) -> Entry:
        if isinstance(self.error, InputError):
            # The team knows its upload by name, and nothing of where it is kept.
            known_as = self.entrant.upload.name if self.entrant.upload else str(self.entrant.source)
            detail = str(self.error).replace(str(self.entrant.source), known_as)
            failure = Failure("could not be opened as a submission for these rules", detail)
            return Entry(self.name, self.bench.rules.name, "invalid", failure, target=self.pool.name)
        if self.error is not None:
            return self.bench.cut_short(self.name, self.error)
        assert self.record
        try:
            with naming_plug_ins():
                entry = self.bench.judge.record_entry(
                    open_record(self.record), self.pool.power_log, first_run=first_run
                )
        except PlugInError as error:
            return self.bench.cut_short(self.name, error)
        if entry.failure:
            advice = (
                f"the record and log of its failure are in {self.record}; to run it again, add a [[decision]] to "
                "the contest file"
            )
            entry = replace(entry, warnings=(*entry.warnings, advice))
        return entry


def plan(
    entrant: Entrant, boards: Boards, bench: Bench, round_name: str | None, decisions: Sequence[Decision]
) -> list[Slot]:
    """Opens the submission, so that the organiser's own slips show before hours of running.

    Each rerun adds a slot, and the last one counts.
    """
    slot = Slot(entrant, boards, bench, entrant.table.name or entrant.fallback_name)
    outline = entrant.upload.outline if entrant.upload else None
    try:
        with nullcontext(bench.job_of(outline)) if outline else slot.job() as job:
            slot.name = entrant.table.name or job.submission.manifest.name
    except (InputError, OSError) as error:
        if entrant.is_reference or getattr(error, "errno", None) == errno.ENOSPC:
            raise
        slot.error = InputError(str(error))
    except SetupError as error:
        slot.error = error
    slot.whose = () if round_name is None else (round_name, slot.name)
    own = [decision for decision in decisions if concerns(decision, entrant, slot.name)]
    slot.barred = disqualification(own)
    if slot.error:
        return [slot]
    name, slots = job.record_name(*slot.whose), [slot]
    slot.record = bench.place(name)
    boards.note_meter(job, slot.record)
    for number, reason in enumerate((one.reason for one in own if one.action == "rerun"), start=1):
        remarks = (*slots[-1].remarks, f"rerun: {reason} (run {number + 1} replaces run {number}, which is kept)")
        record = bench.place(f"{name}-rerun-{number}")
        slots.append(replace(slot, record=record, why=f"a rerun was decided: {reason}", remarks=remarks))
    return slots


def run_here(slots: Sequence[Slot], progress: Progress) -> None:
    strangers = {
        slot.boards for slot in slots if not slot.entrant.is_reference and slot.pool.settings.isolation != "none"
    }
    for number, slot in enumerate(slots, start=1):
        assert slot.record
        try:
            with slot.planned_job() as job, naming_plug_ins():
                shown = _numbered(progress, f"{number}/{len(slots)}")
                slot.boards.run(job, slot.record, shown, isolated=slot.boards in strangers)
        except (ChangedSubmissionError, RunInterruptedError, PlugInError) as error:
            slot.error = error


def _numbered(progress: Progress, number: str) -> Progress:
    return lambda step, done, total: progress(f"[{number}] {step}", done, total)
