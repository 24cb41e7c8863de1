"""From running counts to precision-recall curves and their average precision."""

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.scores import Curve

# Built by the very calls of the official scorers: some levels lie one float above k/10 or k/100, and a recall of
# exactly 0.3 misses its level there too.
ELEVEN_LEVELS = np.linspace(0, 1, 11)
COCO_LEVELS = np.linspace(0, 1, 101)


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
