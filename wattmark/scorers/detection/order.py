"""The order in which detections are matched and counted. Every sort is stable, since ties decide scores."""

from itertools import pairwise

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import Boxes, Detections


def stable_order(keys: Indices) -> Indices:
    """A stable argsort of keys in 0 .. 2^31. With its row in its low bits a key can take numpy's far quicker sort."""
    packed = keys << 32 | np.arange(len(keys))
    packed.sort()
    return packed & 0xFFFF_FFFF


def falling_order(values: Floats) -> Indices:
    """A stable argsort from the highest value down, by way of each value's standing among the distinct ones."""
    return stable_order(np.unique(-values, return_inverse=True)[1])


def ranked_rows(detections: Detections, *, ties_by_image: bool) -> Indices:
    """Rows class by class and by falling score. Equal scores keep the file's order, within each image if so asked."""
    boxes = detections.boxes
    rows = stable_order(boxes.image) if ties_by_image else np.arange(len(boxes))
    rows = rows[stable_order(boxes.label[rows])]
    for part in slices_by_value(boxes.label[rows], len(detections.classes)):
        rows[part] = rows[part][falling_order(detections.score[rows[part]])]
    return rows


def slices_by_value(ascending: Indices, count: int) -> list[slice]:
    """Where each of 0 .. count - 1 lies."""
    return [slice(*ends) for ends in pairwise(np.searchsorted(ascending, np.arange(count + 1)).tolist())]


def image_and_class(boxes: Boxes, classes: int) -> Indices:
    """One number for each group of boxes that can match each other."""
    return boxes.image * classes + boxes.label


def starts_run(values: Indices) -> Flags:
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def places_in_runs(values: Indices) -> Indices:
    """Each element's place in its run of equal values, from 0."""
    places = np.arange(len(values))
    return places - np.maximum.accumulate(places * starts_run(values))
