"""The shape of every tensor of an ONNX graph, without running the network.

ONNX's own inference stops where a graph computes a shape, as most exports with free axes do. So it is asked node by
node here, and the arithmetic on short lists of numbers is worked out on the way.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import onnx
from onnx import helper, numpy_helper

from wattmark.models.operators import QUANTISING, Shape, attribute, plain

_SHORT = 64
_SHAPE_ARITHMETIC = frozenset({
    "Abs", "Add", "And", "Cast", "CastLike", "Ceil", "Concat", "Constant", "ConstantOfShape", "Div", "Equal", "Expand",
    "Floor", "Gather", "Greater", "Identity", "Less", "Max", "Min", "Mod", "Mul", "Neg", "Not", "Or", "Pow", "Range",
    "Reciprocal", "ReduceMax", "ReduceMin", "ReduceProd", "Reshape", "Round", "Slice", "Split", "Sqrt", "Squeeze",
    "Sub", "Transpose", "Unsqueeze", "Where",
})  # fmt: skip


class FreeAxisError(ValueError):
    """An input's size is left to whoever runs the model."""


def declared_shape(tensor: onnx.ValueInfoProto) -> Shape:
    """With 0 for an axis that is free."""
    return tuple(max(axis.dim_value, 0) for axis in tensor.type.tensor_type.shape.dim)


def declared_inputs(model: onnx.ModelProto) -> dict[str, Shape]:
    """Old exporters list the weights as inputs too."""
    stored = {tensor.name for tensor in model.graph.initializer}
    return {tensor.name: declared_shape(tensor) for tensor in model.graph.input if tensor.name not in stored}


def input_shapes(
    model: onnx.ModelProto, input_wh: Sequence[int] | None = None, given: Mapping[str, Shape] | None = None
) -> dict[str, Shape]:
    """A free first axis is a batch of one. `input_wh` settles an image's free sides, and those of its mask."""
    shapes = {}
    for name, declared in declared_inputs(model).items():
        usual = [1, *[0] * len(declared)]
        if input_wh and len(declared) in (3, 4):
            width, height = input_wh
            channels_last = len(declared) == 4 and declared[3] in (1, 3)
            usual = [1, height, width, 3] if channels_last else [1, *[3] * (len(declared) - 3), height, width]
        shapes[name] = (given or {}).get(name) or tuple(size or usual[axis] for axis, size in enumerate(declared))
        if not all(shapes[name]):
            raise FreeAxisError(name, "x".join(str(size or "?") for size in shapes[name]))
    return shapes


class Tensors:
    def __init__(self, model: onnx.ModelProto, inputs: Mapping[str, Shape]) -> None:
        """An input that is not in `inputs` stays as the file declares it."""
        self._opsets = {opset.domain.removeprefix("ai.onnx"): opset.version for opset in model.opset_import}
        self._types = {tensor.name: tensor.type for tensor in model.graph.input}
        self._values: dict[str, onnx.TensorProto] = {}
        # The file's own shapes were noted at its own input size.
        as_declared = all(inputs.get(name, shape) == shape for name, shape in declared_inputs(model).items())
        noted = (*model.graph.value_info, *model.graph.output) if as_declared else ()
        self._noted = {tensor.name: tensor.type for tensor in noted}
        for name, shape in inputs.items():
            self._types[name] = helper.make_tensor_type_proto(self.element(name), shape)
        self._walk(model.graph)

    def shape(self, name: str) -> Shape | None:
        """None where it depends on the input's values, or on an operator that ONNX does not define."""
        tensor = self._types.get(name, onnx.TypeProto()).tensor_type
        known = tensor.HasField("shape") and all(axis.HasField("dim_value") for axis in tensor.shape.dim)
        shape = tuple(axis.dim_value for axis in tensor.shape.dim)
        return shape if known and min(shape, default=0) >= 0 else None

    def element(self, name: str) -> int:
        return int(self._types.get(name, onnx.TypeProto()).tensor_type.elem_type)

    def bytes(self, name: str) -> int | None:
        if (shape := self.shape(name)) is None or self.element(name) not in helper.get_all_tensor_dtypes():
            return None
        return math.prod(shape) * helper.tensor_dtype_to_np_dtype(self.element(name)).itemsize

    def _walk(self, graph: onnx.GraphProto) -> None:
        for tensor in graph.initializer:
            self._store(tensor.name, tensor)
        for node in graph.node:
            # ONNX raises errors of every kind for a node that it cannot follow. Its shape then stays unknown.
            with suppress(Exception):
                self._follow(node)
            for name in node.output:
                if self.shape(name) is None and name in self._noted and name not in self._types:
                    self._types[name] = self._noted[name]

    def _store(self, name: str, tensor: onnx.TensorProto) -> None:
        self._types[name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if math.prod(tensor.dims) <= _SHORT and tensor.data_location != onnx.TensorProto.EXTERNAL:
            self._values[name] = tensor

    def _follow(self, node: onnx.NodeProto) -> None:
        if node.op_type == "Constant" and (tensor := attribute(node, "value")) is not None:
            self._store(node.output[0], tensor)
        elif node.op_type == "Shape" and (shape := self.shape(node.input[0])) is not None:
            sizes = np.array(shape[attribute(node, "start") : attribute(node, "end")], np.int64)
            self._store(node.output[0], numpy_helper.from_array(sizes))
        elif node.op_type == "If" and node.input[0] in self._values:
            taken = numpy_helper.to_array(self._values[node.input[0]]).item()
            self._walk(branch := attribute(node, "then_branch" if taken else "else_branch"))
            for name, result in zip(node.output, branch.output, strict=True):
                self._follow(helper.make_node("Identity", [result.name], [name]))
        else:
            self._infer(node)
            if node.op_type in _SHAPE_ARITHMETIC:
                self._work_out(node)

    def _infer(self, node: onnx.NodeProto) -> None:
        twin = plain(node)
        types = {name: self._types[name] for name in twin.input if name}
        if twin is not node:
            for name in twin.input[twin.op_type == "Where" :]:
                types[name] = _retyped(self._types[name], onnx.TensorProto.FLOAT)
        domain = "" if twin.op_type in QUANTISING else twin.domain.removeprefix("ai.onnx")
        schema = onnx.defs.get_schema(twin.op_type, self._opsets[domain], domain)
        values = {name: self._values[name] for name in types if name in self._values}
        found = onnx.shape_inference.infer_node_outputs(schema, twin, types, values)
        if twin is not node:
            element: int = onnx.TensorProto.INT32 if node.op_type.endswith("Integer") else onnx.TensorProto.FLOAT
            if node.op_type.startswith(("QLinear", "QGemm")):
                element = self.element(twin.input[twin.op_type == "Where"])
            found = {name: _retyped(kind, element) for name, kind in found.items()}
        self._types |= found

    def _work_out(self, node: onnx.NodeProto) -> None:
        shapes = [self.shape(name) for name in node.output]
        short = all(shape is not None and math.prod(shape) <= _SHORT for shape in shapes)
        if short and all(name in self._values for name in node.input if name):
            from onnx.reference import ReferenceEvaluator

            inputs = {name: numpy_helper.to_array(self._values[name]) for name in node.input if name}
            untyped = [[helper.make_empty_tensor_value_info(name) for name in names] for names in (inputs, node.output)]
            graph = helper.make_graph([node], "shapes", untyped[0], untyped[1])
            with np.errstate(all="raise"):
                results = ReferenceEvaluator(graph, opsets=self._opsets).run(None, inputs)
            for name, result in zip(node.output, results, strict=True):
                element = helper.tensor_dtype_to_np_dtype(self.element(name))
                self._store(name, numpy_helper.from_array(np.asarray(result, element)))


def _retyped(kind: onnx.TypeProto, element: int) -> onnx.TypeProto:
    other = onnx.TypeProto()
    other.CopyFrom(kind)
    other.tensor_type.elem_type = element
    return other
