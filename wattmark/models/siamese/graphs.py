"""A Siamese network's steps, with their weights, as ONNX models."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from wattmark.models.graph import IR_VERSION, OPSET, Values
from wattmark.models.siamese.steps import NORM_EPSILON, NORM_PARTS, Step, Steps, Weights

_PLAIN = {"relu": "Relu", "add": "Add"}


def onnx_model(name: str, part: Steps, weights: Weights) -> onnx.ModelProto:
    """For one target at a time, since its kernels are the weights of a convolution."""
    builder = _Builder(weights, {output.name: public for public, output in part.outputs.items()})
    for step in part.steps:
        builder.add(step)
    inputs = [_tensor(given.name, given.channels, given.side) for given in part.inputs]
    outputs = [_tensor(public, output.channels, output.side) for public, output in part.outputs.items()]
    graph = helper.make_graph(builder.nodes, name, inputs, outputs, builder.constants)
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="wattmark")


def _tensor(name: str, channels: int, side: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, channels, side, side])


class _Builder:
    def __init__(self, weights: Weights, public_names: dict[str, str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._weights, self._public_names = weights, public_names

    def add(self, step: Step) -> None:
        sources = [self._public_names.get(source.name, source.name) for source in step.sources]
        name = self._public_names.get(step.result.name, step.result.name)
        channels, side = step.result.channels, step.result.side
        window = {"kernel_shape": [step.size] * 2, "strides": [step.stride] * 2, "pads": [step.padding] * 4}
        match step.operation:
            case "convolve":
                sources += self._stored(step, "weight", "bias")
                self._node("Conv", name, sources, **window, dilations=[step.dilation] * 2, group=step.groups)
            case "spread":
                self._node("ConvTranspose", name, sources + self._stored(step, "weight", "bias"))
            case "norm":
                self._node("BatchNormalization", name, sources + self._stored(step, *NORM_PARTS), epsilon=NORM_EPSILON)
            case "relu" | "add":
                self._node(_PLAIN[step.operation], name, sources)
            case "relu6":
                self._node("Clip", name, [*sources, self._floats(0), self._floats(6)])
            case "pool":
                self._node("MaxPool", name, sources, **window)
            case "join":
                self._node("Concat", name, sources, axis=1)
            case "reorder":
                self._node("SpaceToDepth", name, sources, blocksize=step.size)
            case "trim":
                bounds = ([step.size] * 2, [-step.size] * 2, [2, 3])
                self._node("Slice", name, [*sources, *map(self._integers, bounds)])
            case "enlarge":
                sources += [self._floats([]), self._floats([]), self._integers([1, channels, side, side])]
                self._node("Resize", name, sources, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
            case "correlate":
                size = step.sources[1].side
                kernel = self._node(
                    "Reshape", f"{name}.kernel", [sources[1], self._integers([channels, 1, size, size])]
                )
                self._node("Conv", name, [sources[0], kernel], kernel_shape=[size, size], group=channels)
            case "blend":
                powers = np.exp(self._weights[step.key] - self._weights[step.key].max())
                shares = zip(sources, powers / powers.sum(), strict=True)
                terms = [self._node("Mul", f"{term}.weighted", [term, self._floats(share)]) for term, share in shares]
                self._node("Sum", name, terms)

    def _node(self, operator: str, name: str, inputs: list[str], **attributes: object) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name], name, None, None, None, **attributes))
        return name

    def _stored(self, step: Step, *parts: str) -> list[str]:
        keys = (f"{step.key}.{part}" for part in parts)
        return [self._floats(self._weights[key], key) for key in keys if key in self._weights]

    def _floats(self, values: Values | list[float] | float, name: str | None = None) -> str:
        self.constants.append(
            numpy_helper.from_array(np.asarray(values, np.float32), name or f"c{len(self.constants)}")
        )
        return self.constants[-1].name

    def _integers(self, values: list[int]) -> str:
        self.constants.append(numpy_helper.from_array(np.array(values, np.int64), f"c{len(self.constants)}"))
        return self.constants[-1].name
