"""A detector's boxes in memory, for all the rules that score boxes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.core.errors import InputError, Problems, counted, did_you_mean, listed
from wattmark.core.files import numeric_order
from wattmark.core.rules import Family
from wattmark.datasets.arrays.checks import paired
from wattmark.datasets.arrays.objects import PREDICTION_KEYS, TRUTH_KEYS, Objects, image_objects
from wattmark.datasets.dac_sdc import road_objects

UNNAMED_CLASS = "object"


def from_arrays(truth: Any, predictions: Any, family: Family) -> tuple[DetectionTruth, Detections]:
    images = paired(truth, predictions, "image")
    true, predicted, left_out = [], [], []
    with Problems() as problems:
        for name, (labels, answer) in images.items():
            with problems.noting():
                true.append(_true_objects(labels, family, f"the truth of image {name}"))
            with problems.noting():
                if answer is None or (family == "drone" and _is_nan_box(answer)):
                    left_out.append(name)
                    answer = None
                predicted.append(_predicted_objects(answer, family, f"the predictions of image {name}"))

    if family == "drone":
        predicted = [replace(objects, labels=None) for objects in predicted]
    known, classes, true_boxes, predicted_boxes = (
        _road(true, predicted) if family == "road" else _named(true, predicted, family)
    )
    warnings = [f"{counted(len(left_out), 'image')} left out, scored as missed: {listed(left_out)}"] if left_out else []
    warnings += [f"the truth has no class {name!r}{did_you_mean(name, known)}" for name in classes[len(known) :]]
    if family != "drone" and (inverted := int((predicted_boxes.sizes < 0).any(axis=1).sum())):
        warnings.append(f"{inverted:,} of the predicted boxes end before they start; are they xywh rather than xyxy?")

    labelled = DetectionTruth(
        "arrays",
        tuple(images),
        known,
        true_boxes,
        difficult=_column(true, "difficult", 0.0) > 0,
        crowd=_column(true, "crowd", 0.0) > 0,
        area=np.concatenate([objects.columns.get("area", objects.wh.prod(axis=1)) for objects in true]),
        occluded_percent=np.ceil(_column(true, "occluded_percent", 0.0)).astype(np.intp),
    )
    return labelled, Detections(classes, predicted_boxes, _column(predicted, "score", 1.0), warnings=tuple(warnings))


def _true_objects(item: Any, family: Family, place: str) -> Objects:
    objects = _checked(image_objects(item, TRUTH_KEYS, place), family, place)
    if family == "drone" and len(objects) != 1:
        raise InputError(f"{place}: has {len(objects)} boxes; these rules take exactly one an image")
    if (inverted := (objects.wh < 0).any(axis=1)).any():
        raise InputError(
            f"{place}: box {inverted.argmax()} ends before it starts; are the boxes xywh rather than xyxy?"
        )
    return objects


def _predicted_objects(item: Any, family: Family, place: str) -> Objects:
    objects = _checked(image_objects(item, PREDICTION_KEYS, place), family, place)
    if family == "detection" and len(objects) and "score" not in objects.columns:
        raise InputError(f"{place}: needs a score for each box, by which AP ranks them")
    return objects


def _checked(objects: Objects, family: Family, place: str) -> Objects:
    if family != "road" and any(objects.polygons):
        raise InputError(f"{place}: has polygons, and these rules score boxes")
    if family == "road" and len(objects) and objects.labels is None:
        raise InputError(f"{place}: needs a label for each object: its type's number or name")
    return objects


def _is_nan_box(answer: Any) -> bool:
    try:
        return bool(np.shape(answer) == (4,) and np.isnan(np.asarray(answer, np.float64)).all())
    except (TypeError, ValueError, RuntimeError):
        return False


def _column(images: Sequence[Objects], key: str, default: float) -> Floats:
    return np.concatenate([objects.columns.get(key, np.full(len(objects), default)) for objects in images])


Labelled = tuple[tuple[str, ...], tuple[str, ...], Boxes, Boxes]
"""The truth's classes, those followed by the ones that only predictions name, and the boxes of both."""


def _named(true: Sequence[Objects], predicted: Sequence[Objects], family: Family) -> Labelled:
    true_names = _names(true, UNNAMED_CLASS)
    known = sorted(set(true_names), key=numeric_order)
    if family != "drone" and len(known) > 1 and any(len(one) and one.labels is None for one in [*true, *predicted]):
        raise InputError(f"some boxes have no label, and the truth has several classes: {listed(known)}")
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
    return road_objects.CLASSES, tuple(answers.classes), labels.boxes(), answers.boxes()


def _road_columns(images: Sequence[Objects]) -> road_objects.Columns:
    columns = road_objects.Columns()
    for image, objects in enumerate(images):
        for label, xyxy, polygons in zip(objects.labels or (), objects.xyxy.tolist(), objects.polygons, strict=True):
            columns.add(image, label, None if polygons and not any(xyxy) else tuple(xyxy), polygons)
    return columns
