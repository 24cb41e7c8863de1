"""A dataset under one set of rules, read once, which turns any number of records and result files into entries."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry
from wattmark.core.rules import ReadOptions, Rules
from wattmark.core.runs import Identity, PowerLog, Provenance
from wattmark.core.scores import Resampler, Score
from wattmark.core.tasks import Answers, Workload
from wattmark.files.archives import unpacked
from wattmark.files.folders import composed
from wattmark.files.scratch import scratch_folder
from wattmark.files.text import file_sha256
from wattmark.harness.truth_hash import truth_sha256
from wattmark.harness.videos import VideoNames
from wattmark.ranking.ranks import with_total
from wattmark.records.record import Record, is_record, open_record

SELF_REPORTED = Provenance("results file", "self-reported")
UNTRAINED = "it is untrained, so it has speed and energy, but no accuracy and no rank"
FRAMES_COMPARED = 16
SPARE_FRAMES = 50


@dataclass(frozen=True)
class Judge:
    rules: Rules
    name: str
    path: Path
    truth: Any
    reading: ReadOptions
    videos: VideoNames | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def workload(self) -> Workload:
        return self.rules.formats.workload(self.truth)

    @property
    def warnings(self) -> tuple[str, ...]:
        return *warnings_of(self.truth), *self.notes

    @property
    def size(self) -> int:
        """How many there are of what a sample takes: images, or a tracker's sequences."""
        return len(self.truth.numbers) if self.reading.unlabelled else len(self.workload.clips or self.workload.ids)

    def sample(self, limit: int | None, *, rest: bool = False) -> Self:
        """The same seeded part of the dataset on every machine. With `rest`, some of what that leaves out."""
        if limit is None:
            return self
        if type(limit) is not int or limit < 1:
            raise InputError(f"--limit must be a whole number, 1 or more, not {limit!r}")
        if self.rules.formats.sample is None:
            raise InputError(f"{self.rules.name} cannot score a part of a dataset")
        if limit >= self.size:
            return self
        # Unlike numpy's newer generators, this one is promised never to change. Records rely on that.
        order = np.random.RandomState(0).permutation(self.size).tolist()
        kept = sorted(order[limit : limit + SPARE_FRAMES] if rest else order[:limit])
        truth = self.rules.formats.sample(self.truth, kept)
        note = f"these figures are for a sample of {limit:,} of {self.size:,}, and not for the whole dataset"
        return replace(
            self,
            name=f"{self.name}, sample of {limit:,}",
            truth=truth,
            reading=replace(self.reading, limit=limit),
            notes=(note,),
        )

    def identity(self, frames_sha256: str = "") -> Identity:
        """The name, and a hash of the truth and of whatever frames were run."""
        return Identity(self.name, hashlib.sha256((self._truth_sha256 + frames_sha256).encode()).hexdigest())

    def predictions(self, results: Path) -> Any:
        """From result files, or from all the repetitions of a record."""
        formats = self.rules.formats
        with unpacked(results) as content:
            if is_record(content):
                return formats.from_answers(self.truth, self.answers(open_record(content)))
            if formats.read_results is None:
                raise InputError(
                    f"{results}: is not a record, and {self.rules.name} has no format for result files; give a record"
                )
            return formats.read_results(content, self.truth, self.reading)

    def entry(self, results: Path, power_log: PowerLog | None = None) -> Entry:
        """From a record, or a file, folder or zip of results."""
        with unpacked(results) as content:
            if is_record(content):
                return self.record_entry(open_record(content), power_log)
            if power_log:
                raise InputError(f"{results}: these are result files, and a power log works only with a record")
            return self.results_entry(results, self.predictions(content))

    def results_entry(self, results: Path, predictions: Any) -> Entry:
        """From what `predictions` has read of result files."""
        score, reported = self.score(predictions), self.rules.formats.reported
        metrics = {**score.metrics, **(reported(self.truth, predictions) if reported else {})}
        return Entry(
            name=composed(results.resolve().name),
            rules=self.rules.name,
            metrics=metrics,
            meter=SELF_REPORTED if metrics.get("fps") or metrics.get("energy_j") else None,
            warnings=(*warnings_of(predictions), *score.warnings),
            score=score,
        )

    def record_entry(self, record: Record, power_log: PowerLog | None = None, *, first_run: bool = False) -> Entry:
        """From a record and its repeats. `first_run` takes only the first run that the meter did not fail in."""
        # Scoring result files needs none of the modules on power.
        from wattmark.harness.record_entries import record_entry

        return record_entry(self, record, power_log, first_run=first_run)

    def standing_alone(self, entry: Entry, mean_energy_j: float | None) -> Entry:
        """An entry outside any contest: with its total, and with the dataset's warnings among its own."""
        return with_total(self.rules, replace(entry, warnings=(*self.warnings, *entry.warnings)), mean_energy_j)

    def score(self, predictions: Any) -> Score:
        """With the videos that the user has named."""
        score = self.rules.scorer(self.truth, predictions)
        if self.videos is None or (resampler := score.resampler) is None:
            return score
        named = self.videos

        def by_video(key: str) -> Resampler | None:
            found = resampler(key)
            return found and replace(found, units=replace(found.units, videos=named.of(found.units.names)))

        return replace(score, resampler=by_video)

    def answers(self, record: Record) -> list[Answers[Any]]:
        """The record's answers, if it is a good run of this task on these frames."""
        facts, task = record.facts, self.rules.task
        if facts.task != task.name:
            raise InputError(f"{record.path}: was run under {facts.rules}, and {self.rules.name} is for another task")
        if facts.status != "ok":
            raise InputError(f"{record.path}: the run ended as {facts.status}, so its answers are incomplete")
        if (limit := facts.settings.get("limit")) != self.reading.limit:
            part = f"a sample of {limit}" if limit else "the whole dataset"
            raise InputError(
                f"{record.path}: was run on {part}, but a different part of the dataset is being scored; use "
                "records that were run with the same --limit"
            )
        # Different datasets often share names such as `0.jpg`. A few hashes tell them apart.
        recorded, files = record.frame_hashes(), list(self.frame_files.items())
        for frame, file in files[:: len(files) // FRAMES_COMPARED + 1]:
            if frame in recorded and recorded[frame] != file_sha256(file):
                raise InputError(
                    f"{record.path}: was run on {facts.dataset.name}, whose frame {frame} is not {file}; "
                    "name the dataset that was run, or only the folder of its labels"
                )
        return replace(record, answer=task.answer).answers()

    @cached_property
    def frame_files(self) -> dict[str, Path]:
        """By id. Empty for labels without their images, which are enough to score."""
        try:
            return dict(zip(self.workload.ids, self.workload.files, strict=True))
        except InputError:
            return {}

    @cached_property
    def frame_ids(self) -> tuple[str, ...]:
        return tuple(self.frame_files)

    @cached_property
    def _truth_sha256(self) -> str:
        return truth_sha256(self.truth)


@contextmanager
def open_judge(rules: Rules, dataset: Path, reading: ReadOptions) -> Iterator[Judge]:
    """A zipped dataset stays unpacked until the block ends."""
    with unpacked(dataset) as content, ExitStack() as stack:
        if is_record(content):
            raise InputError(f"{dataset}: is a record of a run, not a dataset; give the dataset first")
        name = composed(dataset.resolve().name) + (f" ({reading.split})" if reading.split else "")
        videos, footage = VideoNames(reading.videos) if reading.videos else None, None
        try:
            truth = rules.formats.read_truth(content, reading)
        except InputError as error:
            from wattmark.harness.unlabelled import read_footage, without_accuracy

            # A fault in another file shows that labels were found, beside the folder if not in it.
            may_do = reading.unlabelled and not reading.split and error.problems[0].startswith(f"{content}:")
            if not may_do or (truth := (footage := read_footage(content))) is None:
                raise
            rules = without_accuracy(rules, stack.enter_context(scratch_folder()))
        whole = replace(reading, limit=None, unlabelled=footage is not None)
        judge = Judge(rules, name, content, truth, whole, videos).sample(reading.limit)
        if videos and rules.task.delivery.first_method:
            raise InputError(f"under {rules.name} every sequence is a video already; leave out --videos")
        if videos:
            # An image that the table lacks should show before the runs, not after them.
            videos.of(judge.frame_ids)
        yield judge


def warnings_of(truth_or_predictions: Any) -> tuple[str, ...]:
    return tuple(getattr(truth_or_predictions, "warnings", ()))
