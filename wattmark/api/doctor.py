"""The verb `doctor`: what a target offers, proved by tiny runs that take the same path as a contest's."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Literal

import msgspec

from wattmark.core.errors import SetupError
from wattmark.core.progress import Progress, silent
from wattmark.core.runs import Identity
from wattmark.files.scratch import scratch_folder
from wattmark.harness.agent.sandbox import NOT_INSTALLED
from wattmark.harness.bench import for_trial
from wattmark.harness.frames import generated_frames
from wattmark.harness.job import Job, RunSettings
from wattmark.harness.session import RunInterruptedError, run_job
from wattmark.harness.targets import LOCAL, Connection, Target
from wattmark.records.energy import total_power
from wattmark.records.record import Record
from wattmark.submissions.loading import open_submission
from wattmark.tasks.registry import find_rules

# These rules decode off the clock, so a run uses the decoder as well as the shim.
RULES = "dac-sdc-2022-fpga"
PLAIN, NETWORK = "centre-box", "skynet-mini"
NEWER_RUNTIME = "it needs a working onnxruntime 1.8 or later: pip install --upgrade onnxruntime"
FRAMES, IDLE_S = 2, 0.3


def doctor(
    target: str = LOCAL,
    *,
    python: str | None = None,
    env: Mapping[str, object] | None = None,
    meter: str = "auto",
    isolation: Literal["auto", "bubblewrap", "none"] = "auto",
    expose: Sequence[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """The target's `machine`, `isolation`, `meters` and `runtimes`, the meter that `auto` picks, and the `trials` run.

    It is `ready` if there are no `problems`. Those, and the `warnings`, each give a cause and its remedy.
    """
    settings = RunSettings.of(meter, isolation, None, None, 1, 1, 0, IDLE_S, expose)
    trials: list[dict[str, Any]] = []
    problems: list[str] = []
    warnings: list[str] = []
    with closing(Connection(Target.of(target, python, env))) as connection:
        progress(f"Looking at {connection.target.name}", 0, 0)
        found = msgspec.to_builtins(connection.survey(exposed=settings.expose))
        if found["isolation"]["level"] == "none" and isolation == "auto":
            (warnings if found["isolation"]["detail"] == NOT_INSTALLED else problems).append(
                found["isolation"]["detail"]
            )
        has_onnxruntime = any(row["name"] == "onnxruntime" and row["available"] for row in found["runtimes"])
        for reference in (PLAIN, NETWORK) if has_onnxruntime else (PLAIN,):
            trial = _trial(reference, connection, settings, progress)
            warnings += trial.pop("warnings")
            trials.append(trial)
            if trial["problem"]:
                problems.append(trial["problem"])
                break
    return {
        "target": connection.target.name,
        **found,
        "auto": next(row["name"] for row in found["meters"] if row["available"]),
        "trials": trials,
        "problems": problems,
        "warnings": list(dict.fromkeys(warnings)),
        "ready": not problems,
    }


def _trial(reference: str, connection: Connection, settings: RunSettings, progress: Progress) -> dict[str, Any]:
    rules = for_trial(find_rules(RULES))
    trial = {"submission": reference, "status": "harness_error", "isolation": None, "meter": None, "idle_power_w": None}
    with open_submission(reference, None) as submission, scratch_folder() as folder:
        frames = generated_frames(rules.task, folder, FRAMES)
        # Another edition's rails would hide what most rules measure.
        job = Job(
            replace(rules, rails=None), frames, Identity("generated", ""), submission, connection.target, settings
        )
        try:
            record = run_job(job, connection, folder / "record", progress=progress, paced=False)
        except SetupError as error:
            cause = error.__context__ if isinstance(error, RunInterruptedError) else error
            return trial | {"problem": str(cause), "warnings": ()}
        facts = record.facts
        return trial | {
            "status": facts.status,
            "isolation": facts.isolation,
            "meter": facts.meter.provenance.name,
            "idle_power_w": facts.sessions[0].idle_power_w,
            "problem": _problem(record),
            "warnings": facts.warnings,
        }


def _problem(record: Record) -> str | None:
    facts, meter = record.facts, record.facts.meter
    if facts.failure:
        detail = " ".join((facts.failure.detail or "it gave no details").split())
        remedy = NEWER_RUNTIME if facts.submission.name == NETWORK else "try --isolation none to rule out the sandbox"
        return f"{facts.submission.name} {facts.failure.reason} ({detail}); {remedy}"
    if meter.provenance.kind != "measured":
        return None
    fault = facts.sessions[0].meter_fault
    if not fault and not (total_power(record.trace(), meter)[1] > 0).any():
        fault = "it read no power at all"
    return fault and f"the meter {meter.provenance.name} failed ({fault}); fix it, or choose another with --meter"
