"""What ONNX's operators cost: which of them multiply, how often, and which of their inputs are learned."""

import math
from collections.abc import Sequence
from typing import Any

import onnx
from onnx import helper

Shape = tuple[int, ...]

MULTIPLYING = frozenset({"Attention", "Conv", "ConvTranspose", "Einsum", "Gemm", "GRU", "LSTM", "MatMul", "RNN"})
QUANTISING = frozenset({"QuantizeLinear", "DequantizeLinear"})
SCALING = QUANTISING | {"Add", "BatchNormalization", "Cast", "Div", "Dropout", "Identity", "Mul", "Round", "Sub"}
"""With constants, these amount to other weights or another number format."""
ELEMENTWISE = SCALING | {
    "Abs", "Clip", "Elu", "Erf", "Exp", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Log", "Max", "Min", "Mish",
    "Neg", "Pow", "PRelu", "QuickGelu", "Relu", "Selu", "Sigmoid", "Softplus", "Sqrt", "Swish", "Tanh",
}  # fmt: skip

# Batch norm's running statistics are stored, but not learned.
LEARNED_INPUTS = {
    **dict.fromkeys(("Conv", "ConvTranspose", "Gemm", "PRelu", "RMSNormalization"), slice(1, 3)),
    **dict.fromkeys((f"{kind}Normalization" for kind in ("Batch", "Group", "Instance", "Layer")), slice(1, 3)),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), slice(1, 4)),
    **dict.fromkeys(("MatMul", "Einsum"), slice(0, 2)),
}

# Integer and fused operators: the plain one that each stands for, and where that one's inputs are.
_PLAIN: dict[str, tuple[str, tuple[int, ...] | slice]] = {
    "ConvInteger": ("Conv", (0, 1)),
    "FusedConv": ("Conv", (0, 1, 2)),
    "QLinearConv": ("Conv", (0, 3, 8)),
    "FusedGemm": ("Gemm", (0, 1, 2)),
    "QGemm": ("Gemm", (0, 3, 6)),
    **dict.fromkeys(("DynamicQuantizeMatMul", "MatMulInteger", "MatMulIntegerToFloat"), ("MatMul", (0, 1))),
    **{f"QLinear{name}": (name, (0, 3)) for name in ("Add", "MatMul", "Mul")},
    **{f"QLinear{name}": (name, (0,)) for name in ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid")},
    "QLinearSoftmax": ("Softmax", (0,)),
    "QLinearConcat": ("Concat", slice(2, None, 3)),
    "QLinearWhere": ("Where", (0, 1, 4)),
    "QuickGelu": ("Sigmoid", (0,)),
}


def plain(node: onnx.NodeProto) -> onnx.NodeProto:
    """The float node that an integer or fused one stands for. Any other is itself."""
    if node.op_type not in _PLAIN:
        return node
    operator, places = _PLAIN[node.op_type]
    inputs = node.input[places] if isinstance(places, slice) else [node.input[i] for i in places if i < len(node.input)]
    twin = helper.make_node(operator, inputs, node.output, node.name)
    taken = onnx.defs.get_schema(operator).attributes
    twin.attribute.extend(attribute for attribute in node.attribute if attribute.name in taken)
    return twin


def attribute(node: onnx.NodeProto, name: str, default: Any = None) -> Any:
    return next((helper.get_attribute_value(found) for found in node.attribute if found.name == name), default)


def inner_nodes(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Those in the branches of an If or the body of a loop, at any depth."""
    return [each for found in node.attribute for inner in found.g.node for each in (inner, *inner_nodes(inner))]


def macs_of(node: onnx.NodeProto, inputs: Sequence[Shape | None], output: Shape | None) -> int | None:
    """Multiply-accumulates of a plain node, or None where the file does not settle them."""
    if node.op_type not in MULTIPLYING:
        foreign = not onnx.defs.has(node.op_type) and not onnx.defs.has(node.op_type, node.domain)
        return None if foreign or any(plain(inner).op_type in MULTIPLYING for inner in inner_nodes(node)) else 0
    operands = inputs[: 3 if node.op_type in ("GRU", "LSTM", "RNN") else None if node.op_type == "Einsum" else 2]
    known = [shape for shape in operands if shape is not None]
    if len(known) < len(operands):
        return None
    if node.op_type in ("GRU", "LSTM", "RNN"):
        return math.prod(known[0][:2]) * sum(map(math.prod, known[1:]))
    if node.op_type == "Einsum":
        return _einsum_macs(attribute(node, "equation").decode(errors="replace"), known)
    if output is None:
        return None
    first, second = known
    if node.op_type == "Attention":
        return (math.prod(first) + math.prod(output)) * second[-2]
    if node.op_type == "ConvTranspose":
        return math.prod(first) * math.prod(second[1:])
    if node.op_type == "Conv":
        return math.prod(output) * math.prod(second[1:])
    return math.prod(output) * first[0 if attribute(node, "transA") else -1]


def _einsum_macs(equation: str, shapes: Sequence[Shape]) -> int | None:
    """One for each combination of the indices. With more than two operands, it depends on the order of the work."""
    if len(shapes) != 2:
        return 0 if len(shapes) == 1 else None
    sizes: dict[str | int, int] = {}
    for term, shape in zip(equation.replace(" ", "").partition("->")[0].split(","), shapes, strict=False):
        before, _, after = term.partition("...")
        indices: list[str | int] = [*before, *range(len(before + after) - len(shape), 0), *after]
        sizes |= {index: max(size, sizes.get(index, 0)) for index, size in zip(indices, shape, strict=False)}
    return math.prod(sizes.values())
