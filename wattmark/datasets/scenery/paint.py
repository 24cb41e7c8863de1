"""Colours and textures."""

import colorsys
from functools import cache
from random import Random

import numpy as np
from PIL import Image, ImageChops

Colour = tuple[int, int, int]
Point = tuple[float, float]

_GRAIN_SIZE = (1024, 768)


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
