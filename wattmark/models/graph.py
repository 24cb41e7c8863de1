"""A small builder of ONNX graphs that the oldest runtime on a board (onnxruntime 1.10, for Python 3.6) can run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

OPSET = 13
IR_VERSION = 7  # The oldest that has this opset. onnxruntime before 1.9 refuses 8.

Values = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Convolution:
    kernel: Values
    """Output channels x input channels per group x rows x columns."""
    bias: Values | None = None


@dataclass(frozen=True)
class BatchNorm:
    gamma: Values
    beta: Values
    mean: Values
    variance: Values
    epsilon: float

    def scale_and_shift(self) -> tuple[Values, Values]:
        """The per-channel line that it amounts to once trained."""
        scale = self.gamma / np.sqrt(self.variance.astype(np.float64) + self.epsilon)
        return scale, self.beta - scale * self.mean


def fold(convolution: Convolution, norm: BatchNorm) -> Convolution:
    """One convolution that does the work of this one and of the batch norm after it."""
    scale, shift = norm.scale_and_shift()
    bias = shift if convolution.bias is None else shift + scale * convolution.bias
    return Convolution(convolution.kernel * scale[:, None, None, None], bias)


class Graph:
    """Each method adds a step and returns the name of its result. Shapes leave out the batch axis, which is free."""

    input = "image"

    def __init__(self, name: str, input_shape: Sequence[int]) -> None:
        self._name = name
        self._input_shape = input_shape
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def constant(self, values: ArrayLike, name: str | None = None) -> str:
        name = name or f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def node(self, operator: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        """Any ONNX operator with one result."""
        name = name or f"{operator.lower()}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def convolve(
        self,
        source: str,
        convolution: Convolution,
        *,
        stride: int = 1,
        padding: tuple[int, int] = (0, 0),
        groups: int = 1,
        name: str | None = None,
    ) -> str:
        """`padding` is (before, after) on both axes. The constants are named `NAME.kernel` and `NAME.bias`."""
        name = name or f"conv{len(self._nodes)}"
        constants = [self.constant(convolution.kernel, f"{name}.kernel")]
        if convolution.bias is not None:
            constants.append(self.constant(convolution.bias, f"{name}.bias"))
        before, after = padding
        return self.node(
            "Conv",
            source,
            *constants,
            name=name,
            kernel_shape=convolution.kernel.shape[2:],
            strides=[stride, stride],
            pads=[before, before, after, after],
            group=groups,
        )

    def relu(self, source: str, ceiling: float | None = None) -> str:
        if ceiling is None:
            return self.node("Relu", source)
        return self.node("Clip", source, self.constant(0), self.constant(ceiling))

    def max_pool(self, source: str, size: int = 2, stride: int = 2) -> str:
        return self.node("MaxPool", source, kernel_shape=[size, size], strides=[stride, stride])

    def model(self, output_shapes: Mapping[str, Sequence[int]]) -> onnx.ModelProto:
        """The finished model, with these steps as its outputs, in order. Its shapes have been checked."""
        inputs = [_batched(self.input, self._input_shape)]
        outputs = [_batched(name, shape) for name, shape in output_shapes.items()]
        model = helper.make_model(
            helper.make_graph(self._nodes, self._name, inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="wattmark",
        )
        onnx.checker.check_model(model, full_check=True)
        return model


def _batched(name: str, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
