"""Copying images into a dataset as JPEG files."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from wattmark.core.errors import Problems, counted, listed
from wattmark.core.orientation import turned_as_labelled
from wattmark.core.pictures import opened_image
from wattmark.core.progress import Progress
from wattmark.datasets.merging.pool import Picture

QUALITY = 95


def copy_images(pictures: Sequence[Picture], folder: Path, progress: Progress) -> list[str]:
    """Each picture takes its file's real size. Returns a warning where the labels stated another."""
    folder.mkdir()
    resized = []
    # Pillow lets other threads run while it decodes and encodes.
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        jobs = [(item, pool.submit(_copy, item, item.file, folder)) for item in pictures if item.file]
        with Problems() as problems:
            for done, (picture, job) in enumerate(jobs, start=1):
                with problems.noting():
                    if job.result() != (picture.wh or job.result()):
                        resized.append(picture.original_name)
                    picture.wh = job.result()
                progress("Copying images", done, len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)
    if not resized:
        return []
    return [f"the labels of {counted(len(resized), 'image')} state another size, so check the boxes: {listed(resized)}"]


def _copy(picture: Picture, file: Path, folder: Path) -> tuple[int, int]:
    """A JPEG file is copied as it is, so that it loses nothing, unless it must be turned."""
    target = folder / f"{picture.name}.jpg"
    with opened_image(file) as stored:
        image = turned_as_labelled(stored, picture.format, picture.wh) or stored
        size, is_jpeg = image.size, image.format in ("JPEG", "MPO")
        # A thumbnail is enough to show that a JPEG file is whole.
        image.draft(None, (1, 1))
        image.load()
        converted = None if is_jpeg else _eight_bit_rgb(image)
    if converted is None:
        shutil.copyfile(file, target)
    else:
        converted.save(target, quality=QUALITY, subsampling=0)
    return size


def _eight_bit_rgb(image: Image.Image) -> Image.Image:
    # Pillow would clip 16-bit grey to white.
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGB")
