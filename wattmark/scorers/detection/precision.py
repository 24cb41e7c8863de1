"""Average precision, as VOC, COCO and Tsinghua-Daimler share it: ranking detections, curves, and resampling."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import Boxes, Curve, Detections, DetectionTruth, MatchDetail, Outcome
from wattmark.core.errors import counted, listed
from wattmark.core.metrics import Metric, Metrics
from wattmark.core.scores import Resampler

CLASS_METRICS = (
    Metric.fraction("ap", "AP", "Average precision: the mean precision over the levels of recall."),
    Metric.count("tp", "TP", "Detections that found an object."),
    Metric.count("fp", "FP", "Detections that found none."),
    Metric.count("truths", "Truths", "The objects that count."),
)
# Built by the very calls of the official scorers: some levels lie one float above k/10 or k/100, and a recall of
# exactly 0.3 misses its level there too.
ELEVEN_LEVELS = np.linspace(0, 1, 11)
COCO_LEVELS = np.linspace(0, 1, 101)

CELLS_A_CHUNK = 1 << 19


def stable_order(keys: Indices) -> Indices:
    """A stable argsort of keys in 0 .. 2^31. With its row in its low bits a key can take numpy's far quicker sort."""
    packed = keys << 32 | np.arange(len(keys))
    packed.sort()
    return packed & 0xFFFF_FFFF


def falling_order(values: Floats) -> Indices:
    """A stable argsort from the highest value down, by way of each value's standing among the distinct ones."""
    return stable_order(np.unique(-values, return_inverse=True)[1])


def ranked_rows(detections: Detections, *, ties_by_image: bool, among: Indices | None = None) -> Indices:
    """Rows class by class and by falling score. Equal scores keep the file's order, within each image if so asked."""
    boxes = detections.boxes
    rows = np.arange(len(boxes)) if among is None else among
    if ties_by_image:
        rows = rows[stable_order(boxes.image[rows])]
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


def average_precision(
    true: Floats | Indices, judged: Floats | Indices, truths: Floats | int, recall_levels: Floats | None
) -> Floats:
    """The mean of the interpolated precision: at these recall levels, or over all recalls for None.

    The last axis runs down a ranking, with the counts so far of true detections and of true and false ones together.
    Points that are not true detections may be left out, since interpolation never picks them.
    """
    precision = _interpolated(true / np.maximum(judged, 1))
    if recall_levels is None:
        reached, whole = true, truths
    else:
        reached, whole = np.searchsorted(recall_levels, true / truths, side="right"), len(recall_levels)
    average: Floats = (np.sum(precision * np.diff(reached, prepend=0), axis=-1, keepdims=True) / whole)[..., 0]
    return average


def counts_at_hits(is_true: Flags) -> tuple[Indices, Indices]:
    """`true` and `judged` at each true detection of a ranking that holds no ignored one."""
    judged = np.flatnonzero(is_true) + 1
    return np.arange(1, len(judged) + 1), judged


def curve(is_true: Flags, truths: int, *, interpolated: bool) -> Curve:
    true, judged = counts_at_hits(is_true)
    precision = true / judged
    return Curve(true / truths, _interpolated(precision) if interpolated else precision)


def _interpolated(precision: Floats) -> Floats:
    """At each point, the best precision there or further down."""
    return np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1]


@dataclass(frozen=True)
class Judged:
    """Detections judged at one IoU threshold."""

    truth: DetectionTruth
    detections: Detections
    counted: Flags
    """For each object, whether failing to find it is a miss."""
    rows: Indices
    """The detections that were judged, in ranked order. `outcome` and `partner` follow it."""
    outcome: Indices
    partner: Indices

    def rankings(self) -> Iterator[tuple[str, Flags, int]]:
        """For each class: its name, whether each detection that is not ignored is true, and its counted objects."""
        classes = self.detections.classes
        truths = np.bincount(self.truth.boxes.label[self.counted], minlength=len(classes)).tolist()
        parts = slices_by_value(self.detections.boxes.label[self.rows], len(classes))
        for name, part, count in zip(classes, parts, truths, strict=True):
            outcome = self.outcome[part]
            yield name, outcome[outcome != Outcome.IGNORED] == Outcome.MATCHED, count

    def detail(self, iou_threshold: float, *, inclusive_pixels: bool, interpolated: bool = True) -> MatchDetail:
        outcome = np.full(len(self.detections.boxes), Outcome.IGNORED)
        partner = np.full(len(self.detections.boxes), -1)
        outcome[self.rows], partner[self.rows] = self.outcome, self.partner
        curves = {
            name: curve(is_true, truths, interpolated=interpolated)
            for name, is_true, truths in self.rankings()
            if truths
        }
        return MatchDetail(
            self.truth, self.detections, iou_threshold, inclusive_pixels, outcome, partner, self.counted, curves
        )


def ranking_warnings(truth: DetectionTruth, scores: Floats, per_class: Mapping[str, Metrics]) -> tuple[str, ...]:
    """`per_class` holds each class's `tally`."""
    found = []
    if len(scores) > 1 and scores.min() == scores.max():
        found.append(
            f"all {len(scores):,} detections have the same score, so AP depends on the order in which they are "
            "listed; give each detection its confidence"
        )
    # A class that the truth does not even name has been reported by the reader, with the near match.
    known = set(truth.classes)
    unjudged = [name for name, counts in per_class.items() if name in known and counts["fp"] and not counts["truths"]]
    if not any(counts["truths"] for counts in per_class.values()):
        found.append("the truth holds no object that these rules count, so AP is undefined")
    elif unjudged:
        found.append(
            f"left out of the mean: {counted(len(unjudged), 'class', 'classes')} with detections but no object "
            f"that counts ({listed(unjudged)})"
        )
    return tuple(found)


def tally(is_true: Flags, truths: int) -> dict[str, int]:
    true = int(np.count_nonzero(is_true))
    return {"tp": true, "fp": len(is_true) - true, "truths": truths}


def flags_or_false(flags: Flags | None, rows: int) -> Flags:
    return np.zeros(rows, bool) if flags is None else flags


@dataclass(frozen=True)
class _Ranking:
    """One class. The images of its objects and ranked detections, and at each IoU level places in that ranking."""

    truth_unit: Indices
    unit: Indices
    true: list[Indices]
    ignored: list[Indices]

    def mean_ap(self, weights: Floats, recall_levels: Floats | None) -> Floats:
        truths = weights[:, self.truth_unit].sum(axis=1, keepdims=True)
        listed = _running(weights, self.unit)
        total = np.zeros(len(weights))
        for true, ignored in zip(self.true, self.ignored, strict=True):
            judged = listed.take(true, axis=1)
            if len(ignored):
                skipped = np.pad(_running(weights, self.unit[ignored]), [(0, 0), (1, 0)])
                judged -= skipped.take(np.searchsorted(ignored, true), axis=1)
            total += average_precision(_running(weights, self.unit[true]), judged, np.maximum(truths, 1), recall_levels)
        return np.where(truths[:, 0] > 0, total / len(self.true), np.nan)


def mean_ap_resampler(
    judged: Judged, true: Sequence[Flags], ignored: Sequence[Flags], recall_levels: Floats | None
) -> Resampler:
    """`true` and `ignored` have, for each IoU level, a flag for each of `judged.rows`."""
    objects, found = judged.truth.boxes, judged.detections.boxes
    rankings = [
        _Ranking(
            objects.image[judged.counted & (objects.label == label)],
            found.image[judged.rows[part]],
            [np.flatnonzero(flags[part]) for flags in true],
            [np.flatnonzero(flags[part]) for flags in ignored],
        )
        for label, part in enumerate(slices_by_value(found.label[judged.rows], len(judged.truth.classes)))
    ]

    def accuracy(weights: Floats) -> Floats:
        ap = np.full((len(rankings), len(weights)), np.nan)
        for label, ranking in enumerate(rankings):
            step = 1 + CELLS_A_CHUNK // (1 + len(ranking.unit) + len(ranking.truth_unit))
            for first in range(0, len(weights), step):
                ap[label, first : first + step] = ranking.mean_ap(weights[first : first + step], recall_levels)
        # As in the score itself, a class of which no object is kept is left out.
        classes = np.count_nonzero(~np.isnan(ap), axis=0)
        return np.where(classes > 0, np.nansum(ap, axis=0) / np.maximum(classes, 1), np.nan)

    return Resampler.of_weights(judged.truth.units, accuracy, objects.image[judged.counted])


def mean_recall_resampler(judged: Judged, found: Floats) -> Resampler:
    """`found` has, for each of `judged.rows`, the share of the IoU levels at which that detection is true."""
    objects, detections, classes = judged.truth.boxes, judged.detections.boxes, len(judged.detections.classes)

    def without_each(part: Indices) -> Floats:
        def kept(boxes: Boxes, rows: Indices, weights: Floats | None) -> Floats:
            cells = part[boxes.image[rows]] * classes + boxes.label[rows]
            sums = np.bincount(cells, weights, (part.max() + 1) * classes).reshape(-1, classes).astype(float)
            return np.asarray(sums.sum(axis=0) - sums)

        hits, truths = kept(detections, judged.rows, found), kept(objects, np.flatnonzero(judged.counted), None)
        with np.errstate(invalid="ignore"):
            return np.asarray((hits / np.maximum(truths, 1)).sum(axis=1) / (truths > 0).sum(axis=1))

    return Resampler(judged.truth.units, without_each, objects.image[judged.counted])


def _running(weights: Floats, unit: Indices) -> Floats:
    drawn = weights.take(unit, axis=1)
    return np.cumsum(drawn, axis=1, out=drawn)
