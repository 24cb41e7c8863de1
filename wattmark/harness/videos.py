"""The user's table of which video each image is from, for a dataset whose frames are shuffled."""

import os
from collections.abc import Sequence
from pathlib import Path

from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.files.folders import IMAGE_SUFFIXES
from wattmark.files.tables import read_table

_ALIASES = {**dict.fromkeys(("file", "filename", "file_name", "frame"), "image"), "sequence": "video"}


class VideoNames:
    def __init__(self, path: Path) -> None:
        self._path, table = path, read_table(path, ("image", "video"), _ALIASES)
        self._by_image: dict[str, str] = {}
        with Problems() as problems:
            for row in table.rows:
                image, video = row.cells.get("image", ""), " ".join(row.cells.get("video", "").split())
                if not image or not video or self._by_image.setdefault(_key(image), video) != video:
                    problems.add(f"{table.place(row)}: give each image one video")

    def of(self, images: Sequence[str]) -> list[str]:
        videos = [self._by_image.get(_key(image), "") for image in images]
        if missing := [image for image, video in zip(images, videos, strict=True) if not video]:
            raise InputError(f"{self._path}: names no video for {counted(len(missing), 'image')}: {listed(missing)}")
        return videos


def _key(image: str) -> str:
    stem, suffix = os.path.splitext(image := image.replace("\\", "/"))
    return stem if suffix.lower() in IMAGE_SUFFIXES else image
