"""Small, seeded datasets of videos for the demo and for tests: in GOT-10k's layout, and in DroNet's."""

from pathlib import Path

import numpy as np
from PIL import Image

from wattmark.core.columns import Floats
from wattmark.datasets.navigation.dronet import COLLISION_ROWS, IMAGES, STEERING_ROWS
from wattmark.datasets.navigation.preprocessing import RESIZED_WH
from wattmark.datasets.tracking.got10k import BOXES, COVER, LIST, META

WIDTH, HEIGHT = RESIZED_WH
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


HORIZON = 90
BEND_FRAMES, APPROACH_FRAMES = 40, 20
SKY, VERGE, ROAD, OBSTACLE = 205, 95, 160, 35
COLLIDES_FROM_NEARNESS = 0.6

_ROW, _COLUMN = np.ogrid[:HEIGHT, :WIDTH]
_NEARNESS = (_ROW - HORIZON) / (HEIGHT - HORIZON)


def write_navigation_scenes(folder: Path, seed: int) -> None:
    """Two winding roads with steering labels, and three approaches to an obstacle, in `folder/testing`."""
    random = np.random.default_rng(seed)
    for number in (1, 2):
        turns = np.linspace(0, random.uniform(5, 9), BEND_FRAMES) + random.uniform(0, 2 * np.pi)
        bend = random.uniform(0.4, 0.7) * np.sin(turns)
        sequence = _write_frames(folder / "testing" / f"bends_{number}", bend, np.zeros(BEND_FRAMES), random)
        # No driver follows the road exactly.
        np.savetxt(sequence / STEERING_ROWS, bend + random.normal(0, 0.05, BEND_FRAMES), fmt="%.6f", header="angle")
    for number in (1, 2, 3):
        nearness = np.linspace(0.1, random.uniform(0.85, 1), APPROACH_FRAMES)
        bend = np.full(APPROACH_FRAMES, random.uniform(-0.2, 0.2))
        sequence = _write_frames(folder / "testing" / f"obstacle_{number}", bend, nearness, random)
        np.savetxt(sequence / COLLISION_ROWS, nearness >= COLLIDES_FROM_NEARNESS, fmt="%d")


def _write_frames(folder: Path, bend: Floats, nearness: Floats, random: np.random.Generator) -> Path:
    (folder / IMAGES).mkdir(parents=True)
    obstacle_width = random.uniform(70, 130)
    for index in range(len(bend)):
        scene = _scene(bend[index], nearness[index], obstacle_width)
        pixels = scene * random.uniform(0.9, 1.1) + random.integers(-12, 13, scene.shape)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / IMAGES / f"frame_{index + 1}.jpg", quality=85)
    return folder


def _scene(bend: float, obstacle_nearness: float, obstacle_width: float) -> Floats:
    """A positive bend turns left. Nearness runs from 0 at the horizon to 1 at the frame's lower edge."""
    middle = WIDTH / 2 - 130 * bend * (1 - _NEARNESS) ** 2
    ground = np.where(abs(_COLUMN - middle) < 6 + 80 * _NEARNESS, ROAD, VERGE)
    scene = np.where(_NEARNESS < 0, SKY, ground).astype(np.float64)
    foot = round(HORIZON + obstacle_nearness * (HEIGHT - 1 - HORIZON))
    centre, reach = round(middle[foot, 0]), round(obstacle_width * obstacle_nearness / 2)
    scene[foot - round(150 * obstacle_nearness) : foot, centre - reach : centre + reach] = OBSTACLE
    return scene
