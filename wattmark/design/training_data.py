"""A dataset as training sees it: divided by whole videos, as examples, and with the head that suits its objects."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.progress import Progress
from wattmark.core.rules import ReadOptions
from wattmark.datasets import samples
from wattmark.datasets.detection.reader import read_truth
from wattmark.datasets.detection.splits import DatasetWithRegions, split_of
from wattmark.datasets.images import workload
from wattmark.models.skynet import Head, Network
from wattmark.models.training.examples import IGNORED, Example

ANCHORS = 3
IMAGES_MEASURED = 1000
RANKING_THRESHOLD, COUNTING_THRESHOLD = 0.01, 0.3
"""Average precision gains from doubtful boxes. The F1 of DAC-SDC's road scenes counts each as a mistake."""
ONE_VIDEO = (
    "all frames come from one video, and its end is used for validation, so the validation figures will be too high"
)


@dataclass(frozen=True)
class Labelled:
    """Some images of a dataset."""

    truth: DetectionTruth
    classes: tuple[str, ...]
    """Those that have an object to learn from, anywhere in the dataset."""
    one_object_each: bool
    """Of the whole dataset too."""

    @classmethod
    def read(cls, path: Path, options: ReadOptions) -> Self:
        truth = read_truth(path, options)
        if options.split is None and split_of(truth):
            # Left to itself, the reader takes the split that is scored, which a model must not have seen.
            truth = read_truth(path, replace(options, split="train"))
        boxes = truth.boxes
        if len(inverted := np.unique(boxes.image[(boxes.sizes < 0).any(axis=1)])):
            raise InputError(
                f"{truth.root}: {counted(len(inverted), 'image')} with a box whose minimum is above its maximum: "
                f"{listed(truth.images[image] for image in inverted)}; mend or remove them"
            )
        if one_box_each := np.array_equal(np.sort(boxes.image), np.arange(len(truth.images))):
            # The rules for one object an image count a difficult one too.
            truth = replace(truth, difficult=None)
        if not len(labels := np.unique(boxes.label[_counted(truth)])):
            raise InputError(f"{path}: has no object to learn from; those marked difficult or crowd do not count")
        one_each = one_box_each and bool(_counted(truth).all())
        return cls(samples.in_image_order(truth), tuple(truth.classes[label] for label in labels), one_each)

    def __len__(self) -> int:
        return len(self.truth.images)

    @cached_property
    def examples(self) -> list[Example]:
        truth = self.truth
        numbers = {name: number for number, name in enumerate(self.classes)}
        labels = np.array([numbers.get(name, IGNORED) for name in truth.classes])[truth.boxes.label]
        labels[~_counted(truth)] = IGNORED
        is_box = ~_outlines(truth)
        labels, image, xyxy = labels[is_box], truth.boxes.image[is_box], truth.boxes.xyxy[is_box]
        if isinstance(truth, DatasetWithRegions):
            # What was not labelled is no background.
            labels = np.concatenate([labels, np.full(len(truth.ignored), IGNORED)])
            image, xyxy = np.concatenate([image, truth.ignored.image]), np.concatenate([xyxy, truth.ignored.xyxy])
        rows = np.argsort(image, kind="stable")
        labels, xyxy = labels[rows], xyxy[rows] - truth.origin
        starts = np.searchsorted(image[rows], np.arange(len(self) + 1))
        return [
            Example(file, xyxy[start:stop], labels[start:stop], truth.format, truth.stated_wh(image))
            for image, (file, start, stop) in enumerate(zip(workload(truth).files, starts, starts[1:], strict=False))
        ]

    @cached_property
    def sha256(self) -> str:
        """Of the labels and the sizes of the files: quick, and the same wherever the dataset lies."""
        digest = hashlib.sha256(repr((self.truth.images, self.classes)).encode())
        for example in self.examples:
            digest.update(repr((example.xyxy.tolist(), example.labels.tolist(), example.file.stat().st_size)).encode())
        return digest.hexdigest()

    def check_images(self, progress: Progress) -> None:
        with Problems() as problems:
            for done, example in enumerate(self.examples, 1):
                with problems.noting():
                    example.check()
                progress("Checking images", done, len(self))

    def part(self, images: Indices) -> Self:
        """These images, in rising order."""
        return replace(self, truth=samples.of_images(self.truth, images.tolist()))

    def at_most(self, count: int) -> Self:
        """Spread evenly."""
        return self.part(np.unique(np.linspace(0, len(self) - 1, min(count, len(self))).round().astype(np.intp)))

    @property
    def is_one_video(self) -> bool:
        return len(set(self.truth.sequences or ())) == 1

    def divided(self, share: float, seed: int) -> tuple[Self, Self]:
        """The rest, and about this share kept out. A lone video is cut in time."""
        if len(self) < 2:
            raise InputError(f"{self.truth.root}: has too few images to keep some of them out of training")
        if self.is_one_video:
            kept_out = np.arange(len(self)) >= max(1, int(len(self) * (1 - share)))
        else:
            groups = self.truth.sequences or self.truth.images
            kept_out = np.isin(groups, validation_groups(groups, share, seed))
        if kept_out[self.truth.boxes.image[_counted(self.truth)]].all():
            raise InputError(
                f"{self.truth.root}: has too few objects: all of them are in the validation frames, and none is "
                "left for training"
            )
        return self.part(np.flatnonzero(~kept_out)), self.part(np.flatnonzero(kept_out))

    @cached_property
    def object_shares_wh(self) -> Floats:
        """The sizes of objects, as shares of their frames, from a sample of the images that have any."""
        sample = self.part(np.unique(self.truth.boxes.image[_counted(self.truth)])).at_most(IMAGES_MEASURED).examples
        boxes = [(example.xyxy[example.labels != IGNORED], example.size()) for example in sample]
        return np.concatenate([np.maximum(xyxy[:, 2:] - xyxy[:, :2], 1) / size for xyxy, size in boxes]).clip(max=1)

    def head_for(self, network: Network, *, with_classes: bool = True) -> Head:
        """For one object an image, the published anchors. For many, the usual shapes of small, middling and large."""
        if self.one_object_each:
            return Head(classes=self.classes if with_classes or len(self.classes) == 1 else ())
        sizes = np.log(self.object_shares_wh * network.grid[::-1])
        by_area = np.array_split(sizes[np.argsort(sizes.sum(axis=1))], min(ANCHORS, len(sizes)))
        anchors_wh = tuple(tuple(np.exp(group.mean(axis=0)).round(4).tolist()) for group in by_area)
        is_road = self.truth.format == "dac-sdc-road"
        return Head(anchors_wh, self.classes, COUNTING_THRESHOLD if is_road else RANKING_THRESHOLD)


def validation_groups(groups: tuple[str, ...], share: float, seed: int) -> list[str]:
    """Whole videos, since neighbouring frames are near copies: enough to reach the share of frames, but never all."""
    frames = Counter(groups)
    shuffled = list(np.random.default_rng(seed).permutation(sorted(frames)))
    # A video that is most of the data comes last, and so stays to be learned from.
    shuffled.sort(key=lambda name: frames[name] > max(share, 0.5) * len(groups))
    needed = int(np.searchsorted(np.cumsum([frames[name] for name in shuffled]) / len(groups), share)) + 1
    return shuffled[: min(needed, len(shuffled) - 1)]


def _counted(truth: DetectionTruth) -> Flags:
    """For each box, whether a detector is expected to find it."""
    flags = [flag for flag in (truth.difficult, truth.crowd) if flag is not None]
    return np.asarray(~np.any([_outlines(truth), *flags], axis=0))


def _outlines(truth: DetectionTruth) -> Flags:
    """Lanes and crosswalks, which no box can answer."""
    return np.array([bool(pieces) for pieces in truth.boxes.polygons or [None] * len(truth.boxes)], bool)
