"""`train`: from a single-object dataset, divided into training and validation, to a ready submission folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np

from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import InputError, Problems, counted, listed, missing_extra
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import ReadOptions
from wattmark.core.version import VERSION
from wattmark.datasets.detection.reader import read_truth
from wattmark.datasets.detection.splits import split_of
from wattmark.datasets.images import upright_workload
from wattmark.files.archives import unpacked
from wattmark.files.writing import new_folder, require_vacant
from wattmark.models.skynet import ANCHORS_WH, Network
from wattmark.models.skynet_graph import skynet_model
from wattmark.models.training.examples import Example, read_image
from wattmark.models.training.recipe import Recipe
from wattmark.scorers.overlap import iou
from wattmark.submissions.manifest import write_manifest
from wattmark.submissions.reference import fill_skynet_folder
from wattmark.submissions.scripts.skynet import PipelinedDetector

HISTORY_NAME = "training.json"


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
    examples = _examples(truth, upright_workload(truth).files)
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


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    validation_iou: float


@dataclass(frozen=True)
class Training:
    """What was trained, and how it went. The submission folder keeps a copy."""

    name: str
    network: Network
    recipe: Recipe
    training_frames: int
    validation_frames: int
    epochs: list[Epoch]
    """Fewer than the recipe's, where training was interrupted."""
    kept: Epoch
    version: str = VERSION


def train(
    dataset: Path,
    out: Path,
    name: str,
    network: Network,
    recipe: Recipe,
    *,
    read_options: ReadOptions | None = None,
    progress: Progress = silent,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    on_warnings: Callable[[Iterable[str]], None] = lambda warnings: None,
) -> Training:
    """Fit the network and write its best epoch to `out`, even if a later epoch fails or is interrupted."""
    require_vacant(out)
    if find_spec("torch") is None:
        raise missing_extra("torch", "training")
    from wattmark.models.training.fitting import fit

    # Entered first, so that a place that cannot be written is found before hours of work and not after.
    with unpacked(dataset) as content, new_folder(out) as folder:
        data = read_training_data(content, read_options or ReadOptions(), recipe.validation_share, recipe.seed)
        on_warnings(data.warnings)
        _check_images(data, progress)
        epochs: list[Epoch] = []
        best: tuple[Epoch, bytes] | None = None
        try:
            for number, fitted in enumerate(fit(network, data.training, recipe, progress), 1):
                progress("Validating", 0, 0)
                model = skynet_model(network, fitted.convolutions).SerializeToString()
                epochs.append(Epoch(number, fitted.loss, _mean_iou(model, data.validation)))
                if best is None or epochs[-1].validation_iou >= best[0].validation_iou:
                    best = epochs[-1], model
                on_epoch(epochs[-1])
        except (KeyboardInterrupt, InputError) as error:
            if best is None:
                raise
            on_warnings([f"stopped after epoch {len(epochs)} of {recipe.epochs}: {str(error) or 'interrupted'}"])
        assert best is not None
        kept, model = best
        training = Training(name, network, recipe, len(data.training), len(data.validation), epochs, kept)
        write_manifest(folder, fill_skynet_folder(folder, name, network, model, label=data.label))
        (folder / HISTORY_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(training)) + b"\n")
    return training


def _check_images(data: TrainingData, progress: Progress) -> None:
    examples = data.training + data.validation
    with Problems() as problems:
        for done, example in enumerate(examples, 1):
            with problems.noting():
                read_image(example.file, draft=True)
            progress("Checking images", done, len(examples))


def _mean_iou(model: bytes, examples: Sequence[Example]) -> float:
    """By the submission's own script, on the folded model, with the contest's inclusive pixels."""
    answers = PipelinedDetector(model, ANCHORS_WH).detect_batch([str(example.file) for example in examples])
    found = np.array([answer[0]["xyxy"] for answer in answers])
    return float(iou(found, np.array([example.xyxy for example in examples]), inclusive=True).mean())
