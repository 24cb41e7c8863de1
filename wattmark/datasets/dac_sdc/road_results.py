"""Results on the road data: `results.json`, or the answers of a run."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from wattmark.core.collector import collector_paused
from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.errors import InputError, Problems, counted, did_you_mean, listed
from wattmark.core.files import child, decode_json, file_names, subfolders
from wattmark.core.workload import Answers, DetectorAnswer
from wattmark.datasets.dac_sdc.images import Roll, named_folder
from wattmark.datasets.dac_sdc.reported import reported_figure
from wattmark.datasets.dac_sdc.road_objects import CLASSES, Columns, RoadObject, read_road_json
from wattmark.datasets.family import ReadOptions

_MIRROR_IMAGE = re.compile(r"([0-9]+)_1\.\w+")
_STRANGERS_SHOWN = 10


class _Results(msgspec.Struct):
    objects: msgspec.Raw
    runtime: float | None = None


class _Key:
    """An image's name, equal only to itself, so that a name given twice survives decoding."""

    def __init__(self, name: str) -> None:
        self.name = name


@collector_paused()
def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    file = _find_results(path)
    results = read_road_json(file, _Results)
    try:
        answers = msgspec.json.decode(results.objects, type=dict[_Key, msgspec.Raw], dec_hook=lambda _, key: _Key(key))
    except msgspec.DecodeError:
        raise InputError(f'{file}: objects must map file names to lists, as in {{"00001.jpg": []}}') from None

    roll, columns, mirrored = Roll(truth), Columns(), []
    with Problems() as problems:
        for key, answer in answers.items():
            place = f"{file}, image {key.name}"
            mirror = _MIRROR_IMAGE.fullmatch(key.name)
            if mirror and roll.find(key.name) is None and roll.find(mirror[1]) is not None:
                mirrored.append(key.name)
                continue
            try:
                image = roll.tick(key.name)
            except InputError as error:
                problems.add(f"{place}: {error}")
                continue
            with problems.noting():
                columns.add_written(image, decode_json(bytes(answer), list[RoadObject], place), place)
    warnings = []
    if mirrored:
        warnings.append(f"ignored the answers for {counted(len(mirrored), 'mirror image')}: {listed(mirrored)}")
    seconds = reported_figure(results.runtime, "runtime", file, warnings)
    return replace(_detections(roll, columns, [1.0] * len(columns), warnings), seconds=seconds)


def from_answers(truth: DetectionTruth, repetitions: Sequence[Answers[DetectorAnswer]]) -> Detections:
    roll, columns, scores = Roll(truth), Columns(), []
    for name, answer in repetitions[0].values.items():
        image = roll.tick(name)
        for found in answer:
            columns.add(image, "(no label)" if found.label is None else found.label, found.xyxy, found.polygons)
            scores.append(1.0 if found.score is None else found.score)
    return _detections(roll, columns, scores, [])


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


def _detections(roll: Roll, columns: Columns, scores: list[float], warnings: list[str]) -> Detections:
    strangers = [
        f"the type {name!r}{did_you_mean(name, CLASSES)} is none of the contest's, which are 1 to 10: "
        f"{counted(count, 'object')} ignored"
        for name, count in columns.strangers().most_common(_STRANGERS_SHOWN)
    ]
    return Detections(
        classes=tuple(columns.classes),
        boxes=columns.boxes(),
        score=np.array(scores, dtype=np.float64),
        answered=roll.answered,
        warnings=(*roll.left_out(), *strangers, *warnings),
    )
