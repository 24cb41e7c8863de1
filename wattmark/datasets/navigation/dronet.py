"""DroNet's labels and frames: the original layout, and the PULP copies with PGM frames."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.navigation import Drive, NavigationTruth
from wattmark.core.rules import ReadOptions
from wattmark.core.tasks import Workload
from wattmark.datasets.images import choose_split, refuse_relocation
from wattmark.datasets.navigation.preprocessing import prepare
from wattmark.files.folders import IMAGE_SUFFIXES, child, file_names, subfolders
from wattmark.files.tables import read_numbers, read_table
from wattmark.files.text import read_text

SPLITS = ("testing", "validation", "training")
STEERING_ROWS, STEERING_TABLE, COLLISION_ROWS = "sync_steering.txt", "labels.csv", "labels.txt"
# In order of precedence, where a folder has several.
LABEL_FILES = (STEERING_ROWS, STEERING_TABLE, COLLISION_ROWS)
IMAGES = "images"
SEARCH_DEPTH = 3

_NUMBER = re.compile(r"[0-9]{1,40}")
# DroNet takes the first column whatever its heading, which is the row number once pandas has saved the file.
_ANGLE_NOT_FIRST = re.compile(r'[,;\t][ #"]{0,4}angle\b', re.IGNORECASE)


@dataclass(frozen=True)
class _Labelled:
    folder: Path
    labels: Floats
    steers: bool
    frame_names: list[str]
    files: list[Path]


def read_truth(path: Path, options: ReadOptions) -> NavigationTruth:
    refuse_relocation("dronet", options)
    split, warnings = choose_split(path, options.split, SPLITS)
    by_name: dict[str, _Labelled] = {}
    with Problems() as problems:
        for folder, labels_file in _sequence_folders(split, SEARCH_DEPTH):
            with problems.noting():
                sequence = _read_sequence(folder, labels_file)
                other = by_name.setdefault(sequence.folder.name.casefold(), sequence)
                if other is not sequence:
                    problems.add(f"{folder}: has the name of {other.folder}, so results cannot tell them apart")
    if not by_name:
        raise InputError(f"{split}: is in none of DroNet's layouts: no folder in it has {' or '.join(LABEL_FILES)}")

    sequences = list(by_name.values())
    sizes = [len(sequence.labels) for sequence in sequences]
    drives = tuple(
        Drive(sequence.folder.name, stop - size, stop, tuple(sequence.frame_names), sequence.folder, (*sequence.files,))
        for sequence, size, stop in zip(sequences, sizes, np.cumsum(sizes).tolist(), strict=True)
    )
    labels = np.concatenate([sequence.labels for sequence in sequences])
    steers = np.repeat([sequence.steers for sequence in sequences], sizes)
    return NavigationTruth(drives, np.where(steers, labels, np.nan), np.where(steers, np.nan, labels), (*warnings,))


def frame_key(name: str) -> str:
    """What stays the same however a frame is named: Udacity's labels call `frame_17.pgm` `17.pgm`."""
    name = name.replace("\\", "/").rpartition("/")[2].casefold().removeprefix("frame_")
    return name.rpartition(".")[0] if name.endswith(tuple(IMAGE_SUFFIXES)) else name


def frame_order(name: str) -> tuple[int, str]:
    """DroNet orders frames by the first number in their names. Text order would put `frame_10` before `frame_2`."""
    key = frame_key(name)
    number = _NUMBER.search(key)
    return int(number[0]) if number else -1, key


def _sequence_folders(folder: Path, depth: int) -> Iterator[tuple[Path, Path | None]]:
    """Folders with their label files, in the text order in which DroNet joins them. None where labels are missing."""
    labels_file = next(filter(None, (child(folder, name) for name in LABEL_FILES)), None)
    if labels_file or child(folder, IMAGES) or file_names(folder, ".pgm"):
        yield folder.resolve() if folder.name in ("", "..") else folder, labels_file
    elif depth:
        inside = sorted(subfolders(folder), key=lambda path: path.name)
        # A download may keep its splits one folder down; pooling them would score the training frames.
        if len(splits := [path.name for path in inside if path.name.casefold() in SPLITS]) > 1:
            raise InputError(f"{folder}: holds the splits {listed(splits)}; name this folder as the dataset")
        for path in inside:
            yield from _sequence_folders(path, depth - 1)


def _read_sequence(folder: Path, labels_file: Path | None) -> _Labelled:
    if labels_file is None:
        raise InputError(f"{folder}: has frames but no {' or '.join(LABEL_FILES)}; add its labels or move it away")
    kind = labels_file.name.casefold()
    named, labels = _read_table(labels_file) if kind == STEERING_TABLE else ([], _read_rows(labels_file))
    images = child(folder, IMAGES) or folder
    names = sorted(file_names(images, *IMAGE_SUFFIXES), key=frame_order)
    if not len(labels) or (names and len(names) != len(labels)):
        raise InputError(
            f"{labels_file}: {counted(len(labels), 'label')} for {counted(len(names), 'frame')}; they pair in "
            "order, so remove any stray image or download the sequence again"
        )
    keys = [frame_key(name) for name in names or named]
    if twice := [name for name, key, before in zip(names or named, keys, [None, *keys], strict=False) if key == before]:
        raise InputError(f"{folder}: has the frame {listed(twice)} twice; keep one")
    if unordered := [name for name in names or named if frame_order(name)[0] < 0]:
        raise InputError(f"{folder}: {listed(unordered)} has no number, which would give its place among the frames")
    if names and (strangers := sorted(set(map(frame_key, named)) - set(keys))):
        raise InputError(f"{labels_file}: labels {listed(strangers)}, and there is no such frame beside it")
    return _Labelled(folder, labels, kind != COLLISION_ROWS, names or named, [images / name for name in names])


def _read_rows(path: Path) -> Floats:
    collides = path.name.casefold() == COLLISION_ROWS
    if not collides and _ANGLE_NOT_FIRST.search(read_text(path)):
        table = read_table(path, ("angle",))
        labels = np.array([table.number(row, "angle") for row in table.rows], dtype=np.float64)
    else:
        labels = read_numbers(path, 1 if collides else None)[:, 0]
    if len(wrong := np.flatnonzero(~(np.isin(labels, (0, 1)) if collides else np.isfinite(labels)))):
        due = "0 or 1" if collides else "a finite number"
        raise InputError(f"{path}: label {wrong[0] + 1} is {labels[wrong[0]]:g}, and must be {due}")
    return labels


def _read_table(path: Path) -> tuple[list[str], Floats]:
    table = read_table(path, ("image_name", "steering_angle"))
    rows = sorted(table.rows, key=lambda row: frame_order(row.cells.get("image_name", "")))
    labels = []
    with Problems() as problems:
        for row in rows:
            with problems.noting():
                labels.append(table.number(row, "steering_angle"))
                if labels[-1] is None or not row.cells.get("image_name"):
                    problems.add(f"{table.place(row)}: needs both an image_name and a steering_angle")
    return [row.cells["image_name"] for row in rows], np.array(labels, dtype=np.float64)


def workload(truth: NavigationTruth) -> Workload:
    with Problems() as problems:
        for drive in truth.drives:
            if not drive.files:
                labels = counted(drive.stop - drive.start, "label")
                problems.add(f"{drive.folder}: {labels} for 0 frames; a run needs the images, so download them")
    ids = tuple(f"{drive.name}/{file.name}" for drive in truth.drives for file in drive.files)
    return Workload(ids, tuple(file for drive in truth.drives for file in drive.files), prepare=prepare)
