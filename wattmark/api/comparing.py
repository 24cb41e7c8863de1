"""`compare`: is a candidate really better or worse than a baseline, and does it pass its gates?"""

import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from wattmark.api.reporting import write_report
from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress, silent, titled
from wattmark.core.rules import AnyPath, ReadOptions, Rules
from wattmark.files.outputs import check_report_place
from wattmark.files.scratch import scratch_folder
from wattmark.harness.bench import Bench
from wattmark.harness.job import Job, RunSettings
from wattmark.harness.judge import Judge
from wattmark.harness.machines import mixed_machines
from wattmark.harness.targets import LOCAL, Target
from wattmark.ranking.evidence import FEWEST_RUNS
from wattmark.ranking.gates import Comparison, Gate, Pair, parse_gates
from wattmark.ranking.ranks import check_field
from wattmark.records.record import open_record, repeat_place
from wattmark.submissions.loading import holds_submission, name_or_path, place_of
from wattmark.tasks.registry import choose_rules

MOST_SECONDS = 86_400


def compare(
    rules: str | Rules,
    dataset: AnyPath,
    baseline: AnyPath,
    candidate: AnyPath,
    *,
    gates: str | Sequence[str] | None = None,
    strict: bool = False,
    seconds: float = 60.0,
    out: AnyPath | None = None,
    site: AnyPath | None = None,
    target: str = LOCAL,
    python: str | None = None,
    env: Mapping[str, object] | None = None,
    baseline_options: Mapping[str, object] | None = None,
    candidate_options: Mapping[str, object] | None = None,
    wheels: AnyPath | None = None,
    iou: float | None = None,
    formula: str | None = None,
    lowest_wins: bool = False,
    batch_frames: int | None = None,
    decoding_timed: bool | None = None,
    mean_energy_j: float | None = None,
    progress: Progress = silent,
    split: str | None = None,
    truth_format: str | None = None,
    results_format: str | None = None,
    class_names: AnyPath | None = None,
    results_class_names: AnyPath | None = None,
    images: AnyPath | None = None,
    image_size: str | None = None,
    videos: AnyPath | None = None,
    meter: str = "auto",
    isolation: Literal["auto", "bubblewrap", "none"] = "auto",
    timeout_s: float | None = None,
    memory_limit_mib: int | None = None,
    warm_up: int = 1,
    cool_down_s: float = 0.0,
    idle_s: float = 1.0,
    expose: Sequence[str] | None = None,
) -> Comparison:
    """Compare two submissions, records or result files. Submissions run in turn, three times each, and then until the
    gates are decided or `seconds` have passed. Their records are kept only if there is an `out`. `site` gets
    pages, which show the dataset's images and truth.

    Example: compare("dac-sdc-2019-gpu", "drones", "old", "new", gates=["fps:5%", "iou:0.01"]).passed
    """
    chosen = choose_rules(rules, iou, formula, lowest_wins, batch_frames, decoding_timed)
    check_field(chosen, mean_energy_j, has_baseline=True)
    wanted = parse_gates([gates] if isinstance(gates, str) else gates or (), chosen)
    if not 0 <= seconds <= MOST_SECONDS:
        raise InputError(f"--seconds must be from 0 to {MOST_SECONDS:,}, not {seconds:g}")
    if out is not None and (Path(out).is_file() or any(Path(out).glob("*"))):
        raise InputError(
            f"{out}: is not empty, and a comparison cannot reuse earlier runs; choose an empty or new folder"
        )
    if site is not None:
        check_report_place(Path(site))
        if out is not None and Path(out).resolve().is_relative_to(Path(site).resolve()):
            raise InputError(
                f"{site}: the records would be inside the site, which is replaced each time; give --site and --out "
                "separate folders"
            )
    reading = ReadOptions.of(
        split, truth_format, results_format, class_names, results_class_names, images, image_size, videos
    )
    settings = RunSettings.of(meter, isolation, timeout_s, memory_limit_mib, None, warm_up, cool_down_s, idle_s, expose)
    sources = [
        Path(source) if Path(source).exists() else name_or_path(os.fspath(source)) for source in (baseline, candidate)
    ]
    with ExitStack() as stack:
        folder = Path(out or stack.enter_context(scratch_folder()))
        rivals = [place for source in sources if (place := place_of(source))]
        bench = Bench(
            chosen,
            Path(dataset),
            Target.of(target, python, env),
            settings,
            reading=reading,
            private=[folder, *([Path(site)] if site else [])],
            rivals=rivals,
            wheels=wheels,
            progress=progress,
        )
        stack.enter_context(bench)
        given = zip(("baseline", "candidate"), sources, (baseline_options, candidate_options), strict=True)
        sides = [_open_side(stack, bench, source, options, folder / name) for name, source, options in given]
        entries = _run_until_decided(bench, sides, wanted, seconds, mean_energy_j, progress)
        comparison = _conclusion(bench.judge, sides, entries, wanted, strict, mean_energy_j)
        if site is not None:
            progress("Writing the site", 0, 0)
            _write_pages(bench.judge, comparison, Path(site), mean_energy_j)
        return comparison


def _write_pages(judge: Judge, comparison: Comparison, site: Path, mean_energy_j: float | None) -> None:
    from wattmark.reports.panels.changes import comparison_answer, comparison_sections

    # Draws are seeded by name, so under these the pages have the intervals that the comparison has.
    entries = [replace(comparison.baseline, name="baseline"), replace(comparison.candidate, name="candidate")]
    title = f"The candidate {comparison.candidate.name} against the baseline {comparison.baseline.name}"
    write_report(
        judge, entries, site, title, mean_energy_j, comparison_answer(comparison), comparison_sections(comparison)
    )


@dataclass(frozen=True)
class _Side:
    record: Path
    job: Job | None = None
    entry: Entry | None = None
    """That of a record or of result files, which has no job."""


def _open_side(
    stack: ExitStack, bench: Bench, source: str | Path, options: Mapping[str, object] | None, record: Path
) -> _Side:
    if isinstance(source, str) or not source.exists() or holds_submission(source):
        return _Side(record, stack.enter_context(bench.job(source, options)))
    if options:
        raise InputError(f"{source}: holds results, and only a submission takes options; leave out its options")
    return _Side(record, entry=bench.judge.entry(source))


def _run_until_decided(
    bench: Bench, sides: list[_Side], gates: list[Gate], seconds: float, mean_energy_j: float | None, progress: Progress
) -> list[Entry]:
    """The baseline's entry and the candidate's. It stops at the first run that fails."""
    made, due, deadline = 0, FEWEST_RUNS, math.inf
    while True:
        started = time.monotonic()
        for turn in range(made + 1, made + due + 1):
            # Every other round goes backwards, so that drift and heat fall on both alike.
            for side in sides if turn % 2 else sides[::-1]:
                if side.job:
                    record = side.record if turn == 1 else repeat_place(side.record, turn)
                    bench.run(side.job, record, titled(progress, f"{side.record.name}, run {turn}".capitalize()))
                    if open_record(record).facts.status != "ok":
                        failed = bench.judge.entry(record)
                        return [
                            failed if one is side else one.entry or Entry(one.record.name, failed.rules)
                            for one in sides
                        ]
        round_s, made = (time.monotonic() - started) / due, made + due
        deadline = min(deadline, time.monotonic() + seconds)
        entries = [side.entry or bench.judge.entry(side.record) for side in sides]
        if any(entry.status != "ok" for entry in entries) or not any(side.job for side in sides):
            return entries
        pair = Pair(bench.rules, entries[0], entries[1], mean_energy_j)
        pair.require_testable(gates)
        due = min(pair.further_runs(gates, made), int((deadline - time.monotonic()) / round_s))
        if due < 1:
            return entries


def _conclusion(
    judge: Judge, sides: list[_Side], entries: list[Entry], gates: list[Gate], strict: bool, mean_energy_j: float | None
) -> Comparison:
    baseline, candidate = entries
    if baseline.failure:
        raise InputError(
            f"the baseline has no result: it {baseline.failure.reason}", *filter(None, [baseline.failure.detail])
        )
    if candidate.failure:
        return Comparison(judge.rules, baseline, candidate)
    if len({entry.run.facts.frames_sha256 for entry in entries if entry.run}) > 1:
        raise InputError(
            "the baseline and the candidate were run on different data, so they cannot be compared; run both on "
            "this dataset"
        )
    pair = Pair(judge.rules, baseline, candidate, mean_energy_j)
    pair.require_testable(gates)
    results = tuple(map(pair.judge, gates))
    failing = ("failed", "unclear") if strict else ("failed",)
    named = list(zip(("baseline", "candidate"), entries, strict=True))
    own_warnings = (f"{name}: {warning}" for name, entry in named for warning in entry.warnings)
    return Comparison(
        judge.rules,
        baseline,
        candidate,
        pair.changes(),
        pair.refusals(),
        results,
        passed=not any(result.outcome in failing for result in results),
        notes=tuple(filter(None, (pair.evidence.sampling_words(), *_run_notes(entries, all(s.job for s in sides))))),
        warnings=(*judge.warnings, *own_warnings, *mixed_machines(entries)),
    )


def _run_notes(entries: list[Entry], took_turns: bool) -> Iterator[str]:
    runs = [entry.runs for entry in entries if entry.runs]
    if took_turns:
        yield f"Each ran {runs[0].records} times, in turn."
    elif len(runs) > 1:
        yield ("The two did not run in turn, so a change in the target between their runs may affect speed and energy.")
    for how in dict.fromkeys(how for one in runs for how in one.disturbed):
        yield f"The target was {how}, which makes speed and energy less reliable."
