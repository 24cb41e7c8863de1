"""The entry of a record and its repeats: every run scored and measured, and one of them chosen to stand for all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry, Runs
from wattmark.core.metrics import Metrics
from wattmark.core.rules import Rules
from wattmark.core.runs import Failure, MeterFacts, PowerLog, RunView, Trace
from wattmark.core.scores import Score
from wattmark.core.tasks import Answers
from wattmark.harness.judge import UNTRAINED, Judge, warnings_of
from wattmark.ranking.formulas import ranks_by_device
from wattmark.records.doubts import busy_warning, condition_warnings
from wattmark.records.energy import UnmeasurableError, check_trace, require_life, total_power
from wattmark.records.figures import measured_figures, rates, spread
from wattmark.records.record import Record, of_old_method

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


def record_entry(judge: Judge, record: Record, power_log: PowerLog | None, *, first_run: bool) -> Entry:
    """The run with the median time is reported whole, so that accuracy, speed and energy come from the same run."""
    runs = _runs(judge, record, power_log)
    if runs[0].entry.status != "ok":
        return runs[0].entry
    records, failures = [record], []
    for repeat in record.repeats():
        if first_run and (runs[-1].entry.metrics["energy_j"] or power_log or not _meter_failed(records[-1])):
            break
        if failure := (further := _runs(judge, repeat, power_log))[0].entry.failure:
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
    varying = (judge.rules.accuracy, "seconds", "fps", "energy_j", "power_w")
    return replace(
        median,
        barred=UNTRAINED if record.facts.settings.get("untrained") else _timed_differently(judge.rules, record),
        meter_failed=median.metrics["energy_j"] is None and not power_log and _meter_failed(records[-1]),
        spread=spread([entry.metrics for entry in entries], varying),
        warnings=tuple(dict.fromkeys(filter(None, (*median.warnings, *of_others, *failures, busy, *conditions)))),
        runs=Runs(
            tuple(runs[0].parts if len(runs) == 1 else (run.own for run in runs)),
            judge.frame_ids,
            np.array([seconds for run in runs for seconds in run.frame_seconds], np.float32),
            len(records),
            record.seconds_taken(),
            tuple(how for how, was in disturbed.items() if was),
        ),
    )


def _runs(judge: Judge, record: Record, power_log: PowerLog | None) -> list[_Run]:
    """Answers that the rules refuse are the submission's failure, unless they are for another dataset's frames."""
    facts, (trace, meter, of_log) = record.facts, _power(record, power_log)
    entry = Entry(
        name=facts.submission.name,
        rules=judge.rules.name,
        status=facts.status,
        failure=facts.failure,
        meter=meter.provenance,
        target=facts.target,
        warnings=(*facts.warnings, *of_log),
        run=RunView(facts, record.calls, *total_power(trace, meter), record.log()),
    )
    if facts.status != "ok":
        return [_Run(entry)]
    answers, numbers = judge.answers(record), sorted(set(record.calls.repetition.tolist()))
    pooled = judge.rules.task.pools_repetitions
    runs: list[_Run] = []
    for number, group in [(None, answers)] if pooled else zip(numbers, ([one] for one in answers), strict=True):
        try:
            predictions = judge.rules.formats.from_answers(judge.truth, group)
        except InputError as error:
            if not group[0].values.keys() <= judge.frame_files.keys():
                raise
            failure = Failure("gave answers that the rules refuse", str(error))
            return [_Run(replace(entry, status="invalid", failure=failure))]
        score, figures = judge.score(predictions), measured_figures(record, number, trace, meter)
        if facts.settings.get("untrained"):
            score, predictions = Score(dict.fromkeys(score.metrics), warnings=(UNTRAINED,)), None
        metrics = {**score.metrics, **figures.metrics}
        warnings = (*entry.warnings, *warnings_of(predictions), *score.warnings, *figures.warnings)
        if all(answer == [] for answer in group[0].values.values()):
            warnings += ("every answer was empty: it found nothing in any frame",)
        # Memory and CPU time are counted once for a whole record, and so say nothing of its repetitions' noise.
        own = {key: value for key, value in metrics.items() if not runs or key not in _OF_A_WHOLE_RECORD}
        parts = [_time_of(one, metrics["power_w"]) for one in group] if len(group) > 1 else [own]
        seconds = [[one.seconds.get(frame, np.nan) for frame in judge.frame_ids] for one in group]
        scored = replace(entry, metrics=metrics, warnings=warnings, score=score if score.metrics else None)
        runs.append(_Run(scored, own, parts, np.array(seconds)))
    return runs


def _timed_differently(rules: Rules, record: Record) -> str | None:
    """Why a run's speed and energy cannot make a total under these rules."""
    timing = rules.timing
    if not ranks_by_device(rules):
        return None
    if record.facts.decoding_timed != timing.decoding_timed:
        how = f"decoding was {'on' if record.facts.decoding_timed else 'off'} the clock"
    elif record.facts.batch_frames > timing.batch_frames:
        how = f"in batches of {record.facts.batch_frames:,}, but the limit is {timing.batch_frames:,}"
    else:
        return None
    return f"was timed differently from what {rules.name} asks here ({how}); run it again under these rules"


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
    meter, span = record.facts.meter, (record.calls.start_s[:1], np.array([record.end_s]))
    if meter.provenance.kind != "measured":
        return False
    try:
        check_trace(record.trace(), meter, *span)
        require_life(record.trace(), meter, record.calls.start_s, record.calls.end_s)
    except UnmeasurableError:
        return True
    return any(session.meter_fault for session in record.facts.sessions)
