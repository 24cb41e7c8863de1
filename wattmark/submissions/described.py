"""Submissions without code: a manifest's `[model]` table names a network's file, and we supply the script.

The host reads no more than an ONNX file's description. The network is loaded on the target alone.
"""

import os
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from wattmark.core.errors import InputError, Problems, did_you_mean, listed
from wattmark.files.text import read_text
from wattmark.submissions.manifest import MANIFEST_NAME, Manifest
from wattmark.submissions.reference import copy_scripts
from wattmark.submissions.settings import read_settings

MAX_INPUT_SIDE = 8192

Architecture = Literal[
    "fasterrcnn_mobilenet_v3_large_320_fpn",
    "fasterrcnn_mobilenet_v3_large_fpn",
    "fasterrcnn_resnet50_fpn",
    "fasterrcnn_resnet50_fpn_v2",
    "fcos_resnet50_fpn",
    "retinanet_resnet50_fpn",
    "retinanet_resnet50_fpn_v2",
    "ssd300_vgg16",
    "ssdlite320_mobilenet_v3_large",
]
Side = Annotated[int, Meta(ge=1, le=MAX_INPUT_SIDE)]
Size = Side | Annotated[list[Side], Meta(min_length=2, max_length=2)]
"""One side of a square, or width and height."""
Fraction = Annotated[float, Meta(ge=0, le=1)]
Classes = list[str] | str
"""Names in the network's order, or a file with one a line."""

# As its validation has them. Its predictor gives those of the same boxes that score over 0.25.
_AS_ULTRALYTICS = {"score_threshold": 0.001, "nms_iou": 0.7}
_WAYS_TO_STATE = {"input_size": "640", "classes": "NAMES.txt"}
_PLACE = f"{MANIFEST_NAME}, [model]"
_BACKGROUND_NAMES = ("background", "__background__")


class TorchvisionModel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is left out stays as torchvision has it."""

    torchvision: Architecture
    checkpoint: str
    classes: Classes
    input_size: Size | None = None
    score_threshold: Fraction | None = None
    nms_iou: Fraction | None = None


class YoloModel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    onnx: str
    input_size: Size
    classes: Classes
    layout: Literal["yolov4", "yolov5", "yolov8", "end-to-end"] | None = None
    resize: Literal["letterbox", "stretch"] | None = None
    score_threshold: Fraction = 0.01
    nms_iou: Fraction = 0.45


def build_described(manifest: Manifest, folder: Path) -> Manifest:
    """Add our scripts to `folder`, a private copy of the submission, and give the manifest that starts them."""
    table = manifest.model or {}
    if isinstance(table.get("onnx"), str) and not {"layout", "input_size", "classes"} <= table.keys():
        table = _completed(table, folder / _file_inside(folder, table["onnx"]))
    model = _read_table(table)
    with Problems() as problems:
        if manifest.task != "detect" or manifest.input != "array" or manifest.arguments:
            problems.add(f'{_PLACE}: goes with task = "detect", and with neither input = "path" nor arguments')
        with problems.noting():
            network = _file_inside(folder, model.onnx if isinstance(model, YoloModel) else model.checkpoint)
        classes = _class_names(folder, model)
        for label in manifest.labels:
            if label not in classes:
                hint = did_you_mean(label, classes)
                problems.add(f"{MANIFEST_NAME}, [labels]: {label!r} is not a class{hint}; they are {listed(classes)}")

    arguments: dict[str, object] = {
        "classes": classes,
        "input_size": [model.input_size] * 2 if isinstance(model.input_size, int) else model.input_size,
        "score_threshold": model.score_threshold,
        "nms_iou": model.nms_iou,
    }
    _make_room_for_scripts(folder)
    if isinstance(model, YoloModel):
        copy_scripts(folder, "resizing", "runtime", "suppression", "yolo")
        entry = "scripts.yolo:Yolo"
        arguments |= {"model": network, "layout": model.layout, "resize": model.resize}
    else:
        copy_scripts(folder, "needs", "torchvision_detector")
        entry = "scripts.torchvision_detector:TorchvisionDetector"
        arguments |= {"architecture": model.torchvision, "checkpoint": network}
    given = {name: value for name, value in arguments.items() if value is not None}
    return msgspec.structs.replace(manifest, model=None, entry=entry, arguments=given)


def _completed(table: dict[str, Any], network: Path) -> dict[str, Any]:
    """With what the file says of itself, wherever the manifest is silent."""
    from wattmark.submissions.model_files import read_model_file

    file = read_model_file(network)
    stated = {
        "input_size": file.input_wh,
        "classes": file.classes,
        **(_AS_ULTRALYTICS if file.from_ultralytics else {}),
    }
    table = {key: value for key, value in stated.items() if value} | table
    if lacking := [key for key in _WAYS_TO_STATE if key not in table]:
        raise InputError(
            *(f"{network}: does not state its {key}; give --option {key}={_WAYS_TO_STATE[key]}" for key in lacking)
        )
    return table


def _read_table(table: dict[str, Any]) -> TorchvisionModel | YoloModel:
    if ("torchvision" in table) == ("onnx" in table):
        raise InputError(f'{_PLACE}: give either torchvision = "MODEL" and a checkpoint, or onnx = "FILE"')
    if "onnx" in table:
        return read_settings(table, YoloModel, _PLACE)
    return read_settings(table, TorchvisionModel, _PLACE)


def _file_inside(folder: Path, name: str) -> str:
    """The file's place within the folder, with links followed."""
    root = folder.resolve()
    path = Path(os.path.realpath(root / name.replace("\\", "/").replace("\0", "?")))
    if not path.is_relative_to(root):
        raise InputError(f"{_PLACE}: {name!r} lies outside the submission; copy the file into its folder")
    if not os.path.isfile(path):
        raise InputError(f"{_PLACE}: the submission holds no file {name!r}")
    if path.is_relative_to(root / "scripts"):
        raise InputError(f"{_PLACE}: {name!r} lies in scripts/, which Wattmark replaces; move the file")
    return path.relative_to(root).as_posix()


def _class_names(folder: Path, model: TorchvisionModel | YoloModel) -> list[str]:
    lines = model.classes
    if isinstance(lines, str):
        lines = read_text(folder / _file_inside(folder, lines)).splitlines()
    names = [line.strip() for line in lines if line.strip()]
    if isinstance(model, TorchvisionModel) and names and names[0].casefold() in _BACKGROUND_NAMES:
        del names[0]
    if not names:
        raise InputError(f"{_PLACE}: classes is empty; list the names in the network's order")
    return names


def _make_room_for_scripts(folder: Path) -> None:
    """Writing through a link that the submission left there could reach any file of the host."""
    scripts = folder / "scripts"
    if scripts.is_dir() and not scripts.is_symlink():
        shutil.rmtree(scripts)
    else:
        scripts.unlink(missing_ok=True)
