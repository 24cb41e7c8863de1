"""A trained network: scored as its submission would be, written as that submission, and read back."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import onnx
from google.protobuf.message import DecodeError

from wattmark.core.detection import DetectorAnswer
from wattmark.core.errors import InputError, did_you_mean, listed
from wattmark.core.metrics import Metrics
from wattmark.core.rules import Rules
from wattmark.core.tasks import Answers
from wattmark.design.training_data import Labelled
from wattmark.files.text import read_bytes, read_text
from wattmark.files.writing import write_atomically
from wattmark.models.skynet import Network
from wattmark.models.skynet_graph import convolutions_of
from wattmark.models.training.recipe import DivergedError, Start
from wattmark.submissions.manifest import write_manifest
from wattmark.submissions.reference import MODEL_NAME
from wattmark.submissions.references.drone import TRAINED, fill_skynet_folder, script_arguments, trained_network
from wattmark.submissions.scripts.skynet import PipelinedDetector

T = TypeVar("T")

HISTORY_NAME = "training.json"


@dataclass(frozen=True)
class _Described:
    network: Network


def accuracy_of(network: Network, model: bytes, frames: Labelled, rules: Rules) -> Metrics:
    """By the submission's own script, on the folded model, and by the rules' own scorer."""
    detector = PipelinedDetector(model, **script_arguments(network))
    with detector.workers as workers:
        found = list(workers.map(lambda example: detector.find([example.read()])[0], frames.examples))
    try:
        answers = dict(zip(frames.truth.images, msgspec.convert(found, list[DetectorAnswer]), strict=True))
    except msgspec.ValidationError:
        raise DivergedError from None
    return rules.scorer(frames.truth, rules.formats.from_answers(frames.truth, [Answers(answers, {})])).metrics


def write_trained(folder: Path, name: str, network: Network, model: bytes, history: object = None) -> None:
    """A ready submission. Any `history` has the network as its field `network`."""
    folder.mkdir(parents=True, exist_ok=True)
    write_manifest(folder, fill_skynet_folder(folder, name, network, model))
    content = msgspec.json.format(msgspec.json.encode(history or _Described(network)))
    write_atomically(folder / HISTORY_NAME, content + b"\n")


def read_history(place: Path, kind: type[T]) -> T:
    """From a folder that `write_trained` filled, or its file."""
    file = place / HISTORY_NAME if place.is_dir() else place
    if not file.is_file():
        raise InputError(f"{file}: no such file; name a folder that `train` wrote, or a search's best or candidate")
    try:
        return msgspec.json.decode(read_text(file), type=kind)
    except (msgspec.DecodeError, InputError) as error:
        raise InputError(f"{file}: does not describe a network as `train` and `search` do: {error}") from None


def read_network(place: Path) -> Network:
    return read_history(place, _Described).network


def read_start(source: str) -> Start:
    """From a reference's name, or a folder that `write_trained` filled."""
    if source in TRAINED:
        network, model = trained_network(source)
        return Start(source, network, convolutions_of(model))
    if not (folder := Path(source)).is_dir():
        raise InputError(
            f"--init takes {listed(TRAINED)} or a folder that `train` or `search` wrote; "
            f"{source!r} is neither{did_you_mean(source, TRAINED)}"
        )
    network = read_network(folder)
    shapes = [*(layer.kernel_shape for layer in network.layers), (network.head.channels, network.channels[-1], 1, 1)]
    try:
        convolutions = convolutions_of(onnx.load_from_string(read_bytes(folder / MODEL_NAME)))
    except (DecodeError, KeyError):
        convolutions = []
    if [convolution.kernel.shape for convolution in convolutions] != shapes:
        raise InputError(f"{folder / MODEL_NAME}: does not hold the weights of the network in {HISTORY_NAME}")
    return Start(source, network, convolutions)
