"""The size of a finished ONNX graph, for leaderboards."""

import math

import onnx

# Batch norm's running statistics are stored, but not learned.
_LEARNED_INPUTS = {"Conv": slice(1, 3), "Gemm": slice(1, 3), "BatchNormalization": slice(1, 3)}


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
