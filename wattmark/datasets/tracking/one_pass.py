"""Finding the sequences of a one-pass dataset.

Each is a folder with its boxes and frames, as in OTB and LaSOT. Or it is a file `NAME.txt`, with the folder or video
`NAME` beside it, in UAV123's `data_seq`, or nowhere.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.tracking import Video
from wattmark.datasets.tracking.boxes import POLYGONS, read_boxes
from wattmark.datasets.tracking.footage import Footage
from wattmark.files.folders import child, composed, file_names, scan, subfolders
from wattmark.files.videos import VIDEO_SUFFIXES, is_video

SEARCH_DEPTH = 3
ANNOTATIONS, UAV_FRAMES, UAV_SET = ("anno", "annos"), "data_seq", "uav123"

_BOXES = re.compile(r"groundtruth(?:_rect)?(?:\.([0-9]+))?\.txt", re.IGNORECASE)
_NOTES = re.compile(r"(list|testing_set|training_set|read_?me|licen[cs]e|notes?)\.txt", re.IGNORECASE)
_PART = re.compile(r"(.+)_([0-9]+)")


@dataclass(frozen=True)
class Sequence:
    name: str
    box_files: tuple[Path, ...]
    """One for each target."""
    frames: Path
    """A folder or a video. It need not exist."""


def key_of(name: str) -> str:
    return composed(name).casefold()


def find_sequences(path: Path, subset: str | None = None) -> list[Sequence]:
    """`subset` chooses among the folders of annotations, such as UAV123 and UAV20L."""
    path = path.resolve() if path.name in ("", "..") else path
    if is_video(path):
        beside = child(path.parent, f"{path.stem}.txt")
        return [Sequence(path.stem, (beside,) if beside else _box_files(path.parent), path)]
    if not path.is_dir():
        raise InputError(f"{path}: is a file; name the dataset's folder, or a video with a file of boxes beside it")
    if subset and (named := child(path, subset)) and named.is_dir():
        return find_sequences(named)
    found = [] if subset else list(_in_folders(path, SEARCH_DEPTH))
    return found or _in_annotations(path, subset, SEARCH_DEPTH)


def _box_files(folder: Path) -> tuple[Path, ...]:
    return tuple(folder / name for name in file_names(folder, ".txt") if _BOXES.fullmatch(name))


def _named_files(folder: Path) -> list[Path]:
    return [folder / name for name in file_names(folder, ".txt") if not _NOTES.fullmatch(name)]


def _footage_in(folder: Path) -> dict[str, Path]:
    """Folders and videos, by name. A folder comes first, since it is the video's frames at full quality."""
    entries = scan(folder) if folder.is_dir() else []
    videos = (folder / entry.name for entry in entries if Path(entry.name).suffix.lower() in VIDEO_SUFFIXES)
    return {key_of(video.stem): video for video in sorted(videos)} | {
        key_of(entry.name): folder / entry.name for entry in entries if entry.is_dir()
    }


def _in_folders(folder: Path, depth: int) -> Iterator[Sequence]:
    """Each of OTB's sequences comes as a zip of its own, which may have been unpacked to `Board/Board`."""
    # A folder of frames that has lost its boxes must be missed aloud.
    if (files := _box_files(folder)) or (depth < SEARCH_DEPTH and child(folder, "img")):
        yield Sequence(folder.name, files, folder)
        return
    named = _named_files(folder)
    footage = _footage_in(folder) if named else {}
    paired = {place for file in named if (place := footage.get(key_of(file.stem)))}
    paired = {place for place in paired if not (place.is_dir() and _box_files(place))}
    if paired:
        yield from (Sequence(file.stem, (file,), footage.get(key_of(file.stem), folder / file.stem)) for file in named)
    for inside in subfolders(folder) if depth else ():
        if inside not in paired:
            yield from _in_folders(inside, depth - 1)


def _in_annotations(folder: Path, subset: str | None, depth: int) -> list[Sequence]:
    inside = subfolders(folder)
    by_name = {key_of(one.name): one for one in inside}
    chosen = next((by_name[name] for name in (key_of(subset or UAV_SET), *ANNOTATIONS) if name in by_name), None)
    if subset and key_of(folder.name) == key_of(subset) and not chosen:
        subset = None
    if not chosen and not subset and (files := _named_files(folder)):
        root = _uav_frames(folder.resolve())
        footage = _footage_in(root)
        # A lone file of boxes is for the frames beside it, whatever it is called.
        lone = root if len(files) == 1 and root == folder.resolve() else None
        return [Sequence(one.stem, (one,), _folder_of(one.stem, footage) or lone or root / one.stem) for one in files]
    chosen = chosen or (inside[0] if len(inside) == 1 else None)
    return _in_annotations(chosen, subset, depth - 1) if chosen and depth else []


def _uav_frames(annotations: Path) -> Path:
    """`anno/SET` has its frames in `data_seq/SET`, but UAV20L uses those of UAV123."""
    for parent in annotations.parents[:2]:
        if frames := child(parent, UAV_FRAMES):
            return child(frames, annotations.name) or child(frames, UAV_SET) or frames
    return annotations


def _folder_of(name: str, footage: dict[str, Path]) -> Path | None:
    part = _PART.fullmatch(key_of(name))
    return footage.get(key_of(name)) or (footage.get(part[1]) if part else None)


def read_videos(path: Path, sequences: Collection[Sequence]) -> tuple[list[Video], list[str]]:
    """A video for each target, visible wherever its truth is not NaN; and any warnings."""
    videos: list[Video] = []
    parts: dict[Path, dict[int, int]] = defaultdict(dict)
    footage, warnings = {sequence.frames: Footage(sequence.frames) for sequence in sequences}, set[str]()
    with Problems() as problems:
        for sequence in sequences:
            with problems.noting():
                for video in _targets(sequence, footage[sequence.frames], warnings):
                    part = _PART.fullmatch(sequence.name)
                    if part and key_of(part[1]) == key_of(sequence.frames.name):
                        parts[sequence.frames][int(part[2])] = len(video.xywh)
                        files = partial(footage[sequence.frames].part, int(part[2]), parts[sequence.frames])
                        video = replace(video, files=files)
                    videos.append(video)
        if twice := [name for name, times in Counter(video.name for video in videos).items() if times > 1]:
            problems.add(f"{path}: holds {listed(twice)} twice; keep one copy")
    return videos, sorted(warnings)


def _targets(sequence: Sequence, footage: Footage, warnings: set[str]) -> Iterator[Video]:
    """Two targets in `Jogging` are `Jogging.1` and `Jogging.2`. An empty file, as `Human4` has, is no target."""
    name, read = sequence.name, {file: read_boxes(file) for file in sequence.box_files}
    targets = {file: xywh for file, (xywh, _) in read.items() if len(xywh)}
    numbers = {file: match[1] for file in targets if (match := _BOXES.fullmatch(file.name)) and match[1]}
    if not targets:
        usual = f"{name}.txt" if is_video(sequence.frames) else "groundtruth_rect.txt"
        wanted = sequence.box_files[0].name if sequence.box_files else usual
        raise InputError(f"{sequence.frames}: has no {wanted} with boxes in it; add it, or download {name} again")
    if len(targets) > max(1, len(numbers)):
        names = listed(file.name for file in targets)
        raise InputError(
            f"{sequence.frames}: has {names}; keep one, or number each target as in groundtruth_rect.1.txt"
        )
    if any(polygons for _, polygons in read.values()):
        warnings.add(f"in the truth, {POLYGONS}")
    for file, xywh in targets.items():
        if np.isnan(xywh[0]).any() or np.isinf(xywh).any():
            raise InputError(f"{file}: the first box must be given, and no box may be infinite")
        yield Video(
            name=composed(name if len(targets) == 1 else f"{name}.{numbers[file]}"),
            frames=len(xywh),
            xywh=xywh,
            visible=~np.isnan(xywh.sum(axis=1)),
            folder=file.parent,
            files=partial(footage.annotated, len(xywh)),
            aliases=tuple(f"{name}{mark}{numbers[file]}" for mark in ".-_" if file in numbers),
        )


def without_area(videos: Collection[Video]) -> tuple[int, str]:
    """How many scored rows of truth have no width or no height, and in which sequences."""
    counts = {video.name: int((video.visible & (video.xywh[:, 2:] <= 0).any(axis=1)).sum()) for video in videos}
    return sum(counts.values()), listed(name for name, count in counts.items() if count)
