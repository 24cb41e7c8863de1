"""Accuracy over parts of the objects."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.scorers.diagnosis.findings import Slice
from wattmark.scorers.overlap import area

SIDES_PX = (16, 32, 64, 128, 256)
_SIZE_NAMES = (
    f"under {SIDES_PX[0]} px",
    *(f"{low} to {high} px" for low, high in pairwise(SIDES_PX)),
    f"{SIDES_PX[-1]} px or more",
)


def by_size(xyxy: Floats, accuracy: Floats | Flags) -> tuple[Slice, ...]:
    """An object's size is the side of the square that has its box's area."""
    return by_label(_SIZE_NAMES, np.searchsorted(np.square(SIDES_PX), area(xyxy), side="right"), accuracy)


def by_label(names: Sequence[str], label: Indices, accuracy: Floats | Flags) -> tuple[Slice, ...]:
    objects, sums = np.bincount(label), np.bincount(label, accuracy)
    return tuple(
        Slice(names[k], int(objects[k]), float(sums[k] / objects[k])) for k in np.flatnonzero(objects).tolist()
    )
