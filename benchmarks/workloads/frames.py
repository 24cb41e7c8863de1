"""52,500 small labelled frames, for runs in which the harness is the only thing at work."""

from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.workloads.boxes import scaled
from benchmarks.workloads.text import BNDBOX, annotation, save

WH = (32, 32)


def write(folder: Path, scale: float) -> None:
    rng, target = np.random.default_rng([0, 5]), f"\t\t<name>car</name>\n{BNDBOX.format(8, 8, 23, 23)}"
    for image in range(scaled(52_500, scale)):
        save(folder / f"{image}.xml", annotation(str(image), WH, [target]))
        Image.fromarray(rng.integers(0, 256, (*WH, 3), np.uint8)).save(folder / f"{image}.jpg")
