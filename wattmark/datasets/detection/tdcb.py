"""The Tsinghua-Daimler Cyclist Benchmark: one JSON file a frame, for labels and for results."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.core.errors import InputError, Problems
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.pairing import ResultRows, as_detections, listed_images
from wattmark.datasets.detection.rows import Geometry, as_columns, check_boxes, named_classes
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits
from wattmark.datasets.images import find_images
from wattmark.files.folders import child, scan, subfolders
from wattmark.files.json_lists import decode_document
from wattmark.files.text import opening_text, read_utf8

FRAME_WH = (2048, 1024)
LABELS, IMAGES, FRAMES = "labelData", "leftImg8bit", "tsinghuaDaimlerDataset"
OCCLUDED_PERCENT = {"occluded>10": 10, "occluded>40": 40, "occluded>80": 80}

_LABEL_FILE = re.compile(r"(.+)_labelData\.json", re.IGNORECASE)
_RESULTS_FILE = re.compile(r"(.+?)(?:_leftImg8bit)?_detections?\.json", re.IGNORECASE)


class _Entity(msgspec.Struct, gc=False):
    identity: str | None = None
    mincol: float | None = None
    minrow: float | None = None
    maxcol: float | None = None
    maxrow: float | None = None
    score: float = 1.0
    tags: list[str] | None = None


class _Frame(msgspec.Struct):
    children: list[_Entity]


@dataclass(frozen=True)
class _Entities:
    files: Sequence[Path]
    file: Indices
    numbers: list[int]
    identities: list[str]
    xyxy: Floats
    score: Floats
    occluded_percent: Indices

    def place(self, row: int) -> str:
        return f"{self.files[self.file[row]]}, object {self.numbers[row]}"


def _files(folder: Path, pattern: re.Pattern[str]) -> list[tuple[str, Path]]:
    """Each frame's name and file, in the order of the files' names. They may lie one folder further in."""
    if folder.is_file():
        return [(match[1], folder)] if (match := pattern.fullmatch(folder.name)) else []
    folder = child(folder, FRAMES) or folder
    matches = map(pattern.fullmatch, sorted(entry.name for entry in scan(folder)))
    return [(match[1], folder / match[0]) for match in matches if match]


def splits(path: Path) -> Splits:
    if files := _files(path, _LABEL_FILE):
        return {WHOLE: partial(_read, files)}
    labels = child(path, LABELS) or (path if path.name.lower() == LABELS.lower() else None)
    found = {folder.name: _files(folder, _LABEL_FILE) for folder in subfolders(labels)} if labels else {}
    return {split: partial(_read, files) for split, files in found.items() if files}


def _entities(files: Sequence[Path]) -> _Entities:
    rows = []
    with Problems() as problems:
        for index, file in enumerate(files):
            with problems.noting():
                for number, item in enumerate(decode_document(read_utf8(file), _Frame, file).children, start=1):
                    box = [edge for edge in (item.mincol, item.minrow, item.maxcol, item.maxrow) if edge is not None]
                    if item.identity and len(box) == 4:
                        rows.append((index, number, item.identity.lower(), box, item))
                    elif item.identity or box:
                        problems.add(f"{file}, object {number}: needs identity, mincol, minrow, maxcol and maxrow")
    occluded = [max((OCCLUDED_PERCENT.get(tag, 0) for tag in row[4].tags or ()), default=0) for row in rows]
    return _Entities(
        files,
        np.array([row[0] for row in rows], np.intp),
        [row[1] for row in rows],
        [row[2] for row in rows],
        as_columns([row[3] for row in rows], 4),
        np.array([row[4].score for row in rows], np.float64),
        np.array(occluded, np.intp),
    )


def _read(files: Sequence[tuple[str, Path]], options: ReadOptions) -> DetectionTruth:
    frames = tuple(frame for frame, _ in files)
    entities = _entities([file for _, file in files])
    classes, label = named_classes(entities.identities, ["cyclist"])
    folder = files[0][1].absolute().parent
    twin = Path(*(IMAGES if part.lower() == LABELS.lower() else part for part in folder.parts))
    usual = (options.images, options.images / FRAMES) if options.images else (twin, folder)
    root, image_files = find_images([f"{frame}_{IMAGES}" for frame in frames], *usual)
    return Dataset(
        "tdcb",
        frames,
        classes,
        Boxes(entities.file, label, entities.xyxy),
        occluded_percent=entities.occluded_percent,
        # The labels hold no size. A frame that is there speaks for itself.
        image_wh=as_columns([(np.nan, np.nan) if file else FRAME_WH for file in image_files], 2),
        image_files=image_files,
        root=root,
        # A frame's name is its recording's date and time, then its number.
        sequences=tuple(frame.rpartition("_")[0] or frame for frame in frames),
        warnings=tuple(check_boxes(entities.xyxy, entities.place)),
    )


def holds_results(path: Path, truth: DetectionTruth) -> bool:
    # `coco_detections.json` ends in the same way.
    files = _files(path, _RESULTS_FILE)
    return len(files) > 1 or any('"children"' in opening_text(file) for _, file in files)


def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    files = _files(path, _RESULTS_FILE)
    if not files:
        raise InputError(f"{path}: holds no file named <frame>_detection.json")
    with Problems() as problems:
        with problems.noting():
            answered = listed_images([frame for frame, _ in files], truth, lambda at: str(files[at][1]))
        entities = _entities([file for _, file in files])
    classes, label = named_classes(entities.identities)
    geometry = Geometry(entities.xyxy)
    rows = ResultRows(answered[entities.file], classes, label, geometry, entities.score, entities.place, answered)
    return as_detections(rows, truth)
