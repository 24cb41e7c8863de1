"""A member of SkyNet's family with its weights, as an ONNX model."""

import math
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from wattmark.models.graph import Convolution, Graph, Values
from wattmark.models.skynet import Network


def unpack_weights(network: Network, content: bytes) -> list[Convolution]:
    """The authors' folded format: little-endian float32, each convolution's kernel and then its bias, the head last."""
    values, taken = np.frombuffer(content, "<f4"), 0

    def take(*shape: int) -> Values:
        nonlocal taken
        start, taken = taken, taken + math.prod(shape)
        return values[start:taken].reshape(shape)

    convolutions = [Convolution(take(*layer.kernel_shape), take(layer.outputs)) for layer in network.layers]
    convolutions.append(Convolution(take(network.head.channels, network.channels[-1], 1, 1)))
    if taken != values.size:
        raise ValueError(f"{values.size:,} weights for a network that has {taken:,}")
    return convolutions


def convolutions_of(model: onnx.ModelProto) -> list[Convolution]:
    """What `skynet_model` was given."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    weights = (node.input[1:] for node in model.graph.node if node.op_type == "Conv")
    return [Convolution(*(values[name] for name in names)) for names in weights]


def skynet_model(network: Network, convolutions: Sequence[Convolution]) -> onnx.ModelProto:
    """`convolutions` are those of the network's layers, batch norm folded in, and then the head."""
    graph = Graph("skynet", (3, *network.input_wh[::-1]))
    ceiling = 6 if network.activation == "relu6" else None
    weights = iter(convolutions)
    features = bypassed = graph.input
    for bundle in network.bundles:
        if bundle.bypass_block:
            reordered = graph.node("SpaceToDepth", bypassed, blocksize=bundle.bypass_block)
            features = graph.node("Concat", reordered, features, axis=1)
        entering = features
        for layer in bundle.layers:
            margin = layer.side // 2
            features = graph.convolve(features, next(weights), padding=(margin, margin), groups=layer.groups)
            if not layer.linear:
                features = graph.relu(features, ceiling)
        if bundle.residual:
            features = graph.node("Add", entering, features)
        if bundle.feeds_bypass:
            bypassed = features
        if bundle.pooled:
            features = graph.max_pool(features)
    head = graph.convolve(features, next(weights), name="head")
    return graph.model({head: (network.head.channels, *network.grid)})
