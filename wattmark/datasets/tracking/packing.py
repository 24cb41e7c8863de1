"""A tracker's results as files that other toolkits read."""

import io
import zipfile
from collections.abc import Iterator, Mapping

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, counted, listed
from wattmark.core.tracking import Track, TrackingTruth, Tracks
from wattmark.datasets.tracking.results import TIMES_FOLDER

_FILE_MODE, _FOLDER_MODE = 0o100644, 0o40755


def server_files(truth: TrackingTruth, predictions: Tracks) -> dict[str, str]:
    """The GOT-10k toolkit's layout, a folder a sequence. A name that ends in a slash is a folder."""
    files = {}
    for video, track in zip(truth.videos, predictions.tracks, strict=True):
        files[f"{video.name}/"] = ""
        rows = {f"{number:03d}": xywh for number, xywh in enumerate(_boxes(track), start=1)} | {"time": _seconds(track)}
        files |= {f"{video.name}/{video.name}_{suffix}.txt": _lines(table) for suffix, table in rows.items()}
    return files


def flat_files(truth: TrackingTruth, predictions: Tracks, name: str) -> dict[str, str]:
    """A file a sequence, as pysot and pytracking have it. Repetitions go in `NAME_000`, `NAME_001` and so on."""
    repetitions = {len(track.xywh) for track in predictions.tracks}
    if len(repetitions) > 1:
        raise InputError(
            "the sequences have different numbers of repetitions, which this layout cannot hold; give each "
            "sequence the same number"
        )
    files = {}
    for video, track in zip(truth.videos, predictions.tracks, strict=True):
        seconds = _seconds(track)
        for number, xywh in enumerate(_boxes(track)):
            folder = "" if repetitions == {1} else f"{name}_{number:03d}/"
            files[f"{folder}{video.name}.txt"] = _lines(xywh)
            if number < seconds.shape[1]:
                files[f"{folder}{TIMES_FOLDER}/{video.name}_time.txt"] = _lines(seconds[:, number, None])
    return files


def zipped(files: Mapping[str, str]) -> bytes:
    """The same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (_FOLDER_MODE if name.endswith("/") else _FILE_MODE) << 16
            archive.writestr(member, text, zipfile.ZIP_DEFLATED if text else zipfile.ZIP_STORED)
    return buffer.getvalue()


def packing_warnings(truth: TrackingTruth, predictions: Tracks) -> Iterator[str]:
    pairs = list(zip(truth.videos, predictions.tracks, strict=True))
    if lost := sum(int(np.isnan(track.xywh).any(axis=-1).sum()) for _, track in pairs):
        yield f"{counted(lost, 'NaN box', 'NaN boxes')} written as 0,0,0,0, which the server can score as a miss"
    if untimed := [video.name for video, track in pairs if track.frame_seconds is None]:
        yield f"times written as 0, since there is no time file, for {listed(untimed)}"


def _boxes(track: Track) -> Floats:
    """One NaN box would make a toolkit's figure NaN. An empty box is the miss that it stands for."""
    return np.where(np.isnan(track.xywh).any(axis=-1, keepdims=True), 0.0, track.xywh)


def _seconds(track: Track) -> Floats:
    """The GOT-10k toolkit fails without a time file, and ignores times of 0."""
    return np.zeros(track.xywh.shape[:2]).T if track.frame_seconds is None else track.frame_seconds


def _lines(rows: Floats) -> str:
    """With every digit, where the toolkits round, so that packing changes no score."""
    return "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist())
