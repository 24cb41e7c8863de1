"""Removing batch norm from a finished ONNX graph, as is done before a network goes to fixed-point hardware."""

from collections import Counter

import numpy as np
import onnx
from onnx import helper, numpy_helper

from wattmark.models.graph import BatchNorm, Convolution, fold

_DEFAULT_EPSILON = 1e-5

DEAD_WEIGHT = 1e-15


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
