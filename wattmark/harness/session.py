"""Running one job on its target: taking the device, the repetitions under a running meter, the finished record."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

import msgspec

from wattmark.core.errors import SetupError, listed
from wattmark.core.progress import WARNING, Progress, silent
from wattmark.core.runs import Conditions, MeterFacts, RunFacts, Runtime
from wattmark.core.tasks import Request, Workload
from wattmark.core.version import VERSION
from wattmark.files.scratch import scratch_folder
from wattmark.harness import plan
from wattmark.harness.frames import Frame, generated_frame, marked_xywh
from wattmark.harness.job import Job
from wattmark.harness.journal import Journal, Recorder
from wattmark.harness.metering import Metering
from wattmark.harness.process import Process, SubmissionFailedError, raise_failure
from wattmark.harness.targets import Connection, Link, LinkLostError
from wattmark.records.record import FORMAT, Call, Record
from wattmark.records.store import check_vacancy, sole_writer
from wattmark.submissions.packages import REQUIREMENTS

# How long an agent waits for a silent host before it ends the run and frees the device.
HOST_PATIENCE_S = 120

_SIZES: Final = ("parameters", "macs")

BATCH_SHRINKS_BY = 4


class RunInterruptedError(SetupError):
    """The harness or the target failed part-way, and the run can be resumed."""


def run_job(
    job: Job,
    connection: Connection,
    folder: Path,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    paced: bool = True,
) -> Record:
    """Run the job, or resume it, into a record. A submission's failure is a record too.

    Unless it is `paced`, the meter samples but gets no rests or steady passes: enough to prove it, not for energy.
    """
    check_vacancy(folder, overwrite)
    with connection.link() as link:
        while not link.ask("claim", patience_s=HOST_PATIENCE_S)["claimed"]:
            progress(f"Waiting for another run on {job.target.name}", 0, 0)
        facts = _equip(job, link, folder, progress)
        with sole_writer(folder), scratch_folder() as scratch:
            check_vacancy(folder, overwrite)
            journal = Journal(folder, facts, job.frames, overwrite)
            try:
                _conduct(RunSession(job, link, journal, progress, scratch, paced), journal)
            except BaseException as error:
                with suppress(OSError):
                    journal.save()
                if isinstance(error, LinkLostError):
                    raise RunInterruptedError(f"{error}; give the same command again to resume the run") from None
                raise
    return Record(folder, journal.facts, job.rules.task.answer)


def _conduct(session: "RunSession", journal: Journal) -> None:
    session.begin()
    try:
        session.run()
    except SubmissionFailedError as failed:
        session.finish()
        journal.finish(failed.status, failed.failure)
    else:
        session.finish()
        journal.finish("ok", None)


def require_isolation(isolation: dict[str, str], target_name: str) -> None:
    if isolation["level"] == "none":
        raise SetupError(
            f"strangers' code is not run without isolation, and on the target {target_name} {isolation['detail']}. "
            'If you trust every submission, set isolation = "none"'
        )


def _equip(job: Job, link: Link, folder: Path, progress: Progress) -> RunFacts:
    """Have the agent choose its meter and its sandbox; returns the facts that are known before the run."""
    settings, manifest = job.settings, job.submission.manifest
    hidden = [str(path.resolve()) for path in (*job.hidden, folder)]
    reply = link.ask(
        "equip",
        meter=job.auto_meter if settings.meter == "auto" else settings.meter,
        rails=job.rules.rails,
        isolation=settings.isolation,
        hidden=hidden,
        exposed=settings.expose,
        variables=job.variables,
        named=list(dict(job.target.env)),
    )
    isolation, warnings = reply["isolation"], reply["warnings"]
    if settings.isolation == "bubblewrap":
        require_isolation(isolation, job.target.name)
    if settings.isolation == "auto" and isolation["level"] == "none" and not job.submission.is_reference:
        if job.submission.is_zip:
            raise SetupError(
                f"a zip is not run without isolation, and on the target {job.target.name} {isolation['detail']}. "
                "If you trust it, give --isolation none"
            )
        progress(f"{WARNING}{manifest.name} is about to run without isolation", 0, 0)
        warnings.append(f"the submission ran without isolation: {isolation['detail']}")
    if manifest.brings_python and job.submission.lists_requirements:
        warnings.append(f"it brings its own Python, so nothing of its {REQUIREMENTS} is installed or checked")
    if resized := job.frames.resized_clips():
        warnings.append(f"the image changes size within {listed(resized)}; the labels' size is used to score it")
    return RunFacts(
        format=FORMAT,
        wattmark=VERSION,
        rules=job.rules.name,
        task=job.rules.task.name,
        status="harness_error",
        submission=job.submission.identity,
        dataset=job.dataset,
        frames_sha256=job.frames.sha256,
        split=job.split,
        frames=len(job.frames.frames),
        repetitions=settings.repeats or 1,
        target=job.target.name,
        board=job.board,
        machine=link.machine,
        isolation=isolation["level"],
        meter=msgspec.convert(reply["meter"], MeterFacts),
        settings=job.recorded_settings(),
        order_seed=secrets.randbits(48),
        batch_frames=0,
        peak_memory_bytes=0,
        cpu_seconds=0.0,
        model={key: count for key in _SIZES if (count := getattr(manifest, key)) is not None},
        runtime=Runtime(environment=reply["environment"]),
        sessions=(),
        warnings=tuple(warnings),
    )


class RunSession:
    def __init__(self, job: Job, link: Link, journal: Journal, progress: Progress, scratch: Path, paced: bool) -> None:
        self._job, self._link, self._journal, self._progress = job, link, journal, progress
        self._name = job.submission.manifest.name
        self._limits = job.settings.limits(link.machine.memory_bytes)
        self._memory_bytes = min(link.machine.memory_bytes, int(self._limits["memory_bytes"] or 0))
        self._batch_frames, self._warm_up_frames = job.rules.timing.batch_frames, job.settings.warm_up
        self._largest_batch, self._warming_up = 1, False
        # The warm-up's frame comes last. It is generated, since a real one would be seen off the clock.
        like = job.frames.frames[0]
        self._frames = [*job.frames.frames, generated_frame(scratch / f"frame{like.suffix}", like.width, like.height)]
        self._placed = self._place([(frame.file, frame.sha256) for frame in self._frames])
        self._sources = self._place([(file.path, file.sha256) for file in job.submission.files if file.link is None])
        self._recorder = Recorder(link, journal)
        self._metering = Metering(job, self._recorder, progress, paced)

    def begin(self) -> None:
        self._journal.update_session(before=msgspec.convert(self._recorder.ask("begin")["conditions"], Conditions))

    def run(self) -> None:
        """Raises SubmissionFailedError, after which `finish` still applies."""
        repetition, first, frames = 0, True, len(self._job.frames.frames)
        self._install()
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

    def _install(self) -> None:
        submission, wheels = self._job.submission, self._job.wheels
        if submission.requirements:
            placed = self._place([(wheel.path, wheel.sha256) for wheel in wheels])
            self._progress(f"Installing the packages of {self._name}", 0, 0)
            files = [(wheel.name, wheel.sha256, source) for wheel, source in zip(wheels, placed, strict=True)]
            order = {"requirements": submission.requirements, "wheels": files, "python": submission.manifest.python}
            raise_failure(self._recorder.ask("install", **order))

    def _repeat_forgiving(self, repetition: int) -> None:
        """The warm-up and the size of a batch are our choices, so neither may fail a submission."""
        while True:
            try:
                self._repeat(repetition)
                return self._recorder.stop_process()
            except SubmissionFailedError as failed:
                if (failed.too_large or failed.status == "out_of_memory") and self._largest_batch > 1:
                    self._batch_frames = max(1, self._largest_batch // BATCH_SHRINKS_BY)
                    self._journal.warn(f"in batches of {self._largest_batch:,} it {failed}, so it got smaller batches")
                elif self._warming_up and failed.status in ("crashed", "invalid"):
                    self._warm_up_frames = 0
                else:
                    raise
            self._recorder.stop_process()

    def _repeat(self, repetition: int) -> None:
        """Each repetition has a fresh process, so that none can profit from having seen the frames."""
        workload, journal = self._job.frames.workload, self._journal
        order = plan.frame_order(self._job.rules.task, workload, journal.facts.order_seed + repetition)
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
        process = Process(job, self._recorder.ask, self._frames, self._placed, paced=self._metering.paced)
        start_s = process.start(self._sources, self._limits, float(spent_s))
        if job.settings.repeats is None and not journal.done and repetition == 0:
            journal.update(repetitions=1 if process.deterministic else job.rules.task.repetitions)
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

    def _warm_up(self, process: Process) -> list[Request]:
        """Calls on the generated frame. A clip gets one frame more, since its first only starts it."""
        generated, frame, count = len(self._frames) - 1, self._frames[-1], self._warm_up_frames
        if not count:
            return []
        clips = self._job.rules.task.generated_clips(count + 1, marked_xywh(frame.width, frame.height))
        count += len(clips)
        calls = self._requests(Workload((), (), clips), range(count), process, [frame] * count)
        return [Request([generated] * len(call.frames), call.fields) for call in calls]

    def _requests(
        self, workload: Workload, order: Sequence[int], process: Process, frames: Sequence[Frame] | None = None
    ) -> list[Request]:
        batch_frames = self._batch_frames if process.batches else 1
        batches = plan.batches(frames or self._frames, order, batch_frames, self._memory_bytes)
        return list(self._job.rules.task.requests(workload, batches, batch_frames > 1))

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
