"""INRIA Person and Penn-Fudan: one text file an image, in the format "PASCAL Annotation Version 1.00"."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.detection import Boxes, DetectionTruth
from wattmark.core.errors import InputError, Problems, counted
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.per_image import text_files
from wattmark.datasets.detection.rows import as_columns, check_boxes, named_classes
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits
from wattmark.datasets.images import find_images, images_in, stated_size, without_suffix
from wattmark.files.folders import child
from wattmark.files.text import read_text

_NUMBER = r"\s*(-?[0-9]{1,12}(?:\.[0-9]*)?)\s*"
_POINT = rf"\({_NUMBER},{_NUMBER}\)"
_SIZE = re.compile(rf"Image size[^:\n]{{0,40}}:{_NUMBER}x{_NUMBER}")
_COUNT = re.compile(r"Objects with ground truth\s*:\s*([0-9]{1,9})")
_ORIGIN = re.compile(r"Top left pixel co-ordinates\s*:\s*\(\s*([01])\s*,")
_BOX = re.compile(rf'Bounding box for object\s+[0-9]+\s+"(?:PAS)?([^"]+)"[^:]*:\s*{_POINT}\s*-\s*{_POINT}')
_CLASS = re.compile(r".[^A-Z]*")
"""What follows, from the next capital on, is the view and the flags: `personWalkingDifficult`."""


@dataclass(frozen=True)
class _Label:
    size: tuple[float, float]
    origin: int
    objects: list[tuple[str, list[float]]]


def _label_files(part: Path) -> dict[str, Path]:
    folder = child(part, "annotations") or child(part, "Annotation") or part
    files = text_files(folder) if folder.is_dir() else {}
    first = read_text(next(iter(files.values())), ascii_only=True) if files else ""
    return files if "PASCAL Annotation Version" in first or "Bounding box for object" in first else {}


def splits(path: Path) -> Splits:
    if not path.is_dir():
        return {}
    if files := _label_files(path):
        return {WHOLE: partial(_read, files)}
    # The download's other folders hold crops for classifiers.
    found = {part.name: _label_files(part) for part in (child(path, "Train"), child(path, "Test")) if part}
    return {split: partial(_read, files) for split, files in found.items() if files}


def _read_label(path: Path) -> _Label:
    text = read_text(path, ascii_only=True)  # The originals are Latin-1.
    objects = []
    with Problems() as problems:
        for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), start=1):
            if box := _BOX.match(line):
                x1, y1, x2, y2 = map(float, box.groups()[1:])
                objects.append((box[1], [min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)]))
            elif line.startswith("Bounding box"):
                problems.add(f"{path}, line {number}: is cut off, or does not end in (xmin, ymin) - (xmax, ymax)")
    count, size, origin = _COUNT.search(text), _SIZE.search(text), _ORIGIN.search(text)
    if count is None and not objects:
        raise InputError(f"{path}: has no line `Objects with ground truth`; it is cut off, or in another format")
    if count and int(count[1]) > len(objects):
        raise InputError(f"{path}: announces {counted(int(count[1]), 'object')} and has {len(objects)}; it is cut off")
    return _Label(stated_size(*size.groups() if size else (None, None)), int(origin[1]) if origin else 0, objects)


def _negatives(part: Path) -> list[str]:
    """Images without people have no label file: they are those in `neg.lst`, or else those in `neg`."""
    if listing := child(part, "neg.lst"):
        return sorted({without_suffix(line).rpartition("/")[2] for line in read_text(listing).split()})
    return list(images_in(child(part, "neg") or part / "neg"))


def _read(files: dict[str, Path], options: ReadOptions) -> DetectionTruth:
    paths = list(files.values())
    labels = []
    with Problems() as problems:
        for path in paths:
            with problems.noting():
                labels.append(_read_label(path))
    folder = paths[0].absolute().parent
    part = folder.parent if folder.name.lower() in ("annotations", "annotation") else folder
    negatives = _negatives(part)
    if part.name.lower() in ("train", "test") or negatives:
        # A name may occur in both splits, and among both kinds of image.
        names = [*(f"pos/{name}" for name in files), *(f"neg/{name}" for name in negatives)]
        ids, usual = [f"{part.name}/{name}" for name in names], [part]
    else:
        names = ids = list(files)
        usual = [part / "PNGImages", part / "pos", part]
    root, image_files = find_images(names, *([options.images] if options.images else usual))

    origin = labels[0].origin
    image = [index for index, label in enumerate(labels) for _ in label.objects]
    kinds = [kind for label in labels for kind, _ in label.objects]
    corners = [[edge + origin - label.origin for edge in box] for label in labels for _, box in label.objects]
    classes, class_of = named_classes([_CLASS.findall(kind)[0].lower() for kind in kinds])
    boxes = Boxes(np.array(image, np.intp), class_of, as_columns(corners, 4))
    warnings = check_boxes(boxes.xyxy, lambda row: str(paths[image[row]]))
    if negatives:
        warnings.append(f"{part}: includes its {counted(len(negatives), 'negative image')}, which hold no people")
    return Dataset(
        "inria",
        tuple(ids),
        classes,
        boxes,
        origin=1 if origin else 0,
        difficult=np.array(["Difficult" in kind for kind in kinds], bool),
        image_wh=as_columns([label.size for label in labels] + [(np.nan, np.nan)] * len(negatives), 2),
        image_files=image_files,
        root=root,
        warnings=tuple(warnings),
    )
