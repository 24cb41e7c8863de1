"""Generated videos in GOT-10k's layout, varied enough that a tracker which learns from them can follow real things.

A target is a jointed figure of textured parts. It turns, bends and changes its light among look-alikes, before
a moving camera, and other things pass in front of it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from wattmark.core.columns import Floats
from wattmark.core.progress import Progress, silent
from wattmark.datasets.generated.textures import colour, mottle, outline, texture
from wattmark.datasets.tracking.got10k import BOXES, COVER, LIST, META
from wattmark.files.writing import new_folder

FRAME_WH = (224, 192)
_WORLD_WH = (384, 320)
_CANVAS = 128
_RADIUS = 30
"""Of a figure's body on its canvas, which leaves room for the limbs."""
_PLAIN_LIGHT = np.ones(3)


class _Wander:
    """Some values that drift smoothly, each within about -1 to 1, as time goes from 0 to 1."""

    def __init__(self, random: Generator, values: int, pace: float = 1) -> None:
        self._speeds, self._phases = random.uniform(2, 8, (2, values)) * pace, random.uniform(0, 7, (2, values))

    def __call__(self, time: float) -> Floats:
        return np.asarray(np.sin(self._speeds * time + self._phases).sum(axis=0) * 0.6)


@dataclass(frozen=True)
class _Part:
    points: Floats
    """As complex numbers, from the joint."""
    joint: complex
    swing: float
    skin: Image.Image


class _Figure:
    def __init__(self, random: Generator) -> None:
        vividness, limbs = random.uniform(2, 26), int(random.choice([0, 0, 1, 2, 3, 4, 5]))
        skins = [
            texture(random, (_CANVAS, _CANVAS), colour(random, vividness), np.exp(random.uniform(-2, 0.3)))
            for _ in range(random.integers(1, 4))
        ]
        body = outline(random) @ [1, 1j] * _RADIUS * (random.uniform(0.6, 1) if limbs else 1.3)
        self._parts = [_Part(body, 0, 0, skins[0])]
        for _ in range(limbs):
            joint = random.choice(body) * random.uniform(0.4, 0.8)
            limb = (outline(random) + np.array([0.7, 0])) @ [random.uniform(8, 20), 1j * random.uniform(4, 14)]
            heading = np.exp(1j * (np.angle(joint) + random.normal(0, 0.5)))
            self._parts.append(_Part(limb * heading, joint, random.uniform(0, 0.7), skins[random.integers(len(skins))]))
        for _ in range(random.integers(4)):
            marking = outline(random) @ (random.uniform(3, 18, 2) * [1, 1j])
            self._parts.append(_Part(marking, random.choice(body) * random.uniform(0, 0.6), 0.2, skins[-1]))
        self._softness, self._roll = random.choice([0, 0.1, 0.3]) * random.random(), random.exponential(4)
        self._pose = _Wander(random, 6 + len(self._parts), pace=1.5)
        self._shades = [mottle(random, (_CANVAS, _CANVAS), 4, random.uniform(5, 35)) for _ in range(2)]

    def drawn(self, time: float, turn: float, gains_rgb: Floats = _PLAIN_LIGHT) -> Image.Image:
        """Cut to its outline."""
        pose = self._pose(time)
        picture, cover = Image.new("RGB", (_CANVAS, _CANVAS)), Image.new("L", (_CANVAS, _CANVAS))
        slide = (self._roll * pose[:2]).astype(int).tolist()
        for part, angle in zip(self._parts, pose[6:], strict=True):
            points = part.joint + part.points * np.exp(1j * part.swing * angle)
            bend = complex(*pose[2:4]) * points.imag**2 + complex(*pose[4:6]) * points.real * points.imag
            points = points + self._softness * bend / _RADIUS + _CANVAS / 2 * (1 + 1j)
            mask = Image.new("L", cover.size)
            ImageDraw.Draw(mask).polygon(points.view(float).tolist(), 255)
            picture.paste(ImageChops.offset(part.skin, *slide), mask=mask)
            cover.paste(255, mask=mask)
        picture = _lit(ImageChops.overlay(picture, Image.blend(self._shades[0], self._shades[1], time)), gains_rgb)
        picture.putalpha(cover)
        picture = picture.rotate(turn)
        return picture.crop(picture.getbbox())


def _world(random: Generator) -> Image.Image:
    vividness = random.uniform(2, 18)
    world = texture(random, _WORLD_WH, colour(random, vividness), np.exp(random.uniform(-1.5, 0.4)))
    for _ in range(random.integers(0, 30)):
        width, height = np.exp(random.uniform(2, 5.3, 2)).astype(int).tolist()
        mask = Image.new("L", (width, height))
        ImageDraw.Draw(mask).polygon(((outline(random) + 1) / 2 * mask.size).ravel().tolist(), 255)
        patch = texture(random, mask.size, colour(random, vividness), np.exp(random.uniform(-2, 0.4)))
        world.paste(patch, tuple((random.random(2) * _WORLD_WH - np.array(mask.size) / 2).astype(int).tolist()), mask)
    return world


def _place(frame: Image.Image, sprite: Image.Image, centre: Floats, size: Floats, softness: float = 1) -> Floats:
    """Returns the box. A soft sprite is out of focus, so that sharpness gives no target away."""
    size = size.round().clip(min=4)
    corner = (centre - size / 2).round()
    for width, height in np.ceil([size / softness, size]).astype(int).tolist():
        sprite = sprite.resize((width, height), Image.Resampling.BILINEAR)
    frame.paste(sprite, (int(corner[0]), int(corner[1])), sprite)
    return np.concatenate([corner, size])


def _write_video(folder: Path, frames: int, random: Generator) -> None:
    world, target, other = _world(random), _Figure(random), _Figure(random)
    size = random.uniform(22, 52) * np.exp(np.clip(random.normal(0.08, 0.3), -0.6, 0.65) * np.array([-1, 1]))
    turning = random.choice([5, 15, 60]) * random.random()
    growing, stretching = random.uniform(0, 0.35), random.choice([0.05, 0.15, 0.3]) * random.random()
    panning, lighting = random.choice([0.1, 1, 1]), random.exponential(0.12)
    # A face on a body, or a rider on a horse: what moves with the target is not always part of it.
    bearer = other.drawn(0, 0) if random.random() < 0.3 else None
    bearer_size = size * random.uniform(1, 2.4, 2)
    bearer_offset = (size + bearer_size) * 0.38 * np.array([random.normal(0, 0.4), random.choice([1, 1, -1])])
    passers = [
        (
            (target if random.random() < 0.15 else other).drawn(random.random(), random.uniform(0, 360)),
            size * np.exp(random.normal(-0.1, 0.3, 2)),
            _Wander(random, 2),
            random.random() < 0.3,
        )
        for _ in range(random.integers(0, 4))
    ]
    wander, looseness = _Wander(random, 13), random.uniform(0.88, 1.08, 2)
    softness = max(1, random.uniform(0, 2.4))
    blur, quality = random.exponential(0.3), int(random.integers(35, 95))
    grain = random.normal(128, random.exponential(2.5), (*FRAME_WH[::-1], 1)).clip(0, 255).astype(np.uint8)
    noise = Image.fromarray(grain[..., 0]).convert("RGB")

    folder.mkdir(parents=True)
    middle, boxes = np.array(FRAME_WH) / 2, []
    for number, time in enumerate(np.linspace(0, 1, frames).tolist(), start=1):
        place, pan, (zoom, growth, stretch, turn, light, glow), tint = np.split(wander(time), [2, 4, 10])
        view = 2 * middle * (1 + 0.15 * panning * zoom)
        corner = (_WORLD_WH - view) * (0.5 + 0.4 * panning * pan)
        frame = world.resize(FRAME_WH, Image.Resampling.BILINEAR, (*corner, *(corner + view)))
        centre, scale = middle * (1 + 0.5 * place), np.exp(growing * growth + stretching * stretch * np.array([1, -1]))
        for sprite, extent, path, in_front in passers:
            if not in_front:
                _place(frame, sprite, middle * (1 + 0.8 * path(time)), extent)
        if bearer:
            _place(frame, bearer, centre + bearer_offset * scale, bearer_size * scale, softness)
        lit = target.drawn(time, turning * turn, np.exp(lighting * (glow + 0.2 * tint)))
        box = _place(frame, lit, centre, size * scale, softness)
        for sprite, extent, path, in_front in passers:
            if in_front:
                _place(frame, sprite, centre + 1.3 * size * path(time), extent * 0.7)
        frame = _lit(frame.filter(ImageFilter.BoxBlur(blur)), np.exp(lighting * (light - 0.2 * tint)))
        frame = ImageChops.add(frame, ImageChops.offset(noise, *random.integers(200, size=2).tolist()), offset=-128)
        frame.save(folder / f"{number:08d}.jpg", quality=quality)
        boxes.append([*(box[:2] + box[2:] * (1 - looseness) / 2), *(box[2:] * looseness)])
    np.savetxt(folder / BOXES, boxes, fmt="%.2f", delimiter=",")
    (folder / COVER).write_text("8\n" * frames)
    (folder / META).write_text(f"[METAINFO]\nobject_class: figure\nresolution: {FRAME_WH}\n")


def _lit(image: Image.Image, gains_rgb: Floats) -> Image.Image:
    return image.convert("RGB", tuple((np.eye(3, 4) * gains_rgb[:, None]).ravel()))


def write_videos(out: Path, count: int, frames: int, seed: int, progress: Progress = silent) -> None:
    """One split. Fewer frames show the same events with longer gaps between them."""
    names = [f"Generated_{number:06d}" for number in range(1, count + 1)]
    with new_folder(out) as folder:
        for number, name in enumerate(names, start=1):
            _write_video(folder / name, frames, np.random.default_rng([seed, number]))
            progress("Drawing videos", number, count)
        (folder / LIST).write_text("".join(f"{name}\n" for name in names))
