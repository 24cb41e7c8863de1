"""Overlap of boxes row by row, and the pairs of rows that are worth comparing.

Boxes are corners on the last axis, and broadcast. With `inclusive`, corners are pixels that belong to the box, so a
side is max - min + 1 long; otherwise they are points, and it is max - min.
"""

from collections.abc import Iterator

import numpy as np

from wattmark.core.columns import Floats, Indices

PAIRS_A_CHUNK = 1 << 13
"""Their boxes fit in the processor's cache."""


def area(xyxy: Floats, *, inclusive: bool = False) -> Floats:
    return (xyxy[..., 2] - xyxy[..., 0] + inclusive) * (xyxy[..., 3] - xyxy[..., 1] + inclusive)


def intersection(a_xyxy: Floats, b_xyxy: Floats, *, inclusive: bool = False) -> Floats:
    width = np.minimum(a_xyxy[..., 2], b_xyxy[..., 2]) - np.maximum(a_xyxy[..., 0], b_xyxy[..., 0]) + inclusive
    height = np.minimum(a_xyxy[..., 3], b_xyxy[..., 3]) - np.maximum(a_xyxy[..., 1], b_xyxy[..., 1]) + inclusive
    shared: Floats = np.maximum(width, 0.0) * np.maximum(height, 0.0)
    return shared


def share(part: Floats, whole: Floats) -> Floats:
    """`part / whole`, and 0 where either is empty or NaN."""
    shares: Floats = np.divide(part, whole, out=np.zeros(np.shape(part)), where=(part > 0) & (whole > 0))
    return shares


def iou(a_xyxy: Floats, b_xyxy: Floats, *, inclusive: bool = False) -> Floats:
    """Intersection over union. It is 0 for a box that is empty, inverted or NaN."""
    shared = intersection(a_xyxy, b_xyxy, inclusive=inclusive)
    return share(shared, area(a_xyxy, inclusive=inclusive) + area(b_xyxy, inclusive=inclusive) - shared)


def same_group_pairs(
    left_group: Indices, right_group: Indices, most: int = PAIRS_A_CHUNK
) -> Iterator[tuple[Indices, Indices]]:
    """Every (left row, right row) whose groups are equal, ordered by left row and then right row.

    A chunk holds about `most` pairs, so that a crowded image needs no more memory than a sparse one. The pairs of one
    left row are never split between chunks, and no chunk is empty.
    """
    right_rows = np.argsort(right_group, kind="stable")
    groups, starts, sizes = np.unique(right_group[right_rows], return_index=True, return_counts=True)
    left_rows, group = _found_among(groups, left_group)
    counts = sizes[group]
    ends = np.cumsum(counts)
    shifts = starts[group] - (ends - counts)

    first = done = 0
    while first < len(left_rows):
        stop = max(first + 1, int(np.searchsorted(ends, done + most, side="right")))
        places = np.arange(done, ends[stop - 1]) + np.repeat(shifts[first:stop], counts[first:stop])
        yield np.repeat(left_rows[first:stop], counts[first:stop]), right_rows[places]
        first, done = stop, int(ends[stop - 1])


def _found_among(ascending: Indices, keys: Indices) -> tuple[Indices, Indices]:
    """The rows of those keys that are among the ascending ones, and their places there."""
    span = max(keys.max(initial=0), ascending.max(initial=0)) + 1
    if span > 4 * len(keys) or min(keys.min(initial=0), ascending.min(initial=0)) < 0:
        rows = np.flatnonzero(np.isin(keys, ascending))
        return rows, np.searchsorted(ascending, keys[rows])
    table = np.full(span, -1, np.int32)
    table[ascending] = np.arange(len(ascending))
    rows = np.flatnonzero((places := table[keys]) >= 0)
    return rows, places[rows].astype(np.intp)


def best_overlaps(
    left_xyxy: Floats, left_group: Indices, right_xyxy: Floats, right_group: Indices, *, inclusive: bool = False
) -> tuple[Indices, Floats]:
    """For each left box, the earliest right box of its group with the highest IoU, and that IoU; -1 and 0 for none."""
    best_row, best_iou = np.full(len(left_group), -1), np.zeros(len(left_group))
    for left, right in same_group_pairs(left_group, right_group):
        overlap = iou(left_xyxy.take(left, axis=0), right_xyxy.take(right, axis=0), inclusive=inclusive)
        np.maximum.at(best_iou, left, overlap)
        best = np.flatnonzero((overlap == best_iou[left]) & (overlap > 0))
        earliest = best[np.diff(left[best], prepend=-1) > 0]
        best_row[left[earliest]] = right[earliest]
    return best_row, best_iou
