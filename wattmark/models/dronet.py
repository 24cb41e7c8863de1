"""DroNet: a ResNet-8 that turns a grey 200 x 200 frame into a steering value and a collision probability."""

from pathlib import Path

import h5py
import numpy as np
import onnx

from wattmark.models.fixed_point import to_fixed_point
from wattmark.models.graph import Convolution, Graph, Values

INPUT_SHAPE = (1, 200, 200)
BLOCKS = 3

_EPSILON = 1e-3


def build_dronet(keras_weights: Path) -> onnx.ModelProto:
    """The graph with the weights of a Keras HDF5 file. It takes pixels / 255 and gives `steering`, `collision`."""
    graph = Graph("dronet", INPUT_SHAPE)
    with h5py.File(keras_weights, "r") as file:

        def read(layer: str, name: str) -> Values:
            return np.asarray(file[f"{layer}/{layer}/{name}:0"], np.float32)

        def convolve(source: str, number: int, stride: int, padding: tuple[int, int]) -> str:
            layer = f"conv2d_{number}"
            convolution = Convolution(read(layer, "kernel").transpose(3, 2, 0, 1), read(layer, "bias"))
            return graph.convolve(source, convolution, stride=stride, padding=padding, name=layer)

        def activate(source: str, number: int) -> str:
            layer = f"batch_normalization_{number}"
            values = (graph.constant(read(layer, name)) for name in ("gamma", "beta", "moving_mean", "moving_variance"))
            return graph.relu(graph.node("BatchNormalization", source, *values, name=layer, epsilon=_EPSILON))

        def dense(source: str, layer: str, name: str) -> str:
            kernel, bias = graph.constant(read(layer, "kernel")), graph.constant(read(layer, "bias"))
            return graph.node("Gemm", source, kernel, bias, name=name)

        # TensorFlow puts the odd row and column of padding last.
        features = graph.max_pool(convolve(graph.input, 1, stride=2, padding=(1, 2)), size=3, stride=2)
        for block in range(BLOCKS):
            branch = convolve(activate(features, 2 * block + 1), 3 * block + 2, stride=2, padding=(1, 1))
            branch = convolve(activate(branch, 2 * block + 2), 3 * block + 3, stride=1, padding=(1, 1))
            features = graph.node("Add", branch, convolve(features, 3 * block + 4, stride=2, padding=(0, 0)))
        # Keras flattens with the channels last.
        flat = graph.node("Flatten", graph.node("Transpose", graph.relu(features), perm=[0, 2, 3, 1]))
        steering = dense(flat, "dense_1", "steering")
        collision = graph.node("Sigmoid", dense(flat, "dense_2", "collision_logit"), name="collision")
    return graph.model({steering: [1], collision: [1]})


def as_on_gap8(dronet: onnx.ModelProto) -> onnx.ModelProto:
    """PULP-DroNet v1's number formats: a Q8.8 input, Q5.11 activations and outputs, and 16-bit weights."""
    return to_fixed_point(dronet, weight_bits=16, feature_bits=16, feature_fraction_bits=11, input_fraction_bits=8)
