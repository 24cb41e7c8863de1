"""Draws a small dataset to try the plug-in on: noisy pictures, in a folder for each main colour."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

COLOURS = {
    "red": (200, 40, 40),
    "orange": (220, 130, 30),
    "yellow": (220, 210, 40),
    "green": (50, 170, 60),
    "cyan": (50, 190, 200),
    "blue": (40, 60, 200),
    "purple": (140, 50, 180),
    "grey": (128, 128, 128),
}

random = np.random.default_rng(0)
for number in range(80):
    name = list(COLOURS)[number % len(COLOURS)]
    pixels = COLOURS[name] + random.normal(0, 25, 3) + random.normal(0, 60, (48, 64, 3))
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{random.integers(10**8):08d}.png")
