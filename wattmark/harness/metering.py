"""What a run adds so that its meter has enough to read: rests, and steady passes over frames that it has scored."""

from collections.abc import Callable
from itertools import islice

import msgspec
import numpy as np

from wattmark.core.progress import Progress
from wattmark.core.runs import MeterFacts, Phase, Stretch, Trace
from wattmark.harness import pacing
from wattmark.harness.job import Job
from wattmark.harness.plan import Request
from wattmark.harness.power.energy import mean_power_w
from wattmark.harness.power.own_energy import own_energy
from wattmark.harness.power.timeline import burst_starts
from wattmark.harness.process import Process
from wattmark.harness.record import Record
from wattmark.harness.recorder import Recorder
from wattmark.harness.replies import SubmissionFailedError


class Metering:
    def __init__(self, job: Job, recorder: Recorder, progress: Progress) -> None:
        self._job, self._recorder, self._journal, self._progress = job, recorder, recorder.journal, progress
        self._meter = self._journal.facts.meter
        self._live = self._meter.provenance.kind == "measured"
        self._rest_w = np.nan
        self.paced = pacing.is_paced(self._meter)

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
            start_s = self._rest(pacing.first_rest_s)
            self._rest_w = pacing.least_w(self._record().trace(), self._meter, start_s)

    def rest_after_calls(self) -> None:
        """Until the power is back where it was, so that work left on an accelerator is seen to its end."""
        if self.paced:
            deadline_s = self._rest(pacing.rest_s) + pacing.LONGEST_REST_S
            while self._reading() and not pacing.at_rest(self._record().trace(), self._meter, self._rest_w):
                if self._rest(pacing.rest_s) > deadline_s:
                    break

    def wants_pass(self, repetition: int) -> bool:
        """A tracker's repetitions make one figure, and so are judged together after the last."""
        record, pooled = self._record(), self._job.rules.task == "track"
        if not self.paced or (pooled and repetition < record.facts.repetitions - 1):
            return False
        calls, phases = record.timed(None if pooled else repetition)
        if self._live:
            sessions = record.facts.sessions
            return self._reading() and own_energy(record.trace(), self._meter, calls, phases, sessions).wants_pass
        burst_s = calls.seconds.sum() / len(burst_starts(calls))
        return pacing.wants_blind_pass(self._meter, sum(phase.kind == "steady" for phase in phases), burst_s)

    def add_passes(self, process: Process, repetition: int, first_stage: list[Request]) -> None:
        """The harness asked for these calls, so a failure in them is no outcome of the run."""
        self._recorder.charging = False
        try:
            while self.wants_pass(repetition):
                self._steady_pass(process, repetition, first_stage)
                self._rest(pacing.rest_s)
        except SubmissionFailedError as failed:
            self._journal.warn(f"when frames were shown again for the meter, it {failed.failure.reason}")

    def _steady_pass(self, process: Process, repetition: int, first_stage: list[Request]) -> None:
        record = self._record()
        earlier = sum(phase.kind == "steady" for phase in record.timed(repetition)[1])
        frame_s, frame_cpu_s = _by_frame(record, repetition, sum(len(call.frames) for call in first_stage))
        ends = np.cumsum([len(call.frames) for call in first_stage])
        lap = first_stage[: pacing.lap_calls(np.diff(np.cumsum(frame_s)[ends - 1], prepend=0))]
        frames, copies = int(ends[len(lap) - 1]), pacing.copies(earlier)
        scored = sum(frame_s[:frames]), sum(frame_cpu_s[:frames])

        self._progress("Showing frames again for the meter", 0, 0)
        rows = process.repeat(lap, pacing.pass_s(self._paced(), earlier, scored[0]), copies)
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
        return pacing.as_found(self._meter, self._record().trace()) if self._live else self._meter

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
