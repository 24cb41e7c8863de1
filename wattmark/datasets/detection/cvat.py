"""CVAT for images: one XML file with every image and its shapes."""

from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from wattmark.core.detection import Boxes, DetectionTruth
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.rows import around, as_columns, check_boxes, named_classes, shape_notes, turned
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits
from wattmark.datasets.images import find_images, stated_size, without_suffix
from wattmark.files.folders import child
from wattmark.files.text import read_xml

NEEDS = {
    "box": ("xtl", "ytl", "xbr", "ybr"),
    "ellipse": ("cx", "cy", "rx", "ry"),
    "mask": ("left", "top", "width", "height"),
    "polygon": ("points",),
}


def splits(path: Path) -> Splits:
    file = child(path, "annotations.xml") if path.is_dir() else path
    if file is None or file.suffix.lower() != ".xml" or read_xml(file).tag != "annotations":
        return {}
    return {WHOLE: partial(_read, file)}


def _corners(shape: Element) -> list[float]:
    if shape.tag == "polygon":
        points = [point.split(",") for point in shape.attrib["points"].split(";")]
        return around([float(value) for x, y in points for value in (x, y)])
    a, b, c, d = (float(shape.attrib[key]) for key in NEEDS[shape.tag])
    upright = {"box": (a, b, c, d), "ellipse": (a - c, b - d, a + c, b + d), "mask": (a, b, a + c, b + d)}[shape.tag]
    return turned(upright, float(shape.get("rotation") or 0), ellipse=shape.tag == "ellipse")


def _read(path: Path, options: ReadOptions) -> DetectionTruth:
    root = read_xml(path)
    images = sorted(root.findall("image"), key=lambda item: item.get("name", ""))
    files = [item.get("name", "") for item in images]
    ids = tuple(map(without_suffix, files))
    if not ids or len(set(ids)) < len(ids):
        raise InputError(f"{path}: needs one <image> of each name; export the task as 'CVAT for images'")
    image, names, corners, boxed, left_out = [], [], [], 0, []
    with Problems() as problems:
        for index, item in enumerate(images):
            # An outline that is grouped with a box is the same object again.
            grouped = {(box.get("group_id"), box.get("label")) for box in item.findall("box") if box.get("group_id")}
            for shape in item:
                if shape.tag not in NEEDS:
                    left_out += [] if shape.tag == "tag" else [shape.tag]
                elif shape.tag == "box" or (shape.get("group_id"), shape.get("label")) not in grouped:
                    try:
                        corners.append(_corners(shape))
                        names.append(shape.attrib["label"])
                        image.append(index)
                        boxed += shape.tag != "box" or bool(float(shape.get("rotation") or 0) % 180)
                    except (KeyError, ValueError):
                        needs = listed(NEEDS[shape.tag])
                        problems.add(
                            f"{path}, image {files[index]}: a {shape.tag} needs a label, and numbers for {needs}"
                        )
    classes, label = named_classes(names, (name.text or "" for name in root.iterfind("meta//label/name")))
    boxes = Boxes(np.array(image, np.intp), label, as_columns(corners, 4))
    warnings = check_boxes(boxes.xyxy, lambda row: f"{path}, image {files[image[row]]}")
    warnings += shape_notes(path, boxed, left_out)
    usual = path.parent / "images", path.parent
    folder, image_files = find_images(files, *([options.images] if options.images else usual))
    sizes = as_columns([stated_size(item.get("width"), item.get("height")) for item in images], 2)
    return Dataset(
        "cvat", ids, classes, boxes, image_wh=sizes, image_files=image_files, root=folder, warnings=tuple(warnings)
    )
