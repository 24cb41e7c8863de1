"""`check`: try a submission on a few generated frames, and say what is wrong with it."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wattmark.contests.scoring import AnyPath
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import Rules
from wattmark.core.runs import Identity, RunFacts
from wattmark.core.workload import Clip, Found, Task, Workload
from wattmark.harness.frames import Frames, generated_frame, marked_xywh
from wattmark.harness.job import Job
from wattmark.harness.run import run_job
from wattmark.harness.settings import RunSettings
from wattmark.harness.targets import LOCAL, Target
from wattmark.scorers.rules import find_rules
from wattmark.submissions.loading import named, open_submission

# Batches of 4 leave a short last one.
FRAMES, BATCH_FRAMES = 7, 4
WIDTH, HEIGHT = 640, 360
NAVIGATOR_SIDE = 200

_USUAL_RULES: dict[Task, str] = {"detect": "voc2007", "track": "got10k", "navigate": "dronet"}


@dataclass(frozen=True)
class Checked:
    facts: RunFacts
    log: str
    warnings: tuple[str, ...]
    """What is allowed but looks like a slip."""


def check(
    submission: AnyPath,
    *,
    rules: str | None = None,
    target: str = LOCAL,
    python: str | None = None,
    options: Mapping[str, object] | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Checked:
    """Run the submission as a contest would, isolation included. `settings` takes the fields of `RunSettings`."""
    run_settings = RunSettings.of(**{"meter": "estimate", "repeats": 1, **settings})
    with (
        open_submission(named(os.fspath(submission)), options) as package,
        tempfile.TemporaryDirectory(prefix="wattmark-check-") as folder,
    ):
        chosen = find_rules(rules or _USUAL_RULES[package.manifest.task])
        timing = replace(chosen.timing, batch_frames=min(BATCH_FRAMES, chosen.timing.batch_frames))
        frames = _generated(chosen.task, Path(folder))
        job = Job(
            replace(chosen, timing=timing),
            frames,
            Identity("generated", ""),
            package,
            Target(target, python),
            run_settings,
        )
        record = run_job(job, Path(folder, "record"), progress=progress)
        warnings = list(record.facts.warnings)
        if record.facts.status == "ok" and chosen.task == "detect":
            found = [one for answer in record.answers()[0].values.values() for one in answer]
            warnings += _slips(found, chosen if rules else None)
        return Checked(record.facts, record.log(), tuple(warnings))


def _generated(task: Task, folder: Path) -> Frames:
    size = (NAVIGATOR_SIDE, NAVIGATOR_SIDE) if task == "navigate" else (WIDTH, HEIGHT)
    frames = [
        generated_frame(folder / f"{index}.jpg", *size, seed=index * (task != "track")) for index in range(FRAMES)
    ]
    clips = (Clip("generated", 0, FRAMES, marked_xywh(*size)),) if task == "track" else ()
    ids, files = tuple(map(str, range(FRAMES))), tuple(frame.file for frame in frames)
    return Frames(Workload(task, ids, files, clips), frames)


def _slips(found: list[Found], rules: Rules | None) -> Iterator[str]:
    boxes = [one.xyxy for one in found if one.xyxy]
    if any(xmax < xmin or ymax < ymin for xmin, ymin, xmax, ymax in boxes):
        yield "a box ends before it begins: xyxy is xmin, ymin, xmax, ymax, not a size, nor xmin, xmax, ymin, ymax"
    if boxes and all(0 <= value <= 1 for box in boxes for value in box) and any(any(box) for box in boxes):
        yield "every coordinate lies between 0 and 1: answer in pixels, not in fractions of the image"
    if any(xmin >= WIDTH or ymin >= HEIGHT for xmin, ymin, _, _ in boxes):
        yield f"a box lies outside the {WIDTH} x {HEIGHT} frame: x and y may be swapped, or the scale wrong"
    if rules and rules.family == "detection" and any(one.score is None for one in found):
        yield f"a detection has no score, and {rules.name} ranks detections by it"
    if rules and rules.family != "drone" and any(one.label is None for one in found):
        yield f"a detection has no label, which {rules.name} needs on a dataset of several classes"
