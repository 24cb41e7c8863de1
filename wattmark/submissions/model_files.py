"""What an ONNX file says of itself: its input size, its classes and its exporter. Nothing in it is run here."""

import ast
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from wattmark.core.errors import InputError
from wattmark.files.text import read_bytes
from wattmark.models.onnx_files import count_macs, count_parameters
from wattmark.submissions.manifest import MOST_COUNTED


@dataclass(frozen=True)
class ModelFile:
    model: onnx.ModelProto
    input_wh: list[int] | None
    classes: list[str] | None
    from_ultralytics: bool

    def counts(self) -> dict[str, int]:
        """`parameters` and `macs`. The second needs every shape, which a file with free axes may not give."""
        counts, shape = {"parameters": count_parameters(self.model)}, _input_shape(self.model)
        with suppress(onnx.shape_inference.InferenceError, KeyError, IndexError, ValueError):
            if all(shape[1:]):
                counts["macs"] = count_macs(self.model) // (shape[0] or 1)
        return {key: count for key, count in counts.items() if 0 <= count < MOST_COUNTED}


def read_model_file(path: Path) -> ModelFile:
    try:
        model = onnx.load_model_from_string(read_bytes(path))
    except DecodeError:
        model = onnx.ModelProto()
    if not (model.graph.node and model.graph.input and model.graph.output and model.opset_import):
        raise InputError(f"{path}: is not an ONNX file, or has been cut short; export it again")
    notes, shape = {note.key: note.value for note in model.metadata_props}, _input_shape(model)
    if notes.get("task", "detect") != "detect":
        raise InputError(f"{path}: was exported to {notes['task'][:40]!r}, and only a detector runs without code")
    if len(shape) != 4 or shape[1] not in (0, 3):
        raise InputError(f"{path}: does not take N x 3 x height x width; write a submission with code for it")
    stated_hw, names = _literal(notes.get("imgsz")), _literal(notes.get("names"))
    input_hw = shape[2:] if all(shape[2:]) else stated_hw if isinstance(stated_hw, list) else None
    if isinstance(names, dict):
        names = [names.get(number, names.get(str(number), number)) for number in range(len(names))]
    classes = list(map(str, names)) if isinstance(names, list) else None
    return ModelFile(model, input_hw[::-1] if input_hw else None, classes, notes.get("author") == "Ultralytics")


def _input_shape(model: onnx.ModelProto) -> list[int]:
    """With 0 for an axis that is free."""
    return [max(axis.dim_value, 0) for axis in model.graph.input[0].type.tensor_type.shape.dim]


def _literal(text: str | None) -> object:
    try:
        return ast.literal_eval(text or "None")
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
