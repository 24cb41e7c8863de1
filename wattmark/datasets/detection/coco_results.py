"""COCO results, as a list or as a whole dataset, and what their ids and names stand for in the truth."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from wattmark.core.columns import Indices
from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.errors import InputError, NumberingError, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.coco import (
    contents,
    decode,
    image_names,
    is_dataset,
    positions,
)
from wattmark.datasets.detection.coco_columns import Box, Columns, Scored, columns_of, listed_columns
from wattmark.datasets.detection.evidence import Evidence, check_classes
from wattmark.datasets.detection.numbering import result_classes
from wattmark.datasets.detection.pairing import (
    ResultRows,
    as_detections,
    by_number,
    coded_images,
    find_in_truth,
    listed_images,
)
from wattmark.datasets.detection.rows import (
    class_name,
    from_xywh,
    refuse,
)
from wattmark.datasets.detection.splits import Dataset
from wattmark.files.folders import file_names, numeric_order
from wattmark.files.json_lists import Json, decode_list, read_long_json
from wattmark.files.number_rows import Place
from wattmark.files.text import opening_text

BY_IDS, BY_STEMS = "coco-ids", "coco-stems"
"""Formats of results that say what `image_id` is: the truth's id, or the name of the image's file."""

_WHOLE = re.compile("[0-9]{1,18}")
_GIVE_STEMS = f"give --results-format {BY_STEMS} if you meant that, as Ultralytics does"


class _Names(msgspec.Struct, gc=False):
    """What some programs write beside a record's ids."""

    image_id: int | str
    category_id: int
    file_name: str | None = None
    category_name: str | int | None = None


def holds_results(path: Path, truth: DetectionTruth) -> bool:
    if not path.is_dir():
        return path.suffix.lower() == ".json"
    files = [path / name for name in file_names(path, ".json")]
    return len(files) == 1 and (not opening_text(files[0]).startswith("{") or is_dataset(files[0]))


def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    if path.is_dir():
        if len(names := file_names(path, ".json")) != 1:
            raise InputError(f"{path}: holds {counted(len(names), 'JSON file')}; name the one with the results")
        path /= names[0]
    if not (opening := opening_text(path)):
        raise InputError(f"{path}: is empty, as if it was cut off; if there are no detections, write [] in it")
    rows = _dataset_rows(path, truth) if opening.startswith("{") else _listed_rows(path, opening, truth, options)
    return as_detections(rows, truth)


def _is_scored(data: Json) -> bool:
    return bool(re.search(b'"score"', data)) or not re.search(b'"bbox"', data)


def _dataset_rows(path: Path, truth: DetectionTruth) -> ResultRows:
    """The ids are the writer's own, so images and classes go by name."""

    def place(row: int) -> str:
        return f"{path}, annotation {row + 1}"

    scored = _is_scored(data := read_long_json(path))
    images, classes, annotations = contents(decode(data, Scored if scored else Box, path), path)
    columns = columns_of([annotations], scored=scored)
    own_image = positions(columns.image_ids, (item.id for item in images))[columns.image]
    label = positions(columns.category_ids, classes)[columns.category]
    refuse((own_image < 0) | (label < 0), place, lambda _: "its image or category is not listed in the file")
    answered = listed_images(image_names(images), truth, lambda at: f"{path}, image {images[at].id}")
    geometry, score = from_xywh(columns.xywh), columns.score if scored else None
    return ResultRows(answered[own_image], list(classes.values()), label, geometry, score, place, answered)


def _listed_rows(path: Path, opening: str, truth: DetectionTruth, options: ReadOptions) -> ResultRows:
    def place(row: int) -> str:
        return f"{path}, record {row + 1}"

    scored, by_ids = _is_scored(data := read_long_json(path)), options.results_format == BY_IDS
    columns = listed_columns(data, path, scored=scored)
    is_named = ('"file_name"' in opening or '"category_name"' in opening) and not by_ids
    files, classes = _names_beside_ids(data, path) if is_named else ({}, {})
    del data
    geometry, score = from_xywh(columns.xywh), columns.score if scored else None
    by_file, notes = _images_by_file(files, columns, truth, place, options)
    image = _images_by_id(columns, truth, place) if by_file is None else by_file
    evidence = Evidence(image, geometry.xyxy, score, truth)
    if by_file is None and not by_ids:
        _require_no_better_ids(path, columns, evidence, truth)

    numbers, label, given = columns.category_ids, columns.category, options.results_class_names is not None
    names = [class_name(classes[number]) for number in numbers if number in classes]
    if given or len(names) < len(numbers) or not _say_more(names, columns, truth):
        names, assumed = result_classes(numbers, path, truth, options, partial(evidence.fit, label))
        notes += assumed + check_classes(evidence, label, numbers, names, path, stated=given or by_ids)
    return ResultRows(image, names, label, geometry, score, place, warnings=notes)


def _names_beside_ids(data: Json, path: Path) -> tuple[dict[int | str, str], dict[int, str]]:
    """The file that each image's id stands for, and the class that each category's does."""

    def gather(pieces: Iterable[list[_Names]]) -> tuple[set[tuple[Any, Any]], set[tuple[Any, Any]]]:
        files, classes = set(), set()
        for records in pieces:
            files |= {(record.image_id, record.file_name) for record in records}
            classes |= {(record.category_id, record.category_name) for record in records}
        return files, classes

    found: list[dict[Any, str]] = []
    for key, parts in zip(
        ("image_id", "category_id"), zip(*decode_list(data, _Names, path, gather), strict=True), strict=True
    ):
        pairs = {(number, str(name)) for part in parts for number, name in part if name}
        if twice := sorted(
            str(number) for number, times in Counter(number for number, _ in pairs).items() if times > 1
        ):
            raise InputError(f"{path}: the {key} {listed(twice)} goes with more than one name; give each name its own")
        found.append(dict(pairs))
    return found[0], found[1]


def _say_more(names: Sequence[str], columns: Columns, truth: DetectionTruth) -> bool:
    """Whether the records name classes of the truth, and not merely those that their ids do."""
    ids = dict(zip(truth.classes, truth.class_ids or [None] * len(truth.classes), strict=True))
    return any(ids.get(name, number) != number for name, number in zip(names, columns.category_ids, strict=True))


def _images_by_file(
    files: Mapping[int | str, str], columns: Columns, truth: DetectionTruth, place: Place, options: ReadOptions
) -> tuple[Indices | None, list[str]]:
    """Each record's image, where the records name files that the truth knows, and a warning if their ids differ."""
    ids = columns.image_ids
    if options.results_format == BY_STEMS:
        found = by_number([int(key) if _WHOLE.fullmatch(str(key)) else key for key in ids], truth.images)
        stems = [truth.images[at] if at >= 0 else str(key) for key, at in zip(ids, found, strict=True)]
        return coded_images(stems, columns.image, truth, place), []
    if not files.keys() >= set(ids):
        return None, []
    names = [files[key] for key in ids]
    by_file, by_id = find_in_truth(names, truth, by_name_only=True), find_in_truth(ids, truth, are_ids=True)
    differ = (by_file >= 0) & (by_file != by_id)
    if not differ.any() and (by_file < 0).any():
        return None, []
    note = f"image_id and file_name name different images in {counted(int(differ.sum()), 'case')}; file_name is used"
    notes = [f"{note}, and --results-format {BY_IDS} follows the ids"] if (differ & (by_id >= 0)).any() else []
    return coded_images(names, columns.image, truth, place), notes


def _images_by_id(columns: Columns, truth: DetectionTruth, place: Place) -> Indices:
    try:
        return coded_images(columns.image_ids, columns.image, truth, place, are_ids=True)
    except InputError as error:
        if min(by_number(columns.image_ids, truth.images)) < 0:
            raise
        raise InputError(*error.problems, f"every image_id is the name of an image's file; {_GIVE_STEMS}") from None


def _require_no_better_ids(path: Path, columns: Columns, evidence: Evidence, truth: DetectionTruth) -> None:
    ids = [int(key) for key in columns.image_ids if _WHOLE.fullmatch(str(key))]
    if len(ids) < len(columns.image_ids) or evidence.is_good:
        return
    others = [("the name of the image's file", np.array(by_number(ids, truth.images)), _GIVE_STEMS)]
    if max(ids) <= len(truth.images):
        name_files = "write the truth's ids, or a file_name in each record"
        others += [(f"the image's place{how}", found, name_files) for how, found in _as_places(ids, truth)]
    for meaning, found, remedy in others:
        if found.min() >= 0 and found.max() < len(truth.images) and (hits := evidence.hits_if(found, columns.image)):
            raise NumberingError(
                f"{path}: the image ids seem wrong: {len(evidence.beneath)} confident detections overlap an "
                f"object, but {hits} would if image_id were {meaning}; {remedy}. --results-format {BY_IDS} takes "
                "the ids as they are"
            )


def _as_places(ids: list[int], truth: DetectionTruth) -> Iterator[tuple[str, Indices]]:
    """Each way in which the ids could count the images, and the images that they would then be."""
    for first in (0, 1):
        yield f", from {first}", np.array(ids) - first
    names = truth.images, [*map(numeric_order, truth.images)]
    orders = [(" by name", sorted(range(len(keys)), key=keys.__getitem__)) for keys in names]
    if isinstance(truth, Dataset) and truth.as_listed is not None:
        orders.append((" in the file", truth.as_listed.tolist()))
    for first in (0, 1):
        for how, order in orders:
            places = dict(enumerate(order, first))
            yield f"{how}, from {first}", np.array([places.get(key, -1) for key in ids])
