"""Objects, and what a detector makes of them: hits, near misses, wrong classes, clutter and scores that tie."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from wattmark.core.columns import Floats, Indices
from wattmark.core.detection import Boxes

MIN_SIDE = 3.0


@dataclass(frozen=True)
class Scene:
    images: int
    classes: int
    objects_per_image: float
    detections_per_image: int
    wh: tuple[int, int]
    median_side: float


def scaled(count: int, scale: float) -> int:
    return max(round(count * scale), 10)


def clip(xyxy: Floats, wh: tuple[int, int]) -> Floats:
    low = np.clip(xyxy[:, :2], 1, np.array(wh) - MIN_SIDE)
    return np.hstack([low, np.clip(xyxy[:, 2:], low + MIN_SIDE, wh)])


def random_boxes(rng: Generator, count: int, wh: tuple[int, int], median_side: float) -> Floats:
    size = median_side * rng.lognormal(0, 0.9, (count, 1)) * rng.lognormal(0, 0.3, (count, 2))
    centre = rng.random((count, 2)) * wh
    return clip(np.hstack([centre - size / 2, centre + size / 2]), wh)


def jitter(rng: Generator, xyxy: Floats, spread: Floats) -> Floats:
    """Each edge moved by a normal step of `spread` times the box's own size."""
    return xyxy + rng.normal(size=xyxy.shape) * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2) * spread[:, np.newaxis]


def to_xywh(xyxy: Floats) -> Floats:
    return np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])


def random_labels(rng: Generator, count: int, classes: int) -> Indices:
    """Long-tailed: the first class dominates, as `person` does."""
    weight = 1 / np.arange(1, classes + 1) ** 0.7
    weight[0] *= 3
    return rng.choice(classes, count, p=weight / weight.sum())


def make_truth(rng: Generator, scene: Scene) -> Boxes:
    """Most objects of an image share a class, and many of those overlap."""
    counts = rng.geometric(1 / scene.objects_per_image, scene.images)
    counts[rng.random(scene.images) < 0.01] = 0
    image = np.repeat(np.arange(scene.images), counts)
    theme = random_labels(rng, scene.images, scene.classes)[image]
    other = random_labels(rng, len(image), scene.classes)
    label = np.where(rng.random(len(image)) < 0.65, theme, other)
    xyxy = random_boxes(rng, len(image), scene.wh, scene.median_side)
    neighbour = np.flatnonzero((np.diff(image) == 0) & (rng.random(len(image) - 1) < 0.2))
    xyxy[neighbour + 1] = jitter(rng, xyxy[neighbour], np.full(len(neighbour), 0.2))
    return Boxes(image, label, clip(xyxy, scene.wh))


def make_detections(rng: Generator, scene: Scene, truth: Boxes) -> tuple[Boxes, Floats]:
    """Each image's best boxes, and their scores to three decimals."""
    hits = np.flatnonzero(rng.random(len(truth)) < 0.85)
    echoes = np.repeat(hits, rng.poisson(7, len(hits)))
    source = np.concatenate([hits, echoes])
    spread = np.concatenate([rng.gamma(3, 0.02, len(hits)), rng.gamma(4, 0.06, len(echoes))])
    label = truth.label[source]
    confused = rng.random(len(source)) < np.minimum(spread, 0.3)
    label[confused] = random_labels(rng, int(confused.sum()), scene.classes)

    clutter = scene.images * scene.detections_per_image
    image = np.concatenate([truth.image[source], np.arange(clutter) % scene.images])
    label = np.concatenate([label, random_labels(rng, clutter, scene.classes)])
    near = jitter(rng, truth.xyxy[source], spread)
    xyxy = clip(np.vstack([near, random_boxes(rng, clutter, scene.wh, scene.median_side)]), scene.wh)
    score = np.concatenate([rng.beta(3, 1.5, len(hits)), rng.beta(1, 6, len(echoes)), rng.beta(0.6, 18, clutter)])

    order = np.lexsort((-score, image))
    place = np.arange(len(order)) - np.searchsorted(image[order], image[order])
    kept = order[place < scene.detections_per_image]
    return Boxes(image[kept], label[kept], xyxy[kept]), np.maximum(score[kept].round(3), 0.001)
