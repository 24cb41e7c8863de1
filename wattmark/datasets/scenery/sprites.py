"""Things seen from the air, each drawn as a small transparent picture."""

from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Literal

from PIL import Image, ImageDraw

from wattmark.datasets.scenery.paint import Colour, paintwork, shaded, varied

_OVERSAMPLING = 2
_TREE_SHAPES = 24

GLASS, TYRE, WHITE = (30, 40, 52), (22, 22, 24), (232, 232, 226)
SKIN, WOOD, TILES = (205, 160, 125), (165, 125, 80), (164, 92, 68)

Part = tuple[Literal["box", "oval", "polygon"], Colour | Literal["paint", "dark", "light", "other"], tuple[float, ...]]
"""A shape, its colour, and its coordinates in percent of the sprite's width and height."""


@dataclass(frozen=True)
class Design:
    name: str
    length_px: tuple[float, float]
    """The range of its longer side."""
    aspect: float
    """Width over height."""
    parts: tuple[Part, ...]
    turn_degrees: float = 180


CAR = Design(
    "car",
    (30, 76),
    2.1,
    (
        ("box", TYRE, (13, 0, 28, 100)),
        ("box", TYRE, (68, 0, 83, 100)),
        ("polygon", "paint", (0, 18, 6, 5, 90, 5, 100, 25, 100, 75, 90, 95, 6, 95, 0, 82)),
        ("polygon", GLASS, (14, 20, 30, 13, 68, 13, 73, 50, 68, 87, 30, 87, 14, 80)),
        ("box", "light", (26, 22, 56, 78)),
    ),
)
TRUCK = Design(
    "truck",
    (48, 110),
    3.1,
    (
        ("box", TYRE, (8, 14, 92, 86)),
        ("box", "other", (0, 0, 72, 100)),
        ("box", "paint", (77, 5, 100, 95)),
        ("box", GLASS, (88, 12, 95, 88)),
    ),
)
BOAT = Design(
    "boat",
    (34, 96),
    2.7,
    (
        ("polygon", WHITE, (0, 10, 30, 0, 62, 2, 85, 22, 100, 50, 85, 78, 62, 98, 30, 100, 0, 90)),
        ("box", WOOD, (5, 22, 34, 78)),
        ("polygon", GLASS, (36, 18, 62, 18, 70, 50, 62, 82, 36, 82)),
        ("box", "paint", (32, 20, 56, 80)),
    ),
)
PERSON = Design(
    "person",
    (32, 84),
    0.42,
    (
        ("polygon", GLASS, (24, 52, 76, 52, 88, 100, 62, 100, 50, 68, 38, 100, 12, 100)),
        ("polygon", SKIN, (20, 22, 80, 22, 100, 56, 86, 58, 50, 24, 14, 58, 0, 56)),
        ("polygon", "paint", (18, 19, 82, 19, 92, 36, 76, 38, 76, 57, 24, 57, 24, 38, 8, 36)),
        ("oval", SKIN, (31, 2, 69, 20)),
        ("oval", TYRE, (30, 0, 70, 11)),
    ),
    turn_degrees=12,
)
HOUSE = Design(
    "house",
    (50, 120),
    1.5,
    (
        ("box", TILES, (0, 0, 100, 100)),
        ("polygon", shaded(TILES, 0.72), (0, 100, 25, 50, 75, 50, 100, 100)),
        ("polygon", shaded(TILES, 1.15), (0, 0, 25, 50, 75, 50, 100, 0)),
        ("box", (120, 100, 92), (60, 20, 68, 32)),
    ),
)
SHED = Design("shed", (20, 50), 1.4, (("box", "paint", (0, 0, 100, 100)), ("box", "dark", (0, 50, 100, 100))))
CONTAINER = Design(
    "container",
    (28, 64),
    2.4,
    (("box", "paint", (0, 0, 100, 100)), *(("box", "dark", (x, 8, x + 4, 92)) for x in range(8, 92, 13))),
)
PARASOL = Design(
    "parasol",
    (12, 28),
    1,
    (("oval", "paint", (0, 0, 100, 100)), ("polygon", WHITE, (30, 4, 70, 4, 30, 96, 70, 96))),
)
BUOY = Design("buoy", (8, 18), 1, (("oval", "paint", (0, 0, 100, 100)), ("oval", "light", (25, 20, 65, 60))))
ROCK = Design(
    "rock",
    (12, 44),
    1.3,
    (
        ("polygon", (112, 108, 100), (0, 45, 22, 5, 68, 0, 100, 40, 85, 90, 30, 100)),
        ("polygon", (158, 152, 140), (14, 42, 28, 12, 64, 10, 72, 48, 40, 66)),
    ),
)


def sprite(random: Random, design: Design) -> Image.Image:
    """One of its kind at a random size, colour and heading, cut to its outline."""
    length = random.uniform(*design.length_px) * _OVERSAMPLING
    aspect = design.aspect * random.uniform(0.9, 1.1)
    size = round(length * min(1, aspect)), round(length / max(1, aspect))
    paint = paintwork(random)
    colours = {"paint": paint, "dark": shaded(paint, 0.72), "light": shaded(paint, 1.15), "other": paintwork(random)}
    image = Image.new("RGBA", size)
    draw = ImageDraw.Draw(image)
    for shape, colour, percents in design.parts:
        points = [percent / 100 * size[index % 2] for index, percent in enumerate(percents)]
        pen = {"box": draw.rectangle, "oval": draw.ellipse, "polygon": draw.polygon}[shape]
        pen(points, colours[colour] if isinstance(colour, str) else colour)
    image = image.rotate(random.uniform(-1, 1) * design.turn_degrees, expand=True)
    return image.crop(image.getbbox()).reduce(_OVERSAMPLING)


def tree(random: Random) -> Image.Image:
    return _tree(random.randrange(_TREE_SHAPES))


@cache
def _tree(shape: int) -> Image.Image:
    random = Random(shape)
    side = random.randint(16, 52) * _OVERSAMPLING
    green = varied(random, (58, 92, 44), 0.35)
    image = Image.new("RGBA", (side, side))
    draw = ImageDraw.Draw(image)
    clumps = 70
    for clump in range(clumps):
        height = clump / clumps
        x, y = (side * (0.5 + random.triangular(-0.36, 0.36) * (1 - height / 3)) for _ in range(2))
        radius = side * (0.2 - 0.16 * height)
        colour = shaded(green, 0.6 + 0.7 * height + random.uniform(-0.12, 0.12))
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour)
    return image.reduce(_OVERSAMPLING)
