"""Tiny ONNX files with the inputs and outputs of YOLO exports."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def write_graph(path, nodes, constants, outputs, size, dtype=np.float32, batch="batch"):
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        nodes,
        "yolo",
        [helper.make_tensor_value_info("images", kind, [batch, 3, size[1], size[0]])],
        [helper.make_tensor_value_info(name, kind, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(value, dtype), name) for name, value in constants.items()],
    )
    path.write_bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=7).SerializeToString()
    )


def write_fixed_answer(path, layout, xyxy, class_scores, size, dtype=np.float32, batch="batch"):
    """A network that always finds these boxes, given in its own pixels."""
    xyxy, class_scores = np.array(xyxy, float), np.array(class_scores)
    centred = np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])
    objectness = np.sqrt(class_scores.max(axis=1, keepdims=True))
    outputs = {
        "yolov4": [(xyxy / [*size, *size])[:, None], class_scores],
        "yolov5": [np.hstack([centred, objectness, class_scores / objectness])],
        "yolov8": [np.hstack([centred, class_scores]).T],
        "end-to-end": [np.column_stack([xyxy, class_scores.max(axis=1), class_scores.argmax(axis=1)])],
    }[layout]
    constants = {
        f"value{index}": np.stack([output] * (batch if isinstance(batch, int) else 1))
        for index, output in enumerate(outputs)
    }
    nodes = [helper.make_node("Identity", [name], [f"{name}.out"]) for name in constants]
    write_graph(path, nodes, constants, [node.output[0] for node in nodes], size, dtype, batch)


def write_colour_meter(path, size):
    """A YOLOv8 whose one box has the mean red, green and blue of its input as the scores of three classes."""
    nodes = [
        helper.make_node("ReduceMean", ["images"], ["columns"], axes=[2], keepdims=0),
        helper.make_node("ReduceMean", ["columns"], ["colour"], axes=[2]),
        helper.make_node("Concat", ["box", "colour"], ["output0"], axis=1),
    ]
    write_graph(path, nodes, {"box": [[[size[0] / 2], [size[1] / 2], [8], [8]]]}, ["output0"], size)


def noted(path, **notes):
    model = onnx.load(path)
    helper.set_model_props(model, notes)
    onnx.save(model, path)
    return path
