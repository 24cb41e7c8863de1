"""Submissions without code: a manifest's `[model]` table names a network's file, and we supply the script.

The host reads no more than a model file's description. The network is loaded on the target alone.
"""

import os
import re
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from wattmark.core.errors import InputError, Problems, did_you_mean, listed
from wattmark.files.text import read_text
from wattmark.files.yaml_files import YAML_SUFFIXES, read_yaml_names
from wattmark.submissions.manifest import MANIFEST_NAME, Manifest
from wattmark.submissions.model_files import ModelFile, read_model_file
from wattmark.submissions.reference import copy_scripts
from wattmark.submissions.references.detectors import COCO_CLASSES
from wattmark.submissions.scripts.detector import BACKGROUND_NAMES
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
"""Names in the network's order, a file with one a line, `coco` or `coco91`."""

_PLACE = f"{MANIFEST_NAME}, [model]"
_COCO_GAPS = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
_WIDTH_X_HEIGHT = re.compile(r"(\d{1,6})\s*[xX]\s*(\d{1,6})")


class TorchvisionModel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is left out stays as torchvision has it."""

    torchvision: Architecture
    checkpoint: str
    classes: Classes
    input_size: Size | None = None
    score_threshold: Fraction | None = None
    nms_iou: Fraction | None = None
    batch_norm_eps: Fraction | None = None
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None


class DetectorModel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    classes: Classes
    onnx: str | None = None
    tflite: str | None = None
    input_size: Size | None = None
    layout: Literal["yolov4", "yolov5", "yolov8", "end-to-end", "rt-detr", "detr", "boxes", "tensorflow"] | None = None
    resize: Literal["letterbox", "stretch", "keep-shape"] | None = None
    pixels: Literal["0..255", "0..1", "-1..1", "imagenet"] | None = None
    first_label: Annotated[int, Meta(ge=-1, le=100_000)] | None = None
    stride: Side | None = None
    score_threshold: Fraction = 0.01
    nms_iou: Fraction = 0.45


class NavigatorModel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    onnx: str | None = None
    tflite: str | None = None


def named_classes(name: str) -> list[str] | None:
    """The lists that need no file: COCO's 80 classes, and the same by their 91 ids."""
    names = iter(COCO_CLASSES)
    by_id = ["N/A" if number in _COCO_GAPS else next(names) for number in range(91)]
    return {"coco": list(COCO_CLASSES), "coco91": by_id}.get(name)


def read_names(path: Path) -> list[str]:
    """One a line, where a name may come twice, or else the `names` of a data.yaml."""
    if path.suffix.lower() == ".json":
        raise InputError(f"{path}: classes takes a file with one name per line, or a data.yaml")
    names = read_yaml_names(path) if path.suffix.lower() in YAML_SUFFIXES else read_text(path).splitlines()
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: holds no list of class names, numbered from 0 without a gap")
    return names


def build_described(manifest: Manifest, folder: Path, *, is_bare: bool = False) -> Manifest:
    """Add our scripts to `folder`, a private copy of the submission, and give the manifest that starts them."""
    table = dict(manifest.model or {})
    if sum(key in table for key in ("torchvision", "onnx", "tflite")) != 1:
        raise InputError(f'{_PLACE}: give either torchvision = "MODEL" and a checkpoint, or onnx or tflite = "FILE"')
    if sides := _WIDTH_X_HEIGHT.fullmatch(str(table.get("input_size"))):
        table["input_size"] = list(map(int, sides.groups()))
    name, file = table.get("onnx", table.get("tflite")), None
    if isinstance(name, str) and (is_bare or not {"layout", "input_size", "classes"} <= table.keys()):
        file = read_model_file(folder / _file_inside(folder, name))
        if file.task != manifest.task:
            raise InputError(
                f'{file.path}: is a network for task = "{file.task}", and {MANIFEST_NAME} names another task; '
                "correct the task there"
            )
        table = _completed(table, file) if file.task == "detect" else table
    model: TorchvisionModel | DetectorModel | NavigatorModel
    if name is None:
        model = read_settings(table, TorchvisionModel, _PLACE)
    elif file and file.task == "navigate":
        model = read_settings(table, NavigatorModel, _PLACE)
    else:
        model = read_settings(table, DetectorModel, _PLACE)

    arguments = _arguments(manifest, model, folder)
    _make_room_for_scripts(folder)
    entry, scripts = _SCRIPTS[type(model)]
    copy_scripts(folder, *scripts, entry.partition(":")[0])
    counts = file.counts(arguments.get("input_size")) if file else {}
    unstated = {key: count for key, count in counts.items() if getattr(manifest, key) is None}
    return msgspec.structs.replace(manifest, model=None, entry=f"scripts.{entry}", arguments=arguments, **unstated)


_RUNTIMES = ("needs", "other_runtimes", "runtime")
_SCRIPTS = {
    TorchvisionModel: ("torchvision_detector:TorchvisionDetector", ("needs",)),
    DetectorModel: ("detector:Detector", (*_RUNTIMES, "fitting", "layouts", "resizing", "suppression")),
    NavigatorModel: ("dronet:DroNet", _RUNTIMES),
}


def _completed(table: dict[str, Any], file: ModelFile) -> dict[str, Any]:
    """With what the file says of itself, wherever the manifest is silent."""
    stated = file.stated()
    if "classes" in table:
        stated.pop("first_label", None)
    table = stated | table
    with Problems() as problems:
        # Only a YOLO has a single output. The others resize by themselves, or have a size of their own.
        if "input_size" not in table and len(file.outputs) == 1:
            problems.add(f"{file.path}: does not state its input_size; give --option input_size=640")
        if "classes" not in table:
            problems.add(
                f"{file.path}: does not state its classes; give --option classes=NAMES.txt, with one name per line. "
                "For a model trained on COCO, give classes=coco for a YOLO, or classes=coco91 for DETR, torchvision "
                "and TensorFlow"
            )
    return table


def _arguments(
    manifest: Manifest, model: TorchvisionModel | DetectorModel | NavigatorModel, folder: Path
) -> dict[str, Any]:
    """The script's keywords, with every file checked and the classes spelt out."""
    keys = {key: value for key, value in msgspec.structs.asdict(model).items() if value is not None}
    task = "navigate" if isinstance(model, NavigatorModel) else "detect"
    with Problems() as problems:
        if manifest.task != task or manifest.input != "array" or manifest.arguments:
            problems.add(f'{_PLACE}: needs task = "{task}", and cannot be used with input = "path" or with arguments')
        with problems.noting():
            if isinstance(model, TorchvisionModel):
                keys |= {"architecture": keys.pop("torchvision"), "checkpoint": _file_inside(folder, model.checkpoint)}
            else:
                keys["model"] = _file_inside(folder, keys.pop("onnx", None) or keys.pop("tflite", ""))
        if not isinstance(model, NavigatorModel):
            keys["classes"] = classes = _class_names(folder, model)
            for label in (label for label in manifest.labels if label not in classes):
                hint = did_you_mean(label, classes)
                problems.add(f"{MANIFEST_NAME}, [labels]: {label!r} is not a class{hint}; they are {listed(classes)}")
    if isinstance(keys.get("input_size"), int):
        keys["input_size"] = [keys["input_size"]] * 2
    return keys


def _file_inside(folder: Path, name: str) -> str:
    """The file's place within the folder, with links followed."""
    root = folder.resolve()
    path = Path(os.path.realpath(root / name.replace("\\", "/").replace("\0", "?")))
    if not path.is_relative_to(root):
        raise InputError(f"{_PLACE}: {name!r} is outside the submission; copy the file into its folder")
    if not os.path.isfile(path):
        raise InputError(f"{_PLACE}: the submission holds no file {name!r}")
    if path.is_relative_to(root / "scripts"):
        raise InputError(f"{_PLACE}: {name!r} is in scripts/, which Wattmark replaces; move the file")
    return path.relative_to(root).as_posix()


def _class_names(folder: Path, model: TorchvisionModel | DetectorModel) -> list[str]:
    lines = model.classes
    if isinstance(lines, str):
        built_in = None if (folder / lines).is_file() else named_classes(lines)
        lines = built_in or read_names(folder / _file_inside(folder, lines))
    names = [line.strip() for line in lines if line.strip()]
    if isinstance(model, TorchvisionModel) and names and names[0].casefold() in BACKGROUND_NAMES:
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
