"""Which of a contest's runs are still to be made, and making them one after another.

A record's folder is named by a hash of all that decides the run. So a finished run is never repeated, a changed one
gets a folder of its own, and no record is ever replaced.
"""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import structs

from wattmark.contests.benchmark import Benchmark
from wattmark.contests.contest_file import Contest, Entrant, Pool
from wattmark.contests.running import dataset_places, job_for
from wattmark.core.errors import InputError, SetupError, WattmarkError
from wattmark.core.progress import Progress
from wattmark.harness.agent.environment import bearing_on_speed
from wattmark.harness.frames import Frames
from wattmark.harness.job import Job
from wattmark.harness.journal import ChangedRunError
from wattmark.harness.record import FACTS, FORMAT, DamagedRecordError, open_record
from wattmark.harness.run import RunInterruptedError, require_isolation, run_job, survey
from wattmark.submissions.loading import open_submission

ATTEMPTS = 2


class ChangedSubmissionError(WattmarkError):
    """A submission was edited or removed while it waited for its turn."""


@dataclass
class Slot:
    """One submission on one pool of targets."""

    entrant: Entrant
    pool: Pool
    name: str
    open_job: Callable[[], AbstractContextManager[Job]]
    record: Path | None = None
    error: WattmarkError | None = None
    """Why there is no finished record."""

    @property
    def pending(self) -> bool:
        return self.record is not None and not (self.record / FACTS).exists()

    @contextmanager
    def planned_job(self) -> Iterator[Job]:
        """The job that the record is named after."""
        assert self.record
        with ExitStack() as stack:
            try:
                job = stack.enter_context(self.open_job())
            except (InputError, OSError) as error:
                raise ChangedSubmissionError(f"it changed while the contest ran: {error}") from None
            if not self.record.name.startswith(_record_name(job)):
                raise ChangedSubmissionError("it changed while the contest ran; give the same command again to run it")
            yield job


def plan(contest: Contest, benchmark: Benchmark, frames: Frames, out: Path, progress: Progress) -> list[Slot]:
    """Opens every submission once, so that the organiser's own slips show before hours of running."""
    paths = [entrant.place for entrant in contest.entrants if entrant.place]
    private = (contest.dataset, out, *dataset_places(benchmark))

    @contextmanager
    def open_job(entrant: Entrant, pool: Pool) -> Iterator[Job]:
        settings = pool.settings
        if entrant.is_reference and settings.isolation == "bubblewrap":
            settings = structs.replace(settings, isolation="auto")
        others = [path for path in paths if path != entrant.place]
        with open_submission(entrant.source, entrant.options, [*private, *others]) as package:
            yield job_for(benchmark, frames, package, pool.targets[0], settings, (*private, *paths))

    slots: list[Slot] = []
    seen: Counter[str] = Counter()
    entrants = [entrant for entrant in contest.entrants if entrant.is_run]
    for number, entrant in enumerate(entrants):
        progress("Opening submissions", number, len(entrants))
        for pool in contest.pools:
            slot = Slot(entrant, pool, entrant.table.name or entrant.fallback_name, partial(open_job, entrant, pool))
            slots.append(slot)
            try:
                with slot.open_job() as job:
                    slot.name = entrant.table.name or job.package.manifest.name
                    folder = _record_name(job)
            except (InputError, OSError) as error:
                if entrant.is_reference:
                    raise
                slot.error = InputError(str(error))
            except SetupError as error:
                slot.error = error
            else:
                seen[folder] += 1
                slot.record = out / "records" / (folder if seen[folder] == 1 else f"{folder}-{seen[folder]}")
                _set_aside_if_damaged(slot.record)
    return slots


def _record_name(job: Job) -> str:
    identity, target = job.package.identity, job.target
    settings = job.settings.recorded() | ({} if job.rules.task == "track" else {"repeats": job.settings.repeats or 1})
    variables = bearing_on_speed(os.environ) if target.is_local else job.variables
    where = (target.name, target.python, variables)
    deciding = (FORMAT, job.rules.name, job.frames.sha256, identity.sha256, where, settings)
    words = re.findall("[a-z0-9]+", identity.name.lower()[:40])
    return "-".join([*words, hashlib.sha256(repr(deciding).encode()).hexdigest()[:12]])


def _set_aside_if_damaged(record: Path) -> None:
    if (record / FACTS).exists():
        try:
            open_record(record)
        except DamagedRecordError:
            set_aside(record)


def set_aside(record: Path) -> None:
    aside = record.parent / "set-aside"
    aside.mkdir(exist_ok=True)
    record.rename(aside / f"{record.name}-{len(list(aside.iterdir())) + 1}")


def run_here(slots: Sequence[Slot], progress: Progress) -> None:
    confined = (slot.pool for slot in slots if not slot.entrant.is_reference and slot.pool.settings.isolation != "none")
    for pool in dict.fromkeys(confined):
        require_isolation(survey(pool.targets[0], isolation_only=True)["isolation"], pool.name)
    for number, slot in enumerate(slots, start=1):
        try:
            with slot.planned_job() as job:
                _run(slot, job, _numbered(progress, f"{number}/{len(slots)}"))
        except ChangedSubmissionError as error:
            slot.error = error


def _run(slot: Slot, job: Job, progress: Progress) -> None:
    assert slot.record
    for _ in range(ATTEMPTS):
        try:
            try:
                run_job(job, slot.record, progress=progress)
            except ChangedRunError:
                set_aside(slot.record)
                run_job(job, slot.record, progress=progress)
        except RunInterruptedError as error:
            slot.error = error
        else:
            slot.error = None
            return


def _numbered(progress: Progress, number: str) -> Progress:
    return lambda step, done, total: progress(f"[{number}] {step}", done, total)
