"""Running one job on its target, from taking the device to the finished record."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

import msgspec

from wattmark.core.errors import SetupError, listed
from wattmark.core.progress import Progress, silent
from wattmark.core.runs import MeterFacts, RunFacts, Runtime
from wattmark.core.version import VERSION
from wattmark.harness.job import Job
from wattmark.harness.journal import Journal, check_vacancy, sole_writer
from wattmark.harness.link import Link, LinkLostError, connect
from wattmark.harness.record import FORMAT, Record
from wattmark.harness.replies import SubmissionFailedError
from wattmark.harness.session import RunSession
from wattmark.harness.targets import Target

# How long an agent waits for a silent host before it ends the run and frees the device.
HOST_PATIENCE_S = 120

_SIZES: Final = ("parameters", "macs")


class RunInterruptedError(SetupError):
    """The harness or the target failed part-way, and the run can be resumed."""


def run_job(job: Job, folder: Path, *, overwrite: bool = False, progress: Progress = silent) -> Record:
    """Run the job, or resume it, into a record. A submission's failure is a record too."""
    check_vacancy(folder, overwrite)
    with connect(job.target) as link:
        while not link.ask("claim", patience_s=HOST_PATIENCE_S)["claimed"]:
            progress(f"Waiting for another run on {job.target.name}", 0, 0)
        facts = _equip(job, link, folder)
        with sole_writer(folder), tempfile.TemporaryDirectory(prefix="wattmark-warm-up-") as scratch:
            check_vacancy(folder, overwrite)
            journal = Journal(folder, facts, job.frames, overwrite)
            try:
                _conduct(RunSession(job, link, journal, progress, Path(scratch)), journal)
            except BaseException as error:
                with suppress(OSError):
                    journal.save()
                if isinstance(error, LinkLostError):
                    raise RunInterruptedError(f"{error}; give the same command again to resume the run") from None
                raise
    return Record(folder, journal.facts)


def _conduct(session: RunSession, journal: Journal) -> None:
    session.begin()
    try:
        session.run()
    except SubmissionFailedError as failed:
        session.finish()
        journal.finish(failed.status, failed.failure)
    else:
        session.finish()
        journal.finish("ok", None)


def survey(target: Target, *, isolation_only: bool = False) -> dict[str, Any]:
    """What the target is and what it offers: `machine`, `isolation`, `meters` and `runtimes`."""
    with connect(target) as link:
        return {"machine": link.machine, **link.ask("survey", isolation_only=isolation_only)}


def require_isolation(isolation: dict[str, str], target_name: str) -> None:
    if isolation["level"] == "none":
        raise SetupError(
            f"strangers' code is not run without isolation, and on the target {target_name} {isolation['detail']}. "
            'If you trust every submission, set isolation = "none"'
        )


def _equip(job: Job, link: Link, folder: Path) -> RunFacts:
    """Have the agent choose its meter and its sandbox; returns the facts that are known before the run."""
    settings, manifest = job.settings, job.package.manifest
    hidden = [str(path.resolve()) for path in (*job.hidden, folder)]
    reply = link.ask(
        "equip",
        meter=settings.meter,
        rails=job.rules.rails,
        isolation=settings.isolation,
        hidden=hidden,
        exposed=settings.expose,
        variables=job.variables,
    )
    isolation, warnings = reply["isolation"], reply["warnings"]
    if settings.isolation == "bubblewrap":
        require_isolation(isolation, job.target.name)
    if settings.isolation == "auto" and isolation["level"] == "none" and not job.package.is_reference:
        warnings.append(f"the submission ran without isolation: {isolation['detail']}")
    if resized := job.frames.resized_clips():
        warnings.append(f"the image changes size within {listed(resized)}; the labels' size is used to score it")
    return RunFacts(
        format=FORMAT,
        wattmark=VERSION,
        rules=job.rules.name,
        task=job.rules.task,
        status="harness_error",
        submission=job.package.identity,
        dataset=job.dataset,
        frames_sha256=job.frames.sha256,
        split=job.split,
        frames=len(job.frames.frames),
        repetitions=settings.repeats or 1,
        target=job.target.name,
        machine=link.machine,
        isolation=isolation["level"],
        meter=msgspec.convert(reply["meter"], MeterFacts),
        settings=settings.recorded(),
        order_seed=secrets.randbits(48),
        batch_frames=0,
        peak_memory_bytes=0,
        cpu_seconds=0.0,
        model={key: count for key in _SIZES if (count := getattr(manifest, key)) is not None},
        runtime=Runtime(environment=reply["environment"]),
        sessions=(),
        warnings=tuple(warnings),
    )
