"""From a record or a team's result files to an entry."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wattmark.contests.benchmark import Benchmark
from wattmark.contests.figures import measured_figures, rates, spread
from wattmark.core.archives import unpacked
from wattmark.core.errors import InputError
from wattmark.core.files import file_sha256
from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Failure, MeterFacts, Provenance, RunFacts, RunView, Trace
from wattmark.core.scores import Metrics
from wattmark.core.workload import Answers
from wattmark.harness.record import Record, is_record, of_old_method, open_record
from wattmark.scorers.rules import find_rules

SELF_REPORTED = Provenance("results file", "self-reported")
FRAMES_COMPARED = 16


@dataclass(frozen=True)
class PowerLog:
    """An external meter's log, which takes the place of a record's own trace."""

    path: Path
    offset_s: float | None = None
    interval_s: float | None = None
    scope: str | None = None
    total: str | None = None
    """The rails to add up, as `A+B`, where they are not a known board's."""


def entry_for(benchmark: Benchmark, results: Path, power_log: PowerLog | None = None) -> Entry:
    with unpacked(results) as content:
        if is_record(content):
            return record_entry(benchmark, open_record(content), power_log)
        if power_log:
            raise InputError(f"{results}: a power log needs a record's timed windows, and these are result files")
        predictions = benchmark.reader.read_results(content, benchmark.truth, benchmark.read_options)
    score = benchmark.score(predictions)
    reported = _self_reported(benchmark, predictions)
    metrics = {**score.metrics, **reported}
    return Entry(
        name=results.resolve().name,
        rules=benchmark.rules.name,
        metrics=metrics,
        meter=SELF_REPORTED if metrics.get("fps") or metrics.get("energy_j") else None,
        warnings=(*predictions.warnings, *score.warnings),
        score=score,
    )


def _self_reported(benchmark: Benchmark, predictions: Any) -> Metrics:
    """Only the contests' own result formats carry time and energy."""
    if benchmark.rules.formula is None:
        return {}
    # Speed and energy per frame count the frames that were answered, so leaving some out buys nothing.
    frames = len(benchmark.truth.images) if predictions.answered is None else int(predictions.answered.sum())
    seconds = predictions.seconds or (frames / predictions.fps if predictions.fps else None)
    figures = rates(frames, seconds, predictions.energy_j)
    return {**figures, "fps": predictions.fps or figures["fps"]}


def record_entry(benchmark: Benchmark, record: Record, power_log: PowerLog | None = None) -> Entry:
    """Answers that the rules refuse are the submission's failure, unless they are for another dataset's frames."""
    from wattmark.harness.power.energy import total_power
    from wattmark.harness.power.throttling import condition_warnings

    facts, calls = record.facts, record.calls
    trace, meter = _power(record, power_log)
    entry = Entry(
        name=facts.submission.name,
        rules=benchmark.rules.name,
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
    for group, answers in _scored_together(benchmark, record):
        try:
            predictions = benchmark.reader.from_answers(benchmark.truth, answers)
        except InputError as error:
            if not answers[0].values.keys() <= benchmark.frame_files.keys():
                raise
            return replace(entry, status="invalid", failure=Failure("gave answers that the rules refuse", str(error)))
        score = benchmark.score(predictions)
        figures = measured_figures(record, group, trace, meter)
        warnings = (*predictions.warnings, *score.warnings, *figures.warnings)
        repeats.append(replace(entry, metrics={**score.metrics, **figures.metrics}, warnings=warnings, score=score))
    # One repeat is reported whole, so that accuracy, speed and energy always come from the same run.
    median = sorted(repeats, key=lambda repeat: repeat.metrics["seconds"] or 0)[len(repeats) // 2]
    varying = (benchmark.rules.accuracy, "seconds", "fps", "energy_j", "power_w")
    return replace(
        median,
        barred=_barred(benchmark, facts),
        spread=spread([repeat.metrics for repeat in repeats], varying),
        warnings=(
            *facts.warnings,
            *median.warnings,
            *(
                f"repeat {number}: {warning}"
                for number, repeat in enumerate(repeats, start=1)
                for warning in repeat.warnings
                if warning not in median.warnings
            ),
            *condition_warnings(facts.sessions, calls),
        ),
    )


def _power(record: Record, log: PowerLog | None) -> tuple[Trace, MeterFacts]:
    if log is None:
        return record.trace(), record.facts.meter
    from wattmark.harness.power.external import aligned_log

    trace, meter = aligned_log(
        log.path,
        record.facts.sessions,
        offset_s=log.offset_s,
        interval_s=log.interval_s,
        scope=log.scope,
        total=log.total,
    )
    return trace, of_old_method(meter) if record.facts.meter.provenance.old_method else meter


def _scored_together(benchmark: Benchmark, record: Record) -> list[tuple[int | None, list[Answers[Any]]]]:
    """A tracker's repetitions are pooled, as its benchmark asks. Any other task's are scored one by one."""
    answers = checked_answers(benchmark, record)
    if benchmark.rules.task == "track":
        return [(None, answers)]
    repetitions = sorted(set(record.calls.repetition.tolist()))
    return [(repetition, [one]) for repetition, one in zip(repetitions, answers, strict=True)]


def checked_answers(benchmark: Benchmark, record: Record) -> list[Answers[Any]]:
    """The record's answers, if it is a good run of this task on these frames."""
    facts = record.facts
    if facts.task != benchmark.rules.task:
        raise InputError(f"{record.path}: was run under {facts.rules}, and {benchmark.rules.name} is another task")
    if facts.status != "ok":
        raise InputError(f"{record.path}: the run ended as {facts.status}, so its answers are incomplete")
    _compare_frames(benchmark, record)
    return record.answers()


def _compare_frames(benchmark: Benchmark, record: Record) -> None:
    """Different datasets often share names such as `0.jpg`. A few hashes tell them apart."""
    recorded, files = record.frame_hashes(), list(benchmark.frame_files.items())
    for frame, file in files[:: len(files) // FRAMES_COMPARED + 1]:
        if frame in recorded and recorded[frame] != file_sha256(file):
            raise InputError(
                f"{record.path}: was run on {record.facts.dataset.name}, whose frame {frame} is not {file}; "
                "name the dataset that was run, or only the folder of its labels"
            )


def _barred(benchmark: Benchmark, facts: RunFacts) -> str | None:
    """Why a run's speed and energy cannot stand under these rules."""
    rules, run_under = benchmark.rules, find_rules(facts.rules)
    if rules.formula is None:
        return None
    timed_alike = run_under.timing.decoding_timed == rules.timing.decoding_timed
    if not timed_alike or facts.batch_frames > rules.timing.batch_frames:
        return f"was timed under {facts.rules}, which {rules.name} does differently; run it again under these rules"
    return None
