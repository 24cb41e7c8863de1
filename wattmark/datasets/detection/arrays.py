"""A detector's boxes in memory, for all the rules that score boxes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.detection import Boxes, Detections, DetectionTruth, Polygons
from wattmark.core.errors import InputError, Problems, counted, did_you_mean, listed
from wattmark.datasets.arrays import check_keys, flags, numbers, paired
from wattmark.datasets.dac_sdc import road
from wattmark.files.folders import numeric_order

TRUTH_KEYS = ("difficult", "crowd", "area", "occluded_percent")
PREDICTION_KEYS = ("score",)

_FLAGS = ("difficult", "crowd")
# As torchvision names them.
_ALIASES = {"boxes": "xyxy", "labels": "label", "scores": "score", "iscrowd": "crowd"}
_UNREAD = ("image_id", "masks", "keypoints", "keypoints_scores")

UNNAMED_CLASS = "object"
_SIZES_OR_CORNERS = "are the boxes xywh rather than xyxy?"


@dataclass(frozen=True)
class Objects:
    xyxy: Floats
    wh: Floats
    labels: list[str] | None
    polygons: list[Polygons | None]
    columns: Mapping[str, Floats]
    """Those of TRUTH_KEYS or PREDICTION_KEYS that were given."""

    def __len__(self) -> int:
        return len(self.xyxy)


def image_objects(item: Any, keys: tuple[str, ...], place: str) -> Objects:
    """From a dict of columns, a list with a dict an object, bare corners, or rows of corners, score and class."""
    given = _as_columns(item, place)
    given = {_ALIASES.get(key, key): value for key, value in given.items() if value is not None and key not in _UNREAD}
    check_keys(given, ("xyxy", "xywh", "label", *keys, "polygons"), place)
    if ("xyxy" in given) == ("xywh" in given):
        raise InputError(f"{place}: needs its boxes as either xyxy or xywh")
    form = "xyxy" if "xyxy" in given else "xywh"
    boxes = numbers(given[form], (None, 4), f"{place}, {form}")
    corner, rest, rows = boxes[:, :2], boxes[:, 2:], len(boxes)
    xyxy, wh = (boxes, rest - corner) if form == "xyxy" else (np.hstack([corner, corner + rest]), rest)
    columns = {key: _column(key, given[key], rows, f"{place}, {key}") for key in keys if key in given}
    labels = _labels(given["label"], rows, f"{place}, label") if "label" in given else None
    return Objects(xyxy, wh, labels, _outlines(given.get("polygons", [None] * rows), rows, place), columns)


def _as_columns(item: Any, place: str) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item or {"xyxy": []}
    first = item[0] if isinstance(item, list | tuple) and item else None
    if tuple(getattr(item, "shape", ()))[1:] == (6,) or (isinstance(first, list | tuple) and len(first) == 6):
        table = numbers(item, (None, 6), place)
        return {"xyxy": table[:, :4], "score": table[:, 4], "label": table[:, 5]}
    if not isinstance(item, list | tuple) or not item or not all(isinstance(one, Mapping) for one in item):
        return {"xyxy": [] if item is None else item}
    item = [{key: value for key, value in one.items() if value is not None} for one in item]
    # An outline needs no box, and a flag need be set only where it is true.
    defaults = dict.fromkeys([*_FLAGS, "iscrowd", "occluded_percent"], 0) | {"polygons": None}
    form = "xywh" if any("xywh" in one for one in item) else "xyxy"
    rows = [{**defaults, **({form: [0] * 4} if "polygons" in one else {}), **one} for one in item]
    keys = dict.fromkeys([form, *(key for one in item for key in one)])
    for key in keys:
        if lacking := [index for index, row in enumerate(rows) if key not in row]:
            raise InputError(f"{place}: object {lacking[0]} has no {key}")
    return {key: [row[key] for row in rows] for key in keys}


def _column(key: str, values: Any, rows: int, place: str) -> Floats:
    return flags(values, rows, place).astype(np.float64) if key in _FLAGS else numbers(values, (rows,), place)


def _labels(values: Any, rows: int, place: str) -> list[str]:
    """Names stay as they are, and 3, 3.0 and '3' are one class."""
    labels = np.atleast_1d(np.asarray(values.tolist() if hasattr(values, "tolist") else values, dtype=object))
    if labels.shape != (rows,):
        raise InputError(f"{place}: has shape {labels.shape}; expected {rows}")
    return [label if isinstance(label, str) else _class_number(label, place) for label in labels]


def _class_number(label: Any, place: str) -> str:
    try:
        if label == int(label):
            return str(int(label))
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{place}: holds {label}; expected a name or a whole number")


def _outlines(values: Any, rows: int, place: str) -> list[Polygons | None]:
    try:
        if len(values) == rows:
            return [
                None if pieces is None else [numbers(piece, (None,), f"{place}, polygons").tolist() for piece in pieces]
                for pieces in values
            ]
    except TypeError:
        pass
    raise InputError(f"{place}, polygons: expected None or [[x1, y1, x2, y2, ...], ...] for each of {rows} objects")


def as_answer(item: Any, place: str = "the answer") -> list[dict[str, Any]]:
    """One image's boxes in any of the forms above, as a detector's answer: a dict for each object."""
    objects = image_objects(item, PREDICTION_KEYS, place)
    absent = [None] * len(objects)
    scores = objects.columns["score"].tolist() if "score" in objects.columns else absent
    rows = zip(objects.xyxy.tolist(), scores, objects.labels or absent, objects.polygons, strict=True)
    return [
        {"xyxy": None if polygons and not any(xyxy) else xyxy, "score": score, "label": label, "polygons": polygons}
        for xyxy, score, label, polygons in rows
    ]


def many_objects(truth: Any, predictions: Any) -> tuple[DetectionTruth, Detections]:
    """For VOC, COCO and Tsinghua-Daimler."""
    images, true, predicted, warnings = _read_images(truth, predictions, _require_boxes, _require_scored_boxes)
    classes = sorted(set(_names(true, UNNAMED_CLASS)), key=numeric_order)
    if len(classes) > 1 and any(len(one) and one.labels is None for one in [*true, *predicted]):
        raise InputError(f"some boxes have no label, and the truth has several classes: {listed(classes)}")
    return _joined(images, true, predicted, _named(true, predicted), warnings + _inverted(predicted))


def one_object(truth: Any, predictions: Any) -> tuple[DetectionTruth, Detections]:
    """For DAC-SDC's drone rules, which ignore labels and take a box of NaN for no answer."""
    images, true, predicted, warnings = _read_images(truth, predictions, _require_one_box, _require_boxes, is_nan_box)
    predicted = [replace(objects, labels=None) for objects in predicted]
    return _joined(images, true, predicted, _named(true, predicted), warnings)


def road_scenes(truth: Any, predictions: Any) -> tuple[DetectionTruth, Detections]:
    images, true, predicted, warnings = _read_images(truth, predictions, _require_labels, _require_labels)
    return _joined(images, true, predicted, _road(true, predicted), warnings + _inverted(predicted))


def _read_images(
    truth: Any,
    predictions: Any,
    check_truth: Callable[[Objects, str], None],
    check_answer: Callable[[Objects, str], None],
    is_no_answer: Callable[[Any], bool] = lambda answer: False,
) -> tuple[tuple[str, ...], list[Objects], list[Objects], list[str]]:
    """The images' names, their true and predicted objects, and any warning."""
    images = paired(truth, predictions, "image")
    true, predicted, left_out = [], [], []
    with Problems() as problems:
        for name, (labels, answer) in images.items():
            with problems.noting():
                true.append(image_objects(labels, TRUTH_KEYS, place := f"the truth of image {name}"))
                check_truth(true[-1], place)
                if (inverted := (true[-1].wh < 0).any(axis=1)).any():
                    problems.add(f"{place}: box {inverted.argmax()} ends before it starts; {_SIZES_OR_CORNERS}")
            with problems.noting():
                if answer is None or is_no_answer(answer):
                    left_out.append(name)
                    answer = None
                predicted.append(image_objects(answer, PREDICTION_KEYS, place := f"the predictions of image {name}"))
                check_answer(predicted[-1], place)
    warnings = [f"{counted(len(left_out), 'image')} left out, scored as missed: {listed(left_out)}"] if left_out else []
    return tuple(images), true, predicted, warnings


def _joined(
    images: tuple[str, ...], true: list[Objects], predicted: list[Objects], labelled: "Labelled", warnings: list[str]
) -> tuple[DetectionTruth, Detections]:
    known, classes, true_boxes, predicted_boxes = labelled
    warnings += [f"the truth has no class {name!r}{did_you_mean(name, known)}" for name in classes[len(known) :]]
    truth = DetectionTruth(
        "arrays",
        images,
        known,
        true_boxes,
        difficult=_of_all(true, "difficult", 0.0) > 0,
        crowd=_of_all(true, "crowd", 0.0) > 0,
        area=np.concatenate([objects.columns.get("area", objects.wh.prod(axis=1)) for objects in true]),
        occluded_percent=np.ceil(_of_all(true, "occluded_percent", 0.0)).astype(np.intp),
    )
    return truth, Detections(classes, predicted_boxes, _of_all(predicted, "score", 1.0), warnings=tuple(warnings))


def _inverted(predicted: list[Objects]) -> list[str]:
    boxes = int((np.concatenate([objects.wh for objects in predicted]) < 0).any(axis=1).sum())
    return [f"{boxes:,} of the predicted boxes end before they start; {_SIZES_OR_CORNERS}"] if boxes else []


def _require_boxes(objects: Objects, place: str) -> None:
    if any(objects.polygons):
        raise InputError(f"{place}: has polygons, and these rules score boxes")


def _require_scored_boxes(objects: Objects, place: str) -> None:
    _require_boxes(objects, place)
    if len(objects) and "score" not in objects.columns:
        raise InputError(f"{place}: needs a score for each box, by which AP ranks them")


def _require_one_box(objects: Objects, place: str) -> None:
    _require_boxes(objects, place)
    if len(objects) != 1:
        raise InputError(f"{place}: has {len(objects)} boxes; these rules take exactly one per image")


def _require_labels(objects: Objects, place: str) -> None:
    if len(objects) and objects.labels is None:
        raise InputError(f"{place}: needs a label for each object: its type's number or name")


def is_nan_box(answer: Any) -> bool:
    try:
        return bool(np.shape(answer) == (4,) and np.isnan(np.asarray(answer, np.float64)).all())
    except (TypeError, ValueError, RuntimeError):
        return False


def _of_all(images: Sequence[Objects], key: str, default: float) -> Floats:
    return np.concatenate([objects.columns.get(key, np.full(len(objects), default)) for objects in images])


Labelled = tuple[tuple[str, ...], tuple[str, ...], Boxes, Boxes]
"""The truth's classes, those followed by the ones that only predictions name, and the boxes of both."""


def _named(true: Sequence[Objects], predicted: Sequence[Objects]) -> Labelled:
    true_names = _names(true, UNNAMED_CLASS)
    known = sorted(set(true_names), key=numeric_order)
    predicted_names = _names(predicted, known[0] if known else UNNAMED_CLASS)
    classes = (*known, *sorted(set(predicted_names) - set(known), key=numeric_order))
    index = {name: label for label, name in enumerate(classes)}

    def boxes(images: Sequence[Objects], names: list[str]) -> Boxes:
        return Boxes(
            np.repeat(np.arange(len(images)), [len(objects) for objects in images]),
            np.array([index[name] for name in names], np.intp),
            np.concatenate([objects.xyxy for objects in images]),
            np.concatenate([objects.wh for objects in images]),
        )

    return tuple(known), classes, boxes(true, true_names), boxes(predicted, predicted_names)


def _names(images: Sequence[Objects], default: str) -> list[str]:
    return [name for objects in images for name in objects.labels or [default] * len(objects)]


def _road(true: Sequence[Objects], predicted: Sequence[Objects]) -> Labelled:
    labels, answers = _road_columns(true), _road_columns(predicted)
    if strangers := labels.strangers():
        raise InputError(f"the truth's labels must be types 1 to 10 or their names, and include {listed(strangers)}")
    return road.CLASSES, tuple(answers.classes), labels.boxes(), answers.boxes()


def _road_columns(images: Sequence[Objects]) -> road.Columns:
    columns = road.Columns()
    for image, objects in enumerate(images):
        for label, xyxy, polygons in zip(objects.labels or (), objects.xyxy.tolist(), objects.polygons, strict=True):
            columns.add(image, label, None if polygons and not any(xyxy) else tuple(xyxy), polygons)
    return columns
