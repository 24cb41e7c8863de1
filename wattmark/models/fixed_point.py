"""Fixed-point arithmetic, simulated in a plain float graph that any ONNX runtime can run.

A number of `bits` bits with `fraction_bits` of them after the binary point is a signed integer times
2 ** -fraction_bits. Values round to the nearest (ties to even) and saturate. Sums within a layer stay in float, as in
a wide accumulator.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper, version_converter

from wattmark.core.errors import InputError
from wattmark.models.onnx_files import count_readers, without_batch_norm

Tensor = NDArray[np.float32]

# float32 holds every integer of up to 24 bits exactly.
WIDTHS = range(2, 25)

_OPSET_WITH_ROUND = 11
_WEIGHTED = frozenset({"Conv", "Gemm", "MatMul"})
_ARITHMETIC = _WEIGHTED | {"Add", "AveragePool", "GlobalAveragePool", "HardSigmoid", "HardSwish", "Mul"}
_FUSED_ACTIVATIONS = frozenset({"Clip", "Relu"})


@dataclass(frozen=True)
class Format:
    """Q5.11 is `Format(bits=16, fraction_bits=11)`."""

    bits: int
    fraction_bits: int

    @classmethod
    def holding(cls, largest: float, bits: int) -> "Format":
        """The finest format whose range reaches this magnitude."""
        return cls(bits, bits - 1 - (math.ceil(math.log2(largest)) if largest > 0 else 0))

    @property
    def step(self) -> float:
        return 2.0**-self.fraction_bits

    @property
    def limits_in_steps(self) -> tuple[int, int]:
        return -(1 << self.bits - 1), (1 << self.bits - 1) - 1

    def round(self, values: Tensor) -> Tensor:
        return np.asarray(np.clip(np.rint(values / self.step), *self.limits_in_steps) * self.step, np.float32)


def to_fixed_point(
    model: onnx.ModelProto,
    *,
    weight_bits: int | None,
    feature_bits: int | None,
    calibration: Iterable[Tensor] = (),
    feature_fraction_bits: int | None = None,
    input_fraction_bits: int | None = None,
) -> onnx.ModelProto:
    """A copy with batch norm folded, and weights and feature maps rounded. A width of None leaves that kind in float.

    The graph has one input. Each kernel and bias gets the binary point that suits its largest value. So does each
    feature map, over the `calibration` batches of input, unless the `fraction_bits` arguments fix its format.
    """
    for bits in (weight_bits, feature_bits):
        if bits is not None and bits not in WIDTHS:
            raise InputError(f"{bits} bits cannot be simulated; choose from {WIDTHS[0]} to {WIDTHS[-1]}")
    if model.opset_import[0].version < _OPSET_WITH_ROUND:
        model = version_converter.convert_version(model, _OPSET_WITH_ROUND)
    model = without_batch_norm(model)
    if weight_bits is not None:
        _round_weights(model.graph, weight_bits)
    if feature_bits is not None:
        image = model.graph.input[0].name
        points: dict[str, int | None] = dict.fromkeys([image, *_stored_maps(model.graph)], feature_fraction_bits)
        if input_fraction_bits is not None:
            points[image] = input_fraction_bits
        formats = {name: Format(feature_bits, point) for name, point in points.items() if point is not None}
        if unknown := [name for name in points if name not in formats]:
            for name, largest in _largest_values(model, unknown, calibration).items():
                formats[name] = Format.holding(largest, feature_bits)
        _round_maps(model.graph, formats)
    return model


def _round_weights(graph: onnx.GraphProto, bits: int) -> None:
    weights = {name for node in graph.node if node.op_type in _WEIGHTED for name in node.input}
    for tensor in graph.initializer:
        if tensor.name in weights:
            values = numpy_helper.to_array(tensor)
            rounded = Format.holding(float(np.abs(values).max()), bits).round(values)
            tensor.CopyFrom(numpy_helper.from_array(rounded, tensor.name))


def _stored_maps(graph: onnx.GraphProto) -> list[str]:
    """What hardware writes to memory: each result of arithmetic, after the ReLU that follows it alone.

    Pooling by maximum and reordering make no new values. A final sigmoid is left to the host, in float.
    """
    readers = count_readers(graph)
    activated = {
        node.input[0]: node.output[0]
        for node in graph.node
        if node.op_type in _FUSED_ACTIVATIONS and readers[node.input[0]] == 1
    }
    return [activated.get(node.output[0], node.output[0]) for node in graph.node if node.op_type in _ARITHMETIC]


def _largest_values(model: onnx.ModelProto, names: list[str], calibration: Iterable[Tensor]) -> dict[str, float]:
    import onnxruntime

    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    del probe.graph.output[:]
    probe.graph.output.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names)
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    peaks = [
        [np.abs(values).max() for values in session.run(names, {model.graph.input[0].name: batch})]
        for batch in calibration
    ]
    if not peaks:
        raise InputError("fixed-point feature maps need calibration inputs, or a fixed number of fraction bits")
    return dict(zip(names, np.max(peaks, axis=0).tolist(), strict=True))


def _round_maps(graph: onnx.GraphProto, formats: dict[str, Format]) -> None:
    """The graph's input and outputs keep their names."""
    image = graph.input[0].name
    nodes = _rounding(graph, image, f"{image}.rounded", formats[image])
    for node in graph.node:
        node.input[:] = [f"{image}.rounded" if name == image else name for name in node.input]
        nodes.append(node)
        if (name := node.output[0]) in formats:
            node.output[0] = f"{name}.exact"
            nodes += _rounding(graph, node.output[0], name, formats[name])
    del graph.node[:]
    graph.node.extend(nodes)


def _rounding(graph: onnx.GraphProto, source: str, target: str, number_format: Format) -> list[onnx.NodeProto]:
    lowest, highest = number_format.limits_in_steps
    for name, value in {"step": number_format.step, "lowest": lowest, "highest": highest}.items():
        graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), f"{target}.{name}"))
    return [
        helper.make_node("Div", [source, f"{target}.step"], [f"{target}.steps"]),
        helper.make_node("Round", [f"{target}.steps"], [f"{target}.whole"]),
        helper.make_node("Clip", [f"{target}.whole", f"{target}.lowest", f"{target}.highest"], [f"{target}.clipped"]),
        helper.make_node("Mul", [f"{target}.clipped", f"{target}.step"], [target]),
    ]
