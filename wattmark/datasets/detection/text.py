"""One text file an image: labels in pixels, and results in pixels or in YOLO's fractions."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection import per_image
from wattmark.datasets.detection.evidence import Evidence, check_classes
from wattmark.datasets.detection.numbering import class_number, result_classes
from wattmark.datasets.detection.outlines import result_numbers
from wattmark.datasets.detection.pairing import ResultRows, as_detections, awkward_names, listed_images
from wattmark.datasets.detection.per_image import (
    DIFFICULT,
    XYWH,
    XYXY,
    YOLO,
    YOLO_SCORE_SECOND,
    are_fractions,
    text_files,
)
from wattmark.datasets.detection.rows import Geometry, check_boxes, from_fractions, from_xywh
from wattmark.datasets.detection.splits import WHOLE, Dataset, Splits
from wattmark.datasets.detection.track_ids import refuse_track_ids
from wattmark.datasets.detection.yolo import check_fractions, labelled_classes
from wattmark.datasets.images import find_images, sizes_for_fractions
from wattmark.files.named_rows import read_named_rows


def splits(path: Path) -> Splits:
    files = text_files(path) if path.is_dir() else {}
    if per_image.numbers_a_line(per_image.sample(list(files.values()))) != 4:
        return {}
    return {WHOLE: partial(_read, path, files)}


def _read(folder: Path, files: dict[str, Path], options: ReadOptions) -> DetectionTruth:
    lines = read_named_rows(list(files.values()), 4, "class and four numbers", mark=DIFFICULT)
    layout, notes = options.truth_format, []
    if layout is None:
        layout, reason = per_image.corners_or_size(lines.numbers, folder, "--truth-format")
        notes.append(f"{folder}: read as {layout}: {reason}")
    geometry = _in_pixels(lines.numbers, layout)
    classes, class_ids, label = labelled_classes(lines, folder, options)
    beside = folder.absolute().parent
    usual = folder, beside / "images", beside / "images-optional", beside / "JPEGImages"
    root, image_files = find_images(list(files), *([options.images] if options.images else usual))
    return Dataset(
        layout,
        tuple(files),
        classes,
        Boxes(lines.file, label, geometry.xyxy, geometry.wh),
        difficult=lines.marked,
        image_files=image_files,
        root=root,
        class_ids=class_ids,
        warnings=(*notes, *check_boxes(geometry.xyxy, lines.place)),
    )


def _in_pixels(boxes: Floats, layout: str) -> Geometry:
    return from_xywh(boxes) if layout == XYWH else Geometry(np.ascontiguousarray(boxes))


def holds_results(path: Path, truth: DetectionTruth) -> bool:
    files = list(per_image.result_files(path).values())
    lines = per_image.sample(files)
    return bool(files) and (not lines or any(line.trailing_numbers >= 4 for line in lines))


def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    by_image = per_image.result_files(path)
    files = list(by_image.values())
    answered = listed_images(list(by_image), truth, lambda at: str(files[at]))
    scored = per_image.numbers_a_line(per_image.sample(files)) != 4
    shape = "class, score and four numbers" if scored else "class and four numbers"
    lines = read_named_rows(
        files, 4 + scored, shape, mark=DIFFICULT, surplus="kept", is_name=awkward_names(truth.classes)
    )
    image = answered[lines.file]

    layout, notes = options.results_format, []
    if lines.longer:
        lines, layout = replace(lines, numbers=result_numbers(lines, shape)), layout or YOLO
    if layout is None:
        layout, reason = _results_layout(lines.numbers, path)
        notes += [f"{path}: read as {layout}: {reason}"] if reason else []
    boxes, score = _boxes_and_score(lines.numbers, layout)
    if score is not None:
        refuse_track_ids(score, lines.file, lines.place, any_start=layout in (YOLO, YOLO_SCORE_SECOND))
    if layout in (YOLO, YOLO_SCORE_SECOND):
        check_fractions(boxes, lines)
        geometry = from_fractions(boxes, sizes_for_fractions(truth, image, options.image_size)[image])
    else:
        geometry = _in_pixels(boxes, layout)

    rows = ResultRows(image, lines.names, lines.name, geometry, score, lines.place, answered, notes)
    numbers = [number for number in map(class_number, lines.names) if number is not None]
    if len(numbers) < len(lines.names):
        return as_detections(rows, truth)
    evidence, stated = Evidence(image, geometry.xyxy, score, truth), options.results_class_names is not None
    # VisDrone's own categories go with pixels. A YOLO model counts from 0, whatever it was trained on.
    are_ids = truth.format == "visdrone" and layout in (XYXY, XYWH)
    names, assumed = result_classes(
        numbers, path, truth, options, partial(evidence.fit, lines.name) if are_ids else None
    )
    doubts = check_classes(evidence, lines.name, numbers, names, path, stated=stated, order_assumed=bool(assumed))
    return as_detections(replace(rows, class_names=names, warnings=notes + assumed + doubts), truth)


def _results_layout(numbers: Floats, path: Path) -> tuple[str, str | None]:
    if not len(numbers):
        return XYXY, None
    if not are_fractions(numbers[:, -4:]) and not are_fractions(numbers[:, :4]):
        return per_image.corners_or_size(_boxes_and_score(numbers, XYXY)[0], path, "--results-format")
    if numbers.shape[1] == 4:
        return YOLO, None
    if not are_fractions(numbers):
        return (
            YOLO if are_fractions(numbers[:, :4]) else YOLO_SCORE_SECOND
        ), "the four box numbers are all fractions only in that layout"
    layout, reason = per_image.score_last_or_second(numbers, path)
    return layout, None if layout == YOLO else reason


def _boxes_and_score(numbers: Floats, layout: str) -> tuple[Floats, Floats | None]:
    if numbers.shape[1] == 4:
        return numbers, None
    # Among pixels, a last column of nothing but fractions can only be the score.
    if layout == YOLO or (
        layout in (XYXY, XYWH) and are_fractions(numbers[:, 4:]) and not are_fractions(numbers[:, :1])
    ):
        return numbers[:, :4], numbers[:, 4].copy()
    return numbers[:, 1:], numbers[:, 0].copy()
