"""A video file as image files, through OpenCV."""

import os
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, cast

from wattmark.core.errors import InputError, missing_extra

VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"})
MOST_FRAMES = 200_000
JPEG_QUALITY = 95


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


def count_frames(video: Path) -> int:
    """By reading them, since a header's count is only an estimate."""
    return sum(1 for _ in _frames(video))


def write_frames(video: Path, folder: Path, wanted: Container[int] | None = None) -> tuple[Path, ...]:
    """A JPEG file in `folder` for each frame, or for those `wanted`, counted from 0."""
    from PIL import Image

    files = []
    for number, capture in enumerate(_frames(video)):
        if wanted is None or number in wanted:
            decoded, bgr = capture.retrieve()
            if not decoded:
                raise InputError(f"{video}: frame {number + 1:,} cannot be decoded")
            files.append(folder / f"{number + 1:06}.jpg")
            Image.fromarray(bgr[..., ::-1]).save(files[-1], quality=JPEG_QUALITY)
    return tuple(files)


def _frames(video: Path) -> Iterator[Any]:
    """The open video, once at each frame."""
    # Otherwise FFmpeg and OpenCV print their own complaints beside ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    try:
        import cv2
    except ImportError:
        raise missing_extra("opencv", "Reading a video") from None

    too_long = InputError(f"{video}: is past the limit of {MOST_FRAMES:,} frames; cut a part out of it")
    # OpenCV gets the open file, since it would take some names for addresses or patterns.
    with open(video, "rb") as file:
        capture, frames = cv2.VideoCapture(cast(Any, file), cv2.CAP_FFMPEG, []), 0
        try:
            if capture.get(cv2.CAP_PROP_FRAME_COUNT) > MOST_FRAMES:
                raise too_long
            while capture.grab():
                if (frames := frames + 1) > MOST_FRAMES:
                    raise too_long
                yield capture
        finally:
            capture.release()
    if not frames:
        raise InputError(f"{video}: is not a video that OpenCV can read, or has been cut short")
