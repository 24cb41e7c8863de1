"""1,000 labelled frames of 640 x 360, as DAC-SDC's are."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.workloads.boxes import scaled
from benchmarks.workloads.text import BNDBOX, annotation, save

WH = (640, 360)


def pictures(wh: tuple[int, int], scale: float) -> Iterator[Image.Image]:
    """Soft noise, which takes about as long to decode as a photo, with another corner in each."""
    grain = np.random.default_rng([0, 6]).normal(128, 40, (wh[1] // 4, wh[0] // 4)).clip(0, 255).astype(np.uint8)
    picture = Image.fromarray(grain).resize(wh).convert("RGB")
    for number in range(scaled(1000, scale)):
        picture.paste((number % 256, number // 256, 0), (0, 0, 16, 16))
        yield picture


def write(folder: Path, scale: float) -> None:
    target = f"\t\t<name>car</name>\n{BNDBOX.format(100, 100, 150, 150)}"
    for number, picture in enumerate(pictures(WH, scale)):
        save(folder / f"{number}.xml", annotation(str(number), WH, [target]))
        picture.save(folder / f"{number}.jpg", quality=85)
