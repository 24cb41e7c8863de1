"""SkyNet's FPGA design for the Ultra96, from `FPGA/HLS` of github.com/TomG008/SkyNet at 007e445.

One depthwise and one pointwise unit serve every layer, a tile at a time, and maps pass between layers through DRAM.
"""

import math
from collections.abc import Iterator, Sequence

from wattmark.models.accelerators.plans import UNKNOWN_SIZE, Accelerator, LayerPlan
from wattmark.models.layers import Layer, Window
from wattmark.models.operators import SCALING

FRAMES_A_SIDE = 2
"""Four frames are stitched 2 x 2 into one map."""
CHANNELS, ROWS, COLUMNS = 32, 40, 80
POSITIONS = 42 * 82
"""Computed for a tile, with the seams between frames."""
BUFFER_BYTES = CHANNELS * 44 * 84 * (4 * 9 + 12) // 8
"""Four tiles of 9 bits and one of 12, whatever the network."""
DEPTHWISE_CYCLES = (9 + 1) * POSITIONS
"""For a tile of 32 channels. The bias and ReLU6 take half a cycle each."""
POINTWISE_CYCLES = 4 * POSITIONS + 1024
"""For a tile of 32 x 32 channels, with the loading of its weights."""

_POINTWISE = Window((1, 1), (1, 1), (1, 1), 1)
_POOLING = Window((2, 2), (2, 2), (1, 1), 1)
_ACTIVATING = SCALING | {"Clip", "Relu"}
_MOVING = frozenset({"Concat", "Reshape", "SpaceToDepth", "Transpose"})


def _plan_layers(layers: Sequence[Layer]) -> Iterator[LayerPlan]:
    after_work, before_work = set[str](), set[str]()
    for layer in layers:
        if layer.macs != 0 or not after_work.isdisjoint(layer.inputs):
            after_work.add(layer.name)
    for layer in reversed(layers):
        if layer.macs != 0 or layer.name in before_work:
            before_work.update(layer.inputs)
    for layer in layers:
        if layer.macs == 0 and not (layer.name in after_work and layer.name in before_work):
            yield LayerPlan(remark="on the ARM cores")
        elif layer.name in before_work and (others := [op for op in layer.operators[1:] if op not in _ACTIVATING]):
            yield LayerPlan(reason=f"the design has ReLU and ReLU6, and no {others[0]}")
        else:
            yield _plan_layer(layer)


def _plan_layer(layer: Layer) -> LayerPlan:
    window, source = layer.window, next(iter(layer.inputs.values()), None)
    if layer.operator in _MOVING or (layer.operator in _ACTIVATING and len(layer.inputs) == 1):
        return LayerPlan(remark="in the transfers")
    if layer.operator == "MaxPool" and window == _POOLING:
        return LayerPlan(remark="pooling is not counted")
    if layer.operator not in ("Conv", "MaxPool") or window is None:
        return LayerPlan(reason=f"the design has no unit for {layer.operator}")
    if source is None or layer.output_shape is None:
        return LayerPlan(reason=UNKNOWN_SIZE)
    inputs, outputs = source[1], layer.output_shape[1]
    depthwise = window == Window((3, 3), (1, 1), (1, 1), inputs) and inputs == outputs
    if layer.operator == "MaxPool" or not (depthwise or window == _POINTWISE):
        units = "2x2 pooling" if layer.operator == "MaxPool" else "depthwise 3x3 and pointwise 1x1 at stride 1"
        return LayerPlan(reason=f"it is {_described(layer, window, inputs)}, and the design has only {units}")
    rows, columns = layer.output_shape[2:]
    tiles = math.ceil(FRAMES_A_SIDE * rows / ROWS) * math.ceil(FRAMES_A_SIDE * columns / COLUMNS)
    tiles *= math.ceil(inputs / CHANNELS) * (1 if depthwise else math.ceil(outputs / CHANNELS))
    cycles = tiles * (DEPTHWISE_CYCLES if depthwise else POINTWISE_CYCLES) // FRAMES_A_SIDE**2
    return LayerPlan(cycles, (CHANNELS, ROWS, COLUMNS), tiles, BUFFER_BYTES, BUFFER_BYTES)


def _described(layer: Layer, window: Window, inputs: int) -> str:
    kind = "full" if window.groups == 1 else "depthwise" if window.groups == inputs else "grouped"
    kind = "pooling" if layer.operator == "MaxPool" else f"{'dilated ' * (max(window.dilations) > 1)}{kind} convolution"
    return f"a {'x'.join(map(str, window.kernel))} {kind} at stride {max(window.strides)}"


ULTRA96 = Accelerator(
    "ultra96",
    "SkyNet's FPGA design on the Ultra96",
    214_000_000,
    "Estimated from the design's own loops at 214 MHz, with four frames stitched together. Pooling, transfers and the "
    "ARM cores' work are left out, so a board is slower.",
    _plan_layers,
)
