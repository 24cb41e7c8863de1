"""The bench: rules, a dataset and a target, opened once, that measures any number of submissions."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import ReadOptions, Rules
from wattmark.core.runs import Failure
from wattmark.harness.frames import open_frames
from wattmark.harness.job import Job, RunSettings
from wattmark.harness.journal import ChangedRunError
from wattmark.harness.judge import Judge, open_judge
from wattmark.harness.session import RunInterruptedError, run_job
from wattmark.harness.targets import Connection, Target
from wattmark.records.record import open_record
from wattmark.records.store import Store, is_finished, set_aside
from wattmark.submissions.loading import open_submission, place_of

ATTEMPTS = 2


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
        progress: Progress = silent,
    ) -> None:
        """No submission may see or take along the dataset, what is `private`, or those `rivals` that are not itself."""
        self.rules, self.target, self.settings, self.connection = rules, target, settings, Connection(target)
        self._dataset, self._reading, self._store = dataset, reading or ReadOptions(), store
        self._private, self._rivals, self._progress, self._opened = private, rivals, progress, ExitStack()
        self.frames = cache(lambda: self._opened.enter_context(open_frames(self.judge.workload, progress)))

    def __enter__(self) -> Self:
        self.judge = self._opened.enter_context(open_judge(self.rules, self._dataset, self._reading))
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
                    self.run(job, record := self.place(job), self._progress)
                else:
                    run_job(job, self.connection, record, overwrite=overwrite, progress=self._progress)
            except RunInterruptedError as error:
                return self.cut_short(job.submission.manifest.name, error)
        return self.judge.record_entry(open_record(record))

    @contextmanager
    def job(self, source: str | Path, options: Mapping[str, object] | None = None) -> Iterator[Job]:
        """All that decides a run of this submission."""
        judge, private = self.judge, (self._dataset, self.judge.path, self._images, *self._private)
        own = place_of(source)
        others = [rival for rival in self._rivals if rival != own]
        with open_submission(source, options, [*private, *others]) as submission:
            frames, hidden = self.frames(), (*private, *self._rivals)
            dataset = judge.identity(frames.sha256)
            yield Job(self.rules, frames, dataset, submission, self.target, self.settings, judge.reading.split, hidden)

    def place(self, job: Job) -> Path:
        assert self._store
        return self._store.place(job.record_name())

    def run(self, job: Job, record: Path, progress: Progress) -> None:
        """Finish a record of the store, with a second try if the target is lost."""
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                while not is_finished(record):
                    try:
                        run_job(job, self.connection, record, progress=progress)
                    except ChangedRunError:
                        set_aside(record)
            except RunInterruptedError:
                if not attempts_left:
                    raise

    def cut_short(self, name: str, error: Exception) -> Entry:
        failure = Failure("could not be run to its end, through no fault of its own", str(error))
        return Entry(name, self.rules.name, "harness_error", failure, target=self.target.name)

    @cached_property
    def _images(self) -> Path:
        """A file of labels may stand apart from its images."""
        folders = {file.parent.absolute() for file in self.judge.workload.files}
        return Path(os.path.commonpath(folders)) if folders else self.judge.path
