"""What an ONNX or TFLite file says of itself: its task, input size, classes and exporter. Nothing in it is run here."""

import ast
import io
import math
import struct
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import onnx

from wattmark.core.errors import CutShortError, InputError, listed
from wattmark.datasets.navigation.preprocessing import SIDE
from wattmark.files.text import read_bytes, read_json
from wattmark.models.onnx_files import count_macs, count_parameters, external_names, read_onnx
from wattmark.models.shapes import declared_inputs, declared_shape
from wattmark.models.tflite_files import read_tflite
from wattmark.submissions.manifest import MOST_COUNTED

TRANSFORMERS_FILES = ("config.json", "preprocessor_config.json")
"""Hugging Face's exporters leave the classes and the size in these, beside the model."""
MOST_CLASSES = 100_000
MOST_METADATA_BYTES = 4 << 20
# As its validation has them. Its predictor gives those of the same boxes that score over 0.25.
_AS_ULTRALYTICS = {"score_threshold": 0.001, "nms_iou": 0.7}

Shape = list[int]
"""With 0 for an axis that is free, and empty where the file does not say."""


class _TransformersConfig(msgspec.Struct):
    """What matters in `config.json` and `preprocessor_config.json`."""

    id2label: dict[str, str] | None = None
    size: int | dict[str, int | None] | None = None
    max_size: int | None = None

    def notes(self) -> dict[str, Any]:
        size = self.size if isinstance(self.size, dict) else {"shortest_edge": self.size, "longest_edge": self.max_size}
        edges, sides = [size.get("shortest_edge"), size.get("longest_edge")], [size.get("height"), size.get("width")]
        sizing = {"imgsz": edges} if all(edges) else {"imgsz": sides, "resize": "stretch"} if all(sides) else {}
        return sizing | ({"id2label": self.id2label} if self.id2label else {})


@dataclass(frozen=True)
class ModelFile:
    path: Path
    inputs: Mapping[str, Shape]
    outputs: Sequence[Shape]
    notes: Mapping[str, Any]
    """The exporter's metadata."""
    count: Callable[[Shape], dict[str, int]]
    """`parameters`, and `macs` if they can be told for an input of this shape."""
    weight_files: Sequence[str] = ()

    @property
    def image_shape(self) -> Shape:
        images = [shape for name, shape in self.inputs.items() if "mask" not in name]
        if len(images) != 1 or len(images[0]) not in (3, 4):
            raise InputError(
                f"{self.path}: takes {listed(self.inputs)}, which is not one batch of images; "
                "write a submission with code for it"
            )
        return images[0]

    @property
    def task(self) -> str:
        """Refuses a model of any task that cannot run without code."""
        shape, stated = self.image_shape, self.notes.get("task", "detect")
        if stated != "detect":
            raise InputError(
                f"{self.path}: was exported for the task {str(stated)[:40]!r}, so it is not a detector or a navigator"
            )
        if shape[1:] in ([1, SIDE, SIDE], [SIDE, SIDE, 1]):
            if all(self.outputs) and sum(math.prod(output[1:]) for output in self.outputs) != 2:
                raise InputError(f"{self.path}: does not give the two numbers of a navigator: steering and collision")
            return "navigate"
        if 3 not in (shape[-1], shape[-3] or 3):
            raise InputError(
                f"{self.path}: takes neither the RGB frames of a detector nor the {SIDE} x {SIDE} grey ones of a "
                "navigator; write a submission with code for it"
            )
        # A classifier gives one row an image, and a segmenter or a bare backbone gives maps.
        ranks = {len(output) for output in self.outputs}
        if ranks == {4} or (ranks == {2} and len(self.outputs) == 1):
            shapes = " and ".join(" x ".join(str(axis or "N") for axis in output) for output in self.outputs[:4])
            raise InputError(
                f"{self.path}: gives {shapes}, which are not a detector's boxes; export a detector with its boxes "
                "decoded, or write a submission with code for it"
            )
        return "detect"

    def stated(self) -> dict[str, Any]:
        """The keys of a detector's `[model]` that the file settles."""
        shape, imgsz = self.image_shape, self.notes.get("imgsz")
        hw = shape[-3:-1] if shape[-1] == 3 else shape[-2:]
        keys: dict[str, Any] = {"input_size": hw[::-1] if all(hw) else imgsz[::-1] if type(imgsz) is list else imgsz}
        keys["resize"] = self.notes.get("resize")
        names = self.notes.get("names") or self.notes.get("id2label")
        if isinstance(names, dict):
            numbered = {int(key): name for key, name in names.items() if str(key).isdecimal() and len(str(key)) < 9}
            first, last = min(numbered, default=0), min(max(numbered, default=-1), MOST_CLASSES)
            names, keys["first_label"] = [numbered.get(number, "N/A") for number in range(first, last + 1)], first
        keys["classes"] = list(map(str, names)) if isinstance(names, list) and names else None
        if self.notes.get("author") == "Ultralytics":
            keys |= _AS_ULTRALYTICS | {"stride": None if all(hw) else self.notes.get("stride")}
            # The description ends in the path of the training data.
            about = f"{self.notes.get('head')} {self.notes.get('description')}".partition("trained on")[0]
            keys["layout"] = "rt-detr" if "rtdetr" in about.lower().replace("-", "") else None
        return {key: value for key, value in keys.items() if value is not None}

    def counts(self, input_wh: Sequence[int] | None) -> dict[str, int]:
        """`parameters`, and the `macs` of one frame where its size is known."""
        shape = self.image_shape
        hw = list(input_wh or (0, 0))[::-1]
        usual = [1, *hw, 3] if shape[-1] == 3 else [1, 3, *hw]
        shape = [axis or own for axis, own in zip(shape, usual[-len(shape) :], strict=True)]
        counts = self.count(shape)
        if "macs" in counts and len(shape) == 4:
            counts["macs"] //= shape[0]
        return {key: count for key, count in counts.items() if 0 <= count < MOST_COUNTED}


def read_model_file(path: Path) -> ModelFile:
    return _read_tflite(path) if path.suffix.lower() == ".tflite" else _read_onnx(path)


def _read_onnx(path: Path) -> ModelFile:
    model = read_onnx(path)
    notes = {note.key: _literal(note.value) for note in model.metadata_props}
    for config in filter(Path.is_file, map(path.with_name, TRANSFORMERS_FILES)):
        with suppress(InputError):
            notes = read_json(config, _TransformersConfig).notes() | notes
    inputs = {name: list(shape) for name, shape in declared_inputs(model).items()}
    outputs = [list(declared_shape(tensor)) for tensor in model.graph.output]
    return ModelFile(path, inputs, outputs, notes, partial(_count_onnx, model), external_names(model))


def _count_onnx(model: onnx.ModelProto, shape: Shape) -> dict[str, int]:
    counts = {"parameters": count_parameters(model)}
    image = next(tensor for tensor in model.graph.input if "mask" not in tensor.name)
    for axis, length in zip(image.type.tensor_type.shape.dim, shape, strict=False):
        axis.dim_value = length
    with suppress(ValueError):
        if all(shape):
            counts["macs"] = count_macs(model, shape[:-3:-1])  # The size is for a mask whose axes are free.
    return counts


def _read_tflite(path: Path) -> ModelFile:
    content = read_bytes(path)
    try:
        graph = read_tflite(content)
    except (ValueError, TypeError, IndexError, AttributeError, struct.error):
        raise CutShortError(f"{path}: is not a TFLite file, or has been cut short; export it again") from None
    counts = {"parameters": graph.parameters, "macs": graph.macs}
    return ModelFile(path, graph.inputs, graph.outputs, _appended_notes(content), lambda _: dict(counts))


def _appended_notes(content: bytes) -> dict[str, Any]:
    """A TFLite file ends in a zip: of Ultralytics' metadata, or of TensorFlow's list of labels."""
    with suppress(zipfile.BadZipFile, ValueError, RuntimeError), zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist()[:8]:
            if member.file_size <= MOST_METADATA_BYTES and member.filename.endswith((".json", ".txt")):
                text = archive.read(member).decode(errors="replace")
                notes = msgspec.json.decode(text) if member.filename.endswith(".json") else _literal(text)
                return notes if isinstance(notes, dict) else {"names": text.splitlines()}
    return {}


def _literal(text: str) -> object:
    """The value that a note spells out, or else its text."""
    try:
        return ast.literal_eval(text) if len(text) <= MOST_METADATA_BYTES else None
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
