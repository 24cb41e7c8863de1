"""What the surest detections sit on, which shows whether results number their images and classes as the truth does.

A weak model is wrong in no pattern. A wrong numbering is wrong in one, so results are refused only where another
numbering clearly fits better.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import NumberingError, listed
from wattmark.datasets.detection.numbering import GIVE_NAMES

SURE_DETECTIONS, MANY_DETECTIONS, FEW_DETECTIONS = 200, 20, 3
GAINS_A_LOSS = 4
"""Another numbering is clearly better if it puts this many detections right for each that it puts wrong."""
LEAST_GAIN, LEAST_BITS = 5, 8
OBJECTS_AT_ONCE = 1000

_COCO_IDS = [number for number in range(1, 91) if number not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]

Numbering = Mapping[int, str]
Sighting = tuple[int, set[str]]
"""A detection's class number, and the classes of the objects beneath it."""


class Evidence:
    def __init__(self, image: Indices, xyxy: Floats, score: Floats | None, truth: DetectionTruth) -> None:
        sure = min(SURE_DETECTIONS, len(image))
        ranked = np.arange(len(image)) if score is None or not sure else np.argpartition(score, -sure)
        self.truth, self._sure = truth, ranked[len(image) - sure :]
        self._xyxy = xyxy[self._sure]
        self.beneath = self._classes_beneath(image[self._sure])
        """For the rows of the surest detections that sit on objects, those objects' classes."""

    @property
    def is_good(self) -> bool:
        return len(self._sure) - len(self.beneath) < LEAST_GAIN - 1

    def fit(self, label: Indices, names: list[str]) -> int:
        """How many have their object's class, if the rows' labels have these names."""
        return sum(names[label[row]] in classes for row, classes in self.beneath.items())

    def hits_if(self, images: Indices, code: Indices) -> int | None:
        """How many would sit on objects if row n were on `images[code[n]]`, where that is clearly more."""
        hits, now = self._classes_beneath(images[code[self._sure]]).keys(), self.beneath.keys()
        return len(hits) if len(hits - now) >= GAINS_A_LOSS * (len(now - hits) + 1) else None

    def _classes_beneath(self, image: Indices) -> dict[int, set[str]]:
        """`image` has a row for each of the surest detections."""
        objects, beneath = self.truth.boxes, defaultdict(set)
        near = np.flatnonzero(np.isin(objects.image, image, kind="table"))
        for part in np.array_split(near, len(near) // OBJECTS_AT_ONCE + 1):
            sure, own = np.nonzero(image[:, None] == objects.image[part])
            xyxy, own = self._xyxy[sure], part[own]
            with np.errstate(invalid="ignore", over="ignore"):
                under = (np.abs(objects.xyxy[own] - xyxy) <= np.tile(xyxy[:, 2:] - xyxy[:, :2], 2) / 5).all(axis=1)
            for row, label in zip(self._sure[sure[under]].tolist(), objects.label[own[under]].tolist(), strict=True):
                beneath[row].add(self.truth.classes[label])
        return dict(beneath)


def check_classes(
    evidence: Evidence,
    label: Indices,
    numbers: Sequence[int],
    names: Sequence[str],
    where: object,
    *,
    stated: bool,
    order_assumed: bool = False,
) -> list[str]:
    """An error or a warning where the class `numbers` seem not to mean these `names`. `label` indexes both.

    A numbering that the user has `stated` is never refused. One whose order is only assumed needs less against it.
    """
    taken = dict(zip(numbers, names, strict=True))
    seen = [(numbers[label[row]], classes) for row, classes in evidence.beneath.items()]
    agreed = sum(taken[number] in classes for number, classes in seen)
    better = _better_numbering(seen, taken, evidence.truth) if agreed < len(seen) else None
    mostly_wrong = len(seen) >= MANY_DETECTIONS and 3 * agreed < len(seen)
    unsupported = order_assumed and (mostly_wrong or (not agreed and len(seen) >= FEW_DETECTIONS))
    if not (better or mostly_wrong or unsupported):
        return []
    finding = (
        f"{where}: of {len(seen)} confident detections that overlap an object, {len(seen) - agreed} have another class"
    )
    if better:
        fits = sum(better.get(number) in classes for number, classes in seen)
        moved = sorted({number for number, classes in seen if taken[number] != better.get(number) in classes})
        meant = listed((f"{number} is {better[number]}" for number in moved), 3)
        finding += f", and {fits} would have the right one if {meant}. The numbering is wrong: the results"
    else:
        finding += ". Unless the model is weak, the results"
    finding += f" number their classes in another order; {GIVE_NAMES}"
    if evidence.truth.format == "coco":
        finding += ". For classes that are counted without gaps, FILE may be the truth's own JSON file"
    if (better or unsupported) and not stated:
        raise NumberingError(finding)
    return [finding]


def _better_numbering(seen: Sequence[Sighting], taken: Numbering, truth: DetectionTruth) -> Numbering | None:
    right = [taken[number] in classes for number, classes in seen]
    has_strangers = not set(taken.values()) <= set(truth.classes)
    found = []
    for other in _usual_numberings(truth):
        fits = [other.get(number) in classes for number, classes in seen]
        gained = [number for (number, _), now, then in zip(seen, right, fits, strict=True) if then and not now]
        lost = sum(now and not then for now, then in zip(right, fits, strict=True))
        # One class that is always taken for its neighbour is a model's mistake as likely as not.
        is_pattern = len(set(gained)) > 1 and len(gained) >= max(LEAST_GAIN, LEAST_BITS / math.log2(max(len(other), 2)))
        explains_strangers = has_strangers and taken.keys() <= other.keys()
        if len(gained) > GAINS_A_LOSS * lost and (is_pattern or explains_strangers):
            found.append((len(gained) - lost, other))
    return max(found, key=lambda pair: pair[0])[1] if found else _learned_numbering(seen, taken)


def _usual_numberings(truth: DetectionTruth) -> Iterator[Numbering]:
    for first in (0, 1):
        yield dict(enumerate(truth.classes, first))
        yield dict(enumerate(sorted(truth.classes), first))
    for shift in (-1, 0, 1) if truth.class_ids else ():
        yield {number + shift: name for number, name in zip(truth.class_ids or (), truth.classes, strict=True)}
    if len(truth.classes) == len(_COCO_IDS):
        yield dict(zip(_COCO_IDS, truth.classes, strict=True))


def _learned_numbering(seen: Sequence[Sighting], taken: Numbering) -> Numbering | None:
    """Any other order: numbers that each sit on one class, which its own number does not find."""
    totals = Counter(number for number, _ in seen)
    pairs = Counter(
        (number, name) for number, classes in seen if taken[number] not in classes for name in sorted(classes)
    )
    found = Counter(taken[number] for number, classes in seen if taken[number] in classes)
    moved: dict[int, str] = {}
    for (number, name), times in pairs.most_common():
        is_clear = times > GAINS_A_LOSS * max(totals[number] - times, found[name])
        if is_clear and number not in moved and name not in moved.values():
            moved[number] = name
    # The first detection of each number only proposes its class.
    proof = [pairs[pair] - 1 for pair in moved.items() if pairs[pair] > 1]
    return {**taken, **moved} if len(proof) > 1 and sum(proof) >= LEAST_BITS else None
