"""One image's objects in memory, as checked columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.detection import Polygons
from wattmark.core.errors import InputError
from wattmark.datasets.arrays.checks import check_keys, flags, numbers

TRUTH_KEYS = ("difficult", "crowd", "area", "occluded_percent")
PREDICTION_KEYS = ("score",)

_FLAGS = ("difficult", "crowd")
# As torchvision names them.
_ALIASES = {"boxes": "xyxy", "labels": "label", "scores": "score", "iscrowd": "crowd"}
_UNREAD = ("image_id", "masks", "keypoints", "keypoints_scores")


@dataclass(frozen=True)
class Objects:
    xyxy: Floats
    wh: Floats
    labels: list[str] | None
    polygons: list[Polygons | None]
    columns: Mapping[str, Floats]
    """Those of TRUTH_KEYS or PREDICTION_KEYS that were given."""

    def __len__(self) -> int:
        return len(self.xyxy)


def image_objects(item: Any, keys: tuple[str, ...], place: str) -> Objects:
    """From a dict of columns, a list with a dict an object, or bare corners."""
    given = _as_columns(item, place)
    given = {_ALIASES.get(key, key): value for key, value in given.items() if value is not None and key not in _UNREAD}
    check_keys(given, ("xyxy", "xywh", "label", *keys, "polygons"), place)
    if ("xyxy" in given) == ("xywh" in given):
        raise InputError(f"{place}: needs its boxes as either xyxy or xywh")
    form = "xyxy" if "xyxy" in given else "xywh"
    boxes = numbers(given[form], (None, 4), f"{place}, {form}")
    corner, rest, rows = boxes[:, :2], boxes[:, 2:], len(boxes)
    xyxy, wh = (boxes, rest - corner) if form == "xyxy" else (np.hstack([corner, corner + rest]), rest)
    columns = {key: _column(key, given[key], rows, f"{place}, {key}") for key in keys if key in given}
    labels = _labels(given["label"], rows, f"{place}, label") if "label" in given else None
    return Objects(xyxy, wh, labels, _outlines(given.get("polygons", [None] * rows), rows, place), columns)


def _as_columns(item: Any, place: str) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item or {"xyxy": []}
    if not isinstance(item, list | tuple) or not item or not all(isinstance(one, Mapping) for one in item):
        return {"xyxy": [] if item is None else item}
    item = [{key: value for key, value in one.items() if value is not None} for one in item]
    # An outline needs no box, and a flag need be set only where it is true.
    defaults = dict.fromkeys([*_FLAGS, "iscrowd", "occluded_percent"], 0) | {"polygons": None}
    form = "xywh" if any("xywh" in one for one in item) else "xyxy"
    rows = [{**defaults, **({form: [0] * 4} if "polygons" in one else {}), **one} for one in item]
    keys = dict.fromkeys([form, *(key for one in item for key in one)])
    for key in keys:
        if lacking := [index for index, row in enumerate(rows) if key not in row]:
            raise InputError(f"{place}: object {lacking[0]} has no {key}")
    return {key: [row[key] for row in rows] for key in keys}


def _column(key: str, values: Any, rows: int, place: str) -> Floats:
    return flags(values, rows, place).astype(np.float64) if key in _FLAGS else numbers(values, (rows,), place)


def _labels(values: Any, rows: int, place: str) -> list[str]:
    """Names stay as they are, and 3, 3.0 and '3' are one class."""
    labels = np.atleast_1d(np.asarray(values.tolist() if hasattr(values, "tolist") else values, dtype=object))
    if labels.shape != (rows,):
        raise InputError(f"{place}: has shape {labels.shape}; expected {rows}")
    return [label if isinstance(label, str) else _class_number(label, place) for label in labels]


def _class_number(label: Any, place: str) -> str:
    try:
        if label == int(label):
            return str(int(label))
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{place}: holds {label}; expected a name or a whole number")


def _outlines(values: Any, rows: int, place: str) -> list[Polygons | None]:
    try:
        if len(values) == rows:
            return [
                None if pieces is None else [numbers(piece, (None,), f"{place}, polygons").tolist() for piece in pieces]
                for pieces in values
            ]
    except TypeError:
        pass
    raise InputError(f"{place}, polygons: expected None or [[x1, y1, x2, y2, ...], ...] for each of {rows} objects")
