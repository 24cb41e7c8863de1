"""GOT-10k's layout, a folder a split with `list.txt` and a folder a sequence."""

import os
import re
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.tracking import TrackingTruth, Video
from wattmark.datasets.images import choose_split, refuse_relocation
from wattmark.datasets.tracking.footage import image_files, image_names
from wattmark.files.folders import child, composed, scan, subfolders
from wattmark.files.number_rows import read_numbers
from wattmark.files.text import read_text

SPLITS = ("val", "test", "train")
LIST, BOXES, COVER, META = "list.txt", "groundtruth.txt", "cover.label", "meta_info.ini"
MOST_WRAPPERS = 3

_FRAME_NAME = re.compile(r"[0-9]{8}\.jpg", re.IGNORECASE)
_RESOLUTION = re.compile(r"\(?\s*([1-9][0-9]{0,8})\s*[,x]\s*([1-9][0-9]{0,8})\s*\)?")


def read_truth(path: Path, options: ReadOptions) -> TrackingTruth:
    refuse_relocation("got10k", options)
    split, warnings = choose_split(unwrapped(path), options.split, SPLITS)
    videos = []
    with Problems() as problems:
        for folder in _sequence_folders(split, problems):
            with problems.noting():
                videos.append(_read_video(folder))
        withheld = [video for video in videos if video.image_wh is None]
        if len(withheld) < len(videos):
            problems.add(*(f"{video.folder}: has only one box and no {COVER}, like a test split" for video in withheld))
    if withheld:
        warnings.append("the split's truth is withheld, so only the GOT-10k server can give its accuracy")
        if gapped := [video.name for video in videos if _has_gap(video)]:
            warnings.append(f"frames are missing from the numbering of {listed(gapped)}; download them again")
    elif unclassed := [video for video in videos if video.object_class is None]:
        warnings.append(f"{unclassed[0].folder / META}: states no object_class, so mao is undefined")
    return TrackingTruth(tuple(videos), bool(withheld), tuple(warnings))


def unwrapped(path: Path) -> Path:
    """The dataset, which may lie alone in a folder, as it does when a zip is unpacked."""
    for _ in range(MOST_WRAPPERS):
        if not path.is_dir() or any(child(path, name) for name in (LIST, BOXES, *SPLITS)):
            break
        inside = subfolders(path)
        if len(inside) != 1 or child(inside[0], BOXES):
            break
        path = inside[0]
    return path


def _sequence_folders(split: Path, problems: Problems) -> list[Path]:
    listing = child(split, LIST)
    if listing is None:
        folders = [split] if child(split, BOXES) else [inside for inside in subfolders(split) if child(inside, BOXES)]
        if not folders:
            raise InputError(f"{split}: is not in GOT-10k's layout, which has val/{LIST} and val/SEQUENCE/{BOXES}")
        return [folder.resolve() if folder.name in ("", "..") else folder for folder in folders]

    names = [line.strip() for line in read_text(listing).splitlines() if line.strip()]
    if not names:
        raise InputError(f"{listing}: names no sequence")
    present = {entry.name for entry in scan(split) if entry.is_dir()}
    by_folded = {composed(name).casefold(): name for name in sorted(present)}
    folders = []
    names = [name if name in present else by_folded.get(composed(name).casefold(), name) for name in names]
    for name, times in Counter(names).items():
        if name not in present:
            problems.add(f"{listing}: names {name!r}, and there is no such folder beside it")
        elif times > 1:
            problems.add(f"{listing}: names {name!r} {times} times; keep one")
        else:
            folders.append(split / name)
    return folders


def _read_video(folder: Path) -> Video:
    boxes_file = _required(folder, BOXES)
    xywh = read_numbers(boxes_file, 4)
    if not len(xywh):
        raise InputError(f"{boxes_file}: holds no box; download {folder.name} again")
    files = partial(image_files, folder)
    if len(xywh) == 1 and child(folder, COVER) is None:
        video = Video(composed(folder.name), len(image_names(folder)) or None, xywh, np.ones(1, bool), folder, files)
    else:
        cover = _read_cover(_required(folder, COVER), len(xywh))
        video = Video(
            composed(folder.name), len(xywh), xywh, cover > 0, folder, files, *_read_meta(_required(folder, META))
        )
    if not np.isfinite(xywh).all():
        broken = [row for row in np.flatnonzero(~np.isfinite(xywh).all(axis=1)) if row == 0 or video.visible[row]]
        if broken:
            raise InputError(f"{boxes_file}, row {broken[0] + 1}: the box of a visible target must be finite")
    return video


def _has_gap(video: Video) -> bool:
    """Without rows of truth to count, only the frames' numbers can show a damaged download."""
    numbers = [int(name[:8]) for name in image_names(video.folder) if _FRAME_NAME.fullmatch(name)]
    return max(numbers, default=0) > len(numbers)


def _required(folder: Path, name: str) -> str:
    """A string, since making a Path takes longer than reading one of these files."""
    if os.path.exists(path := f"{folder}{os.sep}{name}"):
        return path
    if found := child(folder, name):
        return str(found)
    raise InputError(f"{folder}: has no {name}, which scoring needs; download {folder.name} again")


def _read_cover(path: str, frames: int) -> Floats:
    cover = read_numbers(path, 1)[:, 0]
    if len(cover) != frames:
        raise InputError(f"{path}: {counted(len(cover), 'row')}, but {BOXES} has {frames:,}; both need one per frame")
    return cover


def _read_meta(path: str) -> tuple[tuple[float, float], str | None]:
    lines = (line.partition(":") for line in read_text(path).splitlines())
    meta = {key.strip().casefold(): value.strip() for key, _, value in lines}
    size = _RESOLUTION.fullmatch(meta.get("resolution", ""))
    if size is None:
        raise InputError(f"{path}: needs a line such as `resolution: (1920, 1080)`, with the frames' size")
    return (float(size[1]), float(size[2])), meta.get("object_class") or None
