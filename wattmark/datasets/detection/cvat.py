"""CVAT for images: one XML file with every image and its boxes."""

from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.detection import Boxes, DetectionTruth
from wattmark.core.errors import InputError, Problems, counted
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.rows import as_columns, check_boxes, named_classes
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits
from wattmark.datasets.images import find_images, stated_size, without_suffix
from wattmark.files.folders import child
from wattmark.files.text import read_xml

CORNERS = ("xtl", "ytl", "xbr", "ybr")


def splits(path: Path) -> Splits:
    file = child(path, "annotations.xml") if path.is_dir() else path
    if file is None or file.suffix.lower() != ".xml" or read_xml(file).tag != "annotations":
        return {}
    return {WHOLE: partial(_read, file)}


def _read(path: Path, options: ReadOptions) -> DetectionTruth:
    root = read_xml(path)
    images = sorted(root.findall("image"), key=lambda item: item.get("name", ""))
    files = [item.get("name", "") for item in images]
    ids = tuple(map(without_suffix, files))
    if not ids or len(set(ids)) < len(ids):
        raise InputError(f"{path}: needs one <image> of each name; export the task as 'CVAT for images'")
    image, names, corners = [], [], []
    with Problems() as problems:
        for index, item in enumerate(images):
            for box in item.findall("box"):
                try:
                    corners.append([float(box.attrib[key]) for key in CORNERS])
                    names.append(box.attrib["label"])
                    image.append(index)
                except (KeyError, ValueError):
                    problems.add(f"{path}, image {files[index]}: a box needs a label, and numbers for {CORNERS}")
    classes, label = named_classes(names, (name.text or "" for name in root.iterfind("meta//label/name")))
    boxes = Boxes(np.array(image, np.intp), label, as_columns(corners, 4))
    warnings = check_boxes(boxes.xyxy, lambda row: f"{path}, image {files[image[row]]}")
    if shapes := sum(shape.tag not in ("box", "tag") for item in images for shape in item):
        warnings.append(f"{path}: left out {counted(shapes, 'shape')} other than boxes")
    usual = path.parent / "images", path.parent
    folder, image_files = find_images(files, *([options.images] if options.images else usual))
    sizes = as_columns([stated_size(item.get("width"), item.get("height")) for item in images], 2)
    return Dataset(
        "cvat", ids, classes, boxes, image_wh=sizes, image_files=image_files, root=folder, warnings=tuple(warnings)
    )
