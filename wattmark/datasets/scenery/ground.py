"""The land and water under a scene."""

import math
from random import Random

from PIL import Image, ImageDraw

from wattmark.datasets.scenery.paint import Colour, Point, shaded, textured, varied

CROPS = ((96, 124, 62), (122, 138, 72), (74, 106, 58), (168, 154, 98), (132, 108, 78), (146, 146, 92))
DRY_GROUND = ((186, 166, 126), (164, 142, 106), (150, 148, 136), (138, 136, 96))
WATERS = ((42, 88, 112), (50, 112, 120), (58, 88, 84), (34, 64, 100))
SAND, ASPHALT, TRACK, MARKING = (200, 186, 148), (92, 92, 96), (168, 148, 114), (222, 220, 205)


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
