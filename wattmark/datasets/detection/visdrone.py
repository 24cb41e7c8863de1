"""VisDrone's images: a text file each, with lines of left, top, width, height, score, category and two flags."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.core.errors import InputError, Problems
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection import per_image
from wattmark.datasets.detection.evidence import Evidence, check_classes
from wattmark.datasets.detection.numbering import read_class_names, result_classes
from wattmark.datasets.detection.pairing import ResultRows, as_detections, listed_images
from wattmark.datasets.detection.rows import check_boxes, from_xywh, refuse
from wattmark.datasets.detection.splits import WHOLE, DatasetWithRegions, Splits
from wattmark.datasets.detection.track_ids import refuse_following_ids
from wattmark.datasets.images import find_images
from wattmark.files.number_rows import Place, read_numbers, split_lines
from wattmark.files.text import read_text

CLASSES = (
    "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor", "others",
)  # fmt: skip
"""Categories 1 to 11."""
NUMBERS, SCORE, CATEGORY = 8, 4, 5
MOST_CATEGORIES = 100_000


def _are_visdrone(files: dict[str, Path]) -> bool:
    """The first of the eight numbers is where other formats have a name."""
    lines = per_image.sample(list(files.values()))
    if per_image.numbers_a_line(lines) != NUMBERS - 1:
        return False
    rows = [[float(word) for word in line.words[-7:]] for line in lines if line.trailing_numbers == NUMBERS - 1]
    return not per_image.are_fractions(np.array(rows)[:, :3]) and all(row[CATEGORY - 1].is_integer() for row in rows)


def splits(path: Path) -> Splits:
    files = per_image.label_files(path, "annotations")
    return {WHOLE: partial(_read, files)} if _are_visdrone(files) else {}


def _rows(files: Sequence[Path]) -> tuple[Floats, Indices, Indices, Place]:
    """Every line's numbers, its file and its category."""
    parts = [np.empty((0, NUMBERS))]
    with Problems() as problems:
        for path in files:
            with problems.noting():
                parts.append(read_numbers(path, NUMBERS))
    numbers, file = np.concatenate(parts), np.repeat(np.arange(len(files)), [len(part) for part in parts[1:]])

    def place(row: int) -> str:
        lines = list(split_lines(read_text(files[file[row]]), named=False))
        return f"{files[file[row]]}, line {lines[row - int(np.searchsorted(file, file[row]))].line}"

    category = numbers[:, CATEGORY]
    is_whole = (category == category.round()) & (category >= 0) & (category < MOST_CATEGORIES)
    refuse(~is_whole, place, lambda row: f"the category is {category[row]:g}; give a whole number from 0")
    return numbers, file, category.astype(np.intp), place


def _read(files: dict[str, Path], options: ReadOptions) -> DetectionTruth:
    paths = list(files.values())
    numbers, image, category, place = _rows(paths)
    classes = read_class_names(options.class_names) if options.class_names else CLASSES
    cause = f"the categories are 0 to {len(classes)}; give --class-names FILE, which names them from 1"
    refuse(category > len(classes), place, lambda _: cause)
    folder, xyxy = paths[0].absolute().parent, from_xywh(numbers[:, :4]).xyxy
    if not np.isin(numbers[:, SCORE], (0, 1)).all():
        raise InputError(f"{folder}: has scores other than 0 and 1, as results do; give the dataset first")
    warnings = check_boxes(xyxy, place)
    counts = (numbers[:, SCORE] != 0) & (category != 0)
    usual = folder.parent / "images", folder
    root, image_files = find_images(list(files), *([options.images] if options.images else usual))
    return DatasetWithRegions(
        "visdrone",
        tuple(files),
        classes,
        Boxes(image[counts], category[counts] - 1, xyxy[counts], numbers[counts, 2:4]),
        image_files=image_files,
        root=root,
        class_ids=tuple(range(1, len(classes) + 1)),
        warnings=(
            f"{folder}: these rules are not VisDrone's own protocol, so the figures are not its leaderboard's",
            *warnings,
        ),
        ignored=Boxes(image[~counts], category[~counts], xyxy[~counts]),
    )


def holds_results(path: Path, truth: DetectionTruth) -> bool:
    return _are_visdrone(per_image.result_files(path))


def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    by_image = per_image.result_files(path)
    files = list(by_image.values())
    answered = listed_images(list(by_image), truth, lambda at: str(files[at]))
    numbers, file, category, place = _rows(files)
    ids, label = np.unique(category, return_inverse=True)
    image, geometry, score = answered[file], from_xywh(numbers[:, :4]), numbers[:, SCORE].copy()
    if not options.results_format:
        refuse_following_ids(score, image, geometry.xyxy, place, "visdrone")
    evidence = Evidence(image, geometry.xyxy, score, truth)
    names, assumed = result_classes(ids.tolist(), path, truth, options, partial(evidence.fit, label))
    doubts = check_classes(evidence, label, ids.tolist(), names, path, stated=options.results_class_names is not None)
    return as_detections(ResultRows(image, names, label, geometry, score, place, answered, assumed + doubts), truth)
