"""Reading a TFLite file's graph, to count its parameters and multiply-accumulates. Nothing in it is run here."""

import math
from dataclasses import dataclass

from wattmark.core.errors import missing_extra


@dataclass(frozen=True)
class TfliteGraph:
    inputs: dict[str, list[int]]
    outputs: list[list[int]]
    parameters: int
    macs: int
    """For the input's whole batch."""


def read_tflite(content: bytes) -> TfliteGraph:
    """A damaged file raises whatever flatbuffers stumbles into."""
    try:
        from ai_edge_litert import schema_py_generated as schema
    except ImportError:
        raise missing_extra("litert", "A TFLite file") from None

    if not schema.Model.ModelBufferHasIdentifier(content, 0):
        raise ValueError
    model, kinds = schema.Model.GetRootAs(content), schema.BuiltinOperator
    graph = model.Subgraphs(0)
    # Reading each buffer shows a file that has been cut short.
    for number in range(model.BuffersLength()):
        model.Buffers(number).DataAsNumpy()

    def shape(tensor: int) -> list[int]:
        found = graph.Tensors(tensor)
        return [] if found.ShapeIsNone() else list(found.ShapeAsNumpy()[:8].tolist())

    learned, macs = set[int](), 0
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        code = model.OperatorCodes(operator.OpcodeIndex())
        kind, inputs = max(code.BuiltinCode(), code.DeprecatedBuiltinCode()), operator.InputsAsNumpy()
        if kind in (kinds.CONV_2D, kinds.DEPTHWISE_CONV_2D, kinds.FULLY_CONNECTED):
            learned.update(tensor for tensor in inputs[1:3].tolist() if tensor >= 0)
            macs += math.prod(shape(operator.Outputs(0))[:-1]) * math.prod(shape(inputs[1]))
        elif kind == kinds.TRANSPOSE_CONV:
            learned.update(tensor for tensor in inputs[1::2].tolist() if tensor >= 0)
            macs += math.prod(shape(inputs[2])[:-1]) * math.prod(shape(inputs[1]))
        elif kind == kinds.BATCH_MATMUL:
            macs += math.prod(shape(inputs[0])) * shape(operator.Outputs(0))[-1]
    return TfliteGraph(
        {graph.Tensors(at).Name().decode(errors="replace"): shape(at) for at in graph.InputsAsNumpy().tolist()},
        list(map(shape, graph.OutputsAsNumpy().tolist())),
        sum(math.prod(shape(tensor)) for tensor in learned),
        macs,
    )
