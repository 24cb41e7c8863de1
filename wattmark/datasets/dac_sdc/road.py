"""DAC-SDC's road data, 2023 and 2024: `label/00001.json` for `JPEGImages/00001.jpg`, and `results.json`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from wattmark.core.columns import Box
from wattmark.core.detection import Boxes, Detections, DetectionTruth, DetectorAnswer, Polygons
from wattmark.core.errors import InputError, Problems, counted, did_you_mean, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.tasks import Answers
from wattmark.datasets.dac_sdc.conventions import (
    AnsweredImages,
    image_folder,
    named_folder,
    reported_figure,
    require_format,
    stem,
)
from wattmark.datasets.images import images_in
from wattmark.files.folders import child, file_names, subfolders
from wattmark.files.tables import column_key
from wattmark.files.text import collector_paused, decode_json, read_utf8, with_nan_quoted

T = TypeVar("T")

BOX_CLASSES = (
    "motor vehicle",
    "non-motorised vehicle",
    "pedestrian",
    "red light",
    "yellow light",
    "green light",
    "light off",
)
POLYGON_CLASSES = ("solid lane line", "dotted lane line", "crosswalk")
CLASSES = BOX_CLASSES + POLYGON_CLASSES
"""Types 1 to 10."""

_BY_NAME = {column_key(name): label for label, name in enumerate(CLASSES)}

FORMAT = "dac-sdc-road"

_LABEL_FOLDERS = ("label", "labels")
_LABELS_SAMPLED = 50

_MIRROR_IMAGE = re.compile(r"([0-9]+)_1\.\w+")
_STRANGERS_SHOWN = 10


class RoadObject(msgspec.Struct, gc=False):
    type: int | float | str
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    segmentation: list[float | list[float]] | None = None


def read_road_json(path: Path, shape: type[T]) -> T:
    return decode_json(with_nan_quoted(read_utf8(path)), shape, path)


class Columns:
    """Objects in the order given. A type that the contest lacks becomes a class after its ten."""

    def __init__(self) -> None:
        self.classes = list(CLASSES)
        self._labels: dict[float | str, int] = {label + 1: label for label in range(len(CLASSES))}
        self._rows: list[tuple[int, int, Box, Polygons | None]] = []

    def add(self, image: int, kind: float | str, xyxy: Box | None, polygons: Polygons | None) -> None:
        label = self._label(kind)
        pieces = [piece for piece in polygons or () if piece]
        is_outline = len(BOX_CLASSES) <= label < len(CLASSES)
        if is_outline or xyxy is None:
            xyxy = _bounds(pieces)
        self._rows.append((image, label, xyxy, pieces if is_outline else None))

    def add_written(self, image: int, objects: list[RoadObject], place: Path | str) -> None:
        with Problems() as problems:
            for number, written in enumerate(objects, start=1):
                try:
                    label = self._label(written.type)
                    is_box, is_outline = label < len(BOX_CLASSES), len(BOX_CLASSES) <= label < len(CLASSES)
                    xyxy = _corners(written) if is_box else None
                    self.add(image, written.type, xyxy, _pieces(written) if is_outline else None)
                except InputError as error:
                    problems.add(f"{place}, object {number}: {error}")

    def __len__(self) -> int:
        return len(self._rows)

    def strangers(self, first_row: int = 0) -> Counter[str]:
        """How often each type that the contest lacks occurs, from this row on."""
        return Counter(self.classes[row[1]] for row in self._rows[first_row:] if row[1] >= len(CLASSES))

    def boxes(self) -> Boxes:
        return Boxes(
            image=np.array([row[0] for row in self._rows], dtype=np.intp),
            label=np.array([row[1] for row in self._rows], dtype=np.intp),
            xyxy=np.array([row[2] for row in self._rows], dtype=np.float64).reshape(-1, 4),
            polygons=tuple(row[3] for row in self._rows),
        )

    def _label(self, kind: float | str) -> int:
        if kind not in self._labels:
            name = str(kind).strip()
            try:
                number = float(name)
            except ValueError:
                known = _BY_NAME.get(column_key(name).replace("ized", "ised"))
            else:
                if not isfinite(number):
                    raise InputError(f"its type is {number}; the types are 1 to 10")
                known = self._labels.get(number)
            self._labels[kind] = len(self.classes) if known is None else known
            if known is None:
                self.classes.append(name)
        return self._labels[kind]


def _corners(written: RoadObject) -> Box:
    x, y, width, height = written.x, written.y, written.width, written.height
    if x is None or y is None or width is None or height is None:
        raise InputError("a box needs x, y, width and height")
    if not (isfinite(x + width) and isfinite(y + height)):
        raise InputError(f"x, y, width and height must be finite, and are {x:g}, {y:g}, {width:g}, {height:g}")
    return x, y, x + width, y + height


def _pieces(written: RoadObject) -> Polygons:
    """A single flat list is taken as one piece."""
    items = written.segmentation or []
    pieces = [item for item in items if isinstance(item, list)]
    if pieces and len(pieces) < len(items):
        raise InputError("segmentation mixes numbers and lists; write [[x1, y1, x2, y2, ...]]")
    pieces = pieces or [[item for item in items if not isinstance(item, list)]]
    if not all(isfinite(sum(piece)) for piece in pieces):
        raise InputError("segmentation holds NaN or infinity; a polygon needs finite vertices")
    return pieces


def _bounds(pieces: Polygons) -> Box:
    if any(len(piece) % 2 for piece in pieces):
        raise InputError("a polygon has an odd count of numbers; write x1, y1, x2, y2, ...")
    if not pieces:
        return -1.0, -1.0, -1.0, -1.0
    xs, ys = ([value for piece in pieces for value in piece[axis::2]] for axis in (0, 1))
    return min(xs), min(ys), max(xs), max(ys)


def recognises(path: Path) -> bool:
    """Whether the first label that is not empty is a list of typed objects."""
    try:
        folder, names = _find_labels(path)
        return any(_read_label(folder / name) for name in names[:_LABELS_SAMPLED])
    except InputError:
        return False


@collector_paused()
def read_truth(path: Path, options: ReadOptions) -> DetectionTruth:
    require_format(options.truth_format, FORMAT, "--truth-format")
    part = named_folder(path, [options.split]) if options.split else path
    if part is None:
        raise InputError(f"{path}: has no folder {options.split!r}, and the DAC-SDC road data has no other splits")
    folder, names = _find_labels(part)
    images = tuple(map(stem, names))
    columns = Columns()
    with Problems() as problems:
        for image, name in enumerate(names):
            with problems.noting():
                first_row = len(columns)
                columns.add_written(image, _read_label(folder / name), folder / name)
                if strangers := columns.strangers(first_row):
                    problems.add(f"{folder / name}: unknown type {listed(strangers)}; the types are 1 to 10")
        if len(set(images)) < len(images):
            problems.add(f"{folder}: two labels differ only in the letter case of .json; keep one")
    root = image_folder(folder, _LABEL_FOLDERS, options.images)
    return DetectionTruth(
        format=FORMAT,
        images=images,
        classes=CLASSES,
        boxes=columns.boxes(),
        image_files=tuple(map(images_in(root).get, images)),
        root=root,
        class_ids=tuple(range(1, len(CLASSES) + 1)),
    )


def _find_labels(path: Path) -> tuple[Path, list[str]]:
    if not path.is_dir():
        raise InputError(f"{path}: the road data is a folder of JSON labels; name that folder first, then the results")
    folder = named_folder(path, _LABEL_FOLDERS) or path
    if names := file_names(folder, ".json"):
        return folder, names
    if len(inside := subfolders(path)) == 1 and inside[0] != folder and not inside[0].is_symlink():
        return _find_labels(inside[0])
    raise InputError(f"{path}: holds no JSON labels; the road data has label/00001.json, label/00002.json, ...")


def _read_label(file: Path) -> list[RoadObject]:
    return read_road_json(file, list[RoadObject])


class _Results(msgspec.Struct):
    objects: msgspec.Raw
    runtime: float | None = None


class _Key:
    """An image's name, equal only to itself, so that a name given twice survives decoding."""

    def __init__(self, name: str) -> None:
        self.name = name


@collector_paused()
def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    require_format(options.results_format, FORMAT, "--results-format")
    file = _find_results(path)
    results = read_road_json(file, _Results)
    try:
        answers = msgspec.json.decode(results.objects, type=dict[_Key, msgspec.Raw], dec_hook=lambda _, key: _Key(key))
    except msgspec.DecodeError:
        raise InputError(f'{file}: objects must map file names to lists, as in {{"00001.jpg": []}}') from None

    answered, columns, mirrored = AnsweredImages(truth), Columns(), []
    with Problems() as problems:
        for key, answer in answers.items():
            place = f"{file}, image {key.name}"
            mirror = _MIRROR_IMAGE.fullmatch(key.name)
            if mirror and answered.find(key.name) is None and answered.find(mirror[1]) is not None:
                mirrored.append(key.name)
                continue
            try:
                image = answered.tick(key.name)
            except InputError as error:
                problems.add(f"{place}: {error}")
                continue
            with problems.noting():
                columns.add_written(image, decode_json(bytes(answer), list[RoadObject], place), place)
    warnings = []
    if mirrored:
        warnings.append(f"ignored the answers for {counted(len(mirrored), 'mirror image')}: {listed(mirrored)}")
    seconds = reported_figure(results.runtime, "runtime", file, warnings)
    return replace(_detections(answered, columns, [1.0] * len(columns), warnings), seconds=seconds)


def from_answers(truth: DetectionTruth, repetitions: Sequence[Answers[DetectorAnswer]]) -> Detections:
    answered, columns, scores = AnsweredImages(truth), Columns(), []
    for name, answer in repetitions[0].values.items():
        image = answered.tick(name)
        for found in answer:
            columns.add(image, "(no label)" if found.label is None else found.label, found.xyxy, found.polygons)
            scores.append(1.0 if found.score is None else found.score)
    return _detections(answered, columns, scores, [])


def _find_results(path: Path) -> Path:
    if not path.is_dir():
        return path
    names, inside = file_names(path, ".json"), subfolders(path)
    if file := child(path, "results.json") or (path / names[0] if len(names) == 1 else None):
        return file
    onward = named_folder(path, ("result", "results")) or (inside[0] if len(inside) == 1 else None)
    if onward and not onward.is_symlink():
        return _find_results(onward)
    raise InputError(f"{path}: holds no results.json; name one team's file")


def _detections(answered: AnsweredImages, columns: Columns, scores: list[float], warnings: list[str]) -> Detections:
    strangers = [
        f"the type {name!r}{did_you_mean(name, CLASSES)} is not one of the contest's types 1 to 10: "
        f"{counted(count, 'object')} ignored"
        for name, count in columns.strangers().most_common(_STRANGERS_SHOWN)
    ]
    return Detections(
        classes=tuple(columns.classes),
        boxes=columns.boxes(),
        score=np.array(scores, dtype=np.float64),
        answered=answered.answered,
        warnings=(*answered.left_out(), *strangers, *warnings),
    )
