"""A DAC-SDC dataset's images: finding their files, and ticking them off as results name them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from wattmark.core.columns import Flags
from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import InputError, listed
from wattmark.core.files import child


def stem(name: str) -> str:
    return name.rpartition(".")[0]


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


class Roll:
    """The images that a set of results answers, each at most once."""

    def __init__(self, truth: DetectionTruth) -> None:
        self._images = truth.images
        self._index = {name: image for image, name in enumerate(truth.images)}
        self._answered = bytearray(len(truth.images))
        self._only_video = truth.root.name if truth.sequences and truth.sequences[0] == truth.root.name else None

    def find(self, name: str) -> int | None:
        """An id, or a file name with any folders before it. The contest cuts a file name at its first dot."""
        image = self._index.get(name)
        if image is not None or (image := self._index.get(name.rpartition(".")[0])) is not None:
            return image
        *folders, file = name.strip().replace("\\", "/").split("/")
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
        self._answered[image] = True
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
        return [f"the results leave out {len(missing):,} of {len(self._images):,} images, each a miss: {names}"]

    @cached_property
    def _by_stem(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for image, name in enumerate(self._images):
            found.setdefault(name.rpartition("/")[2], []).append(image)
        return found
