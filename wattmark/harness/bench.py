"""The bench: rules, a dataset and a target, opened once, that measures any number of submissions."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from msgspec import structs

from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import AnyPath, ReadOptions, Rules
from wattmark.core.runs import Failure
from wattmark.files.scratch import scratch_folder
from wattmark.harness.frames import generated_frames, open_frames
from wattmark.harness.job import Job, RunSettings
from wattmark.harness.journal import ChangedRunError
from wattmark.harness.judge import Judge, open_judge
from wattmark.harness.session import RunInterruptedError, run_job
from wattmark.harness.targets import Connection, Target
from wattmark.records.record import open_record
from wattmark.records.store import Store, is_finished, set_aside
from wattmark.submissions.loading import Submission, open_submission, place_of
from wattmark.submissions.packages import Wheels

ATTEMPTS = 2
# Batches of 4 leave a short last one.
TRIAL_FRAMES, TRIAL_BATCH_FRAMES = 7, 4


class Bench:
    """A context manager. The frames are checked and hashed, and the target is reached, when a run first needs them."""

    judge: Judge

    def __init__(
        self,
        rules: Rules,
        dataset: Path,
        target: Target,
        settings: RunSettings,
        store: Store | None = None,
        *,
        reading: ReadOptions | None = None,
        private: Sequence[Path] = (),
        rivals: Sequence[Path] = (),
        wheels: AnyPath | None = None,
        progress: Progress = silent,
    ) -> None:
        """No submission may see or take along the dataset, what is `private`, or those `rivals` that are not itself."""
        self.rules, self.target, self.settings, self.connection = rules, target, settings, Connection(target)
        self._dataset, self._reading, self._store = dataset, reading or ReadOptions(), store
        self._private, self._rivals, self._progress, self._opened = private, rivals, progress, ExitStack()
        self._wheels = Wheels(wheels)
        self.frames = cache(lambda: self._opened.enter_context(open_frames(self.judge.workload, progress)))

    def __enter__(self) -> Self:
        self.judge = self._opened.enter_context(open_judge(self.rules, self._dataset, self._reading))
        self.rules = self.judge.rules
        self._opened.callback(self.connection.close)
        return self

    def __exit__(self, *error: Any) -> None:
        self._opened.__exit__(*error)

    def on(self, target: Target, settings: RunSettings) -> Self:
        """The same open dataset on another target. It closes with this bench."""
        other = copy.copy(self)
        other.target, other.settings, other.connection = target, settings, Connection(target)
        self._opened.callback(other.connection.close)
        return other

    def in_batches(self, batch_frames: int) -> Self:
        """The same, with at most so many frames in a call."""
        other = copy.copy(self)
        other.rules = replace(self.rules, timing=replace(self.rules.timing, batch_frames=batch_frames))
        return other

    def trial(self, store: Store) -> Self:
        """The same on a few generated frames and with no sensor, so that all a submission says is safe to pass on."""
        other = self.on(self.target, structs.replace(self.settings, meter="estimate", repeats=1, cool_down_s=0.0))
        other.rules, other._store = for_trial(self.rules), store
        other.frames = cache(
            lambda: generated_frames(self.rules.task, self._opened.enter_context(scratch_folder()), TRIAL_FRAMES)
        )
        return other

    def measure(
        self,
        submission: str | Path,
        options: Mapping[str, object] | None = None,
        *,
        record: Path | None = None,
        overwrite: bool = False,
    ) -> Entry:
        """Run a reference, by its name, or a folder or zip. A failure of the run is the entry's status.

        Without a `record` to write, the store keeps it, and a run that the store has already is not made again.
        """
        with self.job(submission, options) as job:
            try:
                if record is None:
                    self.run(job, record := self.place(job.record_name()), self._progress)
                else:
                    run_job(job, self.connection, record, overwrite=overwrite, progress=self._progress)
            except RunInterruptedError as error:
                return self.cut_short(job.submission.manifest.name, error)
        return self.judge.record_entry(open_record(record))

    @contextmanager
    def job(self, source: str | Path, options: Mapping[str, object] | None = None) -> Iterator[Job]:
        """All that decides a run of this submission."""
        own = place_of(source)
        others = [rival for rival in self._rivals if rival != own]
        scored = {frame.source_sha256 for frame in self.frames().frames} if "precision" in (options or ()) else ()
        with open_submission(source, options, [*self._secrets, *others], scored) as submission:
            yield self.job_of(submission)

    def job_of(self, submission: Submission) -> Job:
        frames, hidden = self.frames(), (*self._secrets, *self._rivals)
        dataset, reading = self.judge.identity(frames.sha256), self.judge.reading
        wheels = self._wheels.needed_by(submission.requirements)
        return Job(self.rules, frames, dataset, submission, self.target, self.settings, reading, hidden, wheels=wheels)

    def place(self, name: str) -> Path:
        assert self._store
        return self._store.place(name)

    def run(self, job: Job, record: Path, progress: Progress) -> None:
        finish_record(job, record, self.connection, progress)

    def cut_short(self, name: str, error: Exception) -> Entry:
        failure = Failure("could not be run to its end, through no fault of its own", str(error))
        return Entry(name, self.rules.name, "harness_error", failure, target=self.target.name)

    @cached_property
    def _secrets(self) -> tuple[Path, ...]:
        """A file of labels may stand apart from its images."""
        folders = {file.parent.absolute() for file in self.judge.workload.files}
        return self._dataset, self.judge.path, *([Path(os.path.commonpath(folders))] if folders else []), *self._private


def for_trial(rules: Rules) -> Rules:
    return replace(rules, timing=replace(rules.timing, batch_frames=min(TRIAL_BATCH_FRAMES, rules.timing.batch_frames)))


def finish_record(job: Job, record: Path, connection: Connection, progress: Progress) -> None:
    """Make or resume a record of a store, with a second try if the target is lost."""
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            while not is_finished(record):
                try:
                    run_job(job, connection, record, progress=progress)
                except ChangedRunError:
                    set_aside(record)
        except RunInterruptedError:
            if not attempts_left:
                raise
