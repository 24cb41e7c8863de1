"""Tracks as the zip that the GOT-10k server takes."""

import io
import zipfile

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.tracking import TrackingTruth, Tracks

_FILE_MODE, _FOLDER_MODE = 0o100644, 0o40755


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
