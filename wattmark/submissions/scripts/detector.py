"""Runs a detector's ONNX or TFLite file as its exporter's own predictor would."""

from itertools import groupby
from typing import Any, Dict, List, Optional, Sequence, Union

import numpy as np

from .fitting import Fitted, fit, scaled
from .layouts import LAYOUTS, Outputs, find_layout, fits, shape_text
from .runtime import TENSORRT, in_batches, is_tflite, open_session, settings
from .suppression import best_detections

Answer = List[Dict[str, Any]]

BACKGROUND_NAMES = ("background", "__background__", "???", "n/a")
DETR_SIZE = (1333, 800)
TRIAL_FRAME = np.zeros((224, 320, 3), np.uint8)
# Some exports give fractions of the input. A few of those pass this, and few boxes in pixels end short of it.
LARGEST_FRACTION = 2
_TYPES = {"float": np.float32, "double": np.float64}


class Detector:
    def __init__(
        self,
        model: str,
        classes: Sequence[str],
        score_threshold: float,
        nms_iou: float,
        input_size: Union[int, Sequence[int], None] = None,
        layout: str = "",
        resize: str = "",
        pixels: str = "",
        first_label: Optional[int] = None,
        stride: int = 0,
    ) -> None:
        self._session = open_session(model)
        self._input, *self._masks = sorted(self._session.get_inputs(), key=lambda tensor: "mask" in tensor.name)
        shape = [axis if isinstance(axis, int) and axis > 0 else None for axis in self._input.shape]
        self._channels_last, self._batched = shape[-1] == 3, len(shape) == 4
        sides = (shape[-3:-1] if self._channels_last else shape[-2:])[::-1]
        size = [input_size] * 2 if isinstance(input_size, int) else input_size or (sides if all(sides) else None)
        fixed_batch = shape[0] if self._batched else 1
        batch = settings().get("batch", fixed_batch or 1)
        if size and not fits(size, sides):
            raise ValueError(
                f"{model} takes frames of {shape_text(sides)}, and input_size is {shape_text(size)}; "
                "for other sizes, export it at that size, or with dynamic axes"
            )
        if batch > (fixed_batch or batch):
            raise ValueError(f"{model} takes batches of {fixed_batch}, not {batch}; export it with a free batch axis")
        # TensorRT would compile again, on the clock, for each new shape.
        compiles = self._session.get_providers()[0] == TENSORRT
        self._least_batch = fixed_batch or (batch if compiles else 1)
        self._stride = 0 if any(sides) or compiles or batch > 1 else stride

        self._pixels = "0..255"
        (trial,) = self._run([fit(TRIAL_FRAME, size, "stretch")])
        name = find_layout(model, trial, len(classes) + (first_label or 0), layout, self._channels_last)
        self._layout, self._smooth = LAYOUTS[name], name == "detr"
        self._size = size or (DETR_SIZE if name == "detr" else None)
        if self._size is None and name not in ("boxes", "tensorflow"):
            raise ValueError(f"{model} does not state its input_size; give --option input_size=640")
        self._resize = resize or ("keep-shape" if name == "detr" and not any(sides) else self._layout.resize)
        self._pixels = pixels or self._usual_pixels(name, trial)
        if first_label is None and name in ("boxes", "tensorflow"):
            # 0 is the background, except in TFLite's own suppression, which leaves that out.
            first_label = (0 if is_tflite(model) else 1) - (classes[0].lower() in BACKGROUND_NAMES)
        self._names = _Names(enumerate(classes, first_label or 0))
        self._score_threshold, self._nms_iou = score_threshold, 1 if self._layout.suppressed else nms_iou
        if batch > 1:
            self.detect_batch = in_batches(self._find, batch)

    def detect(self, image: Any) -> Answer:
        return self._find([image])[0]

    def _find(self, images: Sequence[Any]) -> List[Answer]:
        fitted = [fit(image, self._size, self._resize, stride=self._stride, smooth=self._smooth) for image in images]
        alike = (list(group) for _, group in groupby(fitted, lambda one: one.planes.shape))
        outputs = [one for group in alike for one in self._run(group)]
        return list(map(self._answer, images, fitted, outputs))

    def _run(self, frames: List[Fitted]) -> List[Outputs]:
        """An export with a fixed batch gets the first frame again for the rest."""
        batch = np.stack([one.planes for one in frames + frames[:1] * (self._least_batch - len(frames))])
        count, _, height, width = batch.shape
        kind = _type_of(self._input)
        if self._pixels != "0..255" or kind != np.uint8:
            batch = scaled(batch, self._pixels)
            batch = batch if getattr(self._input, "quantised", False) else batch.astype(kind, copy=False)
        batch = np.ascontiguousarray(batch.transpose(0, 2, 3, 1)) if self._channels_last else batch
        feed = {self._input.name: batch if self._batched else batch[0]}
        for mask in self._masks:
            shape = [axis if isinstance(axis, int) else own for axis, own in zip(mask.shape, (count, height, width))]
            feed[mask.name] = np.ones(shape, _type_of(mask))
        values = [one.astype(np.float32) if one.dtype == np.float16 else one for one in self._session.run(None, feed)]
        # torchvision's outputs are for one frame, and have no axis for the batch.
        if sum(one.ndim == 1 for one in values) > 1:
            if count > 1:
                raise ValueError("this export answers for one frame at a time; leave out the option batch")
            values = [one[None] for one in values]
        names = [tensor.name.lower() for tensor in self._session.get_outputs()]
        return [{name: one[at] for name, one in zip(names, values)} for at in range(len(frames))]

    def _answer(self, image: Any, fitted: Fitted, outputs: Outputs) -> Answer:
        xyxy, scores, labels = self._layout.read(outputs)
        ends = xyxy[scores > self._score_threshold, 2:]
        if 2 * np.count_nonzero(ends > LARGEST_FRACTION) < ends.size:
            xyxy = xyxy * np.tile(fitted.planes.shape[:0:-1], 2)
        xyxy = (xyxy - fitted.offset) * fitted.scale
        found = best_detections(xyxy, scores, labels, self._names, self._score_threshold, self._nms_iou)
        # Only now, since clipping makes boxes at the edge overlap more than they did.
        for one in found if self._layout.clipped else ():
            one["xyxy"] = [min(max(edge, 0), most) for edge, most in zip(one["xyxy"], image.shape[1::-1] * 2)]
        return found

    def _usual_pixels(self, layout: str, outputs: Outputs) -> str:
        if _type_of(self._input) == np.uint8 and (layout == "tensorflow" or not getattr(self._input, "quantised", 0)):
            return "0..255"
        # MLPerf's SSD, unlike torchvision's models, leaves normalising to its caller.
        return "imagenet" if list(outputs) == ["bboxes", "labels", "scores"] else self._layout.pixels


class _Names(Dict[int, str]):
    def __missing__(self, label: int) -> str:
        return f"label {label}, which has no name: see the options classes and first_label"


def _type_of(tensor: Any) -> Any:
    name = tensor.type[len("tensor(") : -1]
    return _TYPES.get(name) or np.dtype(name)
