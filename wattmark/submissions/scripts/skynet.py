"""Runs a member of SkyNet's family: the likeliest box of an image or, for a network of many objects, all of them."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List, Optional, Sequence, Tuple, Union

import numpy as np
from PIL import Image

from .runtime import in_batches, open_session, settings, usable_cores
from .suppression import best_detections, corners

Answer = List[Dict[str, Any]]
Anchors = Sequence[Sequence[float]]

NEAREST = 0  # Pillow has moved the name between versions.
NMS_IOU = 0.45
LARGEST_LOG_SIZE = 8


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


def decode(
    output: Any,
    anchors_wh: Anchors,
    image_size: Tuple[int, int],
    classes: Sequence[str] = (),
    score_threshold: Optional[float] = None,
) -> Answer:
    """Boxes in the image's pixels. Without a threshold, the most confident cell's, neither rounded nor clipped."""
    rows, columns = output.shape[-2:]
    cells = output.reshape(len(anchors_wh), -1, rows, columns)
    confidence = cells[:, 4]
    if score_threshold is None:
        anchor, row, column = np.unravel_index([confidence.argmax()], confidence.shape)
    else:
        anchor, row, column = np.nonzero(_logistic(confidence) > score_threshold)
    raw = cells[anchor, :, row, column].astype(np.float64)
    cell_size = np.divide(image_size, (columns, rows))
    centres = (np.stack([column, row], axis=1) + _logistic(raw[:, :2])) * cell_size
    sizes = np.exp(np.minimum(raw[:, 2:4], LARGEST_LOG_SIZE)) * np.asarray(anchors_wh)[anchor] * cell_size
    xyxy, scores, labels = corners(centres, sizes), _logistic(raw[:, 4]), np.zeros(len(raw), int)
    if len(classes) > 1:
        logits = raw[:, 5:]
        labels, scores = logits.argmax(axis=1), scores / np.exp(logits - logits.max(axis=1)[:, None]).sum(axis=1)
    if score_threshold is not None:
        return best_detections(xyxy.clip(0, image_size * 2), scores, labels, classes, score_threshold, NMS_IOU)
    found = {"xyxy": xyxy[0].tolist(), "score": float(scores[0])}
    return [dict(found, label=classes[labels[0]]) if classes else found]


def _logistic(values: Any) -> Any:
    return (1 + np.tanh(values / 2)) / 2


class _Model:
    def __init__(
        self,
        model: Union[str, bytes],
        anchors_wh: Anchors,
        classes: Sequence[str] = (),
        score_threshold: Optional[float] = None,
        threads: Optional[int] = None,
        label: Optional[str] = None,
    ) -> None:
        """`label` is how a folder that an earlier release trained names its only class."""
        classes = [label] if label else classes
        self.session = open_session(model, threads)
        self.anchors_wh, self.classes, self.score_threshold = anchors_wh, classes, score_threshold
        source = self.session.get_inputs()[0]
        self.input_name = source.name
        self.height, self.width = source.shape[2:]
        # The runtime sets itself up on its first call, which should not be a timed one.
        self.find([Image.new("RGB", (self.width, self.height))])

    def find(self, images: Sequence[Image.Image]) -> List[Answer]:
        (outputs,) = self.session.run(None, {self.input_name: preprocess(images, self.width, self.height)})
        return [
            decode(output, self.anchors_wh, image.size, self.classes, self.score_threshold)
            for output, image in zip(outputs, images)
        ]


class Detector(_Model):
    """One stage after another, and one frame at a time unless the option `batch` asks for more."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        batch = settings().get("batch", 1)
        if batch > 1:
            self.detect_batch = in_batches(lambda images: self.find(list(map(Image.fromarray, images))), batch)

    def detect(self, image: Any) -> Answer:
        return self.find([Image.fromarray(image)])[0]


class PipelinedDetector(_Model):
    """Takes paths, and keeps several frames in flight so that reading, resizing, inference and decoding overlap.

    Each worker takes its frames through every stage. Pillow and onnxruntime release the interpreter lock, so this
    overlaps as a thread for each stage would, and no core waits for the slowest stage.
    """

    ACCELERATOR_BATCH = 8

    def __init__(
        self,
        model: Union[str, bytes],
        anchors_wh: Anchors,
        classes: Sequence[str] = (),
        score_threshold: Optional[float] = None,
    ) -> None:
        super().__init__(model, anchors_wh, classes, score_threshold, threads=1)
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
