"""`sweep`: measure every combination of some options, and name the best."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from wattmark.api.running import submission_source
from wattmark.core.errors import InputError
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import AnyPath, Formula, ReadOptions, Rules
from wattmark.design.choosing import Choice, check_places, choose, write_best
from wattmark.design.sweep import Variant, measure_variants, set_calibration_aside
from wattmark.design.variants import variants_of
from wattmark.files.outputs import report_draft
from wattmark.harness.bench import Bench
from wattmark.harness.job import RunSettings
from wattmark.harness.targets import LOCAL, Target
from wattmark.ranking.formulas import formula_keys
from wattmark.ranking.ranks import check_field, parse_requirements
from wattmark.records.store import Store, sole_writer
from wattmark.reports.site import write_site
from wattmark.submissions.loading import place_of
from wattmark.tasks.registry import choose_rules

_LEAST_ENERGY = Formula("energy_per_frame_j", lowest_wins=True)


def sweep(
    rules: str | Rules,
    dataset: AnyPath,
    submission: AnyPath,
    out: AnyPath,
    *,
    vary: Mapping[str, object],
    options: Mapping[str, object] | None = None,
    calibration: AnyPath | None = None,
    require: str | Sequence[str] | None = None,
    limit: int | None = None,
    target: str = LOCAL,
    python: str | None = None,
    env: Mapping[str, object] | None = None,
    wheels: AnyPath | None = None,
    iou: float | None = None,
    formula: str | None = None,
    lowest_wins: bool = False,
    batch_frames: int | None = None,
    decoding_timed: bool | None = None,
    progress: Progress = silent,
    split: str | None = None,
    truth_format: str | None = None,
    class_names: AnyPath | None = None,
    images: AnyPath | None = None,
    meter: str = "auto",
    isolation: Literal["auto", "bubblewrap", "none"] = "auto",
    timeout_s: float | None = None,
    memory_limit_mib: int | None = None,
    repeats: int | None = None,
    warm_up: int = 1,
    cool_down_s: float = 0.0,
    idle_s: float = 1.0,
    expose: Sequence[str] | None = None,
) -> Choice:
    """Measure each variant. `out` gets `site/`, a ready submission in `best/`, and the records by which it resumes.

    Example: sweep("coco", "data", "model.onnx", "tuned", vary={"threads": [1, 2]}).best.entry.name
    """
    out, source, fixed = Path(out), submission_source(submission), dict(options or {})
    varied = variants_of(vary, fixed)
    if calibration is not None:
        fixed["calibration"] = os.fspath(calibration)
    chosen = _with_batches(choose_rules(rules, iou, formula, lowest_wins, batch_frames, decoding_timed), varied, fixed)
    check_field(chosen, None, has_baseline=False)
    requirements = parse_requirements([require] if isinstance(require, str) else require or (), chosen)
    reading = replace(ReadOptions.of(split, truth_format, None, class_names, None, images), unlabelled=True)
    settings = RunSettings.of(
        meter, isolation, timeout_s, memory_limit_mib, repeats, warm_up, cool_down_s, idle_s, expose
    )
    check_places(out)
    if (own_files := place_of(source)) and own_files.is_relative_to((out / "best").resolve()):
        raise InputError(f"{source}: would be replaced when this sweep writes its best variant; choose another --out")
    where, store = Target.of(target, python, env), Store(out / "records")
    bench = Bench(
        chosen, Path(dataset), where, settings, store, reading=reading, private=[out], wheels=wheels, progress=progress
    )
    with bench, sole_writer(out):
        if "calibration" not in fixed and any((fixed | own).get("precision") == "int8" for own in varied.values()):
            fixed["calibration"] = set_calibration_aside(bench, limit)
        else:
            bench.judge = bench.judge.sample(limit)
        ranking = bench.rules
        if bench.judge.reading.unlabelled:
            _refuse_accuracy(
                chosen, [*(formula_keys(chosen) if formula else ()), *(one.metric for one in requirements)]
            )
            ranking = replace(ranking, formula=ranking.formula or _LEAST_ENERGY, accuracy_floor=None)
        # Bad frames are no variant's failure.
        bench.frames()
        variants = {name: Variant(name, bench, source, fixed | own) for name, own in varied.items()}
        title = f"Sweep of {Path(source).name}"
        board = measure_variants(list(variants.values()), ranking, requirements, title, progress)
        choice = replace(choose(board, bench.judge), options=varied)
        if choice.best:
            with variants[choice.best.entry.name].job() as job:
                write_best(job.submission, out)
        else:
            write_best(None, out)
        progress("Writing the site", 0, 0)
        with report_draft(out / "site") as draft:
            write_site(choice, draft, callout=choice.verdict)
    return choice


def _with_batches(rules: Rules, varied: Mapping[str, Mapping[str, object]], fixed: Mapping[str, object]) -> Rules:
    """Rules that allow the largest batch to be tried."""
    for batch in {str({**fixed, **own}.get("batch", 1)) for own in varied.values()}:
        if not batch.isdecimal() or len(batch) > 9 or not int(batch):
            raise InputError(f"batch must be a whole number of frames, 1 or more, not {batch!r}")
        rules = choose_rules(rules, batch_frames=max(int(batch), rules.timing.batch_frames))
    return rules


def _refuse_accuracy(rules: Rules, keys: Sequence[str]) -> None:
    if needed := [key for key in keys if key in rules.accuracy_keys]:
        raise InputError(f"the dataset has no labels, so there is no {needed[0]} for --require or --formula")
