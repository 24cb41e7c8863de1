"""Runs a member of SkyNet's family: one box an image, with no threshold, class or suppression."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List, Optional, Sequence, Tuple, Union

import numpy as np
from PIL import Image

from .runtime import open_session, usable_cores

Answer = List[Dict[str, Any]]
Anchors = Sequence[Sequence[float]]

NEAREST = 0  # Pillow has moved the name between versions.


def read_rgb(path: str) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def preprocess(images: Sequence[Image.Image], width: int, height: int) -> Any:
    """RGB images as one batch. The published weights lose IoU under any filter but the nearest neighbour."""
    batch = np.empty((len(images), 3, height, width), np.float32)
    for planes, image in zip(batch, images):
        planes[:] = np.asarray(image.resize((width, height), NEAREST)).transpose(2, 0, 1)
    batch *= 4 / 255
    batch -= 2
    return batch


def decode(output: Any, anchors_wh: Anchors, image_size: Tuple[int, int]) -> Answer:
    """The most confident cell's box, in the image's pixels, neither rounded nor clipped."""
    rows, columns = output.shape[-2:]
    cells = output.reshape(len(anchors_wh), 5, rows, columns)
    anchor, row, column = np.unravel_index(cells[:, 4].argmax(), (len(anchors_wh), rows, columns))
    raw = cells[anchor, :, row, column].astype(np.float64)
    logistic = (1 + np.tanh(raw / 2)) / 2
    cell_size = np.divide(image_size, (columns, rows))
    centre = np.add((column, row), logistic[:2]) * cell_size
    half = np.exp(raw[2:4]) * anchors_wh[anchor] * cell_size / 2
    return [{"xyxy": np.concatenate([centre - half, centre + half]).tolist(), "score": float(logistic[4])}]


class _Model:
    def __init__(
        self, model: Union[str, bytes], anchors_wh: Anchors, label: Optional[str] = None, threads: Optional[int] = None
    ) -> None:
        self.session = open_session(model, threads)
        self.anchors_wh, self.label = anchors_wh, label
        source = self.session.get_inputs()[0]
        self.input_name = source.name
        self.height, self.width = source.shape[2:]
        # The runtime sets itself up on its first call, which should not be a timed one.
        self.find([Image.new("RGB", (self.width, self.height))])

    def find(self, images: Sequence[Image.Image]) -> List[Answer]:
        (outputs,) = self.session.run(None, {self.input_name: preprocess(images, self.width, self.height)})
        answers = [decode(output, self.anchors_wh, image.size) for output, image in zip(outputs, images)]
        return [[dict(found, label=self.label) for found in answer] for answer in answers] if self.label else answers


class Detector(_Model):
    """One frame at a time, one stage after another."""

    def detect(self, image: Any) -> Answer:
        return self.find([Image.fromarray(image)])[0]


class PipelinedDetector(_Model):
    """Takes paths, and keeps several frames in flight so that reading, resizing, inference and decoding overlap.

    Each worker takes its frames through every stage. Pillow and onnxruntime release the interpreter lock, so this
    overlaps as a thread for each stage would, and no core waits for the slowest stage.
    """

    ACCELERATOR_BATCH = 8

    def __init__(self, model: Union[str, bytes], anchors_wh: Anchors) -> None:
        super().__init__(model, anchors_wh, threads=1)
        # An accelerator needs a batch to keep busy; on a CPU a batch only overflows the caches.
        on_cpu = self.session.get_providers()[0] == "CPUExecutionProvider"
        self.frames_per_call = 1 if on_cpu else self.ACCELERATOR_BATCH
        self.workers = ThreadPoolExecutor(usable_cores())

    def detect(self, path: str) -> Answer:
        return self.detect_batch([path])[0]

    def detect_batch(self, paths: Sequence[str]) -> List[Answer]:
        step = self.frames_per_call
        calls = [paths[start : start + step] for start in range(0, len(paths), step)]
        return [answer for answers in self.workers.map(self._read_and_find, calls) for answer in answers]

    def _read_and_find(self, paths: Sequence[str]) -> List[Answer]:
        return self.find([read_rgb(path) for path in paths])
