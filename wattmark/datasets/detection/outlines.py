"""YOLO lines with more than a box: an outline, a turned box's four corners, keypoints, or a track's id."""

from collections.abc import Collection, Mapping

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError
from wattmark.datasets.detection.per_image import are_fractions
from wattmark.datasets.detection.rows import around, refuse
from wattmark.files.named_rows import NamedRows

ROWS_TO_TELL_KEYPOINTS = 3


def label_boxes(lines: NamedRows, *, has_keypoints: bool | None) -> tuple[Floats, int]:
    """Each line's cx cy w h, and how many are from outlines. `has_keypoints` is None where no data.yaml says."""
    if has_keypoints:
        return lines.numbers, 0
    if has_keypoints is None and _look_like_keypoints(lines.longer.values()):
        raise InputError(
            f"{lines.place(min(lines.longer))}: the lines may be outlines, or boxes with keypoints; name a data.yaml "
            "as the dataset, with `kpt_shape` in it if they are keypoints"
        )
    cause = "is neither `class cx cy w h` nor an outline's pairs of x and y; the line is cut off, or in another format"
    _refuse_rows(lines, [row for row, numbers in lines.longer.items() if len(numbers) % 2], cause)
    # Nobody outlines every object with a triangle whose last corner is on the frame's edge.
    if sum(len(numbers) == 6 and numbers[-1].is_integer() for numbers in lines.longer.values()) == len(lines.file):
        _refuse_rows(lines, lines.longer, "has two more columns than `class cx cy w h`, such as ids; remove them")
    return _with_outlines(lines.numbers, lines.longer), len(lines.longer)


def result_numbers(lines: NamedRows, shape: str) -> Floats:
    """Each line's cx cy w h and score, from what Ultralytics writes when it tracks or segments."""
    longer, scored = lines.longer, lines.numbers.shape[1] == 5
    if scored and are_fractions(lines.numbers):
        if all(len(numbers) == 6 and numbers[5].is_integer() and numbers[5] >= 0 for numbers in longer.values()):
            return lines.numbers
        outlines = {row: numbers[:-1] for row, numbers in longer.items()}
        is_paired = all(
            len(points) % 2 == 0 and points[-1] <= 2 and longer[row][-1] <= 1 for row, points in outlines.items()
        )
        if is_paired and not _look_like_keypoints(outlines.values(), fewest=1):
            numbers = _with_outlines(lines.numbers, outlines)
            numbers[list(longer), 4] = [found[-1] for found in longer.values()]
            return numbers
    _refuse_rows(lines, longer, f"has more numbers than `{shape}`; write boxes alone")
    return lines.numbers


def _refuse_rows(lines: NamedRows, rows: Collection[int], cause: str) -> None:
    refuse(np.isin(np.arange(len(lines.file)), list(rows)), lines.place, lambda _: cause)


def _with_outlines(numbers: Floats, outlines: Mapping[int, list[float]]) -> Floats:
    xyxy, numbers = np.array([around(points) for points in outlines.values()]), numbers.copy()
    with np.errstate(invalid="ignore", over="ignore"):
        numbers[list(outlines), :4] = np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])
    return numbers


def _look_like_keypoints(rows: Collection[list[float]], fewest: int = ROWS_TO_TELL_KEYPOINTS) -> bool:
    """Lines of one length whose points lie in a box, which the first four numbers give and which fits the frame."""
    if len(rows) < fewest or len(set(map(len, rows))) > 1:
        return False
    numbers = np.nan_to_num(np.array(list(rows))).clip(-10, 10)
    centre, half = numbers[:, None, :2], numbers[:, None, 2:4] / 2
    if (np.abs(centre - 0.5) + half > 0.52).any(axis=2).mean() > 0.1:
        return False
    for values in (2, 3):
        if (numbers.shape[1] - 4) % values == 0:
            points = numbers[:, 4:].reshape(len(numbers), -1, values)[..., :2]
            # A keypoint that is not shown is written 0 0.
            if ((np.abs(points - centre) <= 1.1 * half) | (points == 0)).all(axis=2).mean() > 0.9:
                return True
    return False
