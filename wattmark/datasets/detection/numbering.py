"""Class numbers: the files that name them, and what a number means in results."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import InputError, listed
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.rows import class_name
from wattmark.datasets.detection.splits import Dataset
from wattmark.files.folders import file_names
from wattmark.files.text import read_bytes, read_json, read_text
from wattmark.files.yaml_files import YAML_SUFFIXES, read_yaml_names

VOC_CLASSES = (
    "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable", "dog",
    "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor",
)  # fmt: skip
NAME_FILES = frozenset({"classes.txt", "_classes.txt", "_darknet.labels"})

Fit = Callable[[list[str]], int]

GIVE_NAMES = "give --results-class-names FILE, with one name per line, starting at class 0"
_CLASS_NUMBER = re.compile(r"-?[0-9]{1,9}(\.0*)?|[0-9]\.[0-9]*e\+0[0-8]")
_YAML_KEY = rb"""(^|\xbf|\xfe|\xff|[\r\n{,])["' ]{0,8}%b["' ]{0,8}:"""


class _Category(msgspec.Struct):
    id: int
    name: str


class _Categories(msgspec.Struct):
    categories: list[_Category]


def class_number(name: str) -> int | None:
    """The number in `3`, `3.0` or numpy's `3.000e+00`; None for a name."""
    return round(float(name)) if _CLASS_NUMBER.fullmatch(name) else None


def yaml_has(path: Path, key: str) -> bool:
    return re.search(_YAML_KEY % key.encode(), read_bytes(path).replace(b"\0", b"")) is not None


def read_class_names(path: Path) -> tuple[str, ...]:
    """Names from class 0 on: one a line, the `names` of a data.yaml, or a COCO file's categories by ascending id."""
    names: object
    if path.suffix.lower() == ".json":
        names = [item.name for item in sorted(read_json(path, _Categories).categories, key=lambda item: item.id)]
    elif path.suffix.lower() in YAML_SUFFIXES:
        names = read_yaml_names(path)
    else:
        names = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: holds no list of class names, numbered from 0 without a gap")
    names = list(map(class_name, names))
    if len(set(names)) < len(names):
        twice = sorted(name for before, name in zip(sorted(names), sorted(names)[1:], strict=False) if before == name)
        raise InputError(f"{path}: names {listed(map(repr, twice))} twice; give each class its own name")
    return tuple(names)


def names_file_in(folder: Path) -> Path | None:
    """The folder's own list of classes, if it has exactly one, or several that agree."""
    names = file_names(folder, ".names", *NAME_FILES, *YAML_SUFFIXES)
    files = [folder / name for name in names if not name.lower().endswith(".txt") or name.lower() in NAME_FILES]
    files = [file for file in files if file.suffix.lower() not in YAML_SUFFIXES or yaml_has(file, "names")]
    if len({read_class_names(file) for file in files}) > 1:
        raise InputError(f"{folder}: {listed(file.name for file in files)} differ; choose one with --class-names")
    return files[0] if files else None


def names_for_results(truth: DetectionTruth, options: ReadOptions) -> Path | None:
    """A list of names that the truth has no use for is meant for the results."""
    return options.results_class_names or (options.class_names if truth.class_ids is None else None)


def usual_order(truth: DetectionTruth) -> tuple[str, ...] | None:
    """The classes in the order in which a detector would number them, where there is such an order."""
    if truth.class_ids is not None or truth.classes == VOC_CLASSES:
        return truth.classes
    classes = truth.all_classes() if isinstance(truth, Dataset) and truth.all_classes else truth.classes
    return classes if classes == VOC_CLASSES or len(classes) == 1 else None


def result_classes(
    numbers: Sequence[int], path: Path, truth: DetectionTruth, options: ReadOptions, id_fit: Fit | None = None
) -> tuple[list[str], list[str]]:
    """The name that each of the results' class numbers stands for, and a warning where that is an assumption.

    The text formats give a position in the list of classes. COCO's are ids, which may start at 0 or 1: where the
    numbers allow both, `id_fit` says which puts more detections on objects of their class.
    """
    are_ids = id_fit is not None
    if not numbers:
        return [], []
    file = options.results_class_names or (names_file_in(path) if path.is_dir() else None)
    file = file or names_for_results(truth, options)
    if file is None and are_ids and truth.class_ids is not None and truth.format != "yolo":
        by_id = dict(zip(truth.class_ids, truth.classes, strict=True))
        return [by_id.get(number, f"category {number}") for number in numbers], []
    if file is None and truth.class_ids is None and {str(number) for number in numbers} & set(truth.classes):
        return [str(number) for number in numbers], []

    if file is not None:
        names, source = read_class_names(file), str(file)
    elif order := usual_order(truth):
        names, source = order, "the truth"
    else:
        raise InputError(
            f"{path}: the results number their classes ({listed(sorted(numbers))}) and the truth names them; "
            f"{GIVE_NAMES}"
        )
    first = 1 if are_ids and 0 not in numbers and (truth.format != "yolo" or len(names) in numbers) else 0
    if id_fit and min(numbers) > 0 and max(numbers) < len(names):
        first = max((first, 1 - first), key=lambda start: id_fit([names[number - start] for number in numbers]))
    if beyond := sorted(number for number in numbers if not 0 <= number - first < len(names)):
        if source == "the truth" and truth.format == "yolo" and truth.classes == tuple(map(str, range(len(names)))):
            return [str(number) for number in numbers], []
        raise InputError(
            f"{path}: has the class numbers {listed(beyond)}, but {source} has only {first} to "
            f"{first + len(names) - 1}; {GIVE_NAMES}"
        )
    certain = len(names) == 1 or (not are_ids and (file is not None or truth.format == "yolo"))
    reading = listed((f"{number} is {name}" for number, name in enumerate(names, first)), 2)
    note = f"the results' class numbers follow {source}: {reading}; --results-class-names gives another order"
    return [names[number - first] for number in numbers], [] if certain else [note]
