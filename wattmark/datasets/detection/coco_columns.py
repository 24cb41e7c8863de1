"""COCO's records of boxes, as columns."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, starmap
from pathlib import Path
from typing import cast

import msgspec
import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.files.json_lists import Json, decode_list, decode_quickly
from wattmark.files.number_rows import NameIndex, as_floats

_pack_box = struct.Struct("4d").pack
# The layout of a `_Plain` record as MessagePack. The unnamed fields skip each key, and the headers of the map and list.
_FLOAT = np.dtype([("type", "u1"), ("value", ">f8")])
_PACKED = np.dtype(
    [
        ("", "V10"),
        ("image_id", _FLOAT),
        ("", "V12"),
        ("category_id", _FLOAT),
        ("", "V6"),
        ("bbox", _FLOAT, 4),
        ("", "V6"),
        ("score", _FLOAT),
    ]
)


class Box(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]


class Scored(Box, gc=False):
    score: float


class _Plain(msgspec.Struct, gc=False):
    """With nothing but floats, all records have one length as MessagePack, which numpy reads without a Python loop."""

    image_id: float
    category_id: float
    bbox: tuple[float, float, float, float]
    score: float


@dataclass(frozen=True)
class Columns:
    image_ids: list[int | str]
    image: Indices
    category_ids: list[int]
    category: Indices
    xywh: Floats
    score: Floats


def columns_of(pieces: Iterable[Sequence[Box]], *, scored: bool) -> Columns:
    images, categories = NameIndex[int | str](), NameIndex[int]()
    image, category, xywh, score = [], [], [], []
    for records in chain([()], pieces):
        image.append(images([record.image_id for record in records]))
        category.append(categories([record.category_id for record in records]))
        xywh.append(np.frombuffer(b"".join(starmap(_pack_box, [record.bbox for record in records]))))
        score.append(as_floats([record.score for record in cast(Sequence[Scored], records)] if scored else ()))
    return Columns(
        images.names,
        np.concatenate(image),
        categories.names,
        np.concatenate(category),
        np.concatenate(xywh).reshape(-1, 4),
        np.concatenate(score),
    )


def listed_columns(data: Json, path: Path, *, scored: bool) -> Columns:
    """Of a JSON list of results."""
    plain = decode_quickly(data, _Plain, _plain_columns, strict=True) if scored else None
    return _joined(plain or decode_list(data, Scored if scored else Box, path, partial(columns_of, scored=scored)))


def _plain_columns(pieces: Iterable[list[_Plain]]) -> Columns:
    packed = (
        memoryview(msgspec.msgpack.encode(records))[-len(records) * _PACKED.itemsize :] for records in pieces if records
    )
    rows = np.frombuffer(b"".join(packed), _PACKED)
    image_id, category_id, xywh, score = (rows[key]["value"].astype(np.float64) for key in _Plain.__struct_fields__)
    if not all(((np.abs(ids) < 2**53) & (ids == ids.round())).all() for ids in (image_id, category_id)):
        raise msgspec.ValidationError("an id is not a whole number, or is too large")
    images, categories = NameIndex[int | str](), NameIndex[int]()
    # An image's records mostly come together.
    starts = np.flatnonzero(np.diff(image_id, prepend=np.nan))
    image = images(image_id[starts].astype(np.int64).tolist()).repeat(np.diff(starts, append=len(rows)))
    category = categories(category_id.astype(np.int64).tolist())
    return Columns(images.names, image, categories.names, category, xywh, score)


def _joined(parts: Sequence[Columns]) -> Columns:
    images, categories = NameIndex[int | str](), NameIndex[int]()
    rows = [(images(p.image_ids)[p.image], categories(p.category_ids)[p.category], p.xywh, p.score) for p in parts]
    image, category, xywh, score = map(np.concatenate, zip(*rows, strict=True))
    return Columns(images.names, image, categories.names, category, xywh, score)
