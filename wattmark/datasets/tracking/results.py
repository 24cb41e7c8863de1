"""One tracker's result files: in the GOT-10k toolkit's layout, or flat as pysot and pytracking write them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import DirEntry
from pathlib import Path

import numpy as np

from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.tracking import Track, TrackingTruth, Tracks, Video
from wattmark.datasets.tracking.boxes import POLYGONS, read_boxes, slips
from wattmark.datasets.tracking.one_pass import key_of
from wattmark.files.folders import scan, subfolders
from wattmark.files.number_rows import read_numbers

TIMES_FOLDER = "times"

# The toolkit takes any SEQ_[0-9]*.txt for a repetition, whatever follows the number.
_REPETITION_START = re.compile(r"_(?=[0-9])")
_RUN_FOLDER = re.compile(r"(.+)_[0-9]{3}")


@dataclass
class _Files:
    """One video's."""

    flat: list[str] = field(default_factory=list)
    repetitions: list[str] = field(default_factory=list)
    times: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Run:
    """One folder of results. pytracking writes one for each repetition."""

    folder: Path
    files: list[_Files]
    warnings: list[str]


def read_results(path: Path, truth: TrackingTruth, options: ReadOptions) -> Tracks:
    if options.results_format:
        raise InputError("trackers' results are recognised by their layout; leave out --results-format")
    if path.is_dir():
        runs = _find_files(path, truth.videos)
    elif len(truth.videos) == 1:
        runs = [_Run(path, [_Files(flat=[str(path)])], [])]
    else:
        raise InputError(f"{path}: is one file, and there are {len(truth.videos)} sequences; name the tracker's folder")
    tracks, warnings = [], [warning for run in runs for warning in run.warnings]
    with Problems() as problems:
        for index, video in enumerate(truth.videos):
            with problems.noting():
                tracks.append(
                    _joined(video, [_read_track(run.folder, video, run.files[index], warnings) for run in runs])
                )
    return Tracks(
        tuple(tracks), (*dict.fromkeys(warnings), *_oddities(truth.videos, tracks), *slips(truth.videos, tracks))
    )


def _find_files(folder: Path, videos: Sequence[Video]) -> list[_Run]:
    found = [_Files() for _ in videos]
    by_name = {key_of(alias): files for video, files in zip(videos, found, strict=True) for alias in video.aliases}
    by_name |= {key_of(video.name): files for video, files in zip(videos, found, strict=True)}
    foreign, strays = [], []
    for entry in _candidates(folder, by_name):
        stem = key_of(entry.name[:-4])
        if stem in by_name:
            by_name[stem].flat.append(entry.path)
        elif stem.removesuffix("_time") in by_name:
            by_name[stem.removesuffix("_time")].times.append(entry.path)
        elif cuts := [cut for cut in _REPETITION_START.finditer(stem) if stem[: cut.start()] in by_name]:
            by_name[stem[: cuts[-1].start()]].repetitions.append(entry.path)
            if not stem[cuts[-1].end() :].isdigit():
                strays.append(entry.name)
        else:
            foreign.append(entry.name)

    if not any(files.flat or files.repetitions for files in found):
        inside = subfolders(folder)
        trackers = {run and run[1] for run in (_RUN_FOLDER.fullmatch(entry.name) for entry in inside)}
        if len(trackers) == 1 and (len(inside) == 1 or all(trackers)) and not any(map(Path.is_symlink, inside)):
            return [run for entry in inside for run in _find_files(entry, videos)]
        name = videos[0].name
        raise InputError(
            f"{folder}: holds no results for these sequences, such as {name}/{name}_001.txt or {name}.txt"
            + (f", but {listed(entry.name for entry in inside)}" if inside else "")
            + "; name one tracker's folder, and the split that it was run on"
        )
    warnings = []
    if foreign:
        warnings.append(f"ignored, as results for no sequence of the dataset: {listed(sorted(foreign))}")
    if strays:
        warnings.append(f"counted as a repetition, as the toolkit does: {listed(sorted(strays))}; remove it if stale")
    return [_Run(folder, found, warnings)]


def _candidates(folder: Path, by_name: Mapping[str, _Files]) -> Iterator[DirEntry[str]]:
    yield from _text_files(folder)
    for entry in scan(folder):
        if entry.is_dir() and (key_of(entry.name) in by_name or entry.name.casefold() == TIMES_FOLDER):
            yield from _text_files(folder / entry.name)


def _text_files(folder: Path) -> list[DirEntry[str]]:
    return [entry for entry in scan(folder) if entry.name.lower().endswith(".txt")]


def _read_track(folder: Path, video: Video, files: _Files, warnings: list[str]) -> Track:
    paths = sorted(files.flat + files.repetitions)
    if not paths:
        frames = "" if video.frames is None else f" for its {counted(video.frames, 'frame')}"
        raise InputError(f"{folder}: no results for {video.name}: 0 rows{frames}; run the tracker on it")
    if (files.flat and len(paths) > 1) or len({path.casefold() for path in paths}) < len(paths):
        raise InputError(f"{video.name} has results twice, in {listed(paths)}; keep one set")
    if len(files.times) > 1:
        raise InputError(f"{video.name} has times twice, in {listed(sorted(files.times))}; keep one file")

    repetitions, seconds, frames_due = [], None, video.frames
    with Problems() as problems:
        for path in paths:
            with problems.noting():
                xywh, polygons = read_boxes(path)
                repetitions.append(xywh)
                warnings += [f"in the results, {POLYGONS}"] if polygons else []
                rows = len(xywh)
                frames_due = frames_due or rows
                if rows != frames_due or not rows:
                    problems.add(
                        f"{path}: {counted(rows, 'row')}, but {video.name} has {counted(frames_due, 'frame')}; "
                        + _remedy(video.name, frames_due - rows)
                    )
        if files.times:
            seconds = read_numbers(files.times[0])
    return Track(np.array(repetitions), seconds)


def _joined(video: Video, runs: list[Track]) -> Track:
    if len(runs) == 1:
        return runs[0]
    times = [run.frame_seconds for run in runs if run.frame_seconds is not None]
    if len({run.xywh.shape[1] for run in runs}) > 1 or len(set(map(len, times))) > 1:
        raise InputError(f"the repetitions of {video.name} have different numbers of boxes or of times")
    return Track(np.concatenate([run.xywh for run in runs]), np.hstack(times) if times else None)


def _remedy(name: str, rows_lacking: int) -> str:
    if name.casefold() == "tiger1" and rows_lacking == 5:
        return "OTB's MATLAB tool and pysot skip its first 5 frames; to score as they do, remove them from the truth"
    return "write a row for every frame, the first included"


def _oddities(videos: Sequence[Video], tracks: Sequence[Track]) -> Iterator[str]:
    """What the toolkit accepts in silence, although it changes the figures."""
    named = list(zip((video.name for video in videos), tracks, strict=True))
    fewest = min(len(track.xywh) for track in tracks)
    if repeated := [name for name, track in named if len(track.xywh) > fewest]:
        yield (
            "these sequences have more repetitions than the others, so they count for more in GOT-10k's figures: "
            f"{listed(repeated)}"
        )
    if unchecked := [video.name for video in videos if video.frames is None]:
        yield f"the number of rows could not be checked, since the dataset has no images for {listed(unchecked)}"

    timed = [(name, track.frame_seconds, track.xywh) for name, track in named if track.frame_seconds is not None]
    if 0 < len(timed) < len(named):
        untimed = (name for name, track in named if track.frame_seconds is None)
        yield f"the speed leaves out the sequences that have no time file: {listed(untimed)}"
    if odd := [name for name, seconds, xywh in timed if len(seconds) != xywh.shape[1] or seconds.shape[1] > len(xywh)]:
        yield f"the time files do not fit the boxes, as happens when a rerun adds to old times: {listed(odd)}"
    if unusable := sum(seconds.size - int(np.count_nonzero(seconds > 0)) for _, seconds, _ in timed):
        yield f"the speed leaves out {counted(unusable, 'frame')} whose time is 0, negative or NaN"
