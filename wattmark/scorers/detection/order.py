"""The order in which detections are matched and counted. Every sort is stable, since ties decide scores."""

from itertools import pairwise

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.detection import Boxes, Detections


def stable_order(keys: Indices) -> Indices:
    """A stable argsort of keys in 0 .. 2^31. With its row in its low bits a key can take numpy's far quicker sort."""
    packed = keys << 32 | np.arange(len(keys))
    packed.sort()
    return packed & 0xFFFF_FFFF


def ranked_rows(detections: Detections, *, ties_by_image: bool) -> Indices:
    """Rows class by class and by falling score. Equal scores keep the file's order, within each image if so asked."""
    boxes = detections.boxes
    rows = stable_order(boxes.image) if ties_by_image else np.arange(len(boxes))
    rows = rows[stable_order(boxes.label[rows])]
    for part in class_slices(boxes.label[rows], len(detections.classes)):
        rows[part] = rows[part][stable_order(_standings(detections.score[rows[part]]))]
    return rows


def class_slices(sorted_label: Indices, classes: int) -> list[slice]:
    """Where each class lies in rows that are ordered by class."""
    return [slice(*ends) for ends in pairwise(np.searchsorted(sorted_label, np.arange(classes + 1)).tolist())]


def image_and_class(boxes: Boxes, classes: int) -> Indices:
    """One number for each group of boxes that can match each other."""
    return boxes.image * classes + boxes.label


def places_in_runs(values: Indices) -> Indices:
    """Each element's place in its run of equal values, from 0."""
    places = np.arange(len(values))
    return places - np.maximum.accumulate(np.where(np.diff(values, prepend=-1) != 0, places, 0))


def _standings(scores: Floats) -> Indices:
    """0 for the highest score, 1 for the next highest, and so on."""
    return np.unique(-scores, return_inverse=True)[1]
