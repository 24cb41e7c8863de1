"""Where a sequence's frames are: in a folder, in a part of one, or in a video file."""

import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from wattmark.core.errors import InputError, listed
from wattmark.files.folders import child, file_names, frame_names, subfolders
from wattmark.files.scratch import scratch_folder
from wattmark.files.videos import VIDEO_SUFFIXES, write_frames

FRAME_FOLDERS = ("img", "color", "frames", "images", "imgs")
# OTB's folders that hold more images than were annotated: the first and last that count, from 1.
ANNOTATED_FRAMES = {
    "david": (300, 770),
    "diving": (1, 215),
    "football1": (1, 74),
    "freeman3": (1, 460),
    "freeman4": (1, 283),
}
# UAV123's two folders with frames that no sequence uses. By the lengths of their parts: where each starts, from 1.
UAV123_STARTS = {("bird1", 253, 703, 865): (1, 775, 1573), ("uav1", 1555, 823, 997): (1, 1555, 2473)}


def image_names(folder: Path) -> list[str]:
    return frame_names(folder) if folder.is_dir() else []


def image_files(folder: Path) -> tuple[Path, ...]:
    return tuple(folder / name for name in image_names(folder))


class Footage:
    """The frames in a sequence's folder or video. A video's are written out once, and last as long as this does."""

    def __init__(self, place: Path) -> None:
        self.place = place

    def annotated(self, rows: int) -> tuple[Path, ...]:
        first, last = ANNOTATED_FRAMES.get(self.place.name.casefold(), (1, len(self.files)))
        return self.files if len(self.files) == rows else self.files[first - 1 : last]

    def part(self, number: int, lengths: Mapping[int, int]) -> tuple[Path, ...]:
        """Of sequences that follow each other, as UAV123's `car1_1` and `car1_2` do. There they share a frame."""
        rows, frames = [lengths[part] for part in sorted(lengths)], len(self.files)
        starts = UAV123_STARTS.get((self.place.name.casefold(), *rows))  # type: ignore[arg-type]
        at = sorted(lengths).index(number)
        for shared in (1, 0):
            if starts or sum(rows) - shared * (len(rows) - 1) == frames:
                start = starts[at] - 1 if starts else sum(rows[:at]) - shared * at
                return self.files[start : start + rows[at]]
        raise InputError(
            f"{self.place}: its {frames:,} images cannot be shared out among parts of {listed(rows)} rows; "
            f"put the frames of {self.place.name}_{number} in a folder of that name"
        )

    @cached_property
    def files(self) -> tuple[Path, ...]:
        if self.place.is_file():
            return self._decoded(self.place)
        if not self.place.is_dir():
            return ()
        for folder in filter(None, (child(self.place, name) for name in FRAME_FOLDERS)):
            if files := image_files(folder):
                return files
        files, videos = image_files(self.place), file_names(self.place, *VIDEO_SUFFIXES)
        # One picture beside a video is its thumbnail.
        if videos and len(files) <= 1:
            if len(videos) > 1:
                raise InputError(f"{self.place}: holds the videos {listed(videos)}; keep the one that was labelled")
            return self._decoded(self.place / videos[0])
        inside = subfolders(self.place)
        return image_files(inside[0]) if len(inside) == 1 and not files else files

    def _decoded(self, video: Path) -> tuple[Path, ...]:
        kept = ExitStack()
        weakref.finalize(self, kept.close)
        return write_frames(video, kept.enter_context(scratch_folder()))
