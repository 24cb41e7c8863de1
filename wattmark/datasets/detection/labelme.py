"""labelme: one JSON file an image, with a list of shapes."""

import math
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from wattmark.core.detection import Boxes, DetectionTruth
from wattmark.core.errors import InputError, Problems
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.rows import around, as_columns, check_boxes, named_classes, shape_notes
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits
from wattmark.datasets.images import find_images, stated_size
from wattmark.files.folders import composed, file_names
from wattmark.files.json_lists import decode_document
from wattmark.files.text import opening_text, read_utf8

FILES_SAMPLED = 3
WITHOUT_AREA = ("line", "linestrip", "point", "points")


class _Shape(msgspec.Struct, gc=False):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None


class _Label(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def splits(path: Path) -> Splits:
    if path.is_dir():
        files = [path / name for name in file_names(path, ".json")]
    else:
        files = [path] if path.suffix.lower() == ".json" else []
    # Old versions put the whole image first.
    openings = (opening_text(file) for file in files[:FILES_SAMPLED])
    is_labelme = any(text[:1] == "{" and ('"shapes"' in text or '"imageData"' in text) for text in openings)
    return {WHOLE: partial(_read, files)} if is_labelme else {}


def _points(shape: _Shape) -> list[float]:
    if len(shape.points) < 2:
        raise InputError(f"a {shape.shape_type or 'polygon'} needs two points or more")
    if shape.shape_type == "circle":
        (x, y), radius = shape.points[0], math.dist(*shape.points[:2])
        return [x - radius, y - radius, x + radius, y + radius]
    return [value for point in shape.points for value in point]


def _read(files: list[Path], options: ReadOptions) -> DetectionTruth:
    labels, boxed, left_out = [], 0, []
    # Shapes with one label and group are the parts of one object.
    objects: dict[tuple[int, str, object], list[float]] = {}
    with Problems() as problems:
        for index, file in enumerate(files):
            with problems.noting():
                labels.append(decode_document(read_utf8(file), _Label, file))
                rectangles = {(s.label, s.group_id) for s in labels[-1].shapes if s.shape_type == "rectangle"}
                for number, shape in enumerate(labels[-1].shapes, start=1):
                    if shape.shape_type in WITHOUT_AREA:
                        left_out.append(str(shape.shape_type))
                        continue
                    is_part = shape.group_id is not None and shape.shape_type != "rectangle"
                    if is_part and (shape.label, shape.group_id) in rectangles:
                        continue  # An outline that is grouped with a box is the same object again.
                    group = str(shape.group_id) if is_part else number
                    try:
                        objects.setdefault((index, str(shape.label), group), []).extend(_points(shape))
                    except InputError as error:
                        problems.add(f"{file}, shape {number}: {error}")
                    boxed += shape.shape_type != "rectangle"
    image = np.array([key[0] for key in objects], np.intp)
    classes, label = named_classes([key[1] for key in objects])
    boxes = Boxes(image, label, as_columns([around(points) for points in objects.values()], 4))
    warnings = check_boxes(boxes.xyxy, lambda row: str(files[image[row]]))
    folder, names = files[0].absolute().parent, [composed(file.stem) for file in files]
    usual = [options.images] if options.images else [folder, folder.parent / "images", folder.parent]
    root, image_files = find_images(names, *usual)
    if not any(image_files):
        root, image_files = find_images([item.image_path or "" for item in labels], *usual)
    return Dataset(
        "labelme",
        tuple(names),
        classes,
        boxes,
        image_wh=as_columns([stated_size(item.image_width, item.image_height) for item in labels], 2),
        image_files=image_files,
        root=root,
        warnings=(*warnings, *shape_notes(folder, boxed, left_out)),
    )
