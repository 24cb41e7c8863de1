"""COCO's twelve box statistics, as pycocotools computes them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import Detections, DetectionTruth, Outcome
from wattmark.core.metrics import Metric
from wattmark.core.scores import Resampler, Score
from wattmark.core.two_cores import on_two_cores
from wattmark.scorers.detection.greedy import Matches, Pairs, holds, match_greedily
from wattmark.scorers.detection.precision import (
    COCO_LEVELS,
    Judged,
    average_precision,
    flags_or_false,
    image_and_class,
    mean_ap_resampler,
    mean_recall_resampler,
    places_in_runs,
    ranked_rows,
    ranking_warnings,
    slices_by_value,
    stable_order,
    tally,
)
from wattmark.scorers.overlap import intersection, same_group_pairs, share

_SIZES = {"small": "up to 32²", "medium": "from 32² to 96²", "large": "from 96²"}
METRICS = (
    Metric.fraction("ap", "AP", "Average precision, over the classes and IoU thresholds from 0.50 to 0.95."),
    Metric.fraction("ap50", "AP50", "Average precision at IoU 0.50."),
    Metric.fraction("ap75", "AP75", "Average precision at IoU 0.75."),
    *(
        Metric.fraction(f"ap_{size}", f"AP {size}", f"Average precision on objects {area} pixels.", minor=True)
        for size, area in _SIZES.items()
    ),
    *(
        Metric.fraction(f"ar{cap}", f"AR@{cap}", f"Average recall of the top {cap} per image and class.", minor=True)
        for cap in (1, 10, 100)
    ),
    *(
        Metric.fraction(f"ar_{size}", f"AR {size}", f"Average recall on objects {area} pixels.", minor=True)
        for size, area in _SIZES.items()
    ),
)
IOU_LEVELS = np.linspace(0.5, 0.95, 10)
AREA_RANGES = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
"""Both ends belong to a range."""
CAPS = (1, 10, 100)
"""How many of its best detections of a class an image keeps."""
TWO_CORES_FROM = 100_000
"""Detections."""

_AT_50, _AT_75 = 0, 5
# The matcher's settings: a row a range and a column an IoU level.
_BITS = np.arange(len(AREA_RANGES) * len(IOU_LEVELS)).reshape(len(AREA_RANGES), -1)
_SETTINGS_OF_RANGE = np.sum(1 << _BITS, axis=1)
_SETTINGS_BY_LEVELS_REACHED = np.cumsum([0, *np.sum(1 << _BITS, axis=0)])


@dataclass(frozen=True)
class _Matched:
    """The detections within the cap, in ranked order, and the objects."""

    judged: Judged
    """At IoU 0.50, with objects of all sizes."""
    place: Indices
    """Among the detections of its image and class."""
    in_range: Flags
    """Ranges x detections. An unmatched detection is false only in its own ranges."""
    counted: Flags
    """Ranges x objects."""
    matches: Matches


def score_coco(truth: DetectionTruth, detections: Detections) -> Score:
    halves = on_two_cores(partial(_score_classes, truth, detections), _halves(detections))
    aps, recalls, tallies = zip(*halves, strict=True)
    ap, recall = np.concatenate(aps), np.concatenate(recalls)
    sizes = range(1, len(AREA_RANGES))
    statistics = [ap[:, 0], ap[:, 0, _AT_50], ap[:, 0, _AT_75], *(ap[:, size] for size in sizes)]
    statistics += [*(recall[:, 0, cap] for cap in range(len(CAPS))), *(recall[:, size, -1] for size in sizes)]
    per_class = {
        name: {"ap": _mean(ap[label, 0]), "ap50": _mean(ap[label, 0, _AT_50]), **counts}
        for label, (name, counts) in enumerate(zip(detections.classes, chain(*tallies), strict=True))
    }
    # Only pages and intervals need each detection's fate, and it is slow to send from one core to the other.
    matched = cache(partial(_match, truth, detections, range(len(detections.classes))))
    return Score(
        {metric.key: _mean(values) for metric, values in zip(METRICS, statistics, strict=True)},
        per_class,
        warnings=ranking_warnings(truth, detections.score, per_class),
        explain=lambda: matched().judged.detail(float(IOU_LEVELS[_AT_50]), inclusive_pixels=False),
        resampler=lambda key: _resampler(matched(), key),
    )


def _halves(detections: Detections) -> list[range]:
    """Classes do not affect each other, so each core can take some, with about half of the detections."""
    labels = range(len(detections.classes))
    if len(detections.boxes) < TWO_CORES_FROM:
        return [labels]
    middle = np.searchsorted(np.bincount(detections.boxes.label).cumsum(), len(detections.boxes) / 2)
    return [half for half in (labels[: middle + 1], labels[middle + 1 :]) if half]


def _score_classes(
    truth: DetectionTruth, detections: Detections, labels: range
) -> tuple[Floats, Floats, list[dict[str, int]]]:
    matched = _match(truth, detections, labels)
    rankings = islice(matched.judged.rankings(), labels.start, labels.stop)
    return *_accumulate(matched, labels), [tally(is_true, truths) for _, is_true, truths in rankings]


def _match(truth: DetectionTruth, detections: Detections, labels: range) -> _Matched:
    objects, found, classes = truth.boxes, detections.boxes, len(detections.classes)
    crowd = flags_or_false(truth.crowd, len(objects))
    object_area = _area(objects.sizes)
    counted = _in_ranges(object_area if truth.area is None else truth.area) & ~crowd

    among = np.flatnonzero((labels.start <= found.label) & (found.label < labels.stop))
    rows = ranked_rows(detections, ties_by_image=True, among=among)
    image = found.image[rows]
    group, by_group = image * classes + found.label[rows], stable_order(image)
    place = np.empty_like(rows)
    place[by_group] = places_in_runs(group[by_group])
    if not (kept := place < CAPS[-1]).all():
        by_group = (np.cumsum(kept) - 1)[by_group[kept[by_group]]]
        rows, group, place = rows[kept], group[kept], place[kept]

    found_area = _area(found.sizes.take(rows, axis=0))

    def pairs() -> Iterator[Pairs]:
        for turn, target in same_group_pairs(group[by_group], image_and_class(objects, classes)):
            detection = by_group[turn]
            shared = intersection(found.xyxy.take(rows[detection], axis=0), objects.xyxy.take(target, axis=0))
            own_area = found_area[detection]
            overlap = share(shared, np.where(crowd[target], own_area, own_area + object_area[target] - shared))
            near = np.flatnonzero(overlap >= IOU_LEVELS[0])
            enough = _SETTINGS_BY_LEVELS_REACHED[np.searchsorted(IOU_LEVELS, overlap[near], side="right")]
            yield Pairs(group[detection[near]], detection[near], target[near], overlap[near], enough)

    matches = match_greedily(
        pairs(),
        len(rows),
        counted=_SETTINGS_OF_RANGE @ counted,
        reusable=_SETTINGS_OF_RANGE.sum() * crowd,
        shown=int(_BITS[0, _AT_50]),
    )
    in_range, outcome = _in_ranges(found_area), matches.outcome()
    outcome[~in_range[0] & (outcome != Outcome.MATCHED)] = Outcome.IGNORED
    judged = Judged(truth, detections, counted[0], rows, outcome, matches.partner)
    return _Matched(judged, place, in_range, counted, matches)


def _accumulate(matched: _Matched, labels: range) -> tuple[Floats, Floats]:
    """AP by class, range and IoU level, and recall by class, range and cap; NaN where no object counts."""
    objects, found = matched.judged.truth.boxes, matched.judged.detections.boxes
    ap = np.full((len(labels), *_BITS.shape), np.nan)
    recall = np.full((len(labels), len(AREA_RANGES), len(CAPS)), np.nan)
    truths = [np.bincount(objects.label[flags], minlength=labels.stop)[labels.start :] for flags in matched.counted]
    for at, part in enumerate(slices_by_value(found.label[matched.judged.rows] - labels.start, len(labels))):
        for size, by_class in enumerate(truths):
            if by_class[at]:
                ap[at, size], recall[at, size] = _accumulate_one(matched, part, size, by_class[at])
    return ap, recall


def _accumulate_one(matched: _Matched, part: slice, size: int, truths: int) -> tuple[Floats, Floats]:
    true, in_range, bits = matched.matches.true[part], matched.in_range[size, part], _BITS[size, :, np.newaxis]
    taken = true | matched.matches.absorbed[part]
    # Precision is read where a detection is true at some level. Most match nothing at all, and need only be counted.
    hits = np.flatnonzero(true & _SETTINGS_OF_RANGE[size] != 0)
    spared = np.flatnonzero((taken & _SETTINGS_OF_RANGE[size] != 0) & in_range)
    spared_so_far = np.zeros((len(IOU_LEVELS), len(spared) + 1), np.intp)
    holds(taken[spared], bits).cumsum(axis=1, out=spared_so_far[:, 1:])
    false_so_far = in_range.cumsum()[hits] - spared_so_far.take(spared.searchsorted(hits, side="right"), axis=1)
    is_true = holds(true[hits], bits)
    true_so_far = is_true.cumsum(axis=1)
    found = (matched.place[part][hits] < np.array(CAPS)[:, np.newaxis]) @ is_true.sum(axis=0)
    ap = average_precision(true_so_far, true_so_far + false_so_far, truths, COCO_LEVELS)
    return ap, found / (truths * len(IOU_LEVELS))


def _resampler(matched: _Matched, key: str) -> Resampler:
    kind, _, size = key.partition("_")
    area = list(AREA_RANGES).index(size or "all")
    bits = _BITS[area, {"ap50": [_AT_50], "ap75": [_AT_75]}.get(key, slice(None))]
    judged = replace(matched.judged, counted=matched.counted[area])
    true = [holds(matched.matches.true, bit) for bit in bits]
    if kind.startswith("ar"):
        return mean_recall_resampler(judged, np.mean(true, axis=0) * (matched.place < int(kind[2:] or CAPS[-1])))
    absorbed = (holds(matched.matches.absorbed, bit) for bit in bits)
    ignored = [
        is_absorbed | ~(matched.in_range[area] | is_true) for is_absorbed, is_true in zip(absorbed, true, strict=True)
    ]
    return mean_ap_resampler(judged, true, ignored, COCO_LEVELS)


def _area(sizes: Floats) -> Floats:
    area: Floats = sizes[:, 0] * sizes[:, 1]
    return area


def _in_ranges(area: Floats) -> Flags:
    return np.array([(low <= area) & (area <= high) for low, high in AREA_RANGES.values()])


def _mean(values: Floats) -> float | None:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else None
