"""OTB's layout: a folder a sequence, with `img/` and a `groundtruth_rect.txt` for each target."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.tracking import TrackingTruth, Video
from wattmark.datasets.images import refuse_relocation
from wattmark.datasets.tracking.clips import image_files
from wattmark.files.folders import child, file_names, subfolders
from wattmark.files.tables import read_numbers

IMAGES = "img"
SEARCH_DEPTH = 2
# These folders hold more images than were annotated: the first and last that count, from 1.
ANNOTATED_FRAMES = {
    "david": (300, 770),
    "diving": (1, 215),
    "football1": (1, 74),
    "freeman3": (1, 460),
    "freeman4": (1, 283),
}

_BOXES = re.compile(r"groundtruth(?:_rect)?(?:\.([0-9]+))?\.txt", re.IGNORECASE)


def read_truth(path: Path, options: ReadOptions) -> TrackingTruth:
    refuse_relocation("otb", options)
    if options.split:
        raise InputError("OTB has no splits, and every sequence in the folder is scored; leave out --split")
    videos: list[Video] = []
    with Problems() as problems:
        for folder in [path.resolve()] if _box_files(path) else _sequence_folders(path, SEARCH_DEPTH):
            with problems.noting():
                videos += _read_targets(folder)
        if twice := [name for name, times in Counter(video.name for video in videos).items() if times > 1]:
            problems.add(f"{path}: holds {listed(twice)} twice; keep one copy")
    if not videos:
        raise InputError(f"{path}: is not in OTB's layout, which has SEQUENCE/groundtruth_rect.txt")
    absent = [video.name for video in videos if not video.visible.all()]
    warnings = [f"frames whose truth is NaN are not scored, in {listed(absent)}"] if absent else []
    return TrackingTruth(tuple(videos), warnings=tuple(warnings))


def _sequence_folders(folder: Path, depth: int) -> Iterator[Path]:
    """Each sequence comes as a zip of its own, which may have been unpacked to `Board/Board`."""
    for inside in subfolders(folder):
        if _box_files(inside) or child(inside, IMAGES):
            yield inside
        elif depth:
            yield from _sequence_folders(inside, depth - 1)


def _box_files(folder: Path) -> list[re.Match[str]]:
    return [match for name in file_names(folder, ".txt") if (match := _BOXES.fullmatch(name))]


def _read_targets(folder: Path) -> Iterator[Video]:
    """Two targets in `Jogging` are `Jogging.1` and `Jogging.2`. An empty file, as `Human4` has, is no target."""
    files = [(file, read_numbers(folder / file[0], 4)) for file in _box_files(folder)]
    targets = [(file, xywh) for file, xywh in files if len(xywh)]
    images = child(folder, IMAGES)
    if not targets and (files or images):
        raise InputError(f"{folder}: has no groundtruth_rect.txt with boxes in it; download {folder.name} again")
    if len(targets) > 1 and not all(file[1] for file, _ in targets):
        names = listed(file[0] for file, _ in targets)
        raise InputError(f"{folder}: has {names}; keep one, or number each target as in groundtruth_rect.1.txt")
    for file, xywh in targets:
        if np.isnan(xywh[0]).any() or np.isinf(xywh).any():
            raise InputError(f"{folder / file[0]}: the first box must be given, and no box may be infinite")
        yield Video(
            name=folder.name if len(targets) == 1 else f"{folder.name}.{file[1]}",
            frames=len(xywh),
            xywh=xywh,
            visible=~np.isnan(xywh.sum(axis=1)),
            folder=folder,
            files=partial(_annotated_images, images or folder / IMAGES, len(xywh)),
            aliases=tuple(f"{folder.name}{mark}{file[1]}" for mark in ".-_" if file[1]),
        )


def _annotated_images(folder: Path, frames: int) -> tuple[Path, ...]:
    files = image_files(folder)
    first, last = ANNOTATED_FRAMES.get(folder.parent.name.casefold(), (1, len(files)))
    return files if len(files) == frames else files[first - 1 : last]
