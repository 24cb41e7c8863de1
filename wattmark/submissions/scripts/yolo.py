"""Runs a YOLO-style ONNX file that a manifest describes: RGB / 255 in, decoded boxes out."""

import math
from typing import Any, Dict, List, Sequence, Tuple

import numpy as np

from .resizing import resized_in_fixed_point
from .runtime import open_session
from .suppression import best_detections, corners

END_TO_END = "end-to-end"
LETTERBOX_GREY = 114
# Some exports give fractions of the input. Candidates in pixels never all lie this close to the corner.
LARGEST_FRACTION = 2


class Yolo:
    def __init__(
        self,
        model: str,
        input_size: Sequence[int],
        classes: Sequence[str],
        score_threshold: float,
        nms_iou: float,
        layout: str = "",
        resize: str = "",
    ) -> None:
        self._session = open_session(model)
        self._layout, self._classes = layout, classes
        self._score_threshold, self._nms_iou = score_threshold, nms_iou
        self._size = np.array(input_size)
        self._input = self._session.get_inputs()[0]
        batch = self._input.shape[0]
        self._blank = np.full(
            (batch if isinstance(batch, int) and batch > 0 else 1, 3, input_size[1], input_size[0]),
            LETTERBOX_GREY / 255,
            np.float16 if self._input.type == "tensor(float16)" else np.float32,
        )
        self._check_shapes(model)
        self._resize = resize or ("stretch" if self._layout == "yolov4" else "letterbox")

    def detect(self, image: Any) -> List[Dict[str, Any]]:
        image_size = np.array(image.shape[1::-1])
        fitted = self._size
        if self._resize == "letterbox":
            fitted = np.maximum(np.rint(image_size * np.min(self._size / image_size)), 1).astype(int)
        (width, height), (left, top) = fitted, (self._size - fitted) // 2
        batch = self._blank.copy()
        batch[0, :, top : top + height, left : left + width] = resized_in_fixed_point(image, width, height) / 255

        xyxy, scores, classes = self._candidates(self._run(batch))
        if np.abs(xyxy).max(initial=0) <= LARGEST_FRACTION:
            xyxy = xyxy * np.tile(self._size, 2)
        xyxy = (xyxy - [left, top, left, top]) * np.tile(image_size / fitted, 2)
        nms_iou = math.inf if self._layout == END_TO_END else self._nms_iou
        found = best_detections(xyxy, scores, classes, self._classes, self._score_threshold, nms_iou)
        # Only now, since clipping makes boxes at the edge overlap more than they did.
        limits = image_size.tolist() * 2
        return [dict(one, xyxy=[min(max(edge, 0), most) for edge, most in zip(one["xyxy"], limits)]) for one in found]

    def _run(self, batch: Any) -> List[Any]:
        """The outputs for the first frame. An export with a fixed batch gets blanks for the rest."""
        return [np.asarray(output[:1], np.float32) for output in self._session.run(None, {self._input.name: batch})]

    def _candidates(self, outputs: List[Any]) -> Tuple[Any, Any, Any]:
        """Corners in the network's pixels, scores and class numbers."""
        rows = outputs[0][0].T if self._layout == "yolov8" else outputs[0][0]
        if self._layout == END_TO_END:
            return rows[:, :4], rows[:, 4], rows[:, 5].astype(int)
        if self._layout == "yolov4":
            xyxy, by_class = rows[:, 0] * np.tile(self._size, 2), outputs[1][0]
        else:
            xyxy = corners(rows[:, :2], rows[:, 2:4])
            by_class = rows[:, 4:5] * rows[:, 5:] if self._layout == "yolov5" else rows[:, 4:]
        return xyxy, by_class.max(axis=1), by_class.argmax(axis=1)

    def _check_shapes(self, model: str) -> None:
        if not _fits(self._blank.shape, self._input.shape):
            raise ValueError(
                f"{model} takes {_text(self._input.shape)}, but input_size = [width, height] in submission.toml "
                f"means {_text(self._blank.shape)}"
            )
        count = len(self._classes)
        layouts: Dict[str, List[Sequence[Any]]] = {
            "yolov4": [(1, "N", 1, 4), (1, "N", count)],
            "yolov5": [(1, "N", 5 + count)],
            "yolov8": [(1, 4 + count, "N")],
            END_TO_END: [(1, "N", 6)],
        }
        outputs = self._run(self._blank)
        shapes = [output.shape for output in outputs]
        # Class numbers in the last column give it away, even with the shape of a YOLOv5 of one class.
        if _fits(shapes[0], layouts[END_TO_END][0]) and np.isin(outputs[0][0, :, 5], range(count)).all():
            self._layout = self._layout if self._layout == "yolov8" and shapes[0][1] == 4 + count else END_TO_END
        fitting = [
            name for name, wanted in layouts.items() if len(shapes) >= len(wanted) and all(map(_fits, shapes, wanted))
        ]
        fitting = [name for name in fitting if name != END_TO_END or self._layout == END_TO_END]
        if not self._layout and len(fitting) != 1:
            raise ValueError(
                f"{model} gives {' and '.join(map(_text, shapes))}, which with {count} classes fits "
                f"{' and '.join(fitting) or 'no layout'}; give the options layout and classes"
            )
        self._layout = self._layout or fitting[0]
        wanted = layouts[self._layout]
        if self._layout not in fitting:
            raise ValueError(
                f"{model} gives {' and '.join(map(_text, shapes))}, but layout {self._layout} with {count} classes "
                f"means {' and '.join(map(_text, wanted))}; correct layout or classes in submission.toml, "
                "or export the model with its boxes decoded"
            )


def _fits(shape: Sequence[int], pattern: Sequence[Any]) -> bool:
    """An axis of the pattern that is not a number may have any length."""
    return len(shape) == len(pattern) and all(not isinstance(b, int) or a == b for a, b in zip(shape, pattern))


def _text(shape: Sequence[Any]) -> str:
    return " x ".join(map(str, shape))
