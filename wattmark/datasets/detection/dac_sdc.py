"""The DAC-SDC datasets and results, as they stand among the other detection formats."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.dac_sdc import drone, drone_results, road
from wattmark.datasets.detection.pairing import ResultRows, as_detections
from wattmark.datasets.detection.rows import Geometry
from wattmark.datasets.detection.splits import WHOLE, Splits
from wattmark.files.folders import child, file_names
from wattmark.files.text import opening_text


def drone_splits(path: Path) -> Splits:
    # A terse VOC label looks like a drone label, but the drone data never comes in VOC's folders.
    is_voc = path.name == "Annotations" or child(path, "ImageSets") or (path / "Annotations").is_dir()
    return {WHOLE: partial(drone.read_truth, path)} if not is_voc and drone.recognises(path) else {}


def road_splits(path: Path) -> Splits:
    return {WHOLE: partial(road.read_truth, path)} if road.recognises(path) else {}


def holds_drone_results(path: Path, truth: DetectionTruth) -> bool:
    return bool(file_names(path, ".xml")) if path.is_dir() else path.suffix.lower() == ".xml"


def read_drone_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    if not np.array_equal(truth.boxes.image, np.arange(len(truth.images))):
        raise InputError(
            f"{path}: XML results have no classes or scores, so they need truth with one object per image; "
            "give VOC's text files, COCO's JSON, or one text file per image"
        )
    return drone_results.read_results(path, truth, options)


def holds_road_results(path: Path, truth: DetectionTruth) -> bool:
    names = file_names(path, ".json") if path.is_dir() else []
    file = child(path, "results.json") or (path / names[0] if len(names) == 1 else path)
    opening = opening_text(file) if file.is_file() and file.suffix.lower() == ".json" else ""
    return opening.startswith("{") and ('"objects"' in opening or '"runtime"' in opening) and '"images"' not in opening


def read_road_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    found = road.read_results(path, truth, options)
    if found.classes[: len(truth.classes)] == truth.classes:
        return found
    boxes = found.boxes
    answered = None if found.answered is None else np.flatnonzero(found.answered)
    geometry = Geometry(boxes.xyxy, boxes.wh)
    rows = ResultRows(boxes.image, found.classes, boxes.label, geometry, found.score, lambda _: str(path), answered)
    return replace(as_detections(rows, truth), seconds=found.seconds)
