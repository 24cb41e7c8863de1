"""From a detector's answers in a run to the dataset's pixels and classes."""

from collections.abc import Sequence

import numpy as np

from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.errors import listed
from wattmark.core.workload import Answers, DetectorAnswer, Found
from wattmark.datasets.detection.numbering import class_number
from wattmark.datasets.detection.pairing import ResultRows, as_detections, listed_images
from wattmark.datasets.detection.rows import Coder, Geometry, as_columns, refuse

# A detector trained on one of VOC and COCO knows these classes of the other by a different name.
_COCO_AND_VOC = {
    "airplane": "aeroplane",
    "couch": "sofa",
    "dining table": "diningtable",
    "motorcycle": "motorbike",
    "potted plant": "pottedplant",
    "tv": "tvmonitor",
}
_OTHER_SPELLING = _COCO_AND_VOC | {voc: coco for coco, voc in _COCO_AND_VOC.items()}


def from_answers(truth: DetectionTruth, repetitions: Sequence[Answers[DetectorAnswer]]) -> Detections:
    answers = repetitions[0].values
    answered = listed_images(list(answers), truth, lambda _: "the record")
    # Ties go by the dataset's order, whatever the order in which the frames were run.
    by_image = sorted(zip(answered.tolist(), answers.values(), strict=True), key=lambda pair: pair[0])
    image = np.array([image for image, answer in by_image for _ in answer], np.intp)
    found = [item for _, answer in by_image for item in answer]

    def place(row: int) -> str:
        return f"the answer for {truth.images[image[row]]}"

    refuse(np.array([not (item.xyxy or any(item.polygons or ())) for item in found], bool), place, lambda _: "no xyxy")
    if len(truth.classes) > 1:
        cause = f"a box has no label; give one of {listed(truth.classes)}"
        refuse(np.array([item.label is None for item in found], bool), place, lambda _: cause)
    labels = Coder[str | int | None]()
    label = labels(item.label for item in found)
    scores = [item.score for item in found]
    return as_detections(
        ResultRows(
            image,
            _class_names(labels.names, truth),
            label,
            Geometry(as_columns([_corners(item) for item in found], 4) + truth.origin),
            np.array([1.0 if score is None else score for score in scores], np.float64),
            place,
            answered,
        ),
        truth,
    )


def _class_names(labels: Sequence[str | int | None], truth: DetectionTruth) -> list[str]:
    """A label is a class's name, or its number: its id where the dataset has ids, or else its place from 0."""
    named = set(truth.classes)
    numbered = dict(zip(truth.class_ids or range(len(truth.classes)), truth.classes, strict=True))

    def name(label: str | int | None) -> str:
        if label is None:
            return truth.classes[0] if truth.classes else "object"
        text = str(label)
        if text in named:
            return text
        number = class_number(text)
        meant = _OTHER_SPELLING.get(text) if number is None else numbered.get(number)
        return meant if meant is not None and meant in named else text

    return [name(label) for label in labels]


def _corners(item: Found) -> Sequence[float]:
    if item.xyxy is not None:
        return item.xyxy
    points = [value for piece in item.polygons or () for value in piece]
    xs, ys = points[::2], points[1::2] or points
    return min(xs), min(ys), max(xs), max(ys)
