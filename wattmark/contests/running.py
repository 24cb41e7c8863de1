"""`run`: one submission on one target, into a record and its score."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from wattmark.contests.benchmark import Benchmark, open_benchmark
from wattmark.contests.entries import record_entry
from wattmark.contests.scoring import AnyPath, alone
from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress, silent
from wattmark.core.runs import Failure
from wattmark.datasets.family import ReadOptions
from wattmark.harness.frames import Frames, open_frames
from wattmark.harness.job import Job
from wattmark.harness.journal import check_vacancy
from wattmark.harness.run import RunInterruptedError, run_job
from wattmark.harness.settings import RunSettings
from wattmark.harness.targets import LOCAL, Target
from wattmark.scorers.rules import find_rules
from wattmark.submissions.loading import Package, named, open_submission


def run(
    rules: str,
    dataset: AnyPath,
    submission: AnyPath,
    out: AnyPath,
    *,
    target: str = LOCAL,
    python: str | None = None,
    options: Mapping[str, object] | None = None,
    iou: float | None = None,
    mean_energy_j: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Entry:
    """Run a submission, write its record to `out`, and score it.

    `settings` takes the fields of `ReadOptions` and `RunSettings`. `options` are a reference submission's.
    """
    reading = {field.name: settings.pop(field.name) for field in fields(ReadOptions) if field.name in settings}
    run_settings, where, out = RunSettings.of(**settings), Target(target, python), Path(out)
    check_vacancy(out, overwrite)
    with open_benchmark(find_rules(rules), Path(dataset), ReadOptions.of(**reading), iou) as benchmark:
        # A wrong mean should show before the run, not after it.
        alone(benchmark, Entry("", rules), mean_energy_j)
        private = (Path(dataset), out, *dataset_places(benchmark))
        with (
            open_submission(named(os.fspath(submission)), options, private) as package,
            open_frames(benchmark.workload, progress) as frames,
        ):
            job = job_for(benchmark, frames, package, where, run_settings, private)
            try:
                entry = record_entry(benchmark, run_job(job, out, overwrite=overwrite, progress=progress))
            except RunInterruptedError as error:
                entry = cut_short(package.manifest.name, benchmark, where.name, error)
        return alone(benchmark, entry, mean_energy_j)


def dataset_places(benchmark: Benchmark) -> tuple[Path, ...]:
    """Where truth and frames lie. A file of labels may stand apart from its images."""
    return benchmark.path, Path(os.path.commonpath({file.parent.absolute() for file in benchmark.workload.files}))


def job_for(
    benchmark: Benchmark,
    frames: Frames,
    package: Package,
    target: Target,
    settings: RunSettings,
    hidden: tuple[Path, ...],
) -> Job:
    dataset = benchmark.identity(frames.sha256)
    return Job(benchmark.rules, frames, dataset, package, target, settings, benchmark.read_options.split, hidden)


def cut_short(name: str, benchmark: Benchmark, target: str, error: Exception) -> Entry:
    failure = Failure("could not be run to its end, through no fault of its own", str(error))
    return Entry(name, benchmark.rules.name, "harness_error", failure, target=target)
