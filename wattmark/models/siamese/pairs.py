"""Training pairs: a template and a search crop of one target, cut from two frames and disturbed at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from wattmark.core.columns import Floats
from wattmark.files.images import opened_image
from wattmark.models.siamese.designs import Design
from wattmark.models.siamese.labels import Labels, sampled_labels

MOST_FRAMES_APART = 100
OTHER_TARGET_SHARE, GREY_SHARE, BLURRED_SHARE = 0.2, 0.25, 0.2
# The largest shift, as a share of the template's side, and the largest change of scale along each axis.
TEMPLATE_JITTER, SEARCH_JITTER = (4 / 127, 0.05), (64 / 127, 0.18)
COLOUR_DEVIATIONS_RGB = (1.2, 2.5, 8.2)
_LUMA = (0.299, 0.587, 0.114)


@dataclass(frozen=True)
class Sightings:
    """The frames of one video in which its target can be seen."""

    files: Sequence[str]
    xywh: Floats


@dataclass(frozen=True)
class Pair:
    template: NDArray[np.uint8]
    """Rows x columns x colours, as is `search`."""
    search: NDArray[np.uint8]
    labels: Labels
    mask: NDArray[np.int8] | None
    """Over the search crop: 1 on the target and -1 off it."""


def mask_file(frame: str) -> Path:
    """The frame `SEQUENCE/00000001.jpg` may have a `SEQUENCE/masks/00000001.png`, which is 0 off the target."""
    return Path(frame).parent / "masks" / f"{Path(frame).stem}.png"


def draw_pair(design: Design, videos: Sequence[Sightings], random: np.random.Generator) -> Pair:
    first, other = random.integers(len(videos), size=2)
    second = other if random.random() < OTHER_TARGET_SHARE else first
    at = int(random.integers(len(videos[first].files)))
    frames = len(videos[second].files)
    near = (max(0, at - MOST_FRAMES_APART), min(frames, at + MOST_FRAMES_APART + 1))
    later = int(random.integers(*near) if first == second else random.integers(frames))

    grey = random.random() < GREY_SHARE
    window = _window(design, videos[first].xywh[at], design.template_side, TEMPLATE_JITTER, random)
    template = _cut(videos[first].files[at], window, design.template_side)
    file, xywh = videos[second].files[later], videos[second].xywh[later]
    window = _window(design, xywh, design.search_side, SEARCH_JITTER, random)
    search = _cut(file, window, design.search_side)
    if random.random() < BLURRED_SHARE:
        search = search.filter(ImageFilter.BoxBlur(tuple(random.uniform(0, design.template_side / 50, 2))))

    corners = (np.array([xywh[:2], xywh[:2] + xywh[2:]]) - window[0]) / (window[1] - window[0]) * design.search_side
    labels = sampled_labels(design, corners.ravel(), random, same_target=first == second)
    mask = None
    if design.masks and mask_file(file).exists():
        with opened_image(mask_file(file)) as image, opened_image(Path(file)) as frame:
            # A mask may be saved at another size than its frame.
            extent = window * image.size / frame.size
            cut = image.transform(search.size, Image.Transform.EXTENT, extent.ravel().tolist())
        mask = np.where(np.atleast_3d(np.asarray(cut))[..., :3].any(axis=2), 1, -1).astype(np.int8)
    return Pair(_coloured(design, template, grey, random), _coloured(design, search, grey, random), labels, mask)


def _window(
    design: Design, xywh: Floats, side: int, jitter: tuple[float, float], random: np.random.Generator
) -> Floats:
    """Its two corners in the frame."""
    size = xywh[2:]
    context = np.sqrt((size + size.mean()).prod())
    shift, stretch = random.uniform(-1, 1, (2, 2)) * np.array(jitter)[:, None]
    centre, reach = xywh[:2] + size / 2 + shift * context, context * side / design.template_side * (1 + stretch) / 2
    return np.array([centre - reach, centre + reach])


def _cut(file: str, window: Floats, side: int) -> Image.Image:
    with opened_image(Path(file)) as image:
        # A JPEG decodes several times faster at the smaller size that the crop needs.
        width, zoom = image.width, side / (window[1] - window[0]).min()
        image.draft("RGB", (int(width * zoom) + 1, int(image.height * zoom) + 1))
        window = window * image.width / width
        frame = image.convert("RGB")
    corner = np.floor(window[0])
    width, height = np.ceil(window[1] - corner).astype(int).tolist()
    mean_colour = frame.resize((16, 16), Image.Resampling.NEAREST).reduce(16).getpixel((0, 0))
    canvas = Image.new("RGB", (width, height), mean_colour)
    canvas.paste(frame, (-int(corner[0]), -int(corner[1])))
    return canvas.resize((side, side), Image.Resampling.BILINEAR, tuple((window - corner).ravel()))


def _coloured(design: Design, crop: Image.Image, grey: bool, random: np.random.Generator) -> NDArray[np.uint8]:
    mixing = np.column_stack([[_LUMA] * 3 if grey else np.eye(3), random.normal(0, COLOUR_DEVIATIONS_RGB)])
    pixels = np.asarray(crop.convert("RGB", tuple(mixing.ravel())))
    return pixels[..., ::-1] if design.origin == "pysot" else pixels
