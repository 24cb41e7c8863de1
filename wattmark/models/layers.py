"""A network as a list of layers, each with its MACs, parameters and output. Every count of a model's size is made here.

A layer is a node with the elementwise nodes that work on its result alone: a convolution with its batch norm, its
activation and its quantisation. So a network has the same layers in float and in INT8, however a runtime fuses them.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import onnx

from wattmark.models.operators import (
    ELEMENTWISE,
    LEARNED_INPUTS,
    MULTIPLYING,
    QUANTISING,
    Shape,
    attribute,
    inner_nodes,
    macs_of,
    plain,
)
from wattmark.models.shapes import Tensors, declared_inputs

_MEASURING = frozenset({"Shape", "Size"})
_JOINABLE = ELEMENTWISE | _MEASURING
# What these make of stored weights is still weights.
_REPACKING = QUANTISING | {"Cast", "Constant", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}


@dataclass(frozen=True)
class Window:
    """Of a convolution or a pooling."""

    kernel: Shape
    strides: Shape
    dilations: Shape
    groups: int

    def __str__(self) -> str:
        return "x".join(map(str, self.kernel)) + f"/{max(self.strides)}" * (max(self.strides) > 1)


@dataclass
class Layer:
    name: str
    """Unique among the model's layers and inputs."""
    inputs: dict[str, Shape | None]
    """By the layer, or the model's input, that each comes from."""
    macs: int | None = None
    """None where the file does not settle it: a size that depends on the frame, a loop, or a foreign operator."""
    window: Window | None = None
    operators: list[str] = field(default_factory=list)
    """Each node's, as a float graph would have it."""
    nodes: list[int] = field(default_factory=list)
    """Their places in the graph."""
    parameters: int = 0
    output_shape: Shape | None = None
    output_bytes: int | None = None

    @property
    def operator(self) -> str:
        return self.operators[0]


def read_layers(model: onnx.ModelProto, inputs: Mapping[str, Shape]) -> list[Layer]:
    """In the graph's order, for inputs of these shapes. Nodes that work only on shapes and constants are no layers."""
    tensors, layers = Tensors(model, inputs), dict[str, Layer]()
    makers = {name: name for name in declared_inputs(model)}
    taken = set(makers)
    # A result that another layer takes as it is, such as a shortcut's, ends its own layer.
    ending = {name for node in model.graph.node if plain(node).op_type not in _JOINABLE for name in node.input}
    ending |= {name for node in model.graph.node if len(node.output) > 1 for name in node.output}
    stored, counted = {tensor.name for tensor in model.graph.initializer}, set[str]()
    for index, node in enumerate(map(plain, model.graph.node)):
        inner = [plain(each) for each in inner_nodes(node)]
        read = [name for each in (node, *inner) for name in each.input if name in makers]
        output = next(filter(None, node.output), "")
        learned = {name for each in (node, *inner) for name in _learned(each, tensors, stored)} - counted
        if node.op_type in _MEASURING or not (read or learned or node.op_type in MULTIPLYING):
            if node.op_type in _REPACKING and stored.issuperset(node.input[:1]):
                stored.add(output)
            continue
        sources = {makers[name]: tensors.shape(name) for name in read}
        layer = layers.get(next(iter(sources))) if len(sources) == 1 and node.op_type in ELEMENTWISE else None
        if layer is None or not ending.isdisjoint(read) or layer.output_shape != tensors.shape(output):
            name = node.name or output
            while name in taken:
                name += f"#{index}"
            taken.add(name)
            layer = layers[name] = Layer(name, sources)
            with suppress(AttributeError, IndexError, TypeError, ValueError):  # A malformed node stays unknown.
                layer.window = _window(node, tensors)
                layer.macs = macs_of(node, [tensors.shape(name) for name in node.input], tensors.shape(output))
        # Between a quantisation and its undoing, a runtime keeps the integers.
        if not layer.nodes or node.op_type != "DequantizeLinear":
            layer.output_shape, layer.output_bytes = tensors.shape(output), tensors.bytes(output)
        layer.operators.append(node.op_type)
        layer.nodes.append(index)
        layer.parameters += sum(math.prod(tensors.shape(name) or (0,)) for name in learned)
        counted |= learned
        makers |= dict.fromkeys(filter(None, node.output), layer.name)
    return list(layers.values())


def _learned(node: onnx.NodeProto, tensors: Tensors, stored: set[str]) -> Iterator[str]:
    """Kernels, biases, norms' scales and shifts, and tables of embeddings."""
    yield from stored.intersection(node.input[LEARNED_INPUTS.get(node.op_type, slice(0))])
    if node.op_type == "Gather" and node.input[0] in stored and len(tensors.shape(node.input[0]) or ()) == 2:
        yield node.input[0]
    if node.op_type in ("Add", "Mul") and len(node.input) == 2:
        for name, other in (node.input, node.input[::-1]):
            # One value a channel, as against a grid of anchors or a quantisation's scales.
            shape = tensors.shape(name) or (1,)
            per_channel = len(shape) == 1 or (len(shape) > 2 and shape[-3] == math.prod(shape))
            on_features = tensors.shape(other) not in ((), (1,)) and other not in stored
            if name in stored and math.prod(shape) > 1 and per_channel and on_features:
                yield name


def _window(node: onnx.NodeProto, tensors: Tensors) -> Window | None:
    kernel = attribute(node, "kernel_shape")
    if node.op_type == "Conv" and len(node.input) > 1:
        kernel = (tensors.shape(node.input[1]) or ())[2:]
    if not kernel:
        return None
    strides, dilations = (
        tuple(map(int, attribute(node, name) or [1] * len(kernel))) for name in ("strides", "dilations")
    )
    return Window(tuple(map(int, kernel)), strides, dilations, int(attribute(node, "group", 1)))
