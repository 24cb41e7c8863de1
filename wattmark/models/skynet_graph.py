"""A member of SkyNet's family with its weights, as an ONNX model."""

import math
from collections.abc import Sequence

import numpy as np
import onnx

from wattmark.models.graph import Convolution, Graph, Values
from wattmark.models.skynet import HEAD_CHANNELS, INPUT_HEIGHT, INPUT_WIDTH, Network


def unpack_weights(network: Network, content: bytes) -> list[Convolution]:
    """The authors' folded format: little-endian float32, each convolution's kernel and then its bias, the head last."""
    values, taken = np.frombuffer(content, "<f4"), 0

    def take(*shape: int) -> Values:
        nonlocal taken
        start, taken = taken, taken + math.prod(shape)
        return values[start:taken].reshape(shape)

    convolutions = []
    for bundle in network.bundles:
        convolutions.append(Convolution(take(bundle.inputs, 1, 3, 3), take(bundle.inputs)))
        convolutions.append(Convolution(take(bundle.outputs, bundle.inputs, 1, 1), take(bundle.outputs)))
    convolutions.append(Convolution(take(HEAD_CHANNELS, network.channels[-1], 1, 1)))
    if taken != values.size:
        raise ValueError(f"{values.size:,} weights for a network that has {taken:,}")
    return convolutions


def skynet_model(network: Network, convolutions: Sequence[Convolution]) -> onnx.ModelProto:
    """`convolutions` are each bundle's depthwise and pointwise, batch norm folded in, and then the head."""
    graph = Graph("skynet", (3, INPUT_HEIGHT, INPUT_WIDTH))
    ceiling = 6 if network.activation == "relu6" else None
    features = bypassed = graph.input
    for bundle, depthwise, pointwise in zip(network.bundles, convolutions[:-1:2], convolutions[1::2], strict=True):
        if bundle.bypass_block:
            reordered = graph.node("SpaceToDepth", bypassed, blocksize=bundle.bypass_block)
            features = graph.node("Concat", reordered, features, axis=1)
        features = graph.relu(graph.convolve(features, depthwise, padding=(1, 1), groups=bundle.inputs), ceiling)
        features = graph.relu(graph.convolve(features, pointwise), ceiling)
        if bundle.feeds_bypass:
            bypassed = features
        if bundle.pooled:
            features = graph.max_pool(features)
    head = graph.convolve(features, convolutions[-1], name="head")
    return graph.model({head: (HEAD_CHANNELS, *network.grid)})
