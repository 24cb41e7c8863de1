"""Seeded aerial scenes, with small targets among clutter, in the flat layout of the DAC-SDC drone data."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from PIL import Image, ImageFilter

from wattmark.core.progress import Progress, silent
from wattmark.datasets.generated import scenery
from wattmark.files.writing import new_folder

WIDTH, HEIGHT = 640, 360
JPEG_QUALITY = 85

_Box = tuple[int, int, int, int]

_LAND_TARGETS = (scenery.CAR, scenery.CAR, scenery.TRUCK, scenery.PERSON, scenery.PERSON)
_LAND_CLUTTER = (scenery.HOUSE, scenery.SHED, scenery.CONTAINER, scenery.PARASOL, scenery.ROCK)
_WATER_CLUTTER = (scenery.BUOY, scenery.BUOY, scenery.ROCK)
_SHADOW = (8, 10, 18)
_SHADOW_BY_ALPHA = [alpha * 2 // 5 for alpha in range(256)]

_LABEL = """\
<annotation>
  <filename>{}</filename>
  <size><width>{}</width><height>{}</height></size>
{}</annotation>
"""
_OBJECT = """\
  <object>
    <name>{}</name>
    <bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>
  </object>
"""


def write_drone_scenes(folder: Path, count: int, seed: int, progress: Progress = silent, objects: int = 1) -> None:
    """Fill a vacant folder with 0.jpg, 0.xml and so on, each scene with 1 to `objects` targets.

    A scene depends only on the seed, its number and `objects`.
    """
    with new_folder(folder) as draft:
        for number in range(count):
            image, kind, inclusive_xyxy = draw_scene(Random(f"{seed}/{number}"))
            targets = [(kind, inclusive_xyxy)]
            targets += _add_targets(Random(f"{seed}/{number}/further"), image, kind, inclusive_xyxy, objects - 1)
            # Several objects make it a VOC label, which names the image's file and counts pixels from 1.
            name, origin = (number, 0) if objects == 1 else (f"{number}.jpg", 1)
            listing = "".join(_OBJECT.format(kind, *(side + origin for side in box)) for kind, box in targets)
            image.save(draft / f"{number}.jpg", quality=JPEG_QUALITY)
            (draft / f"{number}.xml").write_text(_LABEL.format(name, WIDTH, HEIGHT, listing))
            progress("Drawing scenes", number + 1, count)


def draw_scene(random: Random) -> tuple[Image.Image, str, _Box]:
    """The picture, the kind of its target, and the target's box in inclusive pixels."""
    afloat = random.random() < 0.22
    image = (scenery.water if afloat else scenery.land)(random, (WIDTH, HEIGHT))
    shadow_x, shadow_y = random.randint(-4, 4), random.randint(1, 4)
    design = scenery.BOAT if afloat else random.choice(_LAND_TARGETS)
    target = scenery.sprite(random, design)
    # A drone follows its target, which is therefore more often near the middle.
    left, top = round(random.triangular(0, WIDTH - target.width)), round(random.triangular(0, HEIGHT - target.height))
    right, bottom = left + target.width - 1, top + target.height - 1

    clear_of_target = [
        (sprite, x, y)
        for sprite, x, y in _clutter(random, afloat)
        if not (left - sprite.width < x <= right and top - sprite.height < y <= bottom)
    ]
    for sprite, x, y in [*clear_of_target, (target, left, top)]:
        image.paste(_SHADOW, (x + shadow_x, y + shadow_y), sprite.getchannel("A").point(_SHADOW_BY_ALPHA))
        image.paste(sprite, (x, y), sprite)
    return image.filter(ImageFilter.SMOOTH), design.name, (left, top, right, bottom)


def _add_targets(random: Random, image: Image.Image, kind: str, first: _Box, most: int) -> list[tuple[str, _Box]]:
    """Paint up to `most` further targets, none of which touches another."""
    targets = [(kind, first)]
    for _ in range(random.randint(0, most)):
        design = scenery.BOAT if kind == scenery.BOAT.name else random.choice(_LAND_TARGETS)
        sprite = scenery.sprite(random, design)
        left, top = random.randint(0, WIDTH - sprite.width), random.randint(0, HEIGHT - sprite.height)
        right, bottom = left + sprite.width - 1, top + sprite.height - 1
        if all(right < box[0] or box[2] < left or bottom < box[1] or box[3] < top for _, box in targets):
            image.paste(sprite.filter(ImageFilter.SMOOTH), (left, top), sprite)
            targets.append((design.name, (left, top, right, bottom)))
    return targets[1:]


def _clutter(random: Random, afloat: bool) -> Iterator[tuple[Image.Image, int, int]]:
    """Sprites with their top-left corners: copses, then loose objects."""

    def anywhere() -> tuple[int, int]:
        return random.randint(-20, WIDTH), random.randint(-20, HEIGHT)

    for _ in range(0 if afloat else random.randint(2, 7)):
        x, y = anywhere()
        for _ in range(random.randint(1, 12)):
            yield scenery.tree(random), x + random.randint(-50, 50), y + random.randint(-35, 35)
    for _ in range(random.randint(5, 12)):
        yield scenery.sprite(random, random.choice(_WATER_CLUTTER if afloat else _LAND_CLUTTER)), *anywhere()
