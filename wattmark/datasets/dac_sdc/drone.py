"""DAC-SDC's drone data, 2018 to 2022: one XML label a frame."""

import re
from collections import Counter
from math import isfinite
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from wattmark.core.columns import Box
from wattmark.core.detection import XML_CORNERS, Boxes, DetectionTruth
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.two_cores import read_each
from wattmark.datasets.dac_sdc.conventions import (
    image_folder,
    named_folder,
    stem,
)
from wattmark.datasets.images import images_in, stated_size
from wattmark.files.folders import file_names, subfolders
from wattmark.files.text import collector_paused, read_xml

FORMAT = "dac-sdc-drone"

_LABEL_FOLDERS = ("labels", "label", "annotations")
_VIDEO_NAME = re.compile(r".*[^0-9][0-9]{1,9}")
_LABELS_SAMPLED = 5


class _Label(NamedTuple):
    name: str
    xyxy: Box
    wh: tuple[float, float]
    objects: int


def recognises(path: Path) -> bool:
    """Whether these are drone labels and not VOC's, which give a depth and a file name with its extension."""
    try:
        folder, names = _find_labels(path)
        roots = [read_xml(folder / name) for name in names[:: len(names) // _LABELS_SAMPLED + 1]]
    except InputError:
        return False
    return all(
        {part.tag for part in root} == {"filename", "size", "object"}
        and "." not in root.findtext("filename", "")
        and root.find("size/depth") is None
        and [{part.tag for part in found} for found in root.findall("object")] == [{"name", "bndbox"}]
        for root in roots
    )


@collector_paused()
def read_truth(path: Path, options: ReadOptions) -> DetectionTruth:
    part = named_folder(path, [options.split]) if options.split else path
    if part is None:
        raise InputError(
            f"{path}: has no folder {options.split!r}, and the DAC-SDC drone data has no splits of its own"
        )
    folder, names = _find_labels(part)
    images = tuple(map(stem, names))
    labels = _read_labels(folder, names, images)
    sequences = _sequences(images, labels)
    categories = [
        _category(label.name or image.rpartition("/")[0]) for image, label in zip(images, labels, strict=True)
    ]
    classes = {name: index for index, name in enumerate(sorted(set(categories)))}
    root = image_folder(folder, _LABEL_FOLDERS, options.images)
    files = _image_files(root, images)
    return DetectionTruth(
        format=FORMAT,
        images=images,
        classes=tuple(classes),
        boxes=Boxes(
            image=np.arange(len(images)),
            label=np.array([classes[category] for category in categories], dtype=np.intp),
            xyxy=np.array([label.xyxy for label in labels]),
        ),
        image_wh=np.array([label.wh for label in labels]),
        image_files=tuple(map(files.get, images)),
        root=root,
        sequences=sequences,
        warnings=_warnings(folder, images, labels, unlabelled=sorted(files.keys() - set(images))),
    )


def _find_labels(path: Path) -> tuple[Path, list[str]]:
    """The folder of labels, and each label's path within it."""
    if not path.is_dir():
        raise InputError(f"{path}: the drone data is a folder of XML labels; name that folder first, then the results")
    if names := file_names(path, ".xml"):
        return path, names
    if labels := named_folder(path, _LABEL_FOLDERS):
        return _find_labels(labels)
    videos = subfolders(path)
    if names := [f"{video.name}/{name}" for video in videos for name in file_names(video, ".xml")]:
        return path, names
    if len(videos) == 1 and not videos[0].is_symlink():
        return _find_labels(videos[0])
    raise InputError(f"{path}: holds no XML labels; the drone data has 0.xml, 1.xml, ... or boat1/000001.xml, ...")


def _read_labels(folder: Path, names: list[str], images: tuple[str, ...]) -> list[_Label]:
    with Problems() as problems:
        if twice := [image for image, count in Counter(images).items() if count > 1]:
            problems.add(f"{folder}: more than one label for {listed(twice)}; keep one of each")
        return list(read_each(_read_label, [f"{folder}/{name}" for name in names]))


def _read_label(file: str) -> _Label:
    root = read_xml(file)
    objects = root.findall("object")
    if root.tag == "results":
        raise InputError(f"{file}: holds results, not a label; keep it out of the dataset's folder")
    if not objects:
        raise InputError(f"{file}: has no object; every frame of the drone data shows one target")
    try:
        xyxy = object_xyxy(objects[0])
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    size = root.find("size")
    wh = stated_size(None, None) if size is None else stated_size(size.findtext("width"), size.findtext("height"))
    return _Label(objects[0].findtext("name", "").strip(), xyxy, wh, len(objects))


def _category(name: str) -> str:
    """A target is named after its video: `boat1` is a boat."""
    return name.rstrip("0123456789") or name or "target"


def _sequences(images: tuple[str, ...], labels: list[_Label]) -> tuple[str, ...] | None:
    if "/" in images[0]:
        return tuple(image.partition("/")[0] for image in images)
    names = tuple(label.name for label in labels)
    return names if all(_VIDEO_NAME.fullmatch(name) for name in set(names)) else None


def _image_files(root: Path, images: tuple[str, ...]) -> dict[str, str]:
    prefixes = {"".join(image.rpartition("/")[:2]) for image in images}
    return {prefix + name: prefix + file for prefix in prefixes for name, file in images_in(root / prefix).items()}


def _warnings(folder: Path, images: tuple[str, ...], labels: list[_Label], unlabelled: list[str]) -> tuple[str, ...]:
    named = list(zip(images, labels, strict=True))
    inverted = [image for image, label in named if label.xyxy[0] > label.xyxy[2] or label.xyxy[1] > label.xyxy[3]]
    crowded = [image for image, label in named if label.objects > 1]
    passed_over = [] if "/" in images[0] else [sub.name for sub in subfolders(folder) if file_names(sub, ".xml")]
    findings = (
        (inverted, "label", "with a minimum above the maximum, which no answer can overlap"),
        (crowded, "label", "with several objects, of which the contest reads the first"),
        (unlabelled, "image", "without a label, left out of the dataset"),
        (passed_over, "folder", "of XML files beside the labels, left out of the dataset"),
    )
    return tuple(f"{counted(len(found), noun)} {what}: {listed(found)}" for found, noun, what in findings if found)


def object_xyxy(found: Element) -> Box:
    """The corners of an `object` element. The caller adds the place to an error."""
    box = found.find("bndbox")
    if box is None:
        raise InputError("the object has no bndbox")
    text = box.findtext
    try:
        xyxy = float(text("xmin", "")), float(text("ymin", "")), float(text("xmax", "")), float(text("ymax", ""))
        if isfinite(sum(xyxy)):
            return xyxy
    except ValueError:
        pass
    # A contest reads a million boxes, so they are taken a corner at a time only to say what is wrong.
    return _number(box, "xmin"), _number(box, "ymin"), _number(box, "xmax"), _number(box, "ymax")


def _number(box: Element, tag: str) -> float:
    text = box.findtext(tag, "")
    try:
        value = float(text)
    except ValueError:
        cause = f"{tag} {text[:40]!r} is not a number" if text.strip() else f"the box has no {tag}"
        raise InputError(f"{cause}; a box needs {', '.join(XML_CORNERS)} in pixels") from None
    if not isfinite(value):
        raise InputError(f"{tag} is {text.strip()[:40]}; a box needs finite corners")
    return value
