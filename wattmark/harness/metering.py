"""What a run adds so that its meter has enough to read: rests, and steady passes over frames that it has scored."""

from collections.abc import Callable
from itertools import islice

import msgspec
import numpy as np
from msgspec.structs import replace

from wattmark.core.columns import Floats
from wattmark.core.progress import Progress
from wattmark.core.runs import MeterFacts, Phase, Stretch, Trace
from wattmark.core.tasks import Request
from wattmark.harness.job import Job
from wattmark.harness.journal import Recorder
from wattmark.harness.process import Process, SubmissionFailedError
from wattmark.records.energy import PowerCurve, mean_power_w, total_power
from wattmark.records.own_energy import own_energy
from wattmark.records.record import Record
from wattmark.records.timeline import burst_starts

FIRST_REST_S, FIRST_REST_INTERVALS = 1.0, 3
REST_S, REST_INTERVALS = 1.5, 5
LAP_S = 0.5
"""A steady pass repeats the first calls that took about this long, so that it has laps to compare."""
FIRST_PASS_S, FIRST_PASS_INTERVALS, LONGER_BY = 3.0, 12, 2.5
FEWEST_LAPS, FEWEST_LAPS_WITHIN_S = 4, 20.0
BLIND_PASSES, LONG_BURST_INTERVALS = 2, 30
LONGEST_REST_S = 30.0
"""How long work that was left on an accelerator is waited for."""
AT_REST_WITHIN = 0.15


def is_paced(meter: MeterFacts) -> bool:
    return meter.provenance.kind == "measured" or meter.interval_s is not None


def as_found(meter: MeterFacts, trace: Trace) -> MeterFacts:
    """A `command` meter need not say how often it reports."""
    return (
        replace(meter, interval_s=PowerCurve.of(trace, meter.total).usual_interval_s(meter))
        if len(trace.time_s)
        else meter
    )


def first_rest_s(meter: MeterFacts) -> float:
    return max(FIRST_REST_S, FIRST_REST_INTERVALS * (meter.interval_s or 0))


def rest_s(meter: MeterFacts) -> float:
    return max(REST_S, REST_INTERVALS * (meter.interval_s or 0))


def pass_s(meter: MeterFacts, earlier_passes: int, lap_s: float) -> float:
    first_s = max(FIRST_PASS_S, FIRST_PASS_INTERVALS * (meter.interval_s or 0), meter.min_run_s)
    return max(first_s * LONGER_BY**earlier_passes, min(FEWEST_LAPS * lap_s, FEWEST_LAPS_WITHIN_S))


def wants_blind_pass(meter: MeterFacts, earlier_passes: int, burst_s: float) -> bool:
    """For an external meter, whose readings come only afterwards."""
    return earlier_passes < BLIND_PASSES and burst_s < LONG_BURST_INTERVALS * (meter.interval_s or 0)


def copies_in_pass(earlier_passes: int) -> int:
    """The second pass puts each frame in place several times, which shows what power that draws."""
    return 4 if earlier_passes == 1 else 1


def lap_calls(seconds: Floats) -> int:
    return min(len(seconds), int(np.searchsorted(np.cumsum(seconds), LAP_S)) + 1)


def least_w(trace: Trace, meter: MeterFacts, since_s: float) -> float:
    """The lower quartile of the readings since then: NaN where there is none."""
    time_s, power_w = total_power(trace, meter)
    power_w = power_w[(time_s >= since_s) & np.isfinite(power_w)]
    return float(np.percentile(power_w, 25)) if len(power_w) else np.nan


def at_rest(trace: Trace, meter: MeterFacts, rest_w: float) -> bool:
    """Whether the power is back where it was before the first call, or cannot be told."""
    if not len(trace.time_s):
        return True
    return not least_w(trace, meter, trace.time_s[-1] - rest_s(meter) / 2) > (1 + AT_REST_WITHIN) * rest_w


class Metering:
    def __init__(self, job: Job, recorder: Recorder, progress: Progress, paced: bool) -> None:
        self._job, self._recorder, self._journal, self._progress = job, recorder, recorder.journal, progress
        self._meter = self._journal.facts.meter
        self._live = self._meter.provenance.kind == "measured"
        self._rest_w = np.nan
        self.paced = paced and is_paced(self._meter)

    def measure_idle(self) -> None:
        if self._job.settings.idle_s and self._live:
            self._progress("Measuring idle power", 0, 0)
            if samples := self._recorder.ask("rest", seconds=self._job.settings.idle_s)["samples"]:
                time_s = np.array([time_s for time_s, _ in samples])
                rails = np.array([values for _, values in samples], dtype=float).T
                trace = Trace(time_s, dict(zip(self._meter.rails, rails, strict=True)))
                self._journal.update_session(idle_power_w=mean_power_w(trace, self._meter, time_s[0], time_s[-1]))

    def rest_before_calls(self) -> None:
        if self.paced:
            start_s = self._rest(first_rest_s)
            self._rest_w = least_w(self._record().trace(), self._meter, start_s)

    def rest_after_calls(self) -> None:
        """Until the power is back where it was, so that work left on an accelerator is seen to its end."""
        if self.paced:
            deadline_s = self._rest(rest_s) + LONGEST_REST_S
            while self._reading() and not at_rest(self._record().trace(), self._meter, self._rest_w):
                if self._rest(rest_s) > deadline_s:
                    break

    def wants_pass(self, repetition: int) -> bool:
        """Repetitions that make one figure are judged together after the last."""
        record, pooled = self._record(), self._job.rules.task.pools_repetitions
        if not self.paced or (pooled and repetition < record.facts.repetitions - 1):
            return False
        calls, phases = record.timed(None if pooled else repetition)
        if self._live:
            sessions = record.facts.sessions
            return self._reading() and own_energy(record.trace(), self._meter, calls, phases, sessions).wants_pass
        burst_s = calls.seconds.sum() / len(burst_starts(calls))
        return wants_blind_pass(self._meter, sum(phase.kind == "steady" for phase in phases), burst_s)

    def add_passes(self, process: Process, repetition: int, first_stage: list[Request]) -> None:
        """The harness asked for these calls, so a failure in them is no outcome of the run."""
        self._recorder.charging = False
        try:
            while self.wants_pass(repetition):
                self._steady_pass(process, repetition, first_stage)
                self._rest(rest_s)
        except SubmissionFailedError as failed:
            self._journal.warn(f"when frames were shown again for the meter, it {failed.failure.reason}")

    def _steady_pass(self, process: Process, repetition: int, first_stage: list[Request]) -> None:
        record = self._record()
        earlier = sum(phase.kind == "steady" for phase in record.timed(repetition)[1])
        frame_s, frame_cpu_s = _by_frame(record, repetition, sum(len(call.frames) for call in first_stage))
        ends = np.cumsum([len(call.frames) for call in first_stage])
        lap = first_stage[: lap_calls(np.diff(np.cumsum(frame_s)[ends - 1], prepend=0))]
        frames, copies = int(ends[len(lap) - 1]), copies_in_pass(earlier)
        scored = sum(frame_s[:frames]), sum(frame_cpu_s[:frames])

        self._progress("Showing frames again for the meter", 0, 0)
        rows = process.repeat(lap, pass_s(self._paced(), earlier, scored[0]), copies)
        shift_s = self._recorder.shift_s
        shifted = [row | {"start_s": row["start_s"] + shift_s, "end_s": row["end_s"] + shift_s} for row in rows]
        stretches = msgspec.convert(shifted, tuple[Stretch, ...])
        span_s = stretches[0].start_s, stretches[-1].end_s
        self._journal.add_phase(Phase("steady", repetition, *span_s, stretches, copies, len(lap), frames, *scored))

    def _rest(self, length_s: Callable[[MeterFacts], float]) -> float:
        """Returns when it began."""
        self._progress("Letting the meter settle", 0, 0)
        reply = self._recorder.ask("rest", seconds=length_s(self._paced()))
        self._recorder.add_rest(reply["start_s"], reply["end_s"])
        return float(reply["start_s"] + self._recorder.shift_s)

    def _paced(self) -> MeterFacts:
        """With the interval at which the readings really come."""
        return as_found(self._meter, self._record().trace()) if self._live else self._meter

    def _reading(self) -> bool:
        return self._live and not self._journal.facts.sessions[-1].meter_fault

    def _record(self) -> Record:
        return Record(self._journal.folder, self._journal.facts)


def _by_frame(record: Record, repetition: int, frames: int) -> tuple[list[float], list[float]]:
    """The seconds and CPU seconds of a repetition's first frames. A batch may have been of another size then."""
    calls = (call for call in record.lines() if call.repetition == repetition)
    shares = ((call, len(call.frames)) for call in calls for _ in call.frames)
    rows = [((call.end_s - call.start_s) / size, call.cpu_seconds / size) for call, size in islice(shares, frames)]
    return [seconds for seconds, _ in rows], [cpu_seconds for _, cpu_seconds in rows]
