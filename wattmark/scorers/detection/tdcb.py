"""The Tsinghua-Daimler cyclist protocol: three levels of difficulty, with other road users ignored or discarded."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from wattmark.core.columns import Flags, Indices
from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.metrics import Metric
from wattmark.core.scores import Resampler, Score
from wattmark.scorers.detection.greedy import Pairs, Settings, holds, match_greedily
from wattmark.scorers.detection.precision import (
    ELEVEN_LEVELS,
    Judged,
    ranked_rows,
    ranking_warnings,
    stable_order,
    tally,
)
from wattmark.scorers.overlap import area, intersection, same_group_pairs, share

CYCLIST = "cyclist"
OTHER_ROAD_USERS = ("pedestrian", "motorcyclist", "tricyclist", "wheelchairuser", "mopedrider", "bike")
LEVELS = {"easy": (60, 0), "moderate": (45, 10), "hard": (30, 40)}
"""The least height in pixels, and the highest occlusion tag, of a cyclist who counts."""
MIN_OVERLAP = 0.5

_SETTINGS = tuple(product(LEVELS, ("ignore", "discard")))
_OTHERS = {"ignore": "is ignored", "discard": "is false"}
METRICS = tuple(
    Metric.fraction(
        f"ap_{level}_{mode}",
        f"AP {level}, {mode}",
        f"Average precision on {level} cyclists. A detection of another road user {_OTHERS[mode]}.",
        minor=mode == "discard",
    )
    for level, mode in _SETTINGS
)
HEADLINE = "ap_moderate_ignore"


def score_tdcb(truth: DetectionTruth, detections: Detections) -> Score:
    counted, ignored = _roles(truth)
    rows = ranked_rows(detections, ties_by_image=True)
    rows = rows[_is_cyclist(detections.classes, detections.boxes.label[rows])]
    keys = [metric.key for metric in METRICS]
    shown = keys.index(HEADLINE)
    pairs = _pairs(truth, detections, rows, counted, ignored)
    matches = match_greedily(pairs, len(rows), counted=counted, reusable=ignored, shown=shown)
    judged = Judged(truth, detections, holds(counted, shown), rows, matches.outcome(), matches.partner)

    rankings = {
        key: (holds(matches.true, bit)[~holds(matches.absorbed, bit)], int(np.count_nonzero(holds(counted, bit))))
        for bit, key in enumerate(keys)
    }
    metrics = {key: _official_ap(is_true, truths) if truths else None for key, (is_true, truths) in rankings.items()}

    def resampler(key: str) -> Resampler:
        kept = ~holds(matches.absorbed, bit := keys.index(key))
        image, truth_image = detections.boxes.image[rows[kept]], truth.boxes.image[holds(counted, bit)]

        def without(left_out: Flags) -> float:
            truths = np.count_nonzero(~left_out[truth_image])
            return _official_ap(rankings[key][0][~left_out[image]], int(truths)) if truths else np.nan

        return Resampler.of_weights(
            truth.units, lambda kept: np.array([without(row == 0) for row in kept]), truth_image
        )

    tallies = {name: tally(is_true, truths) for name, is_true, truths in judged.rankings()}
    return Score(
        metrics,
        {CYCLIST: {"ap": metrics[HEADLINE], **tally(*rankings[HEADLINE])}},
        warnings=ranking_warnings(truth, detections.score[judged.rows], tallies),
        explain=lambda: judged.detail(MIN_OVERLAP, inclusive_pixels=False, interpolated=False),
        resampler=resampler,
    )


def _is_cyclist(classes: tuple[str, ...], label: Indices) -> Flags:
    """In the truth's own spelling, which comes first among the classes."""
    return np.isin(label, [index for index, name in enumerate(classes) if name.casefold() == CYCLIST][:1])


def _roles(truth: DetectionTruth) -> tuple[Settings, Settings]:
    """Under which settings each object counts, and under which it absorbs detections. Otherwise it is not there."""
    objects = truth.boxes
    occluded = 0 if truth.occluded_percent is None else truth.occluded_percent
    reaches = {level: (objects.sizes[:, 1] >= least) & (occluded <= most) for level, (least, most) in LEVELS.items()}
    cyclist = _is_cyclist(truth.classes, objects.label)
    road_user = np.array([name.casefold() in OTHER_ROAD_USERS for name in truth.classes], bool)[objects.label]
    counted, ignored = np.zeros((2, len(objects)), np.intp)
    for bit, (level, mode) in enumerate(_SETTINGS):
        counted[cyclist & reaches[level]] |= 1 << bit
        ignored[(cyclist & ~reaches[level]) | ~reaches["hard"] | (road_user & (mode == "ignore"))] |= 1 << bit
    return counted, ignored


def _pairs(
    truth: DetectionTruth, detections: Detections, rows: Indices, counted: Settings, ignored: Settings
) -> Iterator[Pairs]:
    """An object that counts is met by IoU; one that is ignored, by the share of the detection that it covers."""
    image = detections.boxes.image[rows]
    by_image = stable_order(image)
    for turn, target in same_group_pairs(image[by_image], truth.boxes.image):
        detection = by_image[turn]
        found_xyxy, object_xyxy = detections.boxes.xyxy.take(rows[detection], axis=0), truth.boxes.xyxy[target]
        shared, own_area = intersection(found_xyxy, object_xyxy), area(found_xyxy)
        overlap = share(shared, own_area + area(object_xyxy) - shared)
        enough = counted[target] * (overlap >= MIN_OVERLAP) | ignored[target] * (share(shared, own_area) >= MIN_OVERLAP)
        near = np.flatnonzero(enough)
        yield Pairs(image[detection[near]], detection[near], target[near], overlap[near], enough[near])


def _official_ap(is_true: Flags, truths: int) -> float:
    """Not VOC's: precision is read raw where recall reaches each of 11 levels, at most one level a detection."""
    true = np.cumsum(is_true)
    steps = np.arange(len(ELEVEN_LEVELS))
    places = np.maximum.accumulate(np.searchsorted(true / truths, ELEVEN_LEVELS) - steps) + steps
    places = places[places < len(true)]
    return float(np.sum(true[places] / (places + 1)) / len(ELEVEN_LEVELS))
