"""Pictures of nothing in particular, with the statistics of photographs: edges at every scale, and muted colours."""

from functools import cache

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from wattmark.core.columns import Floats

SIDE = 256
PATTERNS = 600
_OPPONENT_COLOURS = np.array([[1, 0.1, -1.1], [0.5, -0.5, 0.4]])


def colour(random: Generator, vividness: float) -> Floats:
    """Most of the world lies near grey, and varies more from orange to blue than from green to purple."""
    return np.asarray(random.uniform(15, 235) + random.laplace(0, vividness, 2) @ _OPPONENT_COLOURS)


def outline(random: Generator) -> Floats:
    """The corners of a box, an oval, a blob or a shard that fills the square from -1 to 1."""
    kind = random.random()
    if kind < 0.25:
        points = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) + random.normal(0, 0.1, (4, 2))
    else:
        corners = 20 if kind < 0.8 else int(random.integers(5, 10))
        angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)[:, None]
        waves = random.normal(0, 0.03 if kind < 0.5 else 0.13, 4) * np.sin(
            np.arange(2, 6) * angles + random.uniform(0, 7, 4)
        )
        points = np.hstack([np.cos(angles), np.sin(angles)]) * (1 + waves.sum(axis=1, keepdims=True))
    return np.asarray(2 * (points - points.min(axis=0)) / np.ptp(points, axis=0) - 1)


def texture(random: Generator, size: tuple[int, int], base: Floats, contrast: float) -> Image.Image:
    """A part of one of the patterns, in new colours around `base`."""
    extent = np.array(size) / max(size) * min(SIDE, max(size) * np.exp(random.uniform(-0.8, 1)))
    corner = random.uniform(0, 1, 2) * (SIDE - extent) * 0.999
    part = _pattern(int(random.integers(PATTERNS))).resize(
        size, Image.Resampling.BILINEAR, (*corner, *(corner + extent))
    )
    tints = random.normal(0, random.uniform(0, 0.35), (3, 3))
    mixing = contrast * (random.choice([-1, 1]) * np.eye(3)[random.integers(3)] + tints)
    return part.convert("RGB", tuple(np.column_stack([mixing, base - 128 * mixing.sum(axis=1)]).ravel()))


def mottle(random: Generator, size: tuple[int, int], cells: int, strength: float) -> Image.Image:
    """Smooth noise around middle grey."""
    levels = random.normal(128, strength, (cells, cells)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(levels).resize(size, Image.Resampling.BICUBIC).convert("RGB")


@cache
def _pattern(number: int) -> Image.Image:
    """Fallen leaves: many small shapes and a few large ones, each hiding those before it."""
    random = np.random.default_rng(number)
    image = Image.new("RGB", (SIDE, SIDE), (128, 128, 128))
    draw = ImageDraw.Draw(image)
    shapes = [outline(random) for _ in range(3)]
    smallest, stretch = np.exp(random.uniform(1, 3)), random.uniform(0, 1.2)
    heading, disorder = random.choice([0, random.uniform(0, np.pi)]), random.choice([0.03, 2])
    for leaf in range(int(random.uniform(0.2, 1) * 6000 / smallest**1.3)):
        radii = min(90, smallest / np.sqrt(1 - random.random())) * np.exp(random.normal(0, stretch) * np.array([1, -1]))
        points = (shapes[leaf % 3] * radii) @ [1, 1j] * np.exp(1j * random.normal(heading, disorder))
        points = points.view(float).reshape(-1, 2) + random.uniform(0, SIDE, 2)
        levels = random.normal(128, 45) + random.normal(0, 25, 3)
        draw.polygon(points.ravel().tolist(), tuple(levels.astype(int).tolist()))
    if random.random() < 0.2:
        # Fences, stripes and brickwork.
        spacing, slant = int(random.integers(6, 40)), random.choice([0, random.normal(0, 100)])
        for x in range(-SIDE, 2 * SIDE, spacing):
            draw.line((x, 0, x + slant, SIDE), (200, 200, 200), 1 + spacing // 4)
        image = image.rotate(90 * int(random.integers(2)))
    for cells in (5, 20, 90):
        image = ImageChops.overlay(image, mottle(random, image.size, cells, random.uniform(0, 22)))
    return image.filter(ImageFilter.GaussianBlur(random.exponential(0.5)))
