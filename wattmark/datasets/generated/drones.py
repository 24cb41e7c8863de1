"""Seeded aerial scenes, each with one small target among clutter, in the flat layout of the DAC-SDC drone data."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from PIL import Image, ImageFilter

from wattmark.core.progress import Progress, silent
from wattmark.datasets.generated import scenery
from wattmark.files.writing import new_folder

WIDTH, HEIGHT = 640, 360
JPEG_QUALITY = 85

_LAND_TARGETS = (scenery.CAR, scenery.CAR, scenery.TRUCK, scenery.PERSON, scenery.PERSON)
_LAND_CLUTTER = (scenery.HOUSE, scenery.SHED, scenery.CONTAINER, scenery.PARASOL, scenery.ROCK)
_WATER_CLUTTER = (scenery.BUOY, scenery.BUOY, scenery.ROCK)
_SHADOW = (8, 10, 18)
_SHADOW_BY_ALPHA = [alpha * 2 // 5 for alpha in range(256)]

_LABEL = """\
<annotation>
  <filename>{}</filename>
  <size><width>{}</width><height>{}</height></size>
  <object>
    <name>{}</name>
    <bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>
  </object>
</annotation>
"""


def write_drone_scenes(folder: Path, count: int, seed: int, progress: Progress = silent) -> None:
    """Fill a vacant folder with 0.jpg, 0.xml and so on. A scene depends only on the seed and its number."""
    with new_folder(folder) as draft:
        for number in range(count):
            image, kind, inclusive_xyxy = draw_scene(Random(f"{seed}/{number}"))
            image.save(draft / f"{number}.jpg", quality=JPEG_QUALITY)
            (draft / f"{number}.xml").write_text(_LABEL.format(number, WIDTH, HEIGHT, kind, *inclusive_xyxy))
            progress("Drawing scenes", number + 1, count)


def draw_scene(random: Random) -> tuple[Image.Image, str, tuple[int, int, int, int]]:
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
