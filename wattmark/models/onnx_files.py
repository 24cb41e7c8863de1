"""Work on a finished ONNX graph: counting its size, and folding its batch norm as fixed-point hardware needs."""

import math
from collections import Counter

import numpy as np
import onnx
from onnx import helper, numpy_helper

from wattmark.models.graph import BatchNorm, Convolution, fold

# Batch norm's running statistics are stored, but not learned.
_LEARNED_INPUTS = {"Conv": slice(1, 3), "Gemm": slice(1, 3), "BatchNormalization": slice(1, 3)}

_DEFAULT_EPSILON = 1e-5

DEAD_WEIGHT = 1e-15


def count_parameters(model: onnx.ModelProto) -> int:
    """Learned values: kernels, biases, and batch norm's scales and shifts."""
    learned = {name for node in model.graph.node for name in node.input[_LEARNED_INPUTS.get(node.op_type, slice(0))]}
    return sum(math.prod(tensor.dims) for tensor in model.graph.initializer if tensor.name in learned)


def count_macs(model: onnx.ModelProto) -> int:
    """Multiply-accumulates of the convolutions and matrix products, for one image."""
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    shapes = {
        tensor.name: [axis.dim_value or 1 for axis in tensor.type.tensor_type.shape.dim]
        for tensor in (*graph.input, *graph.value_info, *graph.output)
    } | {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    macs = 0
    for node in graph.node:
        if node.op_type == "Conv":
            macs += math.prod(shapes[node.output[0]]) * math.prod(shapes[node.input[1]][1:])
        elif node.op_type in ("Gemm", "MatMul"):
            macs += math.prod(shapes[node.input[0]]) * shapes[node.output[0]][-1]
    return macs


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
