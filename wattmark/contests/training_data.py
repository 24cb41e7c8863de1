"""A single-object dataset as examples to train on and examples to validate on."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.datasets.detection.dataset import split_of
from wattmark.datasets.detection.reader import read_truth, workload
from wattmark.datasets.family import ReadOptions
from wattmark.models.training.examples import Example


@dataclass(frozen=True)
class TrainingData:
    training: list[Example]
    validation: list[Example]
    warnings: tuple[str, ...]
    label: str | None
    """The class of every object, where they have but one."""


def read_training_data(path: Path, options: ReadOptions, validation_share: float, seed: int) -> TrainingData:
    truth = read_truth(path, options)
    if options.split is None and split_of(truth):
        # Left to itself, the reader takes the split that is scored, which a model must not have seen.
        truth = read_truth(path, replace(options, split="train"))
    examples = _examples(truth, workload(truth).files)
    if len(examples) < 2:
        raise InputError(f"{path}: training needs at least two images, since one is kept for validation")
    warnings = truth.warnings
    if truth.sequences and len(set(truth.sequences)) == 1:
        kept_out = np.arange(len(examples)) >= max(1, int(len(examples) * (1 - validation_share)))
        warnings += ("all frames come from one video, whose end is used to validate; the IoU will flatter the model",)
    else:
        groups = truth.sequences or truth.images
        kept_out = np.isin(groups, validation_groups(groups, validation_share, seed))
    return TrainingData(
        training=[examples[index] for index in np.flatnonzero(~kept_out)],
        validation=[examples[index] for index in np.flatnonzero(kept_out)],
        warnings=warnings,
        label=truth.classes[truth.boxes.label[0]] if len(np.unique(truth.boxes.label)) == 1 else None,
    )


def validation_groups(groups: tuple[str, ...], share: float, seed: int) -> list[str]:
    """Whole videos, since neighbouring frames are near copies: enough to reach the share of frames, but never all."""
    frames = Counter(groups)
    shuffled = np.random.default_rng(seed).permutation(sorted(frames))
    needed = np.searchsorted(np.cumsum([frames[name] for name in shuffled]) / len(groups), share) + 1
    return list(shuffled[: min(needed, len(shuffled) - 1)])


def _examples(truth: DetectionTruth, files: tuple[Path, ...]) -> list[Example]:
    boxes = truth.boxes
    objects = np.bincount(boxes.image, minlength=len(truth.images))
    faults = (
        (np.flatnonzero(objects == 0), "no object"),
        (np.flatnonzero(objects > 1), "several objects"),
        (boxes.image[(boxes.sizes < 0).any(axis=1)], "a box whose minimum is above its maximum"),
    )
    with Problems() as problems:
        for images, fault in faults:
            if len(images):
                names = listed(truth.images[image] for image in images)
                problems.add(
                    f"{truth.root}: {counted(len(images), 'image')} with {fault}: {names}; "
                    "SkyNet learns from exactly one box an image, so mend or remove them"
                )
    corners = boxes.xyxy[np.argsort(boxes.image)] - truth.origin
    return [Example(file, xyxy) for file, xyxy in zip(files, corners, strict=True)]
