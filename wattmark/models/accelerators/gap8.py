"""PULP-DroNet's way of running a network on the GAP8 (arXiv 1805.01831), in 16 bits.

Maps stay in L2. Weights come into it from DRAM a layer at a time, and each layer is cut into tiles that fit L1.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from wattmark.models.accelerators.plans import UNKNOWN_SIZE, Accelerator, LayerPlan
from wattmark.models.layers import Layer
from wattmark.models.operators import Shape

L1_BYTES = 54_400
"""What PULP-DroNet budgets for tiles, of 64 kB."""
L2_BYTES = 512 << 10
DRAM_BYTES = 8 << 20
VALUE_BYTES = 2
MACS_A_CYCLE = 2.81


def _plan_layers(layers: Sequence[Layer]) -> Iterator[LayerPlan]:
    readers = Counter(name for layer in layers for name in layer.inputs)
    convolutions = {layer.name for layer in layers if layer.operator == "Conv" and readers[layer.name] == 1}
    # A convolution's tiles are pooled as they are made, so its whole map is never stored.
    poolings = {
        name: layer for layer in layers if layer.operator == "MaxPool" for name in layer.inputs if name in convolutions
    }
    made = {layer.name for layer in layers}
    held = {name: _bytes(shape) for layer in layers for name, shape in layer.inputs.items() if name not in made}
    maps, all_weights = sum(held.values()), 0
    for layer in layers:
        weights, kept = VALUE_BYTES * layer.parameters, poolings.get(layer.name, layer)
        all_weights += weights
        if not poolings.keys().isdisjoint(layer.inputs):
            yield LayerPlan(remark="with the convolution before it")
            continue
        held[kept.name] = _bytes(kept.output_shape)
        maps += held[kept.name]
        plan = replace(_tiled(layer), cycles=round((layer.macs or 0) / MACS_A_CYCLE), memory_bytes=maps + weights)
        if plan.memory_bytes > L2_BYTES:
            plan = replace(
                plan, reason=f"its maps take {maps:,} bytes and its weights {weights:,}; L2 has {L2_BYTES:,}"
            )
        elif all_weights - weights <= DRAM_BYTES < all_weights:
            plan = replace(plan, reason=f"the weights up to it take {all_weights:,} bytes; DRAM has {DRAM_BYTES:,}")
        yield plan
        for name in layer.inputs:
            readers[name] -= 1
            maps -= 0 if readers[name] else held[name]


def _bytes(shape: Shape | None) -> int:
    return VALUE_BYTES * math.prod(shape or (0,))


def _tiled(layer: Layer) -> LayerPlan:
    """The fewest tiles of whole rows whose input, weights and output fit L1 together."""
    source, window = next(iter(layer.inputs.values()), None), layer.window
    if layer.macs is None or layer.output_shape is None or None in layer.inputs.values():
        return LayerPlan(reason=UNKNOWN_SIZE)
    if not layer.macs:
        return LayerPlan(remark="within the mean rate")
    if layer.operator == "Conv" and source and window and len(window.kernel) == 2:
        _, outputs, rows, columns = layer.output_shape
        inputs, groups, source_columns = source[1] // window.groups, window.groups, source[3]
        kernel, stride = math.prod(window.kernel), window.strides[0]
        reach = (window.kernel[0] - 1) * window.dilations[0] + 1
    else:
        # As a product of matrices, which is a 1x1 convolution on one column.
        outputs, rows = (1, *layer.output_shape)[-1], math.prod(layer.output_shape[:-1])
        inputs = math.ceil(layer.macs / (outputs * rows))
        groups = columns = source_columns = kernel = stride = reach = 1

    plans = []
    for tile_outputs in _even_shares(outputs):
        for tile_inputs in _even_shares(inputs):
            source_row = tile_inputs * math.ceil(tile_outputs * groups / outputs) * source_columns
            fixed = tile_outputs * tile_inputs * kernel + source_row * (reach - stride)
            each_row = source_row * stride + tile_outputs * columns
            if (most_rows := (L1_BYTES // VALUE_BYTES - fixed) // each_row) > 0:
                tile_rows = math.ceil(rows / (bands := math.ceil(rows / most_rows)))
                tiles = bands * math.ceil(outputs / tile_outputs) * math.ceil(inputs / tile_inputs)
                tile_bytes = VALUE_BYTES * (fixed + tile_rows * each_row)
                plans.append(LayerPlan(tile=(tile_outputs, tile_rows, columns), tiles=tiles, tile_bytes=tile_bytes))
    too_wide = LayerPlan(reason=f"one row of one channel is more than the {L1_BYTES:,} bytes of L1")
    return min(plans, key=lambda plan: (plan.tiles, plan.tile_bytes), default=too_wide)


def _even_shares(count: int) -> list[int]:
    """The sizes of part that cut `count` channels into up to 32 parts, and the powers of two below those."""
    shares = {math.ceil(count / parts) for parts in range(1, 33)}
    return sorted(shares | {1 << power for power in range(min(shares).bit_length())}, reverse=True)


GAP8 = Accelerator(
    "gap8",
    "PULP-DroNet's design on the GAP8",
    100_000_000,
    "Estimated at 100 MHz, in 16 bits, and at 2.81 MACs a cycle. That rate is DroNet's own published mean: another "
    "network, or any one layer, may be faster or slower.",
    _plan_layers,
)
