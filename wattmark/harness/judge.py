"""A dataset under one set of rules, read once, which turns any number of records and result files into entries."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry, Runs
from wattmark.core.metrics import Metrics
from wattmark.core.rules import ReadOptions, Rules
from wattmark.core.runs import Failure, Identity, MeterFacts, PowerLog, Provenance, RunView, Trace
from wattmark.core.scores import Resampler, Score
from wattmark.core.tasks import Answers, Workload
from wattmark.files.archives import unpacked
from wattmark.files.folders import composed
from wattmark.files.scratch import scratch_folder
from wattmark.files.text import file_sha256
from wattmark.harness.truth_hash import truth_sha256
from wattmark.harness.videos import VideoNames
from wattmark.ranking.formulas import ranks_by_device
from wattmark.ranking.ranks import with_total
from wattmark.records.figures import measured_figures, rates, spread
from wattmark.records.record import Record, is_record, of_old_method, open_record

SELF_REPORTED = Provenance("results file", "self-reported")
UNTRAINED = "it is untrained, so it has speed and energy, but no accuracy and no rank"
FRAMES_COMPARED = 16
SPARE_FRAMES = 50
_OF_A_WHOLE_RECORD = ("peak_memory_bytes", "cpu_seconds")


@dataclass(frozen=True)
class _Run:
    """One score of a record: of one repetition, or of all that the task pools."""

    entry: Entry
    own: Metrics = field(default_factory=dict)
    """Those of its figures that are this run's alone."""
    parts: Sequence[Metrics] = ()
    """The same, for each repetition that it pools."""
    frame_seconds: Floats = field(default_factory=lambda: np.empty((0, 0)))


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
            raise InputError(f"--limit is a whole number from 1; {limit!r} is not")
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
                return formats.from_answers(self.truth, self._answers(open_record(content)))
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
                raise InputError(f"{results}: a power log needs a record's timed windows, and these are result files")
            return self.results_entry(results, self.predictions(content))

    def results_entry(self, results: Path, predictions: Any) -> Entry:
        """From what `predictions` has read of result files."""
        score, reported = self._score(predictions), self.rules.formats.reported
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
        """From a record and its repeats. The run with the median time is reported whole, so that accuracy, speed and
        energy always come from the same run. `first_run` takes only the first that the meter did not fail in."""
        # Scoring result files needs none of the modules on power.
        from wattmark.records.doubts import busy_warning, condition_warnings

        runs = self._runs(record, power_log)
        if runs[0].entry.status != "ok":
            return runs[0].entry
        records, failures = [record], []
        for repeat in record.repeats():
            if first_run and (runs[-1].entry.metrics["energy_j"] or power_log or not _meter_failed(records[-1])):
                break
            if failure := (further := self._runs(repeat, power_log))[0].entry.failure:
                failures.append(f"the repeated run {repeat.path.name} is left out, because it {failure.reason}")
            else:
                records.append(repeat)
                runs += further
        entries = [run.entry for run in runs]
        complete = [entry for entry in entries if entry.metrics["energy_j"] is not None] or entries
        median = sorted(complete, key=lambda entry: entry.metrics["seconds"] or 0)[len(complete) // 2]
        of_others = (
            f"repeat {number}: {warning}"
            for number, entry in enumerate(entries, start=1)
            for warning in entry.warnings
            if warning not in median.warnings
        )
        busy = busy_warning([one.facts for one in records])
        conditions = [warning for one in records for warning in condition_warnings(one.facts.sessions, one.calls)]
        disturbed = {"busy": busy, "throttled": any("throttl" in warning for warning in conditions)}
        varying = (self.rules.accuracy, "seconds", "fps", "energy_j", "power_w")
        return replace(
            median,
            barred=UNTRAINED if record.facts.settings.get("untrained") else self._timed_differently(record),
            meter_failed=median.metrics["energy_j"] is None and not power_log and _meter_failed(records[-1]),
            spread=spread([entry.metrics for entry in entries], varying),
            warnings=tuple(dict.fromkeys(filter(None, (*median.warnings, *of_others, *failures, busy, *conditions)))),
            runs=Runs(
                tuple(runs[0].parts if len(runs) == 1 else (run.own for run in runs)),
                self._frame_ids,
                np.array([seconds for run in runs for seconds in run.frame_seconds], np.float32),
                len(records),
                record.seconds_taken(),
                tuple(how for how, was in disturbed.items() if was),
            ),
        )

    def standing_alone(self, entry: Entry, mean_energy_j: float | None) -> Entry:
        """An entry outside any contest: with its total, and with the dataset's warnings among its own."""
        return with_total(self.rules, replace(entry, warnings=(*self.warnings, *entry.warnings)), mean_energy_j)

    def _runs(self, record: Record, power_log: PowerLog | None) -> list[_Run]:
        """Answers that the rules refuse are the submission's failure, unless they are for another dataset's frames."""
        from wattmark.records.energy import total_power

        facts, (trace, meter, of_log) = record.facts, _power(record, power_log)
        entry = Entry(
            name=facts.submission.name,
            rules=self.rules.name,
            status=facts.status,
            failure=facts.failure,
            meter=meter.provenance,
            target=facts.target,
            warnings=(*facts.warnings, *of_log),
            run=RunView(facts, record.calls, *total_power(trace, meter), record.log()),
        )
        if facts.status != "ok":
            return [_Run(entry)]
        answers, numbers = self._answers(record), sorted(set(record.calls.repetition.tolist()))
        pooled = self.rules.task.pools_repetitions
        runs: list[_Run] = []
        for number, group in [(None, answers)] if pooled else zip(numbers, ([one] for one in answers), strict=True):
            try:
                predictions = self.rules.formats.from_answers(self.truth, group)
            except InputError as error:
                if not group[0].values.keys() <= self._frame_files.keys():
                    raise
                failure = Failure("gave answers that the rules refuse", str(error))
                return [_Run(replace(entry, status="invalid", failure=failure))]
            score, figures = self._score(predictions), measured_figures(record, number, trace, meter)
            if facts.settings.get("untrained"):
                score, predictions = Score(dict.fromkeys(score.metrics), warnings=(UNTRAINED,)), None
            metrics = {**score.metrics, **figures.metrics}
            warnings = (*entry.warnings, *warnings_of(predictions), *score.warnings, *figures.warnings)
            if all(answer == [] for answer in group[0].values.values()):
                warnings += ("every answer was empty: it found nothing in any frame",)
            # Memory and CPU time are counted once for a whole record, and so say nothing of its repetitions' noise.
            own = {key: value for key, value in metrics.items() if not runs or key not in _OF_A_WHOLE_RECORD}
            parts = [_time_of(one, metrics["power_w"]) for one in group] if len(group) > 1 else [own]
            seconds = [[one.seconds.get(frame, np.nan) for frame in self._frame_ids] for one in group]
            scored = replace(entry, metrics=metrics, warnings=warnings, score=score if score.metrics else None)
            runs.append(_Run(scored, own, parts, np.array(seconds)))
        return runs

    def _score(self, predictions: Any) -> Score:
        """With the videos that the user has named."""
        score = self.rules.scorer(self.truth, predictions)
        if self.videos is None or (resampler := score.resampler) is None:
            return score
        named = self.videos

        def by_video(key: str) -> Resampler | None:
            found = resampler(key)
            return found and replace(found, units=replace(found.units, videos=named.of(found.units.names)))

        return replace(score, resampler=by_video)

    def _answers(self, record: Record) -> list[Answers[Any]]:
        """The record's answers, if it is a good run of this task on these frames."""
        facts, task = record.facts, self.rules.task
        if facts.task != task.name:
            raise InputError(f"{record.path}: was run under {facts.rules}, and {self.rules.name} is another task")
        if facts.status != "ok":
            raise InputError(f"{record.path}: the run ended as {facts.status}, so its answers are incomplete")
        if (limit := facts.settings.get("limit")) != self.reading.limit:
            part = f"a sample of {limit}" if limit else "the whole dataset"
            raise InputError(
                f"{record.path}: was run on {part}, but a different part of the dataset is being scored; use "
                "records that were run with the same --limit"
            )
        # Different datasets often share names such as `0.jpg`. A few hashes tell them apart.
        recorded, files = record.frame_hashes(), list(self._frame_files.items())
        for frame, file in files[:: len(files) // FRAMES_COMPARED + 1]:
            if frame in recorded and recorded[frame] != file_sha256(file):
                raise InputError(
                    f"{record.path}: was run on {facts.dataset.name}, whose frame {frame} is not {file}; "
                    "name the dataset that was run, or only the folder of its labels"
                )
        return replace(record, answer=task.answer).answers()

    def _timed_differently(self, record: Record) -> str | None:
        """Why a run's speed and energy cannot make a total under these rules."""
        timing = self.rules.timing
        if not ranks_by_device(self.rules):
            return None
        if record.facts.decoding_timed != timing.decoding_timed:
            how = f"decoding was {'on' if record.facts.decoding_timed else 'off'} the clock"
        elif record.facts.batch_frames > timing.batch_frames:
            how = f"in batches of {record.facts.batch_frames:,}, where the most is {timing.batch_frames:,}"
        else:
            return None
        return f"was timed differently from what {self.rules.name} asks here ({how}); run it again under these rules"

    @cached_property
    def _frame_files(self) -> dict[str, Path]:
        """By id. Empty for labels without their images, which are enough to score."""
        try:
            return dict(zip(self.workload.ids, self.workload.files, strict=True))
        except InputError:
            return {}

    @cached_property
    def _frame_ids(self) -> tuple[str, ...]:
        return tuple(self._frame_files)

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
            videos.of(judge._frame_ids)
        yield judge


def warnings_of(truth_or_predictions: Any) -> tuple[str, ...]:
    return tuple(getattr(truth_or_predictions, "warnings", ()))


def _time_of(answers: Answers[Any], power_w: float | None) -> Metrics:
    seconds = sum(answers.seconds.values())
    return rates(len(answers.seconds), seconds, power_w and power_w * seconds)


def _power(record: Record, log: PowerLog | None) -> tuple[Trace, MeterFacts, tuple[str, ...]]:
    """With the log's warnings, which say what was assumed of it."""
    if log is None:
        return record.trace(), record.facts.meter, ()
    from wattmark.records.logs import aligned_log

    found = aligned_log(log, record.facts.sessions)
    meter = of_old_method(found.meter) if record.facts.meter.provenance.old_method else found.meter
    return found.trace, meter, found.warnings


def _meter_failed(record: Record) -> bool:
    """Whether the sensor's readings have a gap, a bad value or a frozen stretch between the first call and the end."""
    from wattmark.records.energy import UnmeasurableError, check_trace, require_life

    meter, span = record.facts.meter, (record.calls.start_s[:1], np.array([record.end_s]))
    if meter.provenance.kind != "measured":
        return False
    try:
        check_trace(record.trace(), meter, *span)
        require_life(record.trace(), meter, record.calls.start_s, record.calls.end_s)
    except UnmeasurableError:
        return True
    return any(session.meter_fault for session in record.facts.sessions)
