"""Boxes as a file spells them, before their images and classes are looked up, and the checks that all formats share."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import MAX_COORDINATE
from wattmark.core.errors import ROWS_SHOWN, InputError, counted, listed
from wattmark.files.folders import composed
from wattmark.files.number_rows import Place

_UNSEEN = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


@dataclass(frozen=True)
class Geometry:
    xyxy: Floats
    wh: Floats | None = None


def from_xywh(xywh: Floats) -> Geometry:
    xyxy = xywh.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        # Column by column, since numpy is slow along an axis of two.
        xyxy[:, 2] += xywh[:, 0]
        xyxy[:, 3] += xywh[:, 1]
    return Geometry(xyxy, xywh[:, 2:].copy())


def from_fractions(centre_and_size: Floats, image_wh: Floats) -> Geometry:
    """From YOLO's cx, cy, w, h, given the size of each row's image."""
    centre, size = centre_and_size[:, :2], centre_and_size[:, 2:]
    return from_xywh(np.hstack([(centre - size / 2) * image_wh, size * image_wh]))


def as_columns(rows: Sequence[Sequence[float]], width: int) -> Floats:
    return np.array(rows, np.float64).reshape(-1, width)


def around(points: Sequence[float]) -> list[float]:
    """The corners of the box around x1, y1, x2, y2, ... One NaN makes them all NaN, for `check_boxes` to name."""
    xs, ys = points[::2], points[1::2]
    return [math.nan] * 4 if math.isnan(sum(points)) else [min(xs), min(ys), max(xs), max(ys)]


def turned(xyxy: Sequence[float], degrees: float, *, ellipse: bool = False) -> list[float]:
    """The upright box around a box, or the ellipse in it, that is turned about its centre."""
    if not math.isfinite(degrees):
        return [math.nan] * 4
    if not degrees % 180:
        return list(xyxy)
    x1, y1, x2, y2 = xyxy
    # Rounded, so that a quarter turn is exact.
    cos, sin = (abs(round(side(math.radians(degrees)), 15)) for side in (math.cos, math.sin))
    reaches = ((x2 - x1) * cos, (y2 - y1) * sin), ((x2 - x1) * sin, (y2 - y1) * cos)
    width, height = (math.hypot(*reach) if ellipse else sum(reach) for reach in reaches)
    return [(x1 + x2 - width) / 2, (y1 + y2 - height) / 2, (x1 + x2 + width) / 2, (y1 + y2 + height) / 2]


def shape_notes(where: object, boxed: int, left_out: Sequence[str] = ()) -> list[str]:
    """What became of the labels that are no upright boxes. `left_out` has the kind of each that encloses nothing."""
    outlines = counted(boxed, "outline or turned box", "outlines or turned boxes")
    kinds = listed(sorted(set(left_out)))
    return [
        *([f"{where}: took the upright box around {outlines}"] if boxed else []),
        *(
            [f"{where}: left out {counted(len(left_out), 'shape')} other than boxes and outlines ({kinds})"]
            if left_out
            else []
        ),
    ]


def class_name(written: str) -> str:
    """Without the differences that nobody can see: kinds of space, spaces at the ends, and how accents are stored."""
    return " ".join(composed(written).translate(_UNSEEN).split())


def named_classes(names: Sequence[str], declared: Iterable[str] = ()) -> tuple[tuple[str, ...], Indices]:
    """The classes in alphabetical order, and the place of each name among them."""
    meant = {name: class_name(name) for name in {*names, *declared}}
    classes = tuple(sorted(set(meant.values())))
    order = {name: index for index, name in enumerate(classes)}
    position = {name: order[meant[name]] for name in meant}
    return classes, np.fromiter(map(position.__getitem__, names), np.intp)


def refuse(faulty: Flags | np.bool, place: Place, cause: Callable[[int], str]) -> None:
    """Raise an error that names the flagged rows, if there are any."""
    rows = np.flatnonzero(faulty)
    if len(rows):
        problems = [f"{place(row)}: {cause(row)}" for row in rows[:ROWS_SHOWN].tolist()]
        if len(rows) > ROWS_SHOWN:
            problems.append(f"and {len(rows) - ROWS_SHOWN:,} more like the last")
        raise InputError(*problems)


def check_boxes(xyxy: Floats, place: Place) -> list[str]:
    """Refuse what is no box at all. An inverted box is kept, as by the official scorers, and gets a warning."""
    if len(xyxy) and not (xyxy.min() >= -MAX_COORDINATE and xyxy.max() <= MAX_COORDINATE):
        cause = f"a coordinate is NaN, infinite or past {MAX_COORDINATE:,.0f}; correct or remove the box"
        refuse(~(np.abs(xyxy) <= MAX_COORDINATE).all(axis=1), place, lambda _: cause)
    inverted = np.flatnonzero((xyxy[:, 2] < xyxy[:, 0]) | (xyxy[:, 3] < xyxy[:, 1]))
    if not len(inverted):
        return []
    places = "; ".join(map(place, inverted[:3].tolist())) + ("; ..." if len(inverted) > 3 else "")
    return [
        f"{counted(len(inverted), 'inverted box', 'inverted boxes')} (xmax below xmin, or ymax below ymin) "
        f"can match nothing: {places}"
    ]


def ask_for_format(where: object, doubt: str, option: str, names: Iterable[str]) -> InputError:
    return InputError(f"{where}: {doubt}; give {option} with one of {listed(names, 20)}")
