"""A workload's frames, made ready to run: checked, measured and hashed before any submission starts."""

import hashlib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from wattmark.core.errors import InputError, Problems
from wattmark.core.progress import Progress
from wattmark.core.tasks import Task, Workload
from wattmark.core.two_cores import read_each
from wattmark.files.images import ORIENTATION, eight_bit, opened_image
from wattmark.files.scratch import scratch_folder
from wattmark.files.text import read_bytes

MAX_FRAME_PIXELS = 80_000_000


@dataclass(frozen=True, slots=True)
class Frame:
    file: Path
    """What goes to the target: the dataset's file, or the crop that its benchmark prescribes."""
    suffix: str
    sha256: str
    source_sha256: str
    width: int
    height: int
    host_decodes: bool = False
    """Whether a pixel has more than 8 bits, or the file is a TIFF that some versions of Pillow turn."""


@dataclass(frozen=True)
class Frames:
    workload: Workload
    frames: list[Frame]

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256(repr(self.workload.clips).encode())
        for name, frame in zip(self.workload.ids, self.frames, strict=True):
            digest.update(f"{name!r}{frame.source_sha256}".encode())
        return digest.hexdigest()

    def resized_clips(self) -> list[str]:
        clips = ((clip.name, self.frames[clip.start : clip.stop]) for clip in self.workload.clips)
        return [name for name, frames in clips if len({(frame.width, frame.height) for frame in frames}) > 1]


@contextmanager
def open_frames(workload: Workload, progress: Progress) -> Iterator[Frames]:
    if not workload.files:
        raise InputError("the dataset has no frames to run")
    with scratch_folder() as folder:
        frames: list[Frame] = []
        for frame in read_each(partial(_ready, workload, folder), range(len(workload.files))):
            progress("Checking frames", len(frames), len(workload.files))
            frames.append(frame)
        yield Frames(workload, frames)


def _ready(workload: Workload, folder: Path, index: int) -> Frame:
    """Pixels that are not the file's own are saved in the folder."""
    from PIL import Image

    frame = _inspect(file := workload.files[index])
    pixels = workload.prepare(file) if workload.prepare else None
    if pixels is None and frame.host_decodes:
        with opened_image(file) as image:
            plain = eight_bit(image)
            pixels = np.asarray(plain if plain.mode == "L" else plain.convert("RGB"))
    if pixels is None:
        return frame
    Image.fromarray(pixels).save(crop := folder / f"{index}.png", compress_level=1)
    return _inspect(crop, frame.sha256)


def require_decodable(files: Iterable[Path]) -> None:
    """Before a failure is laid on a submission: a cut-off image shows only when it is decoded in full."""
    with Problems() as problems:
        for file in files:
            with problems.noting(), opened_image(file) as image:
                image.load()


def marked_xywh(width: int, height: int) -> tuple[int, int, int, int]:
    """Where a generated frame has its mark."""
    return width * 2 // 5, height * 2 // 5, width // 5, height // 5


def generated_frame(file: Path, width: int, height: int, seed: int = 0) -> Frame:
    """Soft blotches with a bright mark in the middle: something to look at that tells nothing about any dataset."""
    from PIL import Image

    blotches = np.random.default_rng(seed).integers(40, 200, (9, 16, 3), dtype=np.uint8)
    image = Image.fromarray(blotches).resize((width, height), Image.Resampling.BICUBIC)
    x, y, mark_width, mark_height = marked_xywh(width, height)
    image.paste((250, 60, 40), (x, y, x + mark_width, y + mark_height))
    if Image.registered_extensions().get(file.suffix) not in ("BMP", "JPEG", "PPM", "TIFF"):
        file = file.with_suffix(".png")
    image.save(file)
    return _inspect(file)


def generated_frames(task: Task, folder: Path, count: int) -> Frames:
    """Frames to try a submission on. Those of a video are all alike."""
    clips = task.generated_clips(count, marked_xywh(*task.trial_wh))
    frames = [generated_frame(folder / f"{index}.jpg", *task.trial_wh, 0 if clips else index) for index in range(count)]
    # Another Pillow may save them as other bytes, which is no reason to try a submission again.
    frames = [replace(frame, source_sha256="generated") for frame in frames]
    return Frames(Workload(tuple(map(str, range(count))), tuple(frame.file for frame in frames), clips), frames)


def _inspect(file: Path, source_sha256: str | None = None) -> Frame:
    data = read_bytes(file)
    sha256 = hashlib.sha256(data).hexdigest()
    # The limit below takes the place of Pillow's own warning about large images.
    with warnings.catch_warnings(action="ignore"), opened_image(file, data) as image:
        if image.width * image.height > MAX_FRAME_PIXELS:
            raise InputError(f"{file}: {image.width} x {image.height} is past the limit of {MAX_FRAME_PIXELS:,} pixels")
        is_odd = image.mode.startswith(("I", "F")) or (
            image.format == "TIFF" and image.getexif().get(ORIENTATION, 1) != 1
        )
        return Frame(file, file.suffix.lower(), sha256, source_sha256 or sha256, image.width, image.height, is_odd)
