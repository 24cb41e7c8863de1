"""Pairing results, or a run's answers, with the truth: which image and which class each name or number means."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import Boxes, Detections, DetectionTruth, DetectorAnswer, Found
from wattmark.core.errors import ROWS_SHOWN, InputError, Problems, counted, did_you_mean, listed
from wattmark.core.tasks import Answers
from wattmark.datasets.detection.evidence import Evidence, check_classes
from wattmark.datasets.detection.numbering import class_number, read_class_names, usual_order
from wattmark.datasets.detection.rows import Geometry, as_columns, check_boxes, class_name, refuse
from wattmark.datasets.detection.splits import Dataset, DatasetWithRegions, split_of
from wattmark.datasets.images import without_suffix
from wattmark.files.folders import composed
from wattmark.files.number_rows import NameIndex, Place

NAMES_SHOWN = 10

_AWKWARD = re.compile(r'[,;#"]|  |[^\S ]')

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


def find_in_truth(
    names: Sequence[int | str], truth: DetectionTruth, *, are_ids: bool = False, by_name_only: bool = False
) -> Indices:
    """The truth's index of each image, or -1. One way of naming holds for them all: the way that fits the most."""
    ids = truth.image_ids if isinstance(truth, Dataset) and not by_name_only else None
    if truth.format == "tdcb":
        names = [without_suffix(str(name)).removesuffix("_leftImg8bit") for name in names]
    ways: list[Callable[[Sequence[int | str], Sequence[int | str]], list[int]]]
    if ids is None:
        ways = [_by_name, by_number]
    elif are_ids and all(isinstance(name, int) for name in names):
        ways = [_by_id]
    else:
        ways = [_by_id, _by_name] if are_ids else [_by_name, _by_id]
    best = np.full(len(names), -1, np.intp)
    for way in ways:
        found = np.array(way(names, truth.images if way is not _by_id or ids is None else ids), np.intp)
        if (found >= 0).sum() > (best >= 0).sum():
            best = found
        if (best >= 0).all():
            break
    return best


def _by_name(names: Sequence[int | str], images: Sequence[int | str]) -> list[int]:
    """By the whole name or, where that is the only one of its kind, by the name without its folders."""
    whole = _unique(images)
    if all(name in whole for name in names):
        return [whole[name] for name in names]
    whole = _unique(composed(str(image)) for image in images) | whole
    last = _unique(posixpath.basename(without_suffix(composed(str(image)))) for image in images)
    stems = [without_suffix(composed(str(name))) for name in names]
    return [
        whole.get(name, whole.get(stem, last.get(posixpath.basename(stem), -1)))
        for name, stem in zip(names, stems, strict=True)
    ]


def by_number(names: Sequence[int | str], images: Sequence[int | str]) -> list[int]:
    """JSON has no leading zeros, so COCO results call the image `000042` 42."""
    known = _unique(_number(posixpath.basename(str(image))) for image in images)
    return [known.get(name, -1) if isinstance(name, int) else -1 for name in names]


def _by_id(names: Sequence[int | str], ids: Sequence[int | str]) -> list[int]:
    known = _unique(map(_number, ids))
    return [known.get(_number(name), -1) for name in names]


def _number(name: int | str) -> int | str:
    try:
        return int(name)
    except ValueError:
        return name


def _unique(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    index: dict[Hashable, int] = {}
    for position, key in enumerate(keys):
        index[key] = -1 if key in index else position
    return index


def awkward_names(names: Sequence[str]) -> Callable[[str], bool] | None:
    """Knows these names, if any would be split or taken for a comment in a line of text."""
    if not _AWKWARD.search("/".join(names)):
        return None
    known = set(map(composed, names))
    return lambda name: composed(name) in known or without_suffix(composed(name)) in known


def image_indices(names: Sequence[int | str], truth: DetectionTruth, place: Place, *, are_ids: bool = False) -> Indices:
    """As `find_in_truth`, but an unknown image is an error. `place` takes a position in `names`."""
    found = find_in_truth(names, truth, are_ids=are_ids)
    unknown = np.flatnonzero(found < 0).tolist()
    if not unknown:
        return found
    problems = [f"{place(at)}: the truth has no image {names[at]!r}" for at in unknown[:ROWS_SHOWN]]
    ids = truth.image_ids if are_ids and isinstance(truth, Dataset) else None
    advice = f"it has {counted(len(truth.images), 'image')} ({listed(ids or truth.images, 3)})"
    if split := split_of(truth):
        advice += f" in the split {split!r}; if the results are for another, give --split"
    else:
        advice += "; check that the results are for this dataset"
    if len(unknown) == 1:
        raise InputError(f"{problems[0]}; {advice}")
    raise InputError(*problems, f"the truth lacks {len(unknown):,} of the results' {len(names):,} images; {advice}")


def coded_images(
    names: Sequence[int | str], codes: Indices, truth: DetectionTruth, place: Place, *, are_ids: bool = False
) -> Indices:
    """Each row's image, where rows name their image: row n is on `names[codes[n]]`."""
    return image_indices(names, truth, lambda at: place(int(np.argmax(codes == at))), are_ids=are_ids)[codes]


def listed_images(names: Sequence[int | str], truth: DetectionTruth, place: Place) -> Indices:
    """Each entry's image, where results have one entry or one file an image."""
    found = image_indices(names, truth, place)
    twice = np.bincount(found, minlength=1)[found] > 1
    refuse(twice, place, lambda at: f"one of several answers for the image {truth.images[found[at]]!r}; keep one")
    return found


@dataclass(frozen=True)
class ResultRows:
    """A format's results, with their images found and their classes still by name."""

    image: Indices
    class_names: Sequence[str]
    label: Indices
    """Index into `class_names`."""
    geometry: Geometry
    score: Floats | None
    place: Place
    answered: Indices | None = None
    """The images that have an answer, where the format can give an empty one."""
    warnings: Sequence[str] = field(default=())


def as_detections(rows: ResultRows, truth: DetectionTruth) -> Detections:
    warnings = list(rows.warnings)
    score = np.ones(len(rows.image)) if rows.score is None else rows.score
    with Problems() as problems:
        with problems.noting():
            warnings += check_boxes(rows.geometry.xyxy, rows.place)
        refuse(~np.isfinite(score), rows.place, lambda row: f"the score is {score[row]}; give a finite number")
    if rows.score is None and len(score):
        warnings.append("the results hold no scores, so every detection counts as 1")

    known = set(truth.classes)
    names = [name if name in known else class_name(name) for name in rows.class_names]
    classes = tuple(dict.fromkeys([*truth.classes, *names]))
    position = {name: index for index, name in enumerate(classes)}
    label = np.array([position[name] for name in names], np.intp)[rows.label]
    boxes = Boxes(rows.image, label, rows.geometry.xyxy, rows.geometry.wh)
    answered = None if rows.answered is None else _flags(rows.answered, len(truth.images))
    warnings += _unmatched_classes(classes, label, truth) + _left_out(boxes, answered, truth)
    if isinstance(truth, DatasetWithRegions) and not (kept := ~_in_regions(boxes, truth.ignored, truth)).all():
        warnings.append(
            f"not scored: {counted(int((~kept).sum()), 'detection')} in regions that the labels say to ignore"
        )
        wh = None if boxes.wh is None else boxes.wh[kept]
        boxes, score = Boxes(boxes.image[kept], label[kept], boxes.xyxy[kept], wh), score[kept]
    return Detections(classes, boxes, score, answered, warnings=tuple(warnings))


def _in_regions(found: Boxes, regions: Boxes, truth: DetectionTruth) -> Flags:
    """Which detections lie half or more in a region, and on no object of their class."""
    inside, objects = np.zeros(len(found), bool), truth.boxes
    found_on, regions_on, objects_on = (_rows_by_image(boxes, len(truth.images)) for boxes in (found, regions, objects))
    found_area, object_area = found.sizes.prod(axis=1), objects.sizes.prod(axis=1)
    for image in np.unique(regions.image).tolist():
        rows, near = found_on[image], objects_on[image]
        covered = _shared_area(found.xyxy[rows], regions.xyxy[regions_on[image]]).max(axis=1)
        rows = rows[(covered > 0) & (2 * covered >= found_area[rows])]
        shared = _shared_area(found.xyxy[rows], objects.xyxy[near])
        overlaps_by_half = 3 * shared >= found_area[rows, None] + object_area[near]
        inside[rows] = ~(overlaps_by_half & (found.label[rows, None] == objects.label[near])).any(axis=1)
    return inside


def _rows_by_image(boxes: Boxes, images: int) -> list[Indices]:
    return np.split(np.argsort(boxes.image, kind="stable"), np.cumsum(np.bincount(boxes.image, minlength=images)))


def _shared_area(some: Floats, others: Floats) -> Floats:
    sides = np.minimum(some[:, None, 2:], others[:, 2:]) - np.maximum(some[:, None, :2], others[:, :2])
    area: Floats = sides.clip(0).prod(axis=2)
    return area


def _flags(indices: Indices, length: int) -> Flags:
    return np.bincount(indices, minlength=length) > 0


def _unmatched_classes(classes: Sequence[str], label: Indices, truth: DetectionTruth) -> list[str]:
    counts = np.bincount(label, minlength=len(classes)).tolist()
    unmatched = +Counter(dict(zip(classes[len(truth.classes) :], counts[len(truth.classes) :], strict=True)))
    if not unmatched:
        return []
    # A class that the results name already is not what another of their names means.
    unfound = [name for name, count in zip(truth.classes, counts, strict=False) if not count]
    names = [f"{name!r}{did_you_mean(name, unfound)}" for name, _ in unmatched.most_common(NAMES_SHOWN)]
    more = f" and {len(unmatched) - NAMES_SHOWN:,} more" if len(unmatched) > NAMES_SHOWN else ""
    return [
        f"not scored: {counted(unmatched.total(), 'detection')} of {counted(len(unmatched), 'class', 'classes')} "
        f"that the truth does not have: {', '.join(names)}{more}. The truth has {listed(truth.classes)}"
    ]


def _left_out(boxes: Boxes, answered: Flags | None, truth: DetectionTruth) -> list[str]:
    total = len(truth.images)
    if answered is None:
        silent, state = _flags(truth.boxes.image, total) & ~_flags(boxes.image, total), "objects but no detection"
    else:
        silent, state = ~answered, "no answer"
    names = [truth.images[image] for image in np.flatnonzero(silent).tolist()]
    if not names:
        return []
    return [
        f"the results leave out {len(names):,} of {counted(total, 'image')}, with {state} ({listed(names, 3)}); "
        "their objects count as misses"
    ]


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
    labels = NameIndex[str | float | None]()
    label = labels(item.label for item in found)
    scores = [item.score for item in found]
    score = np.array([1.0 if score is None else score for score in scores], np.float64)
    names, xyxy = _class_names(labels.names, truth), as_columns([_corners(item) for item in found], 4) + truth.origin
    numbers = [number for name in labels.names if (number := class_number(str(name))) is not None]
    doubts = []
    if numbers and len(numbers) == len(names):
        evidence, stated = Evidence(image, xyxy, score, truth), isinstance(truth, Dataset) and bool(truth.names_file)
        doubts = check_classes(evidence, label, numbers, names, "the answers", stated=stated)
    return as_detections(ResultRows(image, names, label, Geometry(xyxy), score, place, answered, doubts), truth)


def _class_names(labels: Sequence[str | float | None], truth: DetectionTruth) -> list[str]:
    named = set(truth.classes)
    numbered = cache(partial(_numbered_classes, truth))

    def name(label: str | float | None) -> str:
        if label is None:
            return truth.classes[0] if truth.classes else "object"
        text = str(label) if str(label) in named else class_name(str(label))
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
            "names, or score the record with --class-names FILE, which has one name per line, starting at class 0"
        )
    return dict(zip(truth.class_ids or range(len(classes)), classes, strict=True))


def _corners(item: Found) -> Sequence[float]:
    if item.xyxy is not None:
        return item.xyxy
    points = [value for piece in item.polygons or () for value in piece]
    xs, ys = points[::2], points[1::2] or points
    return min(xs), min(ys), max(xs), max(ys)
