"""The reader of the drone rules: the contest's own layouts, or a VOC tree with one object an image."""

from pathlib import Path

import numpy as np

from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import InputError, listed
from wattmark.core.files import child
from wattmark.datasets.dac_sdc import drone
from wattmark.datasets.dac_sdc.drone import from_answers, read_results, workload
from wattmark.datasets.family import ReadOptions

__all__ = ["from_answers", "read_results", "read_truth", "workload"]


def read_truth(path: Path, options: ReadOptions) -> DetectionTruth:
    """A VOC tree, such as `dataset merge` writes, has splits and counts its pixels from 1."""
    tree = path.resolve().parent if path.resolve().name.lower() == "annotations" else path
    if not child(tree, "ImageSets"):
        return drone.read_truth(path, options)
    from wattmark.datasets.detection import reader

    truth = reader.read_truth(path, options)
    if len(odd := np.flatnonzero(np.bincount(truth.boxes.image, minlength=len(truth.images)) != 1)):
        names = listed(truth.images[image] for image in odd)
        raise InputError(f"{path}: these rules need exactly one object an image, unlike {names}; use voc2007 or coco")
    return truth
