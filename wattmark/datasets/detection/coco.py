"""COCO: one JSON file of images, categories and annotations."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, cast

import msgspec
import numpy as np

from wattmark.core.columns import Indices
from wattmark.core.detection import Boxes, DetectionTruth
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.coco_columns import Box, columns_of
from wattmark.datasets.detection.rows import (
    around,
    as_columns,
    check_boxes,
    class_name,
    from_xywh,
    refuse,
    shape_notes,
    turned,
)
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits, sequences_or_none, with_regions
from wattmark.datasets.images import find_images, stated_size, without_suffix
from wattmark.files.folders import child, file_names
from wattmark.files.json_lists import JSON_FAULTS, Json, decode_document, decode_each, read_long_json
from wattmark.files.text import opening_text, read_utf8

MOST_SPLITS = 30
"""A folder with more JSON files than this has one an image, and is in another format."""

_OTHER_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_", "densepose_")
_PREFIX = re.compile(r"^_?(instances|annotations)[_.-]?", re.IGNORECASE)
_ZeroOrOne = Annotated[float, msgspec.Meta(ge=0, le=1, multiple_of=1)]


class _Image(msgspec.Struct, gc=False):
    id: int | str
    file_name: str | None = None
    width: float | None = None
    height: float | None = None
    sequence: Any = None
    ignored_xyxy: tuple[tuple[float, float, float, float], ...] = ()


class _Category(msgspec.Struct, gc=False):
    id: int
    name: str | int | None = None
    supercategory: Any = None


class _Outlined(msgspec.Struct):
    segmentation: list[Annotated[list[float], msgspec.Meta(min_length=6)]]
    bbox: tuple[()] | None = None


class _Annotation(Box, gc=False):
    area: float | None = None
    iscrowd: bool | _ZeroOrOne | None = None
    difficult: bool | _ZeroOrOne | None = None
    attributes: Any = None
    rotation: Any = None
    angle: Any = None
    occluded_percent: Annotated[int, msgspec.Meta(ge=0, le=100)] = 0


Record = TypeVar("Record")
Boxed = TypeVar("Boxed", bound=Box)


class _Document(msgspec.Struct, Generic[Record]):
    images: list[_Image] | None = None
    categories: list[_Category] | None = None
    annotations: list[Record] | None = None
    info: Any = None


def splits(path: Path) -> Splits:
    if path.is_file():
        return {WHOLE: partial(_read, path)} if path.suffix.lower() == ".json" else {}
    folder = child(path, "annotations") or path
    names = file_names(folder, ".json") if folder.is_dir() else []
    files = [folder / name for name in names if not name.startswith(_OTHER_TASKS)]
    if len(files) > MOST_SPLITS:
        return {}
    files = [file for file in files if file.name.startswith("instances")] or list(filter(is_dataset, files))
    return {_split_name(file): partial(_read, file) for file in files if not opening_text(file).startswith("[")}


def is_dataset(file: Path) -> bool:
    if not opening_text(file).startswith("{"):
        return False
    data = read_utf8(file)
    return b'"annotations"' in data and b'"images"' in data


def _split_name(file: Path) -> str:
    name = _PREFIX.sub("", file.stem)
    return WHOLE if name in ("", "coco", "default", "labels") else name


def decode(data: Json, shape: type[Record], path: Path) -> _Document[Record]:
    try:
        return cast(_Document[Record], msgspec.json.decode(data, type=cast(Any, _Document)[shape], strict=False))
    except JSON_FAULTS:
        # One annotation at a time, which is slower but names every faulty one.
        raw = decode_document(data, _Document[msgspec.Raw], path)
    records = list(map(_with_box, raw.annotations or ()))
    annotations = None if raw.annotations is None else decode_each(records, shape, f"{path}, annotation")
    return _Document(raw.images, raw.categories, annotations, raw.info)


def _with_box(record: msgspec.Raw) -> msgspec.Raw:
    """An annotation that has only an outline gets the box around it."""
    try:
        pieces = msgspec.json.decode(record, type=_Outlined).segmentation
        x1, y1, x2, y2 = around([value for piece in pieces for value in piece])
    except (*JSON_FAULTS, ValueError):
        return record
    return msgspec.Raw(msgspec.json.encode(msgspec.json.decode(record) | {"bbox": [x1, y1, x2 - x1, y2 - y1]}))


def contents(document: _Document[Boxed], path: Path) -> tuple[list[_Image], dict[int, str], list[Boxed]]:
    """The images and the classes' names, each by ascending id, and the annotations."""
    if document.images is None or document.categories is None or document.annotations is None:
        absent = [key for key in ("images", "categories", "annotations") if getattr(document, key) is None]
        raise InputError(f"{path}: has no {listed(absent)}; a COCO dataset lists images, categories and annotations")
    with Problems() as problems:
        for kind, items in (("image", document.images), ("category", document.categories)):
            if twice := [key for key, times in Counter(item.id for item in items).items() if times > 1]:
                problems.add(f"{path}: more than one {kind} has the id {listed(twice)}; give each its own")
    names = {item.id: class_name(str(item.id if item.name is None else item.name)) for item in document.categories}
    if _starts_with_heading(document.categories) and all(item.category_id for item in document.annotations):
        del names[0]
    classes = dict(sorted(names.items()))
    if len(set(names.values())) < len(names):
        # Of the categories that share a name, the only one with objects is the one that the name means.
        used = {item.category_id for item in document.annotations} & names.keys()
        times, times_used = Counter(names.values()), Counter(names[key] for key in used)
        for key, name in names.items():
            if times[name] > 1 and not (key in used and times_used[name] == 1):
                classes[key] = f"{name} ({key})"
    images = sorted(document.images, key=lambda image: (isinstance(image.id, str), image.id))
    return images, classes, document.annotations


def image_names(images: Sequence[_Image]) -> list[str]:
    """The shortest kind of name that tells all the images apart."""
    files = [image.file_name or str(image.id) for image in images]
    for names in (list(map(without_suffix, files)), files):
        if len(set(names)) == len(names):
            return names
    return [str(image.id) for image in images]


def positions(keys: Iterable[int | str], known: Iterable[int | str]) -> Indices:
    """Each key's place among the known, or -1. An id may be quoted in one place and not in another."""
    position = {str(key): index for index, key in enumerate(known)}
    return np.array([position.get(str(key), -1) for key in keys], np.intp)


def _read(path: Path, options: ReadOptions) -> DetectionTruth:
    if opening_text(path).startswith("["):
        raise InputError(f"{path}: is a list, as COCO results are; give the dataset first, and then the results")
    document = decode(read_long_json(path), _Annotation, path)
    images, classes, annotations = contents(document, path)
    # `dataset merge` leaves this mark where it has kept VOC's pixels, and names each frame's video.
    counts_from_one = isinstance(document.info, dict) and document.info.get("pixel_origin") == 1
    videos = [item.sequence if isinstance(item.sequence, str) else "" for item in images]
    boxed = sum(_turn(item) for item in annotations if item.attributes)
    columns = columns_of([annotations], scored=False)
    geometry = from_xywh(columns.xywh)

    def place(row: int) -> str:
        return f"{path}, annotation {row + 1}"

    warnings = check_boxes(geometry.xyxy, place) + shape_notes(path, boxed)
    cause = (
        "has a rotation or angle, which COCO lacks and whose unit is unknown; export upright boxes, or remove the key"
    )
    turns = (item.rotation or item.angle for item in annotations)
    refuse(np.array([turn and isinstance(turn, int | float) for turn in turns], bool), place, lambda _: cause)
    area = np.array([item.bbox[2] * item.bbox[3] if item.area is None else item.area for item in annotations], float)
    refuse(~np.isfinite(area), place, lambda row: f"the area is {area[row]}; give a finite number, or none")
    image = positions(columns.image_ids, (item.id for item in images))[columns.image]
    label = positions(columns.category_ids, classes)[columns.category]
    # A subset is commonly made by shortening `images` or `categories` alone, which pycocotools allows.
    kept = (image >= 0) & (label >= 0)
    if not kept.all():
        warnings.append(
            f"{path}: left out {counted(int((~kept).sum()), 'annotation')} whose image or category is not listed, "
            f"starting at annotation {np.argmin(kept) + 1}"
        )
    difficult = np.array([item.difficult for item in annotations], bool)[kept]
    files = [item.file_name or str(item.id) for item in images]
    root, image_files = find_images(files, *([options.images] if options.images else _image_folders(path)))
    names = image_names(images)
    truth = Dataset(
        "coco",
        tuple(names),
        tuple(classes.values()),
        Boxes(image[kept], label[kept], geometry.xyxy[kept], columns.xywh[kept, 2:]),
        origin=1 if counts_from_one else 0,
        difficult=difficult if difficult.any() else None,
        crowd=np.array([item.iscrowd for item in annotations], bool)[kept],
        area=area[kept],
        occluded_percent=np.array([item.occluded_percent for item in annotations], np.intp)[kept],
        image_wh=as_columns([stated_size(item.width, item.height) for item in images], 2),
        image_files=image_files,
        root=root,
        sequences=sequences_or_none(videos, names),
        as_listed=positions([item.id for item in document.images or ()], (item.id for item in images)),
        class_ids=tuple(classes),
        warnings=tuple(warnings),
        image_ids=tuple(item.id for item in images),
    )
    return with_regions(truth, [(at, xyxy) for at, item in enumerate(images) for xyxy in item.ignored_xyxy])


def _turn(item: _Annotation) -> bool:
    """CVAT writes a turned box as it was before the turn, with the angle among its attributes."""
    degrees = item.attributes.get("rotation") if isinstance(item.attributes, dict) else None
    with suppress(ValueError):
        degrees = float(degrees) if isinstance(degrees, str) else degrees
    if not isinstance(degrees, int | float) or not abs(degrees) <= 720 or not degrees % 180:
        return False
    x, y, width, height = item.bbox
    x1, y1, x2, y2 = turned((x, y, x + width, y + height), degrees)
    item.bbox = x1, y1, x2 - x1, y2 - y1
    return True


def _starts_with_heading(categories: Sequence[_Category]) -> bool:
    """Roboflow lists the project as category 0, above the real ones. A detector's class 0 is the first of those."""
    if len(categories) < 2 or categories[0].id != 0:
        return False
    return categories[0].supercategory == "none" and all(c.supercategory == categories[0].name for c in categories[1:])


def _image_folders(path: Path) -> list[Path]:
    folder = path.absolute().parent
    root = folder.parent if folder.name.lower() == "annotations" else folder
    split = _PREFIX.sub("", path.stem)
    return [root / split, root / "images" / split, root / "images", root / "data", root / "JPEGImages", root]
