"""`search`: design a network for the targets, and return it as a ready submission."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import structs

from wattmark.core.errors import InputError, Problems, SetupError, missing_extra
from wattmark.core.progress import WARNING, Progress, silent
from wattmark.core.rules import AnyPath, ReadOptions, Rules
from wattmark.design.choosing import check_places, write_best
from wattmark.design.search.goal import FITS, FPS_CEILING, Goal
from wattmark.design.search.space import Space
from wattmark.design.training_data import ONE_VIDEO, Labelled
from wattmark.files.archives import unpacked
from wattmark.files.outputs import report_draft
from wattmark.files.writing import write_text
from wattmark.harness.bench import Bench
from wattmark.harness.job import RunSettings
from wattmark.harness.targets import LOCAL, Target
from wattmark.models.accelerators import find_accelerator
from wattmark.models.candidates import Candidate
from wattmark.models.skynet import INPUT_HEIGHT, INPUT_WIDTH, sides_of
from wattmark.models.training.recipe import Recipe
from wattmark.ranking.ranks import check_field, parse_requirements
from wattmark.records.store import Store, sole_writer
from wattmark.submissions.loading import open_submission
from wattmark.tasks.detection import DETECT
from wattmark.tasks.registry import choose_rules, find_rules

if TYPE_CHECKING:
    from wattmark.design.search.outcome import Search

HELD_OUT_SHARE = 0.1
"""Of the frames: so many choose among the candidates, and as many again give the figures that are reported."""
TIMING_FRAMES, VALIDATION_FRAMES, REPORTING_FRAMES = 100, 500, 2000
LEARNING_RATE = 0.02
MOST_MINUTES = 60 * 24 * 366
HELD_OUT_NAME = "held-out.txt"


def search(
    dataset: AnyPath,
    out: AnyPath,
    *,
    minutes: float,
    require: str | Sequence[str] | None = None,
    target: str | Sequence[str] | None = None,
    accelerator: str | None = None,
    rules: str | Rules | None = None,
    formula: str | None = None,
    lowest_wins: bool = False,
    batch_frames: int | None = None,
    decoding_timed: bool | None = None,
    sampler: Literal["swarm", "random", "tpe"] = "swarm",
    candidates: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    study: AnyPath | None = None,
    input_size: str | None = None,
    bfloat16: bool | None = False,
    python: str | None = None,
    env: Mapping[str, object] | None = None,
    meter: str = "auto",
    isolation: Literal["auto", "bubblewrap", "none"] = "auto",
    timeout_s: float | None = None,
    memory_limit_mib: int | None = None,
    expose: Sequence[str] | None = None,
    split: str | None = None,
    truth_format: str | None = None,
    class_names: AnyPath | None = None,
    images: AnyPath | None = None,
    progress: Progress = silent,
    on_candidate: Callable[[Candidate], None] = lambda candidate: None,
) -> "Search":
    """Search within `minutes`. `out` gets `site/`, a ready submission in `best/`, and all by which it resumes.

    Example: search("drones", "found", minutes=20, require="fps>=200").best.entry.metrics["iou"]
    """
    started, out = time.monotonic(), Path(out)
    _check_effort(minutes, sampler, candidates, steps)
    recipe = Recipe(learning_rate=LEARNING_RATE, seed=seed, bfloat16=bool(bfloat16))
    input_wh = sides_of(input_size) if input_size else (INPUT_WIDTH, INPUT_HEIGHT)
    accelerator = find_accelerator(accelerator).name if accelerator else None
    if not accelerator and any(FPS_CEILING.key in str(text) for text in (*_several(require), formula)):
        raise InputError(f"{FPS_CEILING.key} is known only for an accelerator; give --accelerator ultra96 or gap8")
    targets = [Target.of(address, python, env) for address in dict.fromkeys(_several(target) or [LOCAL])]
    if len({one.name for one in targets}) < len(targets):
        raise InputError("--target names one machine twice; give each once")
    settings = RunSettings.of(meter, isolation, timeout_s, memory_limit_mib, 1, 1, 0.0, 0.0, expose)
    reading = ReadOptions.of(split, truth_format, None, class_names, None, images)
    if not all(map(find_spec, ("torch", "optuna"))):
        raise missing_extra("torch", "a search")
    from wattmark.design.search.outcome import conclude
    from wattmark.design.search.stages import REPEATS, Effort, Stages, frames_to_report
    from wattmark.design.search.study import CLOCK_NAME, JOURNAL_NAME, Clock, Study
    from wattmark.design.search.workshop import Workshop

    check_places(out)
    if not (out / CLOCK_NAME).exists() and any(not path.name.startswith(".") for path in out.glob("*")):
        raise InputError(f"{out}: holds files that a search did not write; choose an empty or new folder")
    with ExitStack() as stack:
        content = stack.enter_context(unpacked(Path(dataset)))
        data = Labelled.read(content, reading)
        chosen = choose_rules(
            _rules_for(data, rules, accelerator), None, formula, lowest_wins, batch_frames, decoding_timed
        )
        check_field(chosen, None, has_baseline=False)
        bounds = [*_several(require), *([f"{FITS.key}>=1"] if accelerator else [])]
        goal = Goal(chosen, parse_requirements(bounds, chosen))
        rest, held_out = data.divided(HELD_OUT_SHARE, seed)
        training, validation = rest.divided(HELD_OUT_SHARE / (1 - HELD_OUT_SHARE), seed)
        held_out = held_out.at_most(REPORTING_FRAMES)
        space = Space.suiting(training, input_wh, with_classes="label" in chosen.formats.needed_in_answers)
        for warning in (*data.truth.warnings, *([ONE_VIDEO] if rest.is_one_video else [])):
            progress(WARNING + warning, 0, 0)
        data.check_images(progress)

        def benches(frames: Labelled, settings: RunSettings) -> list[Bench]:
            formats = replace(chosen.formats, read_truth=lambda path, options: replace(frames.truth, warnings=()))
            store = Store(out / "records")
            bench = Bench(replace(chosen, formats=formats), content, targets[0], settings, store, reading=reading)
            return [stack.enter_context(bench), *(bench.on(other, settings) for other in targets[1:])]

        timing = benches(training.at_most(TIMING_FRAMES), settings)
        # A mistyped target should show before the study is bound to it.
        for bench in timing:
            bench.connection.survey(isolation_only=True)
        stack.enter_context(sole_writer(out))
        clock = Clock(out, minutes, started)
        notes = Study(Path(study) if study else out / JOURNAL_NAME, clock)
        notes.require_same(
            "settings",
            {
                "images or labels": data.sha256[:12],
                "--rules": chosen.name,
                "--require": " ".join(sorted(map(str, goal.requirements))),
                "--formula": str(chosen.formula or ""),
                "timing": str(chosen.timing),
                "--target": " ".join(one.name for one in targets),
                "--accelerator": accelerator or "",
                "--sampler": sampler,
                "--steps": str(steps or ""),
                "--seed": str(seed),
                "--input-size": "x".join(map(str, input_wh)),
            },
        )
        validation, recipe = validation.at_most(VALIDATION_FRAMES), replace(recipe, crop=space.crop)
        folder = out / "candidates"
        folder.mkdir(exist_ok=True)
        workshop = Workshop(goal, timing, accelerator, training, validation, recipe, notes, clock, folder, progress)
        kinds, finalists = Stages(workshop, space, Effort(sampler, candidates, steps), on_candidate).run(len(held_out))
        if not finalists:
            raise SetupError(f"no network could be trained: {notes.candidates()[-1].remark}")
        held_out = held_out.at_most(frames_to_report(finalists, clock.total_s))
        write_text(out / HELD_OUT_NAME, "".join(f"{name}\n" for name in held_out.truth.images))
        found = conclude(finalists, benches(held_out, structs.replace(settings, repeats=REPEATS)), workshop)
        with open_submission(folder / found.chosen) as submission:
            write_best(submission, out)
        progress("Writing the site", 0, 0)
        _write_site(found, goal, kinds, (len(training), len(validation), len(held_out)), out)
    return found


def _several(texts: str | Sequence[str] | None) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts or ())


def _check_effort(minutes: float, sampler: str, candidates: int | None, steps: int | None) -> None:
    with Problems() as problems:
        if not 0 < minutes <= MOST_MINUTES:
            problems.add(f"--minutes must be above 0 and at most {MOST_MINUTES:,}, such as 20")
        if sampler not in ("swarm", "random", "tpe"):
            problems.add(f"--sampler must be swarm, random or tpe, not {sampler!r}")
        for option, count in (("--candidates", candidates), ("--steps", steps)):
            if count is not None and count < 1:
                problems.add(f"{option} must be at least 1")


def _rules_for(data: Labelled, named: str | Rules | None, accelerator: str | None) -> Rules:
    """By default, accuracy alone decides. One object an image is timed as the drone contest did, decoding included."""
    if named is None:
        rules = replace(find_rules("dac-sdc-2019-gpu" if data.one_object_each else "voc2010"), formula=None)
    else:
        rules = choose_rules(named)
    if rules.task is not DETECT:
        raise InputError(f"a search designs detectors, and {rules.name} is for the task {rules.task.name}")
    if "label" not in rules.formats.needed_in_answers and not data.one_object_each:
        raise InputError(f"{rules.name} needs exactly one object per image; use --rules voc2010 or coco")
    return replace(rules, metrics=(*rules.metrics, FITS, FPS_CEILING)) if accelerator else rules


def _write_site(found: "Search", goal: Goal, kinds: Sequence[str], frames: tuple[int, int, int], out: Path) -> None:
    from wattmark.reports.search import Story, search_sections
    from wattmark.reports.site import write_site

    story = Story(found, found.candidates, found.chosen, kinds, goal.costs, goal.budget, frames)
    with report_draft(out / "site") as draft:
        write_site(found, draft, callout=found.verdict, sections=search_sections(story))
