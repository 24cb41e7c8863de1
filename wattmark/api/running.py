"""The verbs that start something on a target: `run` and `check`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import AnyPath, ReadOptions, Rules
from wattmark.core.runs import Identity, RunFacts
from wattmark.files.scratch import scratch_folder
from wattmark.files.writing import new_folder
from wattmark.harness.bench import TRIAL_FRAMES, Bench, for_trial
from wattmark.harness.frames import generated_frames
from wattmark.harness.job import Job, RunSettings
from wattmark.harness.judge import UNTRAINED
from wattmark.harness.session import run_job
from wattmark.harness.targets import LOCAL, Connection, Target
from wattmark.ranking.ranks import check_field
from wattmark.records.store import check_vacancy
from wattmark.submissions.loading import name_or_path, open_submission, write_submission
from wattmark.submissions.packages import Wheels
from wattmark.tasks.registry import choose_rules, find_rules, usual_rules


@dataclass(frozen=True)
class Checked:
    facts: RunFacts
    log: str
    warnings: tuple[str, ...]
    """What is allowed but looks like a slip."""


def run(
    rules: str | Rules,
    dataset: AnyPath,
    submission: AnyPath,
    out: AnyPath | None = None,
    *,
    target: str = LOCAL,
    python: str | None = None,
    env: Mapping[str, object] | None = None,
    options: Mapping[str, object] | None = None,
    limit: int | None = None,
    wheels: AnyPath | None = None,
    iou: float | None = None,
    formula: str | None = None,
    lowest_wins: bool = False,
    batch_frames: int | None = None,
    decoding_timed: bool | None = None,
    mean_energy_j: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    split: str | None = None,
    truth_format: str | None = None,
    results_format: str | None = None,
    class_names: AnyPath | None = None,
    results_class_names: AnyPath | None = None,
    images: AnyPath | None = None,
    image_size: str | None = None,
    meter: str = "auto",
    isolation: Literal["auto", "bubblewrap", "none"] = "auto",
    timeout_s: float | None = None,
    memory_limit_mib: int | None = None,
    repeats: int | None = None,
    warm_up: int = 1,
    cool_down_s: float = 0.0,
    idle_s: float = 1.0,
    expose: Sequence[str] | None = None,
) -> Entry:
    """Run a submission, score it, and keep its record if there is an `out`. `options` are a model's, or arguments.

    Example: run("dac-sdc-2019-gpu", "drones", "skynet", "records/skynet", target="ssh://jetson").metrics["fps"]
    """
    chosen = choose_rules(rules, iou, formula, lowest_wins, batch_frames, decoding_timed)
    check_field(chosen, mean_energy_j, has_baseline=False)
    reading = ReadOptions.of(
        split, truth_format, results_format, class_names, results_class_names, images, image_size, None
    )
    reading = replace(reading, limit=limit, unlabelled=True)
    settings = RunSettings.of(
        meter, isolation, timeout_s, memory_limit_mib, repeats, warm_up, cool_down_s, idle_s, expose
    )
    where = Target.of(target, python, env)
    with scratch_folder() as scratch:
        check_vacancy(record := Path(out or scratch / "record"), overwrite)
        with Bench(
            chosen, Path(dataset), where, settings, reading=reading, private=[record], wheels=wheels, progress=progress
        ) as bench:
            entry = bench.measure(submission_source(submission), options, record=record, overwrite=overwrite)
            return bench.judge.standing_alone(entry, mean_energy_j)


def check(
    submission: AnyPath,
    *,
    rules: str | None = None,
    target: str = LOCAL,
    python: str | None = None,
    env: Mapping[str, object] | None = None,
    options: Mapping[str, object] | None = None,
    wheels: AnyPath | None = None,
    progress: Progress = silent,
    meter: str = "estimate",
    isolation: Literal["auto", "bubblewrap", "none"] = "auto",
    timeout_s: float | None = None,
    memory_limit_mib: int | None = None,
    repeats: int | None = 1,
    warm_up: int = 1,
    cool_down_s: float = 0.0,
    idle_s: float = 1.0,
    expose: Sequence[str] | None = None,
) -> Checked:
    """Try a submission on a few generated frames as a contest would, isolation included."""
    settings = RunSettings.of(
        meter, isolation, timeout_s, memory_limit_mib, repeats, warm_up, cool_down_s, idle_s, expose
    )
    with (
        open_submission(submission_source(submission), options) as opened,
        scratch_folder() as folder,
        closing(Connection(Target.of(target, python, env))) as connection,
    ):
        chosen = find_rules(rules) if rules else usual_rules(opened.manifest.task)
        trial = for_trial(chosen)
        frames = generated_frames(chosen.task, Path(folder), TRIAL_FRAMES)
        job = Job(
            trial,
            frames,
            Identity("generated", ""),
            opened,
            connection.target,
            settings,
            wheels=Wheels(wheels).needed_by(opened.requirements),
        )
        record = run_job(job, connection, Path(folder, "record"), progress=progress)
        warnings = list(record.facts.warnings)
        if opened.manifest.untrained:
            warnings.append(UNTRAINED)
        elif record.facts.status == "ok":
            warnings += chosen.task.slips(list(record.answers()[0].values.values()), chosen if rules else None)
        return Checked(record.facts, record.log(), tuple(warnings))


def export_submission(submission: AnyPath, out: AnyPath, *, options: Mapping[str, object] | None = None) -> Path:
    """Write a reference, a model file or a folder, with these options, as a new folder that is ready for a contest."""
    with open_submission(submission_source(submission), options, [Path(out)]) as opened, new_folder(Path(out)) as draft:
        write_submission(opened, draft)
    return Path(out)


def submission_source(submission: AnyPath) -> str | Path:
    if not isinstance(submission, str | os.PathLike):
        raise InputError(
            f"a submission runs in a process of its own, and so cannot be a {type(submission).__name__} in memory; "
            "export it to ONNX and give the file, or give a folder with its class and a submission.toml"
        )
    return name_or_path(os.fspath(submission))
