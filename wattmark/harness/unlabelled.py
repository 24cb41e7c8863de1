"""A video, or a folder of images, as a dataset without a truth. It gives speed and energy, and no accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from wattmark.core.rules import Rules
from wattmark.core.scores import Score
from wattmark.core.tasks import Workload
from wattmark.files.footage import images_under, may_hold_labels
from wattmark.files.images import opened_image
from wattmark.files.videos import count_frames, is_video, write_frames
from wattmark.harness.frames import marked_xywh
from wattmark.ranking.formulas import formula_keys


@dataclass(frozen=True)
class Footage:
    root: Path
    numbers: Sequence[int]
    """The frames that are used, counted from 0."""
    files: Sequence[Path]
    """A folder's images. A video has none until it is unpacked."""
    warnings: tuple[str, ...]


def read_footage(path: Path) -> Footage | None:
    """None for anything that may be a dataset with labels."""
    files = images_under(path) if path.is_dir() and not may_hold_labels(path) else []
    if not files and not is_video(path):
        return None
    warning = f"{path} has no labels, so the run gives speed and energy, but no accuracy"
    return Footage(path, list(range(len(files) or count_frames(path))), files, (warning,))


def without_accuracy(rules: Rules, scratch: Path) -> Rules:
    """The same task and timing for footage. A video is unpacked into `scratch`."""
    formats = replace(
        rules.formats,
        workload=partial(_workload, rules, scratch),
        from_answers=lambda footage, answers: None,
        read_results=None,
        sample=lambda footage, kept: replace(footage, numbers=kept),
    )
    needs_accuracy = set(formula_keys(rules)) & set(rules.accuracy_keys)
    return replace(
        rules, formats=formats, scorer=lambda footage, _: Score({}), formula=None if needs_accuracy else rules.formula
    )


def _workload(rules: Rules, scratch: Path, footage: Footage) -> Workload:
    """A tracker is asked to follow what is in the middle of the first frame."""
    if footage.files:
        files = tuple(footage.files[number] for number in footage.numbers)
        ids = tuple(file.relative_to(footage.root).as_posix() for file in files)
    else:
        files = write_frames(footage.root, scratch, set(footage.numbers))
        ids = tuple(file.stem for file in files)
    with opened_image(files[0]) as first:
        clips = rules.task.generated_clips(len(files), marked_xywh(*first.size))
    return Workload(ids, files, clips, rules.formats.prepare_unlabelled)
