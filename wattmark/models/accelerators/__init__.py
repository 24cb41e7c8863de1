"""Plans of a network on published accelerators. Every figure is an estimate: nothing here has run on one."""

from collections.abc import Mapping

import onnx

from wattmark.core.errors import InputError, did_you_mean
from wattmark.models.accelerators.gap8 import GAP8
from wattmark.models.accelerators.plans import Accelerator, Plan
from wattmark.models.accelerators.ultra96 import ULTRA96
from wattmark.models.layers import read_layers
from wattmark.models.shapes import input_shapes

ACCELERATORS: Mapping[str, Accelerator] = {accelerator.name: accelerator for accelerator in (ULTRA96, GAP8)}


def find_accelerator(name: str) -> Accelerator:
    if name.lower() not in ACCELERATORS:
        hint = did_you_mean(name, ACCELERATORS)
        raise InputError(f"{name!r} is not an accelerator{hint}; they are {' and '.join(ACCELERATORS)}")
    return ACCELERATORS[name.lower()]


def plan(model: onnx.ModelProto, accelerator: str) -> Plan:
    """Of a model whose input has a fixed size."""
    return find_accelerator(accelerator).plan(read_layers(model, input_shapes(model)))
