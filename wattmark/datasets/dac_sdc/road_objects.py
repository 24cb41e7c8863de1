"""The objects of the road data, which labels and results write alike, gathered into columns."""

from collections import Counter
from math import isfinite
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from wattmark.core.detection import Boxes, Polygons
from wattmark.core.errors import InputError, Problems
from wattmark.core.files import decode_json, read_text, with_nan_quoted
from wattmark.core.tables import column_key
from wattmark.core.workload import Box

T = TypeVar("T")

BOX_CLASSES = (
    "motor vehicle",
    "non-motorised vehicle",
    "pedestrian",
    "red light",
    "yellow light",
    "green light",
    "light off",
)
POLYGON_CLASSES = ("solid lane line", "dotted lane line", "crosswalk")
CLASSES = BOX_CLASSES + POLYGON_CLASSES
"""Types 1 to 10."""

_BY_NAME = {column_key(name): label for label, name in enumerate(CLASSES)}


class RoadObject(msgspec.Struct, gc=False):
    type: int | float | str
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    segmentation: list[float | list[float]] | None = None


def read_road_json(path: Path, shape: type[T]) -> T:
    return decode_json(with_nan_quoted(read_text(path).encode(errors="replace")), shape, path)


class Columns:
    """Objects in the order given. A type that the contest lacks becomes a class after its ten."""

    def __init__(self) -> None:
        self.classes = list(CLASSES)
        self._labels: dict[float | str, int] = {label + 1: label for label in range(len(CLASSES))}
        self._rows: list[tuple[int, int, Box, Polygons | None]] = []

    def add(self, image: int, kind: float | str, xyxy: Box | None, polygons: Polygons | None) -> None:
        label = self._label(kind)
        pieces = [piece for piece in polygons or () if piece]
        is_outline = len(BOX_CLASSES) <= label < len(CLASSES)
        if is_outline or xyxy is None:
            xyxy = _bounds(pieces)
        self._rows.append((image, label, xyxy, pieces if is_outline else None))

    def add_written(self, image: int, objects: list[RoadObject], place: Path | str) -> None:
        with Problems() as problems:
            for number, written in enumerate(objects, start=1):
                try:
                    label = self._label(written.type)
                    is_box, is_outline = label < len(BOX_CLASSES), len(BOX_CLASSES) <= label < len(CLASSES)
                    xyxy = _corners(written) if is_box else None
                    self.add(image, written.type, xyxy, _pieces(written) if is_outline else None)
                except InputError as error:
                    problems.add(f"{place}, object {number}: {error}")

    def __len__(self) -> int:
        return len(self._rows)

    def strangers(self, first_row: int = 0) -> Counter[str]:
        """How often each type that the contest lacks occurs, from this row on."""
        return Counter(self.classes[row[1]] for row in self._rows[first_row:] if row[1] >= len(CLASSES))

    def boxes(self) -> Boxes:
        return Boxes(
            image=np.array([row[0] for row in self._rows], dtype=np.intp),
            label=np.array([row[1] for row in self._rows], dtype=np.intp),
            xyxy=np.array([row[2] for row in self._rows], dtype=np.float64).reshape(-1, 4),
            polygons=tuple(row[3] for row in self._rows),
        )

    def _label(self, kind: float | str) -> int:
        if kind not in self._labels:
            name = str(kind).strip()
            try:
                number = float(name)
            except ValueError:
                known = _BY_NAME.get(column_key(name).replace("ized", "ised"))
            else:
                if not isfinite(number):
                    raise InputError(f"its type is {number}; the types are 1 to 10")
                known = self._labels.get(number)
            self._labels[kind] = len(self.classes) if known is None else known
            if known is None:
                self.classes.append(name)
        return self._labels[kind]


def _corners(written: RoadObject) -> Box:
    x, y, width, height = written.x, written.y, written.width, written.height
    if x is None or y is None or width is None or height is None:
        raise InputError("a box needs x, y, width and height")
    if not (isfinite(x + width) and isfinite(y + height)):
        raise InputError(f"x, y, width and height must be finite, and are {x:g}, {y:g}, {width:g}, {height:g}")
    return x, y, x + width, y + height


def _pieces(written: RoadObject) -> Polygons:
    """A single flat list is taken as one piece."""
    items = written.segmentation or []
    pieces = [item for item in items if isinstance(item, list)]
    if pieces and len(pieces) < len(items):
        raise InputError("segmentation mixes numbers and lists; write [[x1, y1, x2, y2, ...]]")
    pieces = pieces or [[item for item in items if not isinstance(item, list)]]
    if not all(isfinite(sum(piece)) for piece in pieces):
        raise InputError("segmentation holds NaN or infinity; a polygon needs finite vertices")
    return pieces


def _bounds(pieces: Polygons) -> Box:
    if any(len(piece) % 2 for piece in pieces):
        raise InputError("a polygon has an odd count of numbers; write x1, y1, x2, y2, ...")
    if not pieces:
        return -1.0, -1.0, -1.0, -1.0
    xs, ys = ([value for piece in pieces for value in piece[axis::2]] for axis in (0, 1))
    return min(xs), min(ys), max(xs), max(ys)
