"""One unbroken stretch of a run: repetitions of the workload under a running meter, written to the journal."""

import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from wattmark.core.progress import Progress
from wattmark.core.runs import Conditions, Session, Trace
from wattmark.core.workload import Clip, Workload
from wattmark.harness import plan
from wattmark.harness.frames import generated_frame, marked_xywh
from wattmark.harness.job import Job
from wattmark.harness.journal import Journal
from wattmark.harness.link import Link, Message
from wattmark.harness.power.energy import mean_power_w
from wattmark.harness.process import Process
from wattmark.harness.record import Call
from wattmark.harness.settings import TRACKER_REPETITIONS


class RunSession:
    def __init__(self, job: Job, link: Link, journal: Journal, progress: Progress) -> None:
        self._job, self._link, self._journal, self._progress = job, link, journal, progress
        self._name = job.package.manifest.name
        self._limits = job.settings.limits(link.machine.memory_bytes)
        self._earlier_cpu_s = journal.facts.cpu_seconds
        self._placed = self._place([(frame.file, frame.sha256) for frame in job.frames.frames])
        self._sources = self._place([(file.path, file.sha256) for file in job.package.files if file.link is None])

        asked_at, now_s, answered_at = time.time(), link.ask("clock")["now_s"], time.time()
        self._shift_s = journal.next_session_s - now_s
        journal.add_session(Session(started_at=(asked_at + answered_at) / 2, start_s=journal.next_session_s))

    def begin(self) -> None:
        self._journal.update_session(before=msgspec.convert(self._ask("begin")["conditions"], Conditions))

    def run(self) -> None:
        """Raises SubmissionFailedError, after which `finish` still applies."""
        repetition, first = 0, True
        while repetition < self._journal.facts.repetitions:
            order = plan.frame_order(self._job.frames.workload, self._journal.facts.order_seed + repetition)
            done = self._journal.done.get(repetition, 0)
            if done < len(order):
                self._rest(measure_idle=first)
                self._repeat(repetition, order, done)
                self._stop()
                first = False
            repetition += 1

    def finish(self) -> None:
        self._stop()
        self._journal.update_session(after=msgspec.convert(self._ask("finish")["conditions"], Conditions))

    def _repeat(self, repetition: int, order: list[int], done: int) -> None:
        """Each repetition has a fresh process, so that none can profit from having seen the frames."""
        job, journal = self._job, self._journal
        self._progress(f"Starting {self._name}", 0, 0)
        process = Process(job, self._ask, self._sources, self._limits)
        if job.rules.task == "track" and job.settings.repeats is None and not journal.done and repetition == 0:
            journal.update(repetitions=1 if process.deterministic else TRACKER_REPETITIONS)
        journal.update(warnings=tuple(dict.fromkeys((*journal.facts.warnings, *process.warnings))))
        journal.save()
        if job.settings.warm_up:
            self._warm_up(process)

        workload, frames = job.frames.workload, job.frames.frames
        calls = plan.requests(workload, frames, order[done:], process.batch_frames, self._batch_memory_bytes)
        total, done = len(order) * journal.facts.repetitions, len(order) * repetition + done
        self._progress(self._name, done, total)
        for burst in process.feed(calls, frames, self._placed, timed=True):
            journal.add_calls(
                [
                    Call(
                        repetition,
                        call.start_s + self._shift_s,
                        call.end_s + self._shift_s,
                        call.cpu_seconds,
                        [workload.ids[index] for index in call.request.frames],
                        msgspec.Raw(msgspec.json.encode(call.answers)),
                    )
                    for call in burst
                ]
            )
            done += sum(len(call.request.frames) for call in burst)
            self._progress(self._name, done, total)

    def _warm_up(self, process: Process) -> None:
        """On a generated frame: a real one would be seen off the clock."""
        like, count = self._job.frames.frames[0], self._job.settings.warm_up
        with tempfile.TemporaryDirectory(prefix="wattmark-warm-up-") as folder:
            frame = generated_frame(Path(folder, f"frame{like.suffix}"), like.width, like.height)
            placed = list(self._link.place([(frame.file, frame.sha256)]))
            box = marked_xywh(like.width, like.height)
            workload = Workload(self._job.rules.task, (), (), (Clip("", 0, count, box),))
            frames = [frame] * count
            calls = plan.requests(workload, frames, range(count), process.batch_frames, self._batch_memory_bytes)
            for _ in process.feed(calls, frames, placed * count, timed=False):
                self._progress(f"Warming up {self._name}", 0, 0)

    @property
    def _batch_memory_bytes(self) -> int:
        return min(self._link.machine.memory_bytes, int(self._limits["memory_bytes"] or 0))

    def _rest(self, measure_idle: bool) -> None:
        settings, meter = self._job.settings, self._journal.facts.meter
        if settings.cool_down_s:
            self._progress("Cooling down", 0, 0)
            self._ask("rest", seconds=settings.cool_down_s)
        if measure_idle and settings.idle_s and meter.provenance.kind == "measured":
            self._progress("Measuring idle power", 0, 0)
            samples = self._ask("rest", seconds=settings.idle_s)["samples"]
            if samples:
                time_s = np.array([time_s for time_s, _ in samples])
                rails = np.array([values for _, values in samples], dtype=float).T
                trace = Trace(time_s, dict(zip(meter.rails, rails, strict=True)))
                self._journal.update_session(idle_power_w=mean_power_w(trace, meter, time_s[0], time_s[-1]))

    def _stop(self) -> None:
        self._ask("stop")
        self._earlier_cpu_s = self._journal.facts.cpu_seconds

    def _place(self, files: list[tuple[Path, str]]) -> list[str]:
        placed: list[str] = []
        for path in self._link.place(files):
            placed.append(path)
            if not self._link.target.is_local:
                self._progress(f"Copying to {self._link.target.name}", len(placed), len(files))
        return placed

    def _ask(self, do: str, **order: Any) -> Message:
        """Every reply also brings whatever has been sampled, printed and used since the one before."""
        reply, journal = self._link.ask(do, **order), self._journal
        samples: Iterable[Any] = reply.get("samples", ())
        journal.add_samples((time_s + self._shift_s, values) for time_s, values in samples)
        journal.add_log(reply.get("log", ""))
        if reply.get("meter_fault"):
            journal.update_session(meter_fault=reply["meter_fault"])
        if "cpu_seconds" in reply:
            peak = max(journal.facts.peak_memory_bytes, reply["peak_memory_bytes"])
            journal.update(peak_memory_bytes=peak, cpu_seconds=self._earlier_cpu_s + reply["cpu_seconds"])
        return reply
