"""From a dataset to a ready submission folder."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np

from wattmark.contests.training_data import TrainingData, read_training_data
from wattmark.core.archives import unpacked
from wattmark.core.errors import InputError, Problems, missing_extra
from wattmark.core.progress import Progress, silent
from wattmark.core.version import VERSION
from wattmark.core.writing import new_folder, require_vacant
from wattmark.datasets.family import ReadOptions
from wattmark.models.skynet import ANCHORS_WH, Network
from wattmark.models.skynet_graph import skynet_model
from wattmark.models.training.examples import Example, read_image
from wattmark.models.training.recipe import Recipe
from wattmark.scorers.overlap import iou
from wattmark.submissions.manifest import write_manifest
from wattmark.submissions.scripts.skynet import PipelinedDetector
from wattmark.submissions.skynet_folder import fill_skynet_folder

HISTORY_NAME = "training.json"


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
