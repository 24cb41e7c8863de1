"""The ways in which detectors lay out their outputs: telling which one a file has, and reading boxes from each."""

from typing import Any, Callable, Dict, List, NamedTuple, Sequence, Tuple

import numpy as np

from .suppression import corners

Candidates = Tuple[Any, Any, Any]
"""Corners, in the input's pixels or as fractions of it; scores; and class numbers."""
Outputs = Dict[str, Any]
"""By name, in the file's order, for one frame and without the batch's axis."""

END_TO_END = "end-to-end"
_NOT_ANSWERS = ("raw_", "anchor", "multiclass", "num_")


class Layout(NamedTuple):
    read: Callable[[Outputs], Candidates]
    resize: str
    pixels: str = "0..1"
    suppressed: bool = True
    clipped: bool = False


def _best_class(xyxy: Any, by_class: Any) -> Candidates:
    return xyxy, by_class.max(axis=1), by_class.argmax(axis=1)


def _first(outputs: Outputs) -> Any:
    return next(iter(outputs.values()))


def _yolov4(outputs: Outputs) -> Candidates:
    boxes, by_class = list(outputs.values())[:2]
    return _best_class(boxes[:, 0], by_class)


def _yolov5(outputs: Outputs) -> Candidates:
    rows = _first(outputs)
    return _best_class(corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:5] * rows[:, 5:])


def _yolov8(outputs: Outputs) -> Candidates:
    rows = _first(outputs).T
    return _best_class(corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:])


def _end_to_end(outputs: Outputs) -> Candidates:
    rows = _first(outputs)
    return rows[:, :4], rows[:, 4], np.rint(rows[:, 5]).astype(int)


def _rt_detr(outputs: Outputs) -> Candidates:
    rows = _first(outputs)
    xyxy = corners(rows[:, :2], rows[:, 2:4])
    if rows.shape[1] == 6 and _whole(rows[:, 5]):
        return xyxy, rows[:, 4], rows[:, 5].astype(int)
    return _best_class(xyxy, rows[:, 4:])


def _detr(outputs: Outputs) -> Candidates:
    logits, boxes = _logits_and_boxes(outputs)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    # The last class stands for no object.
    return _best_class(corners(boxes[:, :2], boxes[:, 2:]), odds[:, :-1] / odds.sum(axis=1, keepdims=True))


def _logits_and_boxes(outputs: Outputs) -> List[Any]:
    names = sorted(list(outputs)[:2], key=lambda name: ("box" in name, outputs[name].shape[-1:] == (4,)))
    return [outputs[name] for name in names]


def _labelled(outputs: Outputs) -> Candidates:
    """Boxes, labels and scores, in any order. Where a count comes too, the rows after it are padding."""
    boxes, columns = _boxes_and_columns(outputs)
    counts = (values for name, values in outputs.items() if values.size == 1 and name not in columns)
    count = int(next(counts, np.array(len(boxes))).item())
    columns = {name: values[:count] for name, values in columns.items()}

    def is_labels(name: str) -> Tuple[bool, ...]:
        named = ("label" in name or "class" in name) and "score" not in name
        return columns[name].dtype.kind != "f", named, "score" not in name, _whole(columns[name])

    labels = max(columns, key=is_labels)
    scores = next(values for name, values in columns.items() if name != labels)
    return boxes[:count], scores, np.rint(columns[labels]).astype(int)


def _boxes_and_columns(outputs: Outputs) -> Tuple[Any, Outputs]:
    answers = {name: values for name, values in outputs.items() if not any(part in name for part in _NOT_ANSWERS)}
    boxes = next((values for values in answers.values() if values.shape[1:] == (4,)), None)
    return boxes, {name: one for name, one in answers.items() if boxes is not None and one.shape == boxes.shape[:1]}


def _tensorflow(outputs: Outputs) -> Candidates:
    yxyx, scores, labels = _labelled(outputs)
    return yxyx[:, [1, 0, 3, 2]], scores, labels


def _whole(values: Any) -> bool:
    return bool((values == np.rint(values)).all())


LAYOUTS = {
    "yolov4": Layout(_yolov4, "stretch", suppressed=False, clipped=True),
    "yolov5": Layout(_yolov5, "letterbox", suppressed=False, clipped=True),
    "yolov8": Layout(_yolov8, "letterbox", suppressed=False, clipped=True),
    END_TO_END: Layout(_end_to_end, "letterbox", clipped=True),
    "rt-detr": Layout(_rt_detr, "stretch"),
    "detr": Layout(_detr, "stretch", "imagenet"),
    "boxes": Layout(_labelled, "stretch"),
    "tensorflow": Layout(_tensorflow, "stretch", "-1..1"),
}


def find_layout(model: str, outputs: Outputs, classes: int, stated: str, channels_last: bool) -> str:
    """The one layout that these outputs fit, or an error that says what to correct."""
    shapes = [values.shape for values in outputs.values()]
    patterns: Dict[str, List[Sequence[Any]]] = {
        "yolov4": [("N", 1, 4), ("N", classes)],
        "yolov5": [("N", 5 + classes)],
        "yolov8": [(4 + classes, "N")],
        END_TO_END: [("N", 6)],
        "rt-detr": [("N", 6 if shapes[0][1:] == (6,) else 4 + classes)],
        "detr": [("N", classes + 1), ("N", 4)],
        "boxes": [("N", 4), ("N",), ("N",)],
        "tensorflow": [("N", 4), ("N",), ("N",)],
    }
    if len(_boxes_and_columns(outputs)[1]) == 2:
        fitting = [stated if stated in ("boxes", "tensorflow") else "tensorflow" if channels_last else "boxes"]
    elif len(shapes) > 1 and all(map(fits, map(np.shape, _logits_and_boxes(outputs)), patterns["detr"])):
        fitting = ["detr"]
    else:
        # The last two share their shapes with others, and so need more evidence.
        tried = ["yolov4", "yolov5", "yolov8", *({stated} & {END_TO_END, "rt-detr"})]
        fitting = [
            name for name in tried if len(shapes) >= len(patterns[name]) and all(map(fits, shapes, patterns[name]))
        ]
        # Class numbers in the last column give it away, even with the shape of a YOLOv5 of one class.
        if fits(shapes[0], ("N", 6)) and np.isin(_first(outputs)[:, 5], range(classes)).all():
            is_as_stated = stated in fitting and stated != "yolov5"
            return stated if is_as_stated else END_TO_END
    gives = f"{model} gives {' and '.join(shape_text((1, *shape)) for shape in shapes)}"
    if not stated and len(fitting) != 1:
        raise ValueError(
            f"{gives}, which with {classes} classes fits {' and '.join(fitting) or 'no layout'}; "
            "give the options layout and classes, or export the model with its boxes decoded"
        )
    if stated and stated not in fitting:
        wanted = " and ".join(shape_text((1, *shape)) for shape in patterns[stated])
        raise ValueError(
            f"{gives}, but layout {stated} with {classes} classes means {wanted}; correct the options layout or "
            "classes, or export the model with its boxes decoded"
        )
    return stated or fitting[0]


def fits(shape: Sequence[Any], pattern: Sequence[Any]) -> bool:
    """An axis of the pattern that is not a number may have any length."""
    return len(shape) == len(pattern) and all(not isinstance(b, int) or a == b for a, b in zip(shape, pattern))


def shape_text(shape: Sequence[Any]) -> str:
    return " x ".join(map(str, shape))
