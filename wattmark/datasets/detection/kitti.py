"""KITTI's objects: a text file an image, with the type, three numbers, the corners, and seven numbers of the 3D box."""

from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection import per_image
from wattmark.datasets.detection.numbering import class_number
from wattmark.datasets.detection.pairing import ResultRows, as_detections, listed_images
from wattmark.datasets.detection.rows import Geometry, check_boxes, named_classes
from wattmark.datasets.detection.splits import WHOLE, DatasetWithRegions, Splits
from wattmark.datasets.detection.track_ids import refuse_following_ids
from wattmark.datasets.images import find_images
from wattmark.files.named_rows import NamedRows, read_named_rows

NUMBERS, CORNERS = 14, slice(3, 7)
LINE = "type truncated occluded alpha left top right bottom, and 7 numbers"
REGION = "dontcare"


def _are_kitti(files: dict[str, Path], *numbers: int) -> bool:
    """A YOLO outline may have as many numbers, but they are fractions and its class is a number."""
    lines = per_image.sample(list(files.values()))
    return per_image.numbers_a_line(lines) in numbers and all(class_number(line.words[0]) is None for line in lines)


def splits(path: Path) -> Splits:
    files = per_image.label_files(path, "label_2", "labels")
    return {WHOLE: partial(_read, files)} if _are_kitti(files, NUMBERS, NUMBERS + 1) else {}


def _read(files: dict[str, Path], options: ReadOptions) -> DetectionTruth:
    paths = list(files.values())
    # Some labelling programs add a score.
    lines = read_named_rows(paths, NUMBERS, LINE, surplus="kept")
    xyxy, folder = _corners(lines), paths[0].absolute().parent
    warnings = check_boxes(xyxy, lines.place)
    is_region = np.array([name.lower() == REGION for name in lines.names], bool)[lines.name]
    classes, label = named_classes([lines.names[name] for name in lines.name[~is_region].tolist()])
    usual = folder.parent / "image_2", folder.parent / "images", folder
    root, image_files = find_images(list(files), *([options.images] if options.images else usual))
    return DatasetWithRegions(
        "kitti",
        tuple(files),
        classes,
        Boxes(lines.file[~is_region], label, xyxy[~is_region]),
        image_files=image_files,
        root=root,
        warnings=(
            f"{folder}: these rules are not KITTI's own protocol, so the figures are not its leaderboard's",
            *warnings,
        ),
        ignored=Boxes(lines.file[is_region], lines.name[is_region], xyxy[is_region]),
    )


def _corners(lines: NamedRows) -> Floats:
    """In a right line, the four numbers one place on end with a height in metres, and so are no box."""
    left, top, right, bottom = lines.numbers[:, CORNERS.start + 1 : CORNERS.stop + 1].T
    alpha = lines.numbers[:, CORNERS.start]
    is_shifted = (right > left) & (bottom > top) & ((np.abs(alpha) <= 4) | (alpha == -10))
    if 2 * is_shifted.sum() > len(is_shifted):
        raise InputError(
            f"{lines.place(int(is_shifted.argmax()))}: has one number too many before the box, such as a track id; "
            f"remove that column, so that a line is `{LINE}`"
        )
    return lines.numbers[:, CORNERS].copy()


def holds_results(path: Path, truth: DetectionTruth) -> bool:
    return _are_kitti(per_image.result_files(path), NUMBERS, NUMBERS + 1)


def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    by_image = per_image.result_files(path)
    files = list(by_image.values())
    answered = listed_images(list(by_image), truth, lambda at: str(files[at]))
    scored = not _are_kitti(by_image, NUMBERS)
    lines = read_named_rows(files, NUMBERS + scored, LINE + " and the score" * scored)
    geometry, score = Geometry(_corners(lines)), lines.numbers[:, -1].copy() if scored else None
    if score is not None and not options.results_format:
        refuse_following_ids(score, answered[lines.file], geometry.xyxy, lines.place, "kitti")
    rows = ResultRows(answered[lines.file], lines.names, lines.name, geometry, score, lines.place, answered)
    return as_detections(rows, truth)
