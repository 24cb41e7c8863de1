"""A dataset under one set of rules, read once, which turns any number of records and result files into entries."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry
from wattmark.core.rules import ReadOptions, Rules
from wattmark.core.runs import Failure, Identity, MeterFacts, PowerLog, Provenance, RunView, Trace
from wattmark.core.tasks import Answers, Workload
from wattmark.files.archives import unpacked
from wattmark.files.text import file_sha256
from wattmark.harness.agent.environment import bearing_on_speed
from wattmark.ranking.formulas import ranks_by_device
from wattmark.ranking.ranks import with_total
from wattmark.records.figures import measured_figures, spread
from wattmark.records.record import Record, is_record, of_old_method, open_record

SELF_REPORTED = Provenance("results file", "self-reported")
FRAMES_COMPARED = 16
# Fields of a truth that say where it lay or how it was read, not what it holds.
_NOT_CONTENT = frozenset({"root", "folder", "files", "image_files", "names_file", "all_classes", "warnings"})


@dataclass(frozen=True)
class Judge:
    rules: Rules
    name: str
    path: Path
    truth: Any
    reading: ReadOptions

    @cached_property
    def workload(self) -> Workload:
        return self.rules.formats.workload(self.truth)

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings_of(self.truth)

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
                raise InputError(f"{results}: is no record, and {self.rules.name} has no format for result files")
            return formats.read_results(content, self.truth, self.reading)

    def entry(self, results: Path, power_log: PowerLog | None = None) -> Entry:
        """From a record, or a file, folder or zip of results."""
        with unpacked(results) as content:
            if is_record(content):
                return self.record_entry(open_record(content), power_log)
            if power_log:
                raise InputError(f"{results}: a power log needs a record's timed windows, and these are result files")
            predictions = self.predictions(content)
        score, reported = self.rules.scorer(self.truth, predictions), self.rules.formats.reported
        metrics = {**score.metrics, **(reported(self.truth, predictions) if reported else {})}
        return Entry(
            name=results.resolve().name,
            rules=self.rules.name,
            metrics=metrics,
            meter=SELF_REPORTED if metrics.get("fps") or metrics.get("energy_j") else None,
            warnings=(*warnings_of(predictions), *score.warnings),
            score=score,
        )

    def record_entry(self, record: Record, power_log: PowerLog | None = None) -> Entry:
        """Answers that the rules refuse are the submission's failure, unless they are for another dataset's frames."""
        # Scoring result files needs none of the modules on power.
        from wattmark.records.doubts import condition_warnings
        from wattmark.records.energy import total_power

        facts, calls = record.facts, record.calls
        trace, meter = _power(record, power_log)
        entry = Entry(
            name=facts.submission.name,
            rules=self.rules.name,
            status=facts.status,
            failure=facts.failure,
            meter=meter.provenance,
            target=facts.target,
            warnings=facts.warnings,
            run=RunView(facts, calls, *total_power(trace, meter), record.log()),
        )
        if facts.status != "ok":
            return entry
        repeats = []
        for repetition, answers in self._scored_together(record):
            try:
                predictions = self.rules.formats.from_answers(self.truth, answers)
            except InputError as error:
                if not answers[0].values.keys() <= self._frame_files.keys():
                    raise
                return replace(
                    entry, status="invalid", failure=Failure("gave answers that the rules refuse", str(error))
                )
            score = self.rules.scorer(self.truth, predictions)
            figures = measured_figures(record, repetition, trace, meter)
            warnings = (*warnings_of(predictions), *score.warnings, *figures.warnings)
            repeats.append(replace(entry, metrics={**score.metrics, **figures.metrics}, warnings=warnings, score=score))
        # One repeat is reported whole, so that accuracy, speed and energy always come from the same run.
        median = sorted(repeats, key=lambda repeat: repeat.metrics["seconds"] or 0)[len(repeats) // 2]
        of_others = (
            f"repeat {number}: {warning}"
            for number, repeat in enumerate(repeats, start=1)
            for warning in repeat.warnings
            if warning not in median.warnings
        )
        varying = (self.rules.accuracy, "seconds", "fps", "energy_j", "power_w")
        return replace(
            median,
            barred=self._timed_differently(record),
            spread=spread([repeat.metrics for repeat in repeats], varying),
            warnings=(*facts.warnings, *median.warnings, *of_others, *condition_warnings(facts.sessions, calls)),
        )

    def standing_alone(self, entry: Entry, mean_energy_j: float | None) -> Entry:
        """An entry outside any contest: with its total, and with the dataset's warnings among its own."""
        return with_total(self.rules, replace(entry, warnings=(*self.warnings, *entry.warnings)), mean_energy_j)

    def _scored_together(self, record: Record) -> list[tuple[int | None, list[Answers[Any]]]]:
        answers = self._answers(record)
        if self.rules.task.pools_repetitions:
            return [(None, answers)]
        repetitions = sorted(set(record.calls.repetition.tolist()))
        return [(repetition, [one]) for repetition, one in zip(repetitions, answers, strict=True)]

    def _answers(self, record: Record) -> list[Answers[Any]]:
        """The record's answers, if it is a good run of this task on these frames."""
        facts, task = record.facts, self.rules.task
        if facts.task != task.name:
            raise InputError(f"{record.path}: was run under {facts.rules}, and {self.rules.name} is another task")
        if facts.status != "ok":
            raise InputError(f"{record.path}: the run ended as {facts.status}, so its answers are incomplete")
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
        if record.decoding_timed != timing.decoding_timed:
            how = f"decoding was {'on' if record.decoding_timed else 'off'} the clock"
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
    def _truth_sha256(self) -> str:
        return hashlib.sha256(msgspec.json.encode(_content(self.truth))).hexdigest()


@contextmanager
def open_judge(rules: Rules, dataset: Path, reading: ReadOptions) -> Iterator[Judge]:
    """A zipped dataset stays unpacked until the block ends."""
    with unpacked(dataset) as content:
        name = dataset.resolve().name + (f" ({reading.split})" if reading.split else "")
        yield Judge(rules, name, content, rules.formats.read_truth(content, reading), reading)


def warnings_of(truth_or_predictions: Any) -> tuple[str, ...]:
    return tuple(getattr(truth_or_predictions, "warnings", ()))


def _power(record: Record, log: PowerLog | None) -> tuple[Trace, MeterFacts]:
    if log is None:
        return record.trace(), record.facts.meter
    from wattmark.records.logs import aligned_log

    trace, meter = aligned_log(log, record.facts.sessions)
    return trace, of_old_method(meter) if record.facts.meter.provenance.old_method else meter


def _content(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return hashlib.sha256(value.astype("<f8").tobytes()).hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return _content(value.tolist())
    if isinstance(value, Mapping):
        return [_content(pair) for pair in value.items()]
    if isinstance(value, tuple | list | set | frozenset):
        return [_content(item) for item in (value if isinstance(value, Sequence) else sorted(value))]
    names = getattr(value, "__dataclass_fields__", None) or getattr(value, "__dict__", ())
    return {name: _content(getattr(value, name)) for name in names if name not in _NOT_CONTENT} or None


def mixed_machines(entries: list[Entry]) -> Iterator[str]:
    """Warnings of runs whose speeds do not compare. Records travel, and `local` is another machine wherever they go."""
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
