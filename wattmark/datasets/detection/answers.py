"""From a detector's answers in a run to the dataset's pixels and classes."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.errors import InputError, listed
from wattmark.core.workload import Answers, DetectorAnswer, Found
from wattmark.datasets.detection.dataset import Dataset
from wattmark.datasets.detection.numbering import class_number, read_class_names, usual_order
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
    named = set(truth.classes)
    numbered = cache(partial(_numbered_classes, truth))

    def name(label: str | int | None) -> str:
        if label is None:
            return truth.classes[0] if truth.classes else "object"
        text = str(label)
        if text not in named and (number := class_number(text)) is not None:
            text = numbered().get(number, text)
        return _OTHER_SPELLING[text] if text not in named and _OTHER_SPELLING.get(text) in named else text

    return [name(label) for label in labels]


def _numbered_classes(truth: DetectionTruth) -> dict[int, str]:
    if isinstance(truth, Dataset) and truth.names_file:
        return dict(enumerate(read_class_names(truth.names_file)))
    if (classes := usual_order(truth)) is None:
        raise InputError(
            f"the answers number their classes, and the truth only names them ({listed(truth.classes)}); answer with "
            "names, or score the record with --class-names FILE, which has one name a line, starting at class 0"
        )
    return dict(zip(truth.class_ids or range(len(classes)), classes, strict=True))


def _corners(item: Found) -> Sequence[float]:
    if item.xyxy is not None:
        return item.xyxy
    points = [value for piece in item.polygons or () for value in piece]
    xs, ys = points[::2], points[1::2] or points
    return min(xs), min(ys), max(xs), max(ys)
