"""What DAC-SDC's two kinds of data share: finding images, ticking them off as results name them, and reported costs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from wattmark.core.columns import Flags
from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import InputError, listed
from wattmark.files.folders import child, composed, subfolders
from wattmark.files.text import read_text

_RUN = re.compile(
    r"(?P<team>.*?)Frames per second:\s*(?P<fps>\S+?)(\s*,\s*imgNum:\s*(?P<images>[0-9]{1,12})\s*,\s*runtime:.*)?",
    re.IGNORECASE,
)
_LONGEST_LINE = 1000
_LARGEST_FIGURE = 1e9


def stem(name: str) -> str:
    return composed(name.rpartition(".")[0])


def require_format(given: str | None, own: str, option: str) -> None:
    """Ignoring the option would let a user believe that another format was read."""
    if given not in (None, own):
        raise InputError(f"{option}: these rules read only {own}, not {given!r}; leave the option out")


def named_folder(parent: Path, names: Sequence[str]) -> Path | None:
    """The first of these subfolders that exists, whatever its letter case."""
    return next((folder for name in names if (folder := child(parent, name)) and folder.is_dir()), None)


def image_folder(labels: Path, label_folders: Sequence[str], chosen: Path | None) -> Path:
    """Images lie beside their labels, unless the labels have a folder of their own next to one of images."""
    if chosen is not None:
        if not chosen.is_dir():
            raise InputError(f"{chosen}: --images must name a folder")
        return chosen
    labels = labels.resolve()
    apart = labels.name.lower() in label_folders
    return (named_folder(labels.parent, ("JPEGImages", "images")) if apart else None) or labels


class AnsweredImages:
    """The images that a set of results answers, each at most once."""

    def __init__(self, truth: DetectionTruth) -> None:
        self._images = truth.images
        self._next, self._ids_have_dots = 0, "." in "".join(truth.images)
        self._answered = bytearray(len(truth.images))
        self._only_video = truth.root.name if truth.sequences and truth.sequences[0] == truth.root.name else None

    def find(self, name: str) -> int | None:
        """An id, or a file name with any folders before it. The contest cuts a file name at its first dot."""
        # Answers mostly come in the dataset's order, and a large index is slow to build and to look in.
        if (
            self._next < len(self._images)
            and self._images[self._next] == name.rpartition(".")[0]
            and not self._ids_have_dots
        ):
            return self._next
        image = self._index.get(name)
        if image is not None or (image := self._index.get(name.rpartition(".")[0])) is not None:
            return image
        *folders, file = composed(name).strip().replace("\\", "/").split("/")
        if self._only_video and len(folders) == 1 and folders[0] != self._only_video and folders[0][-1:].isdigit():
            return None
        for short in (file, stem(file), file.partition(".")[0]):
            for candidate in ("/".join([*folders[-1:], short]), short):
                if candidate in self._index:
                    return self._index[candidate]
            if not folders and len(namesakes := self._by_stem.get(short, [])) == 1:
                return namesakes[0]
        return None

    def tick(self, name: str) -> int:
        """The image of this name. The caller adds the place to an error."""
        image = self.find(name)
        if image is None:
            if len(namesakes := self._by_stem.get(name.partition(".")[0], [])) > 1:
                example = self._images[namesakes[0]]
                raise InputError(f"{len(namesakes)} videos have a frame {name!r}; name the video too: {example}.jpg")
            raise InputError(f"the dataset has no image {name!r}; its images are {listed(self._images, 3)}")
        if self._answered[image]:
            raise InputError(f"{name!r} is answered twice; give each image one answer")
        self._answered[image], self._next = True, image + 1
        return image

    @property
    def answered(self) -> Flags:
        return np.array(self._answered, dtype=np.bool_)

    def left_out(self) -> list[str]:
        """The warning, if one is due."""
        missing = np.flatnonzero(~self.answered)
        if not len(missing):
            return []
        names = listed(self._images[image] for image in missing)
        return [f"the results leave out {len(missing):,} of {len(self._images):,} images, scored as misses: {names}"]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: image for image, name in enumerate(self._images)}

    @cached_property
    def _by_stem(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for image, name in enumerate(self._images):
            found.setdefault(name.rpartition("/")[2], []).append(image)
        return found


def reported_figure(value: str | float | None, what: str, place: Path | str, warnings: list[str]) -> float | None:
    """A positive figure. The official templates write 0 where nothing was measured, so that is no error."""
    if value is None or not str(value).strip():
        return None
    try:
        figure = float(value)
    except (ValueError, OverflowError):
        raise InputError(f"{place}: {what} {value!r} is not a number; write a decimal point and no unit") from None
    if 1 / _LARGEST_FIGURE < figure < _LARGEST_FIGURE:
        return figure
    warnings.append(f"the reported {what} of {figure:g} cannot be a measurement, and is taken as missing")
    return None


@dataclass(frozen=True)
class _Run:
    place: str
    team: str
    fps: str
    images: int | None


def logged_fps(folder: Path, images: int, warnings: list[str]) -> float | None:
    """The speed that `time/TEAM.txt` or `time/alltime.txt` gives for the per-image files in `xml/TEAM`."""
    folder = folder.resolve()
    xml = next((place for place in (folder, folder.parent) if place.name.lower() == "xml"), None)
    time = xml and child(xml.parent, "time")
    log = time and (child(time, f"{folder.name}.txt") or child(time, "alltime.txt"))
    if not xml or not log:
        return None
    runs = _runs(log)
    # A log that can only be this team's counts whatever the team called itself in it.
    only_team = len({run.team for run in runs}) == 1 and len(subfolders(xml)) <= 1
    if not only_team and log.stem.casefold() != folder.name.casefold():
        runs = [run for run in runs if run.team == folder.name.casefold()]
    if not runs:
        warnings.append(f"{log.name} has no line for {folder.name}, so the speed is unknown")
        return None
    last = runs[-1]
    if len(runs) > 1:
        warnings.append(f"{log.name} lists {len(runs):,} runs; the speed is the last one's")
    if last.images not in (None, images):
        warnings.append(f"{log.name} timed {last.images:,} images, and the results hold {images:,}")
    return reported_figure(last.fps, "speed", last.place, warnings)


def _runs(log: Path) -> list[_Run]:
    runs = []
    for number, line in enumerate(read_text(log).splitlines(), start=1):
        place = f"{log}, line {number}"
        if len(line) <= _LONGEST_LINE and (found := _RUN.fullmatch(line.strip())):
            images = int(found["images"]) if found["images"] else None
            runs.append(_Run(place, found["team"].strip().casefold(), found["fps"], images))
        elif "frames per" in line.lower():
            raise InputError(f"{place}: expected 'TEAM Frames per second: 24.5', found {line[:80]!r}")
    return runs
