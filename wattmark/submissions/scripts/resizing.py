"""The resizing that networks trained with OpenCV expect, in numpy. Pillow's filters give other pixels."""

from functools import lru_cache
from typing import Any, Callable, Tuple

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


@lru_cache(maxsize=64)
def linear(source: int, target: int) -> Taps:
    """A new pixel lies between the two old ones nearest to its centre, like INTER_LINEAR."""
    centres = (np.arange(target) + 0.5) * source / target - 0.5
    positions = np.floor(centres) + np.arange(2)[:, None]
    return positions.astype(np.intp), (1 - np.abs(positions - centres)).astype(np.float32)


def resized_planes(image: Any, width: int, height: int, method: Callable[[int, int], Taps]) -> Any:
    """From rows x columns x channels to float32 channels x height x width, rounded to whole grey levels."""
    # Columns before rows, as OpenCV has it: the other order rounds a few pixels the other way.
    columns = _mix_rows(np.ascontiguousarray(image.transpose(1, 2, 0)), method(image.shape[1], width))
    rows = _mix_rows(np.ascontiguousarray(columns.transpose(2, 1, 0)), method(image.shape[0], height))
    return np.ascontiguousarray(np.rint(rows).transpose(1, 0, 2))


def _mix_rows(pixels: Any, taps: Taps) -> Any:
    return sum(pixels.take(rows, axis=0, mode="clip") * weights[:, None, None] for rows, weights in zip(*taps))
