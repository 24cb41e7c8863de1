"""One text file an image, in pixels or in YOLO's fractions: the files, and telling their layouts apart."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError
from wattmark.datasets.detection.numbering import NAME_FILES
from wattmark.datasets.detection.rows import ask_for_format
from wattmark.files.folders import child, composed, scan
from wattmark.files.number_rows import Cells, split_lines
from wattmark.files.text import read_text

YOLO, YOLO_SCORE_SECOND, XYXY, XYWH = "yolo", "yolo-score-second", "text-xyxy", "text-xywh"

DIFFICULT = "difficult"
"""The word that may end a line."""
LINES_SAMPLED = 20
LARGEST_FRACTION = 2.0
"""A YOLO box may cross the border, but is never this many frames wide."""
ROWS_OF_EVIDENCE = 5

_README = re.compile(r"(readme|licen[cs]e)\b", re.IGNORECASE)


def text_files(folder: Path) -> dict[str, Path]:
    """By the name of their image, in the order of those names, which breaks ties."""
    names = (entry.name for entry in scan(folder) if entry.name.lower().endswith(".txt"))
    kept = (name for name in names if name.lower() not in NAME_FILES and not _README.match(name))
    return {composed(name[:-4]): folder / name for name in sorted(kept)}


def result_files(path: Path) -> dict[str, Path]:
    return text_files(path) if path.is_dir() else {path.stem: path} if path.suffix.lower() == ".txt" else {}


def label_files(path: Path, *folders: str) -> dict[str, Path]:
    """Those in the first of these folders that the dataset has, or else in the folder itself."""
    folder = next(filter(None, (child(path, name) for name in folders)), path)
    return text_files(folder) if folder.is_dir() else {}


def sample(files: Sequence[Path]) -> list[Cells]:
    """The first few lines of the first few files that have any."""

    def lines() -> Iterator[Cells]:
        for file in files:
            try:
                yield from islice(split_lines(read_text(file), named=True, mark=DIFFICULT), 5)
            except InputError:
                continue  # Reported when the files are read in full.

    return list(islice(lines(), LINES_SAMPLED))


def numbers_a_line(lines: Sequence[Cells]) -> int | None:
    counts = Counter(line.trailing_numbers for line in lines)
    return max(counts, key=lambda numbers: (counts[numbers], numbers), default=None)


def are_fractions(values: Floats) -> bool:
    """A few wild rows do not turn fractions into pixels: they are faults, and are refused later."""
    return bool(len(values)) and float((np.abs(values) > LARGEST_FRACTION).any(axis=1).mean()) < 0.1


def corners_or_size(boxes: Floats, where: Path, option: str) -> tuple[str, str]:
    """The layout of pixel boxes and the reason for it, where the numbers leave no doubt."""
    start, end = boxes[:, :2], boxes[:, 2:]
    inverted = int((end < start).any(axis=1).sum())
    if inverted >= max(ROWS_OF_EVIDENCE, len(boxes) / 4):
        return XYWH, f"as corners, {inverted:,} of {len(boxes):,} boxes would be inverted"
    # Sizes that come this close to their positions so often would also fall below them now and then.
    narrow = int(((end >= start) & (end < 1.5 * start)).any(axis=1).sum())
    if narrow >= 2 * ROWS_OF_EVIDENCE + 100 * inverted:
        return XYXY, "the last two numbers are often just above the first two, as xmax and ymax are"
    doubt = "the boxes may be xmin ymin xmax ymax, or x y width height"
    raise ask_for_format(where, doubt, option, [XYXY, XYWH])


def score_last_or_second(numbers: Floats, where: Path) -> tuple[str, str]:
    """The layout of YOLO results and the reason for it: in the wrong one, boxes spill out of their frames."""
    last, second = _spilling(numbers[:, :4]), _spilling(numbers[:, 1:])
    if second >= ROWS_OF_EVIDENCE + 10 * last:
        return YOLO, f"with the score second, {second:,} of {len(numbers):,} boxes would leave the frame"
    if last >= ROWS_OF_EVIDENCE + 10 * second:
        return YOLO_SCORE_SECOND, f"with the score last, {last:,} of {len(numbers):,} boxes would leave the frame"
    doubt = "the lines may be `class cx cy w h score`, or `class score cx cy w h`"
    raise ask_for_format(where, doubt, "--results-format", [YOLO, YOLO_SCORE_SECOND])


def _spilling(boxes: Floats) -> int:
    with np.errstate(invalid="ignore"):
        return int((np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 > 0.52).any(axis=1).sum())
