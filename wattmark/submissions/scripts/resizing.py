"""The resizing that networks trained with OpenCV expect, in numpy. Pillow's filters give other pixels."""

from functools import lru_cache
from typing import Any, Tuple

import numpy as np

Taps = Tuple[Any, Any]
"""Source positions and their weights, each taps x target length."""


@lru_cache(maxsize=64)
def area(source: int, target: int) -> Taps:
    """A new pixel is the mean of the old ones that it covers, like INTER_AREA."""
    edges = np.arange(target + 1) * source / target
    starts, stops = edges[:-1], edges[1:]
    positions = np.floor(starts) + np.arange(np.max(np.ceil(stops) - np.floor(starts)))[:, None]
    covered = np.minimum(positions + 1, stops) - np.maximum(positions, starts)
    return positions.astype(np.intp), (np.maximum(covered, 0) * target / source).astype(np.float32)


def resized_planes(image: Any, width: int, height: int) -> Any:
    """From rows x columns x channels to float32 channels x height x width, rounded to whole grey levels."""
    # Columns before rows, as OpenCV has it: the other order rounds a few pixels the other way.
    columns = _mix_rows(np.ascontiguousarray(image.transpose(1, 2, 0)), area(image.shape[1], width))
    rows = _mix_rows(np.ascontiguousarray(columns.transpose(2, 1, 0)), area(image.shape[0], height))
    return np.ascontiguousarray(np.rint(rows).transpose(1, 0, 2))


def _mix_rows(pixels: Any, taps: Taps) -> Any:
    return sum(pixels.take(rows, axis=0, mode="clip") * weights[:, None, None] for rows, weights in zip(*taps))


def resized_in_fixed_point(image: Any, width: int, height: int) -> Any:
    """INTER_LINEAR on bytes to the last bit, as channels x height x width. Floats round some pixels otherwise."""
    (left, right), (to_left, to_right) = _fixed_point_taps(image.shape[1], width)
    rows, weights = _fixed_point_taps(image.shape[0], height)
    total = 2
    for row, weight in zip(rows, weights):
        lines = image.take(row, axis=0, mode="clip").transpose(2, 0, 1)
        across = lines.take(left, axis=2, mode="clip") * to_left + lines.take(right, axis=2, mode="clip") * to_right
        total = total + ((across >> 4) * weight[:, None] >> 16)
    return total >> 2


@lru_cache(maxsize=64)
def _fixed_point_taps(source: int, target: int) -> Taps:
    centres = ((np.arange(target) + 0.5) * (1 / (target / source)) - 0.5).astype(np.float32)
    first = np.floor(centres)
    weights = np.rint(np.array([1 - (centres - first), centres - first]) * 2048).astype(np.int32)
    return first.astype(np.intp) + np.arange(2)[:, None], weights
