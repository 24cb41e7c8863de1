"""The table of detection formats, and reading any format of results against any format of truth."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.errors import InputError, counted, did_you_mean, listed
from wattmark.core.rules import ReadOptions
from wattmark.datasets import samples
from wattmark.datasets.dac_sdc import drone
from wattmark.datasets.detection import (
    coco,
    coco_results,
    cvat,
    dac_sdc,
    inria,
    kitti,
    labelme,
    tdcb,
    text,
    visdrone,
    voc,
    yolo,
)
from wattmark.datasets.detection.numbering import names_for_results
from wattmark.datasets.detection.per_image import XYWH, XYXY, YOLO, YOLO_SCORE_SECOND
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits, choose_split, find_splits, split_of
from wattmark.files.folders import child, file_names, scan, subfolders
from wattmark.files.text import collector_paused

TRUTH_FORMATS: Mapping[str, Callable[[Path], Splits]] = {
    "dac-sdc-drone": dac_sdc.drone_splits,
    "voc": voc.splits,
    "cvat": cvat.splits,
    "tdcb": tdcb.splits,
    "labelme": labelme.splits,
    "coco": coco.splits,
    "dac-sdc-road": dac_sdc.road_splits,
    "inria": inria.splits,
    "kitti": kitti.splits,
    "visdrone": visdrone.splits,
    YOLO: yolo.splits,
    XYXY: text.splits,
    XYWH: text.splits,
}

T = TypeVar("T")

_TOWARDS_RESULTS = ("results", "result", "detections", "detection-results", "main", "labels", "data")
_LEVELS_TO_RESULTS = 6


@dataclass(frozen=True)
class ResultsFormat:
    suffix: str
    holds: Callable[[Path, DetectionTruth], bool]
    read: Callable[[Path, DetectionTruth, ReadOptions], Detections]


_COCO = ResultsFormat(".json", coco_results.holds_results, coco_results.read_results)
_TEXT = ResultsFormat(".txt", text.holds_results, text.read_results)

RESULTS_FORMATS: Mapping[str, ResultsFormat] = {
    "voc": ResultsFormat(".txt", voc.holds_results, voc.read_results),
    "tdcb": ResultsFormat(".json", tdcb.holds_results, tdcb.read_results),
    "dac-sdc-road": ResultsFormat(".json", dac_sdc.holds_road_results, dac_sdc.read_road_results),
    "coco": _COCO,
    coco_results.BY_IDS: _COCO,
    coco_results.BY_STEMS: _COCO,
    "kitti": ResultsFormat(".txt", kitti.holds_results, kitti.read_results),
    "visdrone": ResultsFormat(".txt", visdrone.holds_results, visdrone.read_results),
    YOLO: _TEXT,
    YOLO_SCORE_SECOND: _TEXT,
    XYXY: _TEXT,
    XYWH: _TEXT,
    "dac-sdc-drone": ResultsFormat(".xml", dac_sdc.holds_drone_results, dac_sdc.read_drone_results),
}


def read_truth(path: Path, options: ReadOptions) -> DetectionTruth:
    splits = _splits(path, options)
    split = choose_split(list(splits), options.split, path)
    truth = _read_split(splits, split, path, options)
    others = [name for name in splits if name not in (split, WHOLE)]
    if options.split is None and others:
        note = f"{path}: took the split {split!r}, of {counted(len(truth.images), 'image')}; --split chooses another"
        return replace(truth, warnings=(f"{note} ({listed(others)})", *truth.warnings))
    return truth


def read_single_objects(path: Path, options: ReadOptions) -> DetectionTruth:
    """DAC-SDC's drone layouts, a VOC tree such as `dataset merge` writes, or any format that the user names."""
    is_voc_tree = child(voc.tree_of(path) or path, "ImageSets")
    if options.truth_format == drone.FORMAT or not (options.truth_format or is_voc_tree):
        return drone.read_truth(path, options)
    truth = read_truth(path, options)
    if len(odd := np.flatnonzero(np.bincount(truth.boxes.image, minlength=len(truth.images)) != 1)):
        names = listed(truth.images[image] for image in odd)
        raise InputError(
            f"{path}: these rules need exactly one object in each image, and these images have none or several: "
            f"{names}; use voc2007 or coco"
        )
    return samples.in_image_order(truth)


def read_splits(path: Path, options: ReadOptions, *, overlapping: bool) -> dict[str, DetectionTruth]:
    """The wanted split, or else all the images. Without `overlapping`, VOC's lists within the whole are left out."""
    splits = _splits(path, options)
    if options.split is not None:
        names = [choose_split(list(splits), options.split, path)]
    else:
        names = [WHOLE] if WHOLE in splits and not overlapping else list(splits)
    return {name: _read_split(splits, name, path, options) for name in names}


def _splits(path: Path, options: ReadOptions) -> Splits:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if options.images is not None and not options.images.is_dir():
        raise InputError(f"{options.images}: --images must name a folder")
    splits = find_splits(path, _allowed(TRUTH_FORMATS, options.truth_format, "--truth-format"))
    if not splits:
        formats = options.truth_format or f"any known format ({listed(TRUTH_FORMATS, 20)})"
        raise InputError(f"{path}: holds no labels in {formats}; name the dataset's folder, or that of its labels")
    return splits


@collector_paused()
def _read_split(splits: Splits, split: str, path: Path, options: ReadOptions) -> DetectionTruth:
    truth = splits[split](replace(options, split=None))
    if not truth.images:
        raise InputError(f"{path}: has no images{'' if split == WHOLE else f' in the split {split!r}'}")
    if not isinstance(truth, Dataset):
        return truth
    truth = replace(truth, names_file=names_for_results(truth, options))
    if split == WHOLE:
        return truth
    return replace(truth, split=split, all_classes=cache(partial(_all_classes, splits, truth, options)))


def _all_classes(splits: Splits, truth: DetectionTruth, options: ReadOptions) -> tuple[str, ...]:
    classes = set(truth.classes)
    for split in [WHOLE] if WHOLE in splits else splits:
        # A fault in a split that is not scored is no reason to stop.
        with suppress(InputError):
            classes.update(splits[split](replace(options, split=None)).classes)
    return tuple(sorted(classes))


def _allowed(formats: Mapping[str, T], name: str | None, option: str) -> list[T]:
    if name is None:
        return list(dict.fromkeys(formats.values()))
    if name not in formats:
        raise InputError(
            f"{option}: no format is named {name!r}{did_you_mean(name, formats)}; use {listed(formats, 20)}"
        )
    return [formats[name]]


@collector_paused()
def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    formats = _allowed(RESULTS_FORMATS, options.results_format, "--results-format")
    place = path
    for _ in range(_LEVELS_TO_RESULTS):
        if place.is_dir() and not scan(place):
            return RESULTS_FORMATS[XYXY].read(place, truth, options)
        for candidate in formats:
            if candidate.holds(place, truth) or (options.results_format and _has_files_for(candidate, place)):
                return candidate.read(place, truth, options)
        if (onward := _towards_results(place, truth)) is None:
            break
        place = onward
    content = f" among {listed(sorted(entry.name for entry in scan(place)))}" if place.is_dir() else ""
    known = options.results_format or f"any known format ({listed(RESULTS_FORMATS, 20)})"
    raise InputError(f"{place}: found no results in {known}{content}; name one detector's file or folder")


def _has_files_for(candidate: ResultsFormat, path: Path) -> bool:
    return bool(file_names(path, candidate.suffix)) if path.is_dir() else True


def _towards_results(folder: Path, truth: DetectionTruth) -> Path | None:
    """The next folder on the way to, say, `results/VOC2007/Main` or `detections/test`."""
    inside = {inner.name.lower(): inner for inner in subfolders(folder)} if folder.is_dir() else {}
    names = [*_TOWARDS_RESULTS, (split_of(truth) or "").lower(), *(inside if len(inside) == 1 else ())]
    return next((inside[name] for name in names if name in inside), None)
