"""What a Siamese tracker should answer for one search crop."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from wattmark.core.columns import Floats
from wattmark.models.siamese.designs import STRIDE, Design
from wattmark.models.siamese.layers import network_of

TARGET, BACKGROUND, IGNORED = 1, 0, -1
NEGATIVE_IOU = 0.3
MOST_POSITIVES, MOST_NEGATIVES = 16, 48
DISTRACTOR_REACH_CELLS = 3


@dataclass(frozen=True)
class Labels:
    """The last axis runs over anchors, rows and columns."""

    classes: NDArray[np.int64]
    offsets: Floats
    """dx, dy, dw and dh, from each anchor to the target."""


@cache
def _anchors(design: Design) -> tuple[Floats, Floats]:
    """Centres and sizes in the search crop, each with a row for x and one for y."""
    side = network_of(design).grid_side
    anchor, row, column = np.indices((len(design.anchors_wh), side, side)).reshape(3, -1)
    middle = design.search_side // 2
    return middle + STRIDE * (np.array([column, row], float) - side // 2), np.array(design.anchors_wh, float)[anchor].T


def every_label(design: Design, xyxy: Floats) -> Labels:
    centres, sizes = _anchors(design)
    low, high = xyxy[:2, None], xyxy[2:, None]
    shared = (np.minimum(centres + sizes / 2, high) - np.maximum(centres - sizes / 2, low)).clip(min=0).prod(axis=0)
    iou = shared / (sizes.prod(axis=0) + (high - low).prod() - shared)
    classes = np.where(iou > design.positive_iou, TARGET, np.where(iou < NEGATIVE_IOU, BACKGROUND, IGNORED))
    return Labels(classes, np.vstack([((low + high) / 2 - centres) / sizes, np.log((high - low) / sizes)]))


def sampled_labels(design: Design, xyxy: Floats, random: np.random.Generator, *, same_target: bool) -> Labels:
    """A few anchors of each class. Where the box is another target's, only those near it, and all as background."""
    labels = every_label(design, xyxy)
    if same_target:
        positives, negatives = labels.classes == TARGET, labels.classes == BACKGROUND
        pools = [(TARGET, positives, MOST_POSITIVES), (BACKGROUND, negatives, MOST_NEGATIVES)]
    else:
        cells_away = abs(_anchors(design)[0] - (xyxy[:2, None] + xyxy[2:, None]) / 2).max(axis=0) / STRIDE
        pools = [(BACKGROUND, cells_away < DISTRACTOR_REACH_CELLS + 0.5, MOST_POSITIVES)]
    classes = np.full_like(labels.classes, IGNORED)
    for label, pool, most in pools:
        classes[random.permutation(np.flatnonzero(pool))[:most]] = label
    return Labels(classes, labels.offsets)
