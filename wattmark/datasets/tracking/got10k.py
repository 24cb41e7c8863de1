"""GOT-10k's layout, a folder a split with `list.txt` and a folder a sequence, and the zip that its server takes."""

import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.tracking import TrackingTruth, Tracks, Video
from wattmark.datasets.images import choose_split, refuse_relocation
from wattmark.datasets.tracking.clips import image_files, image_names
from wattmark.files.folders import child, scan, subfolders
from wattmark.files.tables import read_numbers
from wattmark.files.text import read_text

SPLITS = ("val", "test", "train")
LIST, BOXES, COVER, META = "list.txt", "groundtruth.txt", "cover.label", "meta_info.ini"

_FRAME_NAME = re.compile(r"[0-9]{8}\.jpg", re.IGNORECASE)
_RESOLUTION = re.compile(r"\(?\s*([1-9][0-9]{0,8})\s*[,x]\s*([1-9][0-9]{0,8})\s*\)?")

# Trackers that count from 1, or that round, restate the first box a little differently.
FIRST_BOX_WITHIN_PX = 2.0
_FILE_MODE, _FOLDER_MODE = 0o100644, 0o40755


def read_truth(path: Path, options: ReadOptions) -> TrackingTruth:
    refuse_relocation("got10k", options)
    split, warnings = choose_split(path, options.split, SPLITS)
    videos = []
    with Problems() as problems:
        for folder in _sequence_folders(split, problems):
            with problems.noting():
                videos.append(_read_video(folder))
        withheld = [video for video in videos if video.image_wh is None]
        if len(withheld) < len(videos):
            problems.add(*(f"{video.folder}: has no {COVER} and one box, as in a test split" for video in withheld))
    if withheld:
        warnings.append("the split's truth is withheld, so only the GOT-10k server can give its accuracy")
        if gapped := [video.name for video in videos if _has_gap(video)]:
            warnings.append(f"frames are missing from the numbering of {listed(gapped)}; download them again")
    elif unclassed := [video for video in videos if video.object_class is None]:
        warnings.append(f"{unclassed[0].folder / META}: states no object_class, so mao is undefined")
    return TrackingTruth(tuple(videos), bool(withheld), tuple(warnings))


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
    by_folded = {name.casefold(): name for name in sorted(present)}
    folders = []
    names = [name if name in present else by_folded.get(name.casefold(), name) for name in names]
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
        video = Video(folder.name, len(image_names(folder)) or None, xywh, np.ones(1, bool), folder, files)
    else:
        cover = _read_cover(_required(folder, COVER), len(xywh))
        video = Video(folder.name, len(xywh), xywh, cover > 0, folder, files, *_read_meta(_required(folder, META)))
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
        raise InputError(f"{path}: {counted(len(cover), 'row')}, but {BOXES} has {frames:,}; each needs one a frame")
    return cover


def _read_meta(path: str) -> tuple[tuple[float, float], str | None]:
    lines = (line.partition(":") for line in read_text(path).splitlines())
    meta = {key.strip().casefold(): value.strip() for key, _, value in lines}
    size = _RESOLUTION.fullmatch(meta.get("resolution", ""))
    if size is None:
        raise InputError(f"{path}: needs a line such as `resolution: (1920, 1080)`, by which boxes are bounded")
    return (float(size[1]), float(size[2])), meta.get("object_class") or None


def server_zip(truth: TrackingTruth, predictions: Tracks) -> bytes:
    """The toolkit's layout with commas, a folder a sequence at the root. The same tracks give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for video, track in zip(truth.videos, predictions.tracks, strict=True):
            _add(archive, f"{video.name}/", "", _FOLDER_MODE)
            # One NaN box would make the toolkit's AO NaN. An empty box is the miss that it stands for.
            boxes = np.where(np.isnan(track.xywh).any(axis=-1, keepdims=True), 0.0, track.xywh)
            # The toolkit fails without a time file, and ignores times of 0.
            seconds = np.zeros(boxes.shape[:2]).T if track.frame_seconds is None else track.frame_seconds
            files = {f"{number:03d}": xywh for number, xywh in enumerate(boxes, start=1)} | {"time": seconds}
            for suffix, rows in files.items():
                _add(archive, f"{video.name}/{video.name}_{suffix}.txt", _lines(rows), _FILE_MODE)
    return buffer.getvalue()


def _lines(rows: Floats) -> str:
    """With every digit, where the toolkit rounds to three places, so that packing changes no score."""
    return "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist())


def _add(archive: zipfile.ZipFile, name: str, text: str, mode: int) -> None:
    member = zipfile.ZipInfo(name)
    member.external_attr = mode << 16
    archive.writestr(member, text, zipfile.ZIP_DEFLATED if text else zipfile.ZIP_STORED)


def upload_warnings(truth: TrackingTruth, predictions: Tracks) -> Iterator[str]:
    pairs = list(zip(truth.videos, predictions.tracks, strict=True))
    if lost := sum(int(np.isnan(track.xywh).any(axis=-1).sum()) for _, track in pairs):
        yield f"{counted(lost, 'NaN box', 'NaN boxes')} written as 0,0,0,0, which the server can score as a miss"
    if untimed := [video.name for video, track in pairs if track.frame_seconds is None]:
        yield f"times written as 0, since there is no time file, for {listed(untimed)}"
    # Without truth, the first row is the only sign of corners in place of sizes, or of another dataset's results.
    if moved := [v.name for v, track in pairs if (abs(track.xywh[:, 0] - v.xywh[0]) > FIRST_BOX_WITHIN_PX).any()]:
        yield f"the first row is not the given box in {listed(moved)}; check that rows are x,y,width,height"
