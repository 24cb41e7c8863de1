"""PASCAL VOC: one XML file an image, lists of images for the splits, and one results file a class."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from wattmark.core.columns import Flags
from wattmark.core.detection import XML_CORNERS, Boxes, Detections, DetectionTruth
from wattmark.core.errors import InputError, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.two_cores import read_each
from wattmark.datasets.detection.pairing import ResultRows, as_detections, awkward_names, coded_images
from wattmark.datasets.detection.rows import (
    Geometry,
    around,
    as_columns,
    check_boxes,
    class_name,
    named_classes,
    turned,
)
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits, sequences_or_none, split_of, with_regions
from wattmark.datasets.detection.track_ids import refuse_following_ids
from wattmark.datasets.images import find_images, stated_size, without_suffix
from wattmark.files.folders import child, composed, names_in
from wattmark.files.named_rows import read_named_rows
from wattmark.files.text import read_text, read_xml

RESULT_LINE = "image score xmin ymin xmax ymax"

_TRUE = frozenset({"1", "1.0", "true"})
# `dataset merge` keeps Tsinghua-Daimler's levels in a tag of its own.
_PERCENT = {str(percent): percent for percent in range(101)}
_NOT_ZERO = re.compile(r"[-+]?[0.,]*[1-9][-+0-9.,eE]*")
_COMP_FILE = re.compile(r"(?:comp[0-9].*?_)?det_([^_]+)_(.+)", re.IGNORECASE)

_Object = tuple[str, list[float], str, str, str]
"""Its name and corners, and the texts of `difficult`, `iscrowd` and `occluded_percent`."""
_Label = tuple[str, tuple[float, float], list[_Object], list[list[float]]]
"""An image's video, size, objects and regions to ignore."""


def splits(path: Path) -> Splits:
    if path.is_file():
        is_label = path.suffix.lower() == ".xml" and read_xml(path).tag == "annotation"
        return {WHOLE: partial(_read, path.parent, {path.stem: path.name}, None)} if is_label else {}
    folder = child(path, "Annotations") or path
    files = _by_stem(folder, ".xml") if folder.is_dir() else {}
    if not files or (len(files) == 1 and read_xml(folder / next(iter(files.values()))).tag != "annotation"):
        return {}
    lists = {name: partial(_read, folder, files, listing) for name, listing in _split_lists(folder).items()}
    return {WHOLE: partial(_read, folder, files, None), **lists}


def _by_stem(folder: Path, suffix: str) -> dict[str, str]:
    return {composed(name[: -len(suffix)]): name for name in names_in(folder, suffix)}


def _beside(folder: Path) -> Path:
    return Path(os.path.normpath(folder / os.pardir))


def tree_of(folder: Path) -> Path | None:
    """The folder above `Annotations`, which may be a link to a folder of another name, or the other way round."""
    ways = Path(os.path.abspath(folder)), folder.resolve()
    return next((way.parent for way in ways if way.name.lower() == "annotations"), None)


def _split_lists(annotations: Path) -> dict[str, Path]:
    """The lists of whole splits. Those named `<class>_<split>` are for classification."""
    tree = tree_of(annotations)
    sets = tree and child(tree, "ImageSets")
    if sets is None:
        return {}
    folder = child(sets, "Main") or sets
    files = _by_stem(folder, ".txt")

    def is_for_a_class(stem: str) -> bool:
        if "_" not in stem:
            return False
        words = read_text(folder / files[stem]).split(None, 2)
        return words[1] in ("-1", "0", "1") if len(words) > 1 else not words

    return {stem: folder / files[stem] for stem in sorted(files) if not is_for_a_class(stem)}


def _listed_ids(listing: Path, files: dict[str, str], folder: Path) -> list[str]:
    ids, missing = set(), []
    for number, line in enumerate(read_text(listing).splitlines(), start=1):
        name = composed(line.strip())
        if name not in files:
            name = without_suffix(name.strip('"')).rpartition("/")[2]
        if name in files:
            ids.add(name)
        elif name:
            missing.append((number, name))
    if missing:
        raise InputError(
            f"{listing}, line {missing[0][0]}: {folder} has no labels for {listed(name for _, name in missing)}; "
            "restore them, or choose a split that has labels with --split"
        )
    return sorted(ids)


def _corners(item: Element) -> list[float]:
    """An object's own box, by tag name: a `<part>` has a box too, and writers order the corners as they please."""
    box = item.find("bndbox")
    if box is None:
        return _outline(item)
    text = box.findtext
    turn = item.findtext("angle") or item.findtext("rotation") or text("angle") or text("rotation")
    if turn and _NOT_ZERO.fullmatch(turn.strip()):
        raise InputError("has a rotation whose unit is unknown; export upright boxes")
    try:
        return [float(text("xmin", "")), float(text("ymin", "")), float(text("xmax", "")), float(text("ymax", ""))]
    except ValueError:
        return [_with_decimal_comma(tag, text(tag)) for tag in XML_CORNERS]


def _outline(item: Element) -> list[float]:
    """In place of a box, some programs write `<polygon><x1>`, `<y1>`, ..., and roLabelImg a turn in radians."""
    if (box := item.find("robndbox")) is not None:
        x, y, w, h, angle = (_with_decimal_comma(tag, box.findtext(tag)) for tag in ("cx", "cy", "w", "h", "angle"))
        return turned((x - w / 2, y - h / 2, x + w / 2, y + h / 2), math.degrees(angle))
    parts = [part for part in item.iterfind("polygon//*") if part.tag[0] in "xy"]
    if len(parts) < 6 or [part.tag[0] for part in parts] != ["x", "y"] * (len(parts) // 2):
        raise InputError("has no <bndbox>; give it one or remove it")
    return around([_with_decimal_comma(part.tag, part.text) for part in parts])


def _degrees(attributes: Element) -> float:
    """CVAT writes a turned box as it was before the turn, with the angle among its attributes."""
    angle = attributes.findtext("attribute[name='rotation']/value")
    return _with_decimal_comma("rotation", angle) if angle else 0.0


def _with_decimal_comma(tag: str, text: str | None) -> float:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        raise InputError(f"has no <{tag}>" if text is None else f"<{tag}> is {text[:40]!r}, not a number") from None


def _read_label(path: str) -> _Label:
    root = read_xml(path)
    if root.tag != "annotation":
        raise InputError(f"{path}: is not a VOC label: its root is <{root.tag}>, not <annotation>")
    objects, regions, faults = [], [], []
    for number, item in enumerate(root.findall("object"), start=1):
        text = item.findtext
        if not (name := text("name", "").strip()):
            faults.append(f"{path}, object {number}: has no <name>")
        try:
            box, attributes = _corners(item), item.find("attributes")
            box = box if attributes is None else turned(box, _degrees(attributes))
            objects.append((name, box, text("difficult", ""), text("iscrowd", ""), text("occluded_percent", "")))
        except InputError as error:
            faults.append(f"{path}, object {number}: {error}")
    try:
        regions = list(map(_corners, root.findall("ignored_region")))
    except InputError as error:
        faults.append(f"{path}, a region to ignore: {error}")
    if faults:
        raise InputError(*faults)
    size = root.find("size")
    width, height = (None, None) if size is None else (size.findtext("width"), size.findtext("height"))
    return root.findtext("sequence", ""), stated_size(width, height), objects, regions


def _read(folder: Path, files: dict[str, str], listing: Path | None, options: ReadOptions) -> DetectionTruth:
    ids = sorted(files) if listing is None else _listed_ids(listing, files, folder)
    inside = f"{folder}{os.sep}"
    paths = [inside + files[name] for name in ids]
    videos, sizes, objects, regions = _columns(list(read_each(_read_label, paths)), 4)
    image = [index for index, own in enumerate(objects) for _ in own]
    names, corners, difficult, crowd, occluded = _columns(list(chain.from_iterable(objects)), 5)
    classes, label = named_classes(names)
    boxes = Boxes(np.array(image, np.intp), label, np.fromiter(chain.from_iterable(corners), np.float64).reshape(-1, 4))
    warnings = check_boxes(boxes.xyxy, lambda row: f"{paths[image[row]]}, object {row - image.index(image[row]) + 1}")
    beside = _beside(folder)
    usual = child(beside, "JPEGImages"), folder, child(beside, "images"), child(folder, "images")
    root_of_images, image_files = find_images(ids, *([options.images] if options.images else usual))
    truth = Dataset(
        "voc",
        tuple(ids),
        classes,
        boxes,
        origin=1,
        difficult=_flags(difficult),
        crowd=_flags(crowd) if any(crowd) else None,
        occluded_percent=np.array([_PERCENT.get(text, 0) for text in occluded], np.intp) if any(occluded) else None,
        image_wh=as_columns(sizes, 2),
        image_files=image_files,
        root=root_of_images,
        sequences=sequences_or_none(videos, ids),
        warnings=tuple(warnings),
    )
    return with_regions(truth, [(index, box) for index, own in enumerate(regions) for box in own])


def _columns(rows: Sequence[tuple[Any, ...]], width: int) -> list[list[Any]]:
    return [[row[at] for row in rows] for at in range(width)]


def _flags(texts: list[str]) -> Flags:
    meaning = {text: text.strip().lower() in _TRUE for text in set(texts)}
    return np.fromiter(map(meaning.__getitem__, texts), bool, len(texts))


def holds_results(path: Path, truth: DetectionTruth) -> bool:
    """Whether the text files are named as the kit names them, or after the truth's classes and not its images."""
    stems = list(_result_files(path))
    if any(_COMP_FILE.fullmatch(stem) for stem in stems):
        return not set(stems) & set(truth.images)
    return bool(set(_classes(stems, truth)) & set(truth.classes)) and not set(stems) & set(truth.images)


def _classes(stems: Iterable[str], truth: DetectionTruth) -> list[str]:
    """VisDrone's labels only number their classes, so its files may be named by those numbers."""
    numbered = (
        dict(zip(map(str, truth.class_ids or ()), truth.classes, strict=True)) if truth.format == "visdrone" else {}
    )
    return [numbered.get(stem, class_name(stem)) for stem in stems]


def _result_files(path: Path) -> dict[str, Path]:
    if path.is_file():
        return {path.stem: path} if path.suffix.lower() == ".txt" else {}
    return {stem: path / name for stem, name in sorted(_by_stem(path, ".txt").items())}


def _files_by_class(path: Path, truth: DetectionTruth) -> dict[str, Path]:
    files = _result_files(path)
    matches = {stem: match for stem in files if (match := _COMP_FILE.fullmatch(stem))}
    if not matches:
        return files
    split = split_of(truth)
    of_split = [stem for stem in matches if split and f"det_{split}_".lower() in stem.lower()]
    by_class: dict[str, Path] = {}
    for stem in of_split or matches:
        start = (
            stem.lower().index(f"det_{split}_".lower()) + len(f"det_{split}_") if of_split else matches[stem].start(2)
        )
        if (other := by_class.setdefault(stem[start:], files[stem])) != files[stem]:
            raise InputError(f"{path}: {other.name} and {files[stem].name} are for the same class; keep one")
    return by_class


def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    files = _files_by_class(path, truth)
    lines = read_named_rows(
        list(files.values()), 5, RESULT_LINE, surplus="in the name", is_name=awkward_names(truth.images)
    )
    image = coded_images(lines.names, lines.name, truth, lines.place)
    geometry, score = Geometry(lines.numbers[:, 1:].copy()), lines.numbers[:, 0].copy()
    if not options.results_format:
        refuse_following_ids(score, image, geometry.xyxy, lines.place, "voc")
    return as_detections(ResultRows(image, _classes(files, truth), lines.file, geometry, score, lines.place), truth)
