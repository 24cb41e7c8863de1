"""Work on a finished ONNX graph: counting its size, and folding its batch norm as fixed-point hardware needs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from wattmark.models.graph import BatchNorm, Convolution, fold
from wattmark.models.layers import read_layers
from wattmark.models.shapes import input_shapes

_DEFAULT_EPSILON = 1e-5

DEAD_WEIGHT = 1e-15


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
