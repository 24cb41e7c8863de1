"""A small, seeded tracking dataset in GOT-10k's layout, for the demo and for tests."""

from pathlib import Path

import numpy as np
from PIL import Image

from wattmark.core.columns import Floats
from wattmark.datasets.tracking.got10k import BOXES, COVER, LIST, META

WIDTH, HEIGHT = 320, 240
FRAMES = 30
CLASSES = ("kite", "kite", "cart", "boat", "boat")
FULLY_VISIBLE = 8


def write_tracking_scenes(folder: Path, seed: int) -> None:
    """Patterned targets that swerve, grow and shrink over mottled ground, in `folder/val`."""
    random = np.random.default_rng(seed)
    names = [f"Scene_Val_{number:06d}" for number in range(1, len(CLASSES) + 1)]
    for name, object_class in zip(names, CLASSES, strict=True):
        _write_sequence(folder / "val" / name, object_class, random)
    (folder / "val" / LIST).write_text("".join(f"{name}\n" for name in names))


def _write_sequence(folder: Path, object_class: str, random: np.random.Generator) -> None:
    folder.mkdir(parents=True)
    ground = _pattern(random, (12, 16), 70, 170).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)
    target = _pattern(random, (4, 4), 0, 256)
    xywh = _path(random)
    for number, (x, y, width, height) in enumerate(xywh.astype(int).tolist(), start=1):
        frame = ground.copy()
        frame.paste(target.resize((width, height), Image.Resampling.NEAREST), (x, y))
        frame.save(folder / f"{number:08d}.jpg", quality=90)
    np.savetxt(folder / BOXES, xywh, fmt="%.4f", delimiter=",")
    for name, label in ((COVER, FULLY_VISIBLE), ("absence.label", 0), ("cut_by_image.label", 0)):
        (folder / name).write_text(f"{label}\n" * FRAMES)
    (folder / META).write_text(f"[METAINFO]\nobject_class: {object_class}\nresolution: ({WIDTH}, {HEIGHT})\n")


def _pattern(random: np.random.Generator, cells: tuple[int, int], darkest: int, brightest: int) -> Image.Image:
    return Image.fromarray(random.integers(darkest, brightest, (*cells, 3), dtype=np.uint8))


def _path(random: np.random.Generator) -> Floats:
    """Whole-pixel boxes along a curve that stays inside the frame."""
    time = np.linspace(0, 1, FRAMES)[:, None]
    swerve = np.sin(random.uniform(2, 4, 2) * time + random.uniform(0, 2 * np.pi, 2))
    centre = np.array([WIDTH, HEIGHT]) * (0.5 + 0.25 * swerve)
    size = random.uniform(36, 56, 2) * np.exp(random.uniform(-0.45, 0.45, 2) * time)
    return np.hstack([centre - size / 2, size]).round()
