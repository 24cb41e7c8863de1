"""YOLO labels, laid out for Ultralytics (data.yaml, images/, labels/) or Darknet (obj.data, labels beside images)."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.detection import Boxes, DetectionTruth
from wattmark.core.errors import InputError, listed
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection import per_image
from wattmark.datasets.detection.numbering import (
    class_number,
    names_file_in,
    read_class_names,
    yaml_has,
)
from wattmark.datasets.detection.outlines import label_boxes
from wattmark.datasets.detection.rows import as_columns, check_boxes, from_fractions, named_classes, refuse, shape_notes
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits, kind_of_split
from wattmark.datasets.images import images_in, sizes_for_fractions, without_suffix
from wattmark.files.folders import child, composed, file_names, subfolders
from wattmark.files.named_rows import NamedRows, read_named_rows
from wattmark.files.text import read_text
from wattmark.files.yaml_files import YAML_SUFFIXES, read_yaml

MOST_UNNAMED_CLASSES = 100_000
LEVELS_TO_NAMES = 3
"""From `labels/val` or `val/labels` up to the dataset's own folder, where the names are."""

_INNER_FOLDER = re.compile(r"label|annotation|ground.?truth|gts?$|images?$|imgs?$|obj$", re.IGNORECASE)
_DARKNET_SPLIT = re.compile(r"^\s*(train|valid|test)\s*=\s*(.+?)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class _Frame:
    name: str
    label: Path | None
    image: Path | None


def splits(path: Path) -> Splits:
    if path.is_file():
        return _described(path, required=True)
    for name in file_names(path, *YAML_SUFFIXES, ".data"):
        if found := _described(path / name, required=not subfolders(path) and not per_image.text_files(path)):
            return found
    labels = child(path, "labels") or path
    if not labels.is_dir():
        return {}
    if _holds_fractions(labels):
        return {WHOLE: partial(_read, [labels], None)}
    inner = subfolders(labels) if labels.name.lower() == "labels" else []
    return {folder.name: partial(_read, [folder], None) for folder in inner if _holds_fractions(folder)}


def _holds_fractions(folder: Path) -> bool:
    lines = per_image.sample(list(per_image.text_files(folder).values()))
    if (per_image.numbers_a_line(lines) or 0) in (0, 1, 2, 3, 5):
        return False
    boxes = [
        [float(word.replace(",", ".")) for word in line.words[-line.trailing_numbers :]]
        for line in lines
        if line.trailing_numbers >= 4
    ]
    return 2 * sum(max(map(abs, box)) <= per_image.LARGEST_FRACTION for box in boxes) > len(boxes)


def _described(file: Path, *, required: bool) -> Splits:
    """The splits that a data.yaml or an obj.data lists, and that are there."""
    names: Path | None
    if file.suffix.lower() in YAML_SUFFIXES and (yaml_has(file, "names") or yaml_has(file, "nc")):
        document = read_yaml(file)
        entries = {key: document.get(key) for key in ("train", "val", "valid", "test")}
        names, base = file if "names" in document else None, document.get("path")
    elif file.suffix.lower() == ".data":
        entries, names, base = dict(_DARKNET_SPLIT.findall(read_text(file))), names_file_in(file.parent), None
    else:
        return {}
    bases = [*([file.parent / base] if isinstance(base, str) else []), file.parent]
    written = {
        split: [item for item in (entry if isinstance(entry, list) else [entry]) if item and isinstance(item, str)]
        for split, entry in entries.items()
    }
    located = {item: _locate(item, bases) for items in written.values() for item in items}
    # Two paths that are alike only once shortened would give one split the other's images.
    uses = Counter(located.values())
    found = {item: path for item, path in located.items() if path and (uses[path] == 1 or _as_written(item, bases))}
    lost = {
        split: [os.path.normpath(bases[0] / item) for item in items if item not in found]
        for split, items in written.items()
    }
    present = [split for split, items in written.items() if items and not lost[split]]
    missing = "; ".join(f"{split} at {listed(paths, 3)}" for split, paths in lost.items() if paths)
    if required and missing and not present:
        raise InputError(
            f"{file}: found no {missing}. Ultralytics looks under its own datasets folder; make `path` the dataset's "
            "whole path, or put this file in the dataset's folder"
        )
    # Else the training images would be scored without a word.
    notes = [f"{file}: found no {missing}"] if missing and present == ["train"] else []
    return {split: partial(_read, [found[item] for item in written[split]], names, notes=notes) for split in present}


def _locate(written: str, bases: Sequence[Path]) -> Path | None:
    """Such a path may have been written for another working folder, so ever shorter ends of it are tried too."""
    parts = PurePosixPath(written.replace("\\", "/")).parts
    ends = ("/".join(parts[start:]) for start in range(len(parts)) if parts[start] not in ("/", ".."))
    return next(filter(None, (_as_written(path, bases) for path in (written, *ends))), None)


def _as_written(written: str, bases: Sequence[Path]) -> Path | None:
    paths = (base / written.replace("\\", "/") for base in bases)
    return next((path for path in paths if path.exists() or _twin(path, "images", "labels").exists()), None)


def _twin(folder: Path, old: str, new: str) -> Path:
    """The folder with its last `images` turned into `labels`, or the other way round."""
    parts = list(Path(os.path.abspath(folder)).parts)
    for at in range(len(parts) - 1, max(len(parts) - 1 - LEVELS_TO_NAMES, 0), -1):
        if parts[at].lower() == old:
            parent = Path(*parts[:at])
            return (child(parent, new) or parent / new).joinpath(*parts[at + 1 :])
    return folder


def _folder_frames(folder: Path, options: ReadOptions) -> dict[str, _Frame]:
    """Given the folder of either. An image without a label file is a background image."""
    label_folder = _twin(folder, "images", "labels")
    label_folder = label_folder if label_folder.is_dir() else folder
    labels = per_image.text_files(label_folder) if label_folder.is_dir() else {}
    image_folder = options.images or _twin(label_folder, "labels", "images")
    if options.images is None and not image_folder.is_dir():
        image_folder = label_folder
    images = images_in(image_folder)
    # A folder named by the user may hold other splits' images too.
    names = labels if options.images else labels.keys() | images.keys()
    return {
        name: _Frame(name, labels.get(name), image_folder / images[name] if name in images else None)
        for name in sorted(names)
    }


def _frames(source: Path, options: ReadOptions, in_folder: Callable[[Path], dict[str, _Frame]]) -> Iterator[_Frame]:
    """Those of one image, of a folder, or of a file that lists images."""
    if source.is_file() and (name := without_suffix(source.name)) != source.name:
        yield in_folder(source.parent).get(composed(name)) or _Frame(composed(name), None, source)
        return
    if not source.is_file():
        yield from in_folder(source).values()
        for inner in subfolders(source) if source.is_dir() else []:
            yield from _frames(inner, options, in_folder)
        return
    frames_in = cache(lambda written: in_folder(_locate(written, [source.parent]) or source.parent))
    for number, line in enumerate(read_text(source).splitlines(), start=1):
        folder, _, name = without_suffix(line.strip()).rpartition("/")
        name = composed(name)
        if frame := frames_in(folder).get(name) if name else None:
            yield frame
        elif name and options.images and name in (images := images_in(options.images)):
            yield _Frame(name, None, options.images / images[name])
        elif name:
            raise InputError(f"{source}, line {number}: neither {line.strip()} nor its label file was found")


def _read(
    sources: Sequence[Path], names_file: Path | None, options: ReadOptions, notes: Sequence[str] = ()
) -> DetectionTruth:
    in_folder = cache(partial(_folder_frames, options=options))
    frames = list(dict.fromkeys(frame for source in sources for frame in _frames(source, options, in_folder)))
    times = Counter(frame.name for frame in frames)
    frames = sorted((_with_folder(frame) if times[frame.name] > 1 else frame for frame in frames), key=lambda f: f.name)
    labelled = [(index, frame.label) for index, frame in enumerate(frames) if frame.label]
    if not labelled:
        raise InputError(f"{sources[0]}: has no label files; choose a split that has labels with --split")
    lines = read_named_rows([file for _, file in labelled], 4, "class cx cy w h", surplus="kept")
    outlines = 0
    if lines.longer:
        described = read_yaml(names_file) if names_file and names_file.suffix.lower() in YAML_SUFFIXES else None
        boxes, outlines = label_boxes(lines, has_keypoints=None if described is None else "kpt_shape" in described)
        lines = replace(lines, numbers=boxes)
    check_fractions(lines.numbers, lines)
    image = np.array([index for index, _ in labelled], np.intp)[lines.file]
    options = replace(options, class_names=options.class_names or names_file)
    classes, class_ids, label = labelled_classes(lines, labelled[0][1].parent, options)

    folders = {frame.image.absolute().parent for frame in frames if frame.image}
    root = Path(os.path.commonpath(folders)) if folders else options.images or labelled[0][1].parent
    truth = Dataset(
        "yolo",
        tuple(frame.name for frame in frames),
        classes,
        Boxes(image, label, as_columns([], 4)),
        image_files=tuple(
            frame.image.absolute().relative_to(root).as_posix() if frame.image else None for frame in frames
        ),
        root=root,
        class_ids=class_ids,
    )
    sizes = sizes_for_fractions(truth, image, options.image_size)
    geometry = from_fractions(lines.numbers, sizes[image])
    return replace(
        truth,
        boxes=Boxes(image, label, geometry.xyxy, geometry.wh),
        image_wh=sizes,
        warnings=(*notes, *check_boxes(geometry.xyxy, lines.place), *shape_notes(sources[0], outlines)),
    )


def _with_folder(frame: _Frame) -> _Frame:
    folders = (frame.label or frame.image or Path()).absolute().parent.parts[-LEVELS_TO_NAMES + 1 :]
    return replace(frame, name="/".join([*folders, frame.name]))


def check_fractions(boxes: Floats, lines: NamedRows) -> None:
    cause = "YOLO's cx cy w h are finite fractions of the image's size, from 0 to 1; these are not"
    refuse(~(np.abs(boxes) <= per_image.LARGEST_FRACTION).all(axis=1), lines.place, lambda _: cause)


def labelled_classes(
    lines: NamedRows, folder: Path, options: ReadOptions
) -> tuple[tuple[str, ...], tuple[int, ...] | None, Indices]:
    """The classes, their numbers if the labels use numbers, and each row's class. Unnamed, a class is its number."""
    numbers = [number for number in map(class_number, lines.names) if number is not None]
    if len(numbers) < len(lines.names):
        classes, position = named_classes(lines.names)
        return classes, None, position[lines.name]
    label = np.array(numbers, np.intp)[lines.name]
    file = options.class_names or next(filter(None, map(names_file_in, _up_to_dataset(folder))), None)
    count = min(max(numbers, default=-1) + 1, MOST_UNNAMED_CLASSES)
    classes = read_class_names(file) if file else tuple(map(str, range(count)))
    known = f"{file} names only 0 to {len(classes) - 1}" if file else f"classes go from 0 to {MOST_UNNAMED_CLASSES:,}"
    refuse((label < 0) | (label >= len(classes)), lines.place, lambda row: f"the class is {label[row]}, but {known}")
    return classes, tuple(range(len(classes))), label


def _up_to_dataset(labels: Path) -> Iterator[Path]:
    """The labels' folder and those above it, as far as the dataset's own. A list further up is another dataset's."""
    for folder in [labels.resolve(), *labels.resolve().parents][:LEVELS_TO_NAMES]:
        yield folder
        if not (_INNER_FOLDER.match(folder.name) or kind_of_split(folder.name) or folder.parent.name == "labels"):
            return
