"""DroNet's labels and frames: the original layout, the PULP copies with PGM frames, and flight logs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.navigation import COLLISION, OUTPUTS, STEERING, Drive, NavigationTruth
from wattmark.core.rules import ReadOptions
from wattmark.core.tasks import Workload
from wattmark.datasets.images import choose_split, refuse_relocation
from wattmark.datasets.navigation.labels import (
    NAME_THEM,
    Labels,
    is_flight_log,
    named_columns,
    read_labels,
)
from wattmark.datasets.navigation.preprocessing import prepare
from wattmark.files.folders import IMAGE_SUFFIXES, child, composed, file_names, frame_names, in_frame_order, subfolders

SPLITS = ("testing", "validation", "training")
STEERING_ROWS, COLLISION_ROWS = "sync_steering.txt", "labels.txt"
# Each kind of label is taken from the first of these that has it.
LABEL_FILES = (STEERING_ROWS, "labels_partitioned.csv", "labels.csv", COLLISION_ROWS)
IMAGES = "images"
SEARCH_DEPTH = 3

_ANY_LABELS = "sync_steering.txt, labels.txt or a CSV file with a column of steering or collision"
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True)
class _Labelled:
    folder: Path
    labels: dict[str, Floats]
    frame_names: list[str]
    files: list[Path]
    splits: list[str]
    """Each frame's, where its labels say."""

    def __len__(self) -> int:
        return len(next(iter(self.labels.values())))

    def part(self, split: str) -> "_Labelled":
        rows = [row for row, own in enumerate(self.splits) if _same_split(own, split)]
        names = [self.frame_names[row] for row in rows if self.frame_names]
        files = [self.files[row] for row in rows if self.files]
        return _Labelled(self.folder, {key: values[rows] for key, values in self.labels.items()}, names, files, [])


def read_truth(path: Path, options: ReadOptions) -> NavigationTruth:
    refuse_relocation("dronet", replace(options, truth_format=None))
    columns, unsplit = named_columns(options.truth_format), None
    found: Iterable[tuple[Path, list[Path]]]
    if path.is_file() and is_flight_log(path, columns):
        split, warnings, found = path, list[str](), [(path.absolute().parent, [path])]
        unsplit = InputError(f"{path}: has no column named partition; leave out --split") if options.split else None
    else:
        try:
            split, warnings = choose_split(path, options.split, SPLITS)
        except InputError as error:
            if not path.is_dir() or any(child(path, name) for name in SPLITS):
                raise
            # A flight log may name each frame's split itself.
            split, warnings, unsplit = path, [], error
        found = _sequence_folders(split, columns, SEARCH_DEPTH)
    by_name: dict[str, _Labelled] = {}
    with Problems() as problems:
        for folder, label_files in found:
            with problems.noting():
                sequence = _read_sequence(folder, label_files, columns)
                other = by_name.setdefault(sequence.folder.name.casefold(), sequence)
                if other is not sequence:
                    problems.add(f"{folder}: has the name of {other.folder}, so results cannot tell them apart")
    if not by_name:
        raise InputError(f"{split}: is in none of DroNet's layouts: no folder in it has {_ANY_LABELS}")
    sequences = list(by_name.values())
    if any(sequence.splits for sequence in sequences):
        sequences = _of_split(sequences, path, options.split, warnings)
    elif unsplit:
        raise unsplit

    drives = tuple(
        Drive(composed(one.folder.name), stop - len(one), stop, tuple(one.frame_names), one.folder, (*one.files,))
        for one, stop in zip(sequences, np.cumsum([len(one) for one in sequences]).tolist(), strict=True)
    )
    steering, collision = (
        np.concatenate([one.labels.get(output, np.full(len(one), np.nan)) for one in sequences]) for output in OUTPUTS
    )
    return NavigationTruth(drives, steering, collision, (*warnings,))


def _same_split(one: str, other: str) -> bool:
    one, other = one.casefold(), other.casefold()
    return one == other or any(name.startswith(one) and name.startswith(other) for name in SPLITS if one and other)


def _of_split(sequences: list[_Labelled], path: Path, wanted: str | None, warnings: list[str]) -> list[_Labelled]:
    """Training frames are never pooled with the test's."""
    present = sorted({split for sequence in sequences for split in sequence.splits})
    chosen = wanted or (present[0] if len(present) == 1 else SPLITS[0])
    if not any(_same_split(split, chosen) for split in present):
        raise InputError(f"{path}: has no split named {chosen!r}; choose {listed(present)} with --split")
    if wanted is None and len(present) > 1:
        warnings.append(f"{path}: used the test split, out of {listed(present)}; choose another with --split")
    return list(filter(len, (sequence.part(chosen) if sequence.splits else sequence for sequence in sequences)))


def frame_key(name: str) -> str:
    """What stays the same however a frame is named: Udacity's labels call `frame_17.pgm` `17.pgm`."""
    name = composed(name).replace("\\", "/").rpartition("/")[2].casefold().removeprefix("frame_")
    return name.rpartition(".")[0] if name.endswith(tuple(IMAGE_SUFFIXES)) else name


def _sequence_folders(folder: Path, columns: Mapping[str, str], depth: int) -> Iterator[tuple[Path, list[Path]]]:
    """Folders with their label files, if they have any, in the text order in which DroNet joins them."""
    label_files = list(filter(None, (child(folder, name) for name in LABEL_FILES)))
    has_frames = child(folder, IMAGES) or file_names(folder, ".pgm")
    if not label_files and (has_frames or frame_names(folder)):
        label_files = [folder / name for name in file_names(folder, ".csv") if is_flight_log(folder / name, columns)]
        if len(label_files) > 1:
            names = listed(file.name for file in label_files)
            raise InputError(
                f"{folder}: {names} could each be the labels; name one as the dataset, or call it labels.csv"
            )
    if label_files or has_frames:
        yield folder.resolve() if folder.name in ("", "..") else folder, label_files
    elif depth:
        inside = sorted(subfolders(folder), key=lambda path: path.name)
        # A download may keep its splits one folder down; pooling them would score the training frames.
        if len(splits := [path.name for path in inside if path.name.casefold() in SPLITS]) > 1:
            raise InputError(f"{folder}: holds the splits {listed(splits)}; name this folder as the dataset")
        for path in inside:
            yield from _sequence_folders(path, columns, depth - 1)


def _read_sequence(folder: Path, label_files: list[Path], columns: Mapping[str, str]) -> _Labelled:
    if not label_files:
        remedy = NAME_THEM if file_names(folder, ".csv") else "add its labels or move it away"
        raise InputError(f"{folder}: has frames but no {_ANY_LABELS}; {remedy}")
    images = child(folder, IMAGES) or folder
    # By their keys, as the labels that name them are, so that the two orders cannot differ.
    present = file_names(images, *IMAGE_SUFFIXES)
    files = [present[row] for row in _order(present)]
    names, labels, splits = files, dict[str, Floats](), list[str]()
    for file in label_files:
        if len(labels) < len(OUTPUTS):
            own = _in_order(
                read_labels(file, columns, COLLISION if file.name.casefold() == COLLISION_ROWS else STEERING)
            )
            names = names or own.frames
            _check_frames(file, own, names or [str(row) for row in range(len(next(iter(labels.values()), own)))])
            labels, splits = own.values | labels, splits or own.splits
    return _Labelled(folder, labels, names, [images / name for name in files], splits)


def _order(names: list[str]) -> list[int]:
    keys = list(map(frame_key, names))
    place = {key: at for at, key in enumerate(in_frame_order(set(keys)))}
    return sorted(range(len(keys)), key=lambda row: place[keys[row]])


def _in_order(labels: Labels) -> Labels:
    """Labels that name their frames may come in any order."""
    if not labels.frames:
        return labels
    rows = _order(labels.frames)
    values = {output: column[rows] for output, column in labels.values.items()}
    return Labels(values, [labels.frames[row] for row in rows], [labels.splits[row] for row in rows if labels.splits])


def _check_frames(file: Path, labels: Labels, names: list[str]) -> None:
    if not len(labels) or len(names) != len(labels):
        raise InputError(
            f"{file}: {counted(len(labels), 'label')} for {counted(len(names), 'frame')}; they pair in "
            "order, so remove any stray image or download the sequence again"
        )
    keys = list(map(frame_key, names))
    for own in (keys, map(frame_key, labels.frames)):
        if twice := [key for key, times in Counter(own).items() if times > 1]:
            raise InputError(f"{file.parent}: has the frame {listed(twice)} twice; keep one")
    if unordered := [name for name, key in zip(names, keys, strict=True) if not _DIGIT.search(key)]:
        raise InputError(
            f"{file.parent}: {listed(unordered)} has no number, which would give its place among the frames"
        )
    if strangers := sorted(set(map(frame_key, labels.frames)) - set(keys)):
        raise InputError(f"{file}: labels {listed(strangers)}, and there is no such frame beside it")


def workload(truth: NavigationTruth) -> Workload:
    with Problems() as problems:
        for drive in truth.drives:
            if not drive.files:
                labels = counted(drive.stop - drive.start, "label")
                problems.add(f"{drive.folder}: {labels} for 0 frames; a run needs the images, so download them")
    ids = tuple(f"{drive.name}/{composed(file.name)}" for drive in truth.drives for file in drive.files)
    return Workload(ids, tuple(file for drive in truth.drives for file in drive.files), prepare=prepare)
