"""One unbroken stretch of a run: repetitions of the workload under a running meter, written to the journal."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from wattmark.core.progress import Progress
from wattmark.core.runs import Conditions
from wattmark.core.workload import Clip, Workload
from wattmark.harness import plan
from wattmark.harness.frames import generated_frame, marked_xywh
from wattmark.harness.job import Job
from wattmark.harness.journal import Journal
from wattmark.harness.link import Link
from wattmark.harness.metering import Metering
from wattmark.harness.process import Process
from wattmark.harness.record import Call, Record
from wattmark.harness.recorder import Recorder
from wattmark.harness.replies import SubmissionFailedError
from wattmark.harness.settings import TRACKER_REPETITIONS

BATCH_SHRINKS_BY = 4


class RunSession:
    def __init__(self, job: Job, link: Link, journal: Journal, progress: Progress, scratch: Path) -> None:
        self._job, self._link, self._journal, self._progress = job, link, journal, progress
        self._name = job.package.manifest.name
        self._limits = job.settings.limits(link.machine.memory_bytes)
        self._memory_bytes = min(link.machine.memory_bytes, int(self._limits["memory_bytes"] or 0))
        self._batch_frames, self._warm_up_frames = job.rules.timing.batch_frames, job.settings.warm_up
        self._largest_batch, self._warming_up = 1, False
        # The warm-up's frame comes last. It is generated, since a real one would be seen off the clock.
        like = job.frames.frames[0]
        self._frames = [*job.frames.frames, generated_frame(scratch / f"frame{like.suffix}", like.width, like.height)]
        self._placed = self._place([(frame.file, frame.sha256) for frame in self._frames])
        self._sources = self._place([(file.path, file.sha256) for file in job.package.files if file.link is None])
        self._recorder = Recorder(link, journal)
        self._metering = Metering(job, self._recorder, progress)

    def begin(self) -> None:
        self._journal.update_session(before=msgspec.convert(self._recorder.ask("begin")["conditions"], Conditions))

    def run(self) -> None:
        """Raises SubmissionFailedError, after which `finish` still applies."""
        repetition, first, frames = 0, True, len(self._job.frames.frames)
        while repetition < self._journal.facts.repetitions:
            if self._journal.done.get(repetition, 0) < frames or self._metering.wants_pass(repetition):
                if self._job.settings.cool_down_s:
                    self._progress("Cooling down", 0, 0)
                    self._recorder.ask("rest", seconds=self._job.settings.cool_down_s)
                if first:
                    self._metering.measure_idle()
                self._repeat_forgiving(repetition)
                first = False
            repetition += 1

    def finish(self) -> None:
        self._recorder.stop_process()
        self._journal.update_session(after=msgspec.convert(self._recorder.ask("finish")["conditions"], Conditions))

    def _repeat_forgiving(self, repetition: int) -> None:
        """The warm-up and the size of a batch are our choices, so neither may fail a submission."""
        while True:
            try:
                self._repeat(repetition)
                return self._recorder.stop_process()
            except SubmissionFailedError as failed:
                if (failed.too_large or failed.status == "out_of_memory") and self._largest_batch > 1:
                    self._batch_frames = max(1, self._largest_batch // BATCH_SHRINKS_BY)
                    self._journal.warn(f"in batches of {self._largest_batch:,} it {failed}, so it got smaller ones")
                elif self._warming_up and failed.status in ("crashed", "invalid"):
                    self._warm_up_frames = 0
                else:
                    raise
            self._recorder.stop_process()

    def _repeat(self, repetition: int) -> None:
        """Each repetition has a fresh process, so that none can profit from having seen the frames."""
        workload, journal = self._job.frames.workload, self._journal
        order = plan.frame_order(workload, journal.facts.order_seed + repetition)
        process, staging = self._start(repetition, order)
        self._metering.rest_before_calls()
        calls = self._requests(workload, order[journal.done.get(repetition, 0) :], process)
        self._show_progress(repetition)
        for burst in process.feed(staging.stages(calls, varied=self._metering.paced), timed=True):
            journal.add_calls(
                [
                    Call(
                        repetition,
                        call.start_s + self._recorder.shift_s,
                        call.end_s + self._recorder.shift_s,
                        call.cpu_seconds,
                        [workload.ids[index] for index in call.request.frames],
                        msgspec.Raw(msgspec.json.encode(call.answers)),
                    )
                    for call in burst
                ]
            )
            self._show_progress(repetition)
        if process.warm_up_failed or self._warm_up_frames < self._job.settings.warm_up:
            journal.warn("it failed on the warm-up's generated frame, so some of its loading may have been timed")
        self._metering.rest_after_calls()
        if self._metering.paced:
            first_stage, _ = next(staging.stages(self._requests(workload, order, process)))
            self._metering.add_passes(process, repetition, first_stage)

    def _start(self, repetition: int, order: list[int]) -> tuple[Process, plan.Staging]:
        """A process that has loaded and warmed up. What earlier ones of this repetition took counts to its timeout."""
        job, journal = self._job, self._journal
        self._progress(f"Starting {self._name}", 0, 0)
        self._largest_batch, self._warming_up = 1, False
        spent_s = Record(journal.folder, journal.facts).timed(repetition)[0].seconds.sum() if journal.done else 0.0
        process = Process(job, self._recorder.ask, self._frames, self._placed)
        start_s = process.start(self._sources, self._limits, float(spent_s))
        if job.rules.task == "track" and job.settings.repeats is None and not journal.done and repetition == 0:
            journal.update(repetitions=1 if process.deterministic else TRACKER_REPETITIONS)
        journal.warn(*process.warnings)
        journal.save()

        staging, warm_up = plan.Staging(self._frames, process.pixel_bytes, self._memory_bytes), self._warm_up(process)
        calls = warm_up + self._requests(job.frames.workload, order, process)
        calls += self._requests(job.frames.workload, order[journal.done.get(repetition, 0) :], process)
        self._largest_batch = max(len(call.frames) for call in calls)
        process.reserve(max(map(staging.call_bytes, calls)))
        self._warming_up = True
        for _ in process.feed(staging.stages(warm_up), timed=False):
            self._progress(f"Warming up {self._name}", 0, 0)
        self._warming_up = False
        loaded = process.end_loading()
        self._recorder.add_load(repetition, start_s, loaded.end_s, loaded.libraries)
        journal.update_session(round_trip_s=loaded.round_trip_s)
        return process, staging

    def _warm_up(self, process: Process) -> list[plan.Request]:
        """A tracker gets one frame more, for `init`."""
        generated, task, frame = len(self._frames) - 1, self._job.rules.task, self._frames[-1]
        calls = self._requests(Workload(task, (), ()), [generated] * self._warm_up_frames, process)
        if calls and task == "track":
            clip = Clip("", generated, generated + 1, marked_xywh(frame.width, frame.height))
            return self._requests(Workload(task, (), (), (clip,)), [generated], process) + calls
        return calls

    def _requests(self, workload: Workload, order: Sequence[int], process: Process) -> list[plan.Request]:
        batch_frames = self._batch_frames if process.batches else 1
        return list(plan.requests(workload, self._frames, order, batch_frames, self._memory_bytes))

    def _show_progress(self, repetition: int) -> None:
        frames = len(self._job.frames.frames)
        done = frames * repetition + self._journal.done.get(repetition, 0)
        self._progress(self._name, done, frames * self._journal.facts.repetitions)

    def _place(self, files: list[tuple[Path, str]]) -> list[str]:
        placed: list[str] = []
        for path in self._link.place(files):
            placed.append(path)
            if not self._link.target.is_local:
                self._progress(f"Copying to {self._link.target.name}", len(placed), len(files))
        return placed
