"""What generated aerial scenes are drawn from: colours, the land and water, and the things on them."""

import colorsys
import math
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Literal

import numpy as np
from PIL import Image, ImageChops, ImageDraw

Colour = tuple[int, int, int]
Point = tuple[float, float]

_GRAIN_SIZE = (1024, 768)

CROPS = ((96, 124, 62), (122, 138, 72), (74, 106, 58), (168, 154, 98), (132, 108, 78), (146, 146, 92))
DRY_GROUND = ((186, 166, 126), (164, 142, 106), (150, 148, 136), (138, 136, 96))
WATERS = ((42, 88, 112), (50, 112, 120), (58, 88, 84), (34, 64, 100))
SAND, ASPHALT, TRACK, MARKING = (200, 186, 148), (92, 92, 96), (168, 148, 114), (222, 220, 205)


def shaded(colour: Colour, factor: float) -> Colour:
    red, green, blue = (min(255, round(level * factor)) for level in colour)
    return red, green, blue


def varied(random: Random, colour: Colour, spread: float = 0.15) -> Colour:
    red, green, blue = (round(level * random.uniform(1 - spread / 3, 1 + spread / 3)) for level in colour)
    return shaded((red, green, blue), random.uniform(1 - spread, 1 + spread))


def paintwork(random: Random) -> Colour:
    """The colour of something man-made. Targets and clutter share it, so that colour alone gives nothing away."""
    saturation = random.uniform(0.45, 0.85) if random.random() < 0.7 else random.uniform(0, 0.1)
    red, green, blue = colorsys.hsv_to_rgb(random.random(), saturation, random.uniform(0.55, 0.95))
    return round(255 * red), round(255 * green), round(255 * blue)


def textured(random: Random, image: Image.Image) -> Image.Image:
    """The RGB image, mottled at every scale from pebbles to patches of damp."""
    left, top = (random.randrange(whole - part) for whole, part in zip(_GRAIN_SIZE, image.size, strict=True))
    return ImageChops.overlay(image, _grain().crop((left, top, left + image.width, top + image.height)))


@cache
def _grain() -> Image.Image:
    random, (width, height) = Random(0), _GRAIN_SIZE
    grain = np.full((height, width), 128.0)
    for cell, strength in ((1, 0.09), (2, 0.09), (4, 0.07), (16, 0.07), (64, 0.12)):
        size = width // cell, height // cell
        octave = Image.frombytes("L", size, random.randbytes(size[0] * size[1]))
        grain += strength * (np.asarray(octave.resize(_GRAIN_SIZE, Image.Resampling.BICUBIC)) - 127.5)
    return Image.fromarray(grain.astype(np.uint8)).convert("RGB")


class _Plan:
    """Draws in coordinates that are centred on the picture and turned to the drone's heading."""

    def __init__(self, random: Random, image: Image.Image) -> None:
        self.draw = ImageDraw.Draw(image)
        self.reach = math.ceil(math.hypot(*image.size) / 2)
        self._centre = complex(*image.size) / 2
        heading = random.uniform(0, math.tau)
        self._turn = complex(math.cos(heading), math.sin(heading))

    def _placed(self, points: list[Point]) -> list[Point]:
        turned = (complex(*point) * self._turn + self._centre for point in points)
        return [(point.real, point.imag) for point in turned]

    def area(self, points: list[Point], colour: Colour) -> None:
        self.draw.polygon(self._placed(points), colour)

    def line(self, points: list[Point], colour: Colour, width: int) -> None:
        self.draw.line(self._placed(points), colour, width)

    def band(self, middle: list[Point], colour: Colour, width: float) -> None:
        self.area([(x, y - width / 2) for x, y in middle] + [(x, y + width / 2) for x, y in reversed(middle)], colour)

    def winding(self, random: Random, offset: float) -> list[Point]:
        """A gentle curve right across the picture."""
        swing, length, phase = random.uniform(0, 36), random.uniform(110, 260), random.uniform(0, math.tau)
        return [(x, offset + swing * math.sin(x / length + phase)) for x in range(-self.reach, self.reach + 14, 14)]


def land(random: Random, size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", size)
    plan = _Plan(random, image)
    _fields(random, plan, CROPS if random.random() < 0.7 else DRY_GROUND)
    for _ in range(random.randint(1, 2)):
        _road(random, _Plan(random, image))
    return textured(random, image)


def water(random: Random, size: tuple[int, int]) -> Image.Image:
    colour = varied(random, random.choice(WATERS))
    image = Image.new("RGB", size, colour)
    plan = _Plan(random, image)
    for _ in range(500):
        x, y = (random.uniform(-plan.reach, plan.reach) for _ in range(2))
        wave = [(x, y), (x + random.uniform(4, 14), y - 2), (x + random.uniform(16, 30), y)]
        plan.line(wave, shaded(colour, random.uniform(0.8, 1.4)), random.randint(1, 2))
    if random.random() < 0.6:
        shore = plan.winding(random, random.uniform(200, 280))
        grass = varied(random, random.choice(CROPS))
        for inland, ground in ((-26, shaded(colour, 1.25)), (-4, MARKING), (0, varied(random, SAND)), (44, grass)):
            plan.band([(x, y + inland + plan.reach / 2) for x, y in shore], ground, plan.reach)
    return textured(random, image)


def _fields(random: Random, plan: _Plan, palette: tuple[Colour, ...]) -> None:
    top = -plan.reach
    while top < plan.reach:
        left, bottom = -plan.reach, top + random.randint(110, 280)
        while left < plan.reach:
            right = left + random.randint(130, 340)
            colour = varied(random, random.choice(palette))
            corners: list[Point] = [(left, top), (right, top), (right, bottom), (left, bottom)]
            plan.area(corners, colour)
            if random.random() < 0.5:
                for y in range(top, bottom, random.randint(6, 12)):
                    plan.line([(left, y), (right, y)], shaded(colour, 0.88), 2)
            plan.line([*corners, corners[0]], shaded(colour, 0.7), 3)
            left = right
        top = bottom


def _road(random: Random, plan: _Plan) -> None:
    middle = plan.winding(random, random.uniform(-130, 130))
    if random.random() < 0.3:
        plan.band(middle, varied(random, TRACK), random.uniform(14, 28))
        return
    width = random.uniform(44, 76)
    asphalt = varied(random, ASPHALT, 0.2)
    for colour, margin in ((TRACK, 10), (asphalt, 0), (MARKING, -5), (asphalt, -8)):
        plan.band(middle, colour, width + margin)
    for start in range(0, len(middle) - 1, 3):
        plan.line(middle[start : start + 2], MARKING, 2)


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
