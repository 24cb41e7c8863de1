"""Mean AP when each image or sequence counts as often as it is drawn.

Matching happens within an image, so a draw changes no outcome, only the running counts. The copies of a detection
are ranked next to each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import DetectionTruth
from wattmark.core.scores import Resampler
from wattmark.scorers.detection.judged import Judged
from wattmark.scorers.detection.order import slices_by_value
from wattmark.scorers.detection.precision import average_precision

CELLS_A_CHUNK = 1 << 19


@dataclass(frozen=True)
class Units:
    name: str
    count: int
    of_image: Indices


def units_of(truth: DetectionTruth) -> Units:
    """Frames of one video are alike, so they are drawn together."""
    if truth.sequences is None:
        return Units("image", len(truth.images), np.arange(len(truth.images)))
    names, of_image = np.unique(truth.sequences, return_inverse=True)
    return Units("sequence", len(names), of_image)


@dataclass(frozen=True)
class _Ranking:
    """One class. The units of its objects and ranked detections, and at each IoU level places in that ranking."""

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
    units, objects, found = units_of(judged.truth), judged.truth.boxes, judged.detections.boxes
    rankings = [
        _Ranking(
            units.of_image[objects.image[judged.counted & (objects.label == label)]],
            units.of_image[found.image[judged.rows[part]]],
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
        # As in the score itself, a class of which no object was drawn is left out.
        classes = np.count_nonzero(~np.isnan(ap), axis=0)
        return np.where(classes > 0, np.nansum(ap, axis=0) / np.maximum(classes, 1), np.nan)

    return Resampler(units.name, units.count, accuracy)


def _running(weights: Floats, unit: Indices) -> Floats:
    drawn = weights.take(unit, axis=1)
    return np.cumsum(drawn, axis=1, out=drawn)
