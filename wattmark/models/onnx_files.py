"""Work on a finished ONNX graph: reading it, counting its size, and folding its batch norm for fixed-point hardware."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from wattmark.core.errors import CutShortError, InputError
from wattmark.files.text import read_bytes
from wattmark.models.graph import BatchNorm, Convolution, fold
from wattmark.models.layers import read_layers
from wattmark.models.operators import inner_nodes
from wattmark.models.shapes import input_shapes

_DEFAULT_EPSILON = 1e-5

DEAD_WEIGHT = 1e-15


def read_onnx(path: Path, shown_as: str | None = None) -> onnx.ModelProto:
    """Without the weights that it keeps in other files."""
    try:
        model = onnx.load_model_from_string(read_bytes(path))
    except DecodeError:
        model = onnx.ModelProto()
    graph = model.graph
    nodes = [each for node in graph.node for each in (node, *inner_nodes(node))]
    texts = [text for node in nodes for text in (node.name, node.op_type, node.domain, *node.input, *node.output)]
    texts += [tensor.name for tensor in graph.input] + [opset.domain for opset in model.opset_import]
    # Protobuf gives bytes for text that is damaged.
    if not (nodes and graph.input and graph.output and model.opset_import) or bytes in map(type, texts):
        raise CutShortError(f"{shown_as or path}: is not an ONNX file, or has been cut short; export it again")
    return model


def stated_wh(model: onnx.ModelProto) -> list[int] | None:
    """The input's size as Ultralytics notes it, which is height first."""
    stated = next((note.value for note in model.metadata_props if note.key == "imgsz"), "")
    sides = re.findall("[0-9]{1,9}", str(stated))
    return [int(sides[-1]), int(sides[0])] if sides else None


def external_names(model: onnx.ModelProto) -> list[str]:
    entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
    return sorted({os.path.normpath(str(entry.value)) for entry in entries if entry.key == "location"})


def external_files(model: onnx.ModelProto, path: Path) -> dict[str, Path]:
    """Those in which the model at this path keeps its weights, by the name that it knows each by."""
    names = external_names(model)
    for name in names:
        inside = os.path.isfile(path.parent / name) and not name.startswith(("/", "../"))
        if not inside or not (path.parent / name).resolve().is_relative_to(path.parent.resolve()):
            raise InputError(f"{path}: keeps its weights in {name!r}, which is not a file in its folder; copy it there")
    return {name: path.parent / name for name in names}


def count_parameters(model: onnx.ModelProto) -> int:
    """Learned values. Those that several layers share count once."""
    return sum(layer.parameters for layer in read_layers(model, {}))


def count_macs(model: onnx.ModelProto, input_wh: Sequence[int] | None = None) -> int:
    """Multiply-accumulates of the convolutions and matrix products in one call, or a ValueError if that is open."""
    layers = read_layers(model, input_shapes(model, input_wh))
    if unknown := [layer.name for layer in layers if layer.macs is None]:
        raise ValueError(f"the MACs of {unknown[0]} are not known before it runs")
    return sum(layer.macs or 0 for layer in layers)


def count_readers(graph: onnx.GraphProto) -> Counter[str]:
    """How often each tensor is used, as a node's input or as an output of the graph."""
    return Counter([name for node in graph.node for name in node.input] + [output.name for output in graph.output])


def without_batch_norm(original: onnx.ModelProto) -> onnx.ModelProto:
    """The same function. A batch norm joins the convolution that feeds it alone, or else becomes a depthwise 1x1."""
    model = onnx.ModelProto()
    model.CopyFrom(original)
    graph = model.graph
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    producers = {node.output[0]: node for node in graph.node}
    readers = count_readers(graph)

    for node in [node for node in graph.node if node.op_type == "BatchNormalization"]:
        source, target = node.input[0], node.output[0]
        gamma, beta, mean, variance = (values[name] for name in node.input[1:])
        epsilon = next((attribute.f for attribute in node.attribute if attribute.name == "epsilon"), _DEFAULT_EPSILON)
        norm = BatchNorm(gamma, beta, mean, variance, epsilon)
        names = [f"{target}.folded_kernel", f"{target}.folded_bias"]

        feeder = producers.get(source)
        if feeder is not None and feeder.op_type == "Conv" and readers[source] == 1:
            convolution = Convolution(*(values[name] for name in feeder.input[1:]))
            feeder.input[1:] = names
            feeder.output[0] = target
            graph.node.remove(node)
        else:
            convolution = Convolution(np.ones((len(gamma), 1, 1, 1)))
            node.CopyFrom(helper.make_node("Conv", [source, *names], [target], group=len(gamma)))
        folded = fold(convolution, norm)
        for name, value in zip(names, (folded.kernel, folded.bias), strict=True):
            graph.initializer.append(numpy_helper.from_array(np.asarray(value, np.float32), name))

    readers = count_readers(graph)
    for tensor in [tensor for tensor in graph.initializer if not readers[tensor.name]]:
        graph.initializer.remove(tensor)
    return model


def without_dead_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Weight decay leaves values too small to change an answer, whose denormal products slow a CPU many times over."""
    cleaned = onnx.ModelProto()
    cleaned.CopyFrom(model)
    for tensor in cleaned.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            values = numpy_helper.to_array(tensor)
            tensor.CopyFrom(numpy_helper.from_array(values * (np.abs(values) > DEAD_WEIGHT), tensor.name))
    return cleaned
