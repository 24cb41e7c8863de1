"""Conformance cases for DAC-SDC.

The set holds small inputs with what the official scripts made of them. Where a script crashed or rewarded a broken
result, the right answer stands here, worked by hand.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from wattmark.api.verify.checking import Case, unpack_set
from wattmark.core.metrics import Metrics
from wattmark.files.text import read_json

_LABEL = (
    "<annotation><object><bndbox>"
    "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    "</bndbox></object></annotation>"
)
_KEYS = {
    **{key: key for key in ("iou", "precision", "recall", "f1", "fps")},
    "runtime": "seconds",
    "energy": "energy_j",
    "power": "power_w",
}

Correction = tuple[str, Metrics | str]
"""What the script does, and the right figures or words of the right error."""

_STOPS = "the script stops"
_NO_SPEED = {"fps": None, "total": None}
_NO_ENERGY = {"iou": 1, "fps": 0.5, "energy_j": None, "power_w": None, "total": None}
_DRONE_CORRECTIONS: dict[str, Correction] = {
    "float_text": (_STOPS, {"iou": 1}),
    "no_object_element": (_STOPS, {"iou": 0}),
    "image_missing_from_results": ("the script drops the image from the mean", {"iou": 1 / 2, "fps": 1 / 2}),
    "duplicate_image": ("the script counts each answer", "answered twice"),
    "unknown_image": (_STOPS, "has no image '7.jpg'"),
    "no_images": (_STOPS, {"iou": 0}),
    "zero_runtime": (_STOPS, {"iou": 1, **_NO_SPEED}),
    "negative_runtime": ("the script gives a negative speed", {"iou": 1, **_NO_SPEED}),
    "zero_energy": ("the script accepts 0 J", _NO_ENERGY),
    "nan_energy": ("the script accepts NaN", _NO_ENERGY),
    "energy_missing": (_STOPS, _NO_ENERGY),
}
_ROAD_CORRECTIONS: dict[str, Correction] = {
    "type_as_string": (_STOPS, {"precision": 1 / 2, "recall": 1, "f1": 2 / 3}),
    "zero_union": (_STOPS, {"precision": 1 / 2, "recall": 1 / 2, "f1": 1 / 2}),
    "no_predictions": (_STOPS, {"precision": None, "recall": 0, "f1": 0}),
    "no_true_positive": (_STOPS, {"precision": 0, "recall": 0, "f1": 0}),
    "no_truth_boxes": (_STOPS, {"precision": 0, "recall": None, "f1": 0}),
    "zero_runtime": (_STOPS, {"f1": 1, **_NO_SPEED}),
    "image_missing_from_results": ("the script skips the image", {"recall": 1 / 2, "f1": 2 / 3, "fps": 1 / 2}),
    "image_without_label": ("the script ignores the answer", "has no image '00002.jpg'"),
}
_MASK_CORRECTIONS = {**_ROAD_CORRECTIONS, "seg_flat_list": (_STOPS, {"f1": 1, "miou": 1})}
# The script prints four decimals of mIoU. These are the ratios of pixel counts that round to them.
_EXACT_MIOU = {0.3333: 1 / 3, 0.0172: 10 / 290 / 2, 0.7582: 511 / 674}


def cases(folder: Path) -> Iterator[Case]:
    root = unpack_set("dac_sdc_edge", folder)
    for given in read_json(root / "iou_scorer_cases.json", dict[str, Any])["cases"]:
        labels = {f"{name}.xml": _LABEL.format(*box) for name, box in given["truth_xmin_ymin_xmax_ymax"].items()}
        paths = _write(folder / "drone" / given["name"], labels, "results.xml", given["results_xml"])
        yield _case(given["name"], "dac-sdc-2022-fpga", paths, _figures(given["official"]), _DRONE_CORRECTIONS)
    for given in read_json(root / "f1_scorer_cases.json", dict[str, Any])["cases"]:
        labels = {f"{name}.json": json.dumps(objects) for name, objects in given["labels"].items()}
        paths = _write(folder / "road" / given["name"], labels, "results.json", json.dumps(given["results"]))
        yield _case(given["name"], "dac-sdc-2023-fpga", paths, _figures(given["official_2023"]), _ROAD_CORRECTIONS)
        miou = given["official_2024"]["printed"].get("miou")
        figures = {**_figures(given["official_2024"]), "miou": _EXACT_MIOU.get(miou, miou)}
        yield _case(given["name"], "dac-sdc-2024-fpga", paths, figures, _MASK_CORRECTIONS)


def _write(folder: Path, labels: dict[str, str], results_name: str, results: str) -> tuple[Path, Path]:
    (folder / "labels").mkdir(parents=True)
    for name, text in labels.items():
        (folder / "labels" / name).write_text(text, encoding="utf-8")
    (folder / results_name).write_text(results, encoding="utf-8")
    return folder / "labels", folder / results_name


def _figures(official: Any) -> Metrics:
    return {_KEYS[key]: value for key, value in official["unrounded"].items() if key in _KEYS}


def _case(
    name: str, rules: str, paths: tuple[Path, Path], official: Metrics, corrections: dict[str, Correction]
) -> Case:
    case = Case(name.replace("_", " "), rules, *paths)
    departure, right = corrections.get(name, (None, official))
    if isinstance(right, str):
        return replace(case, refusal=right, departure=departure)
    return replace(case, metrics=right, departure=departure)
