"""SkyNet's family as plain data: chains of bundles, each a depthwise 3x3 and a pointwise 1x1 convolution."""

from dataclasses import dataclass, replace
from typing import Literal

from wattmark.core.errors import InputError

Activation = Literal["relu6", "relu"]
Variant = Literal["A", "B", "C", "ismart2"]

INPUT_HEIGHT, INPUT_WIDTH = 160, 320
ANCHORS_WH = ((1.4940052559648322, 2.3598481287086823), (4.0113013115312155, 5.760873975661669))
"""The published anchors, in cells of the output grid."""
HEAD_CHANNELS = 5 * len(ANCHORS_WH)
"""For each anchor: x, y, width, height and confidence."""
MAX_WIDTH = 8


@dataclass(frozen=True)
class Bypass:
    """Bundle `source`'s output, before any pooling, is reordered into channels and joins bundle `target`'s input."""

    source: int
    target: int


@dataclass(frozen=True)
class Bundle:
    """One bundle in its place. Both of its convolutions are followed by a batch norm and the activation."""

    inputs: int
    outputs: int
    stride: int
    """Input pixels to one of its cells, along each side."""
    pooled: bool
    feeds_bypass: bool
    bypass_block: int | None
    """Where the bypass joins its input: the side of the square of cells that is reordered into one."""


@dataclass(frozen=True)
class Network:
    channels: tuple[int, ...]
    """Each bundle's output channels. Bundles count from 0, and a 1x1 head follows the last."""
    pool_after: tuple[int, ...]
    bypass: Bypass | None = None
    activation: Activation = "relu6"

    def __post_init__(self) -> None:
        count = len(self.channels)
        if not count or min(self.channels) < 1:
            raise InputError(f"a network needs at least one bundle, each with a channel or more, not {self.channels}")
        if len(set(self.pool_after) & set(range(count))) != len(self.pool_after):
            raise InputError(f"pool_after names each of the bundles 0 to {count - 1} at most once: {self.pool_after}")
        if INPUT_HEIGHT % 2 ** len(self.pool_after):
            raise InputError(f"{INPUT_HEIGHT} rows cannot be halved {len(self.pool_after)} times; pool less often")
        if self.bypass and not 0 <= self.bypass.source < self.bypass.target < count:
            raise InputError(f"a bypass leads from one of the bundles 0 to {count - 1} to a later one: {self.bypass}")

    def widened(self, width: float) -> "Network":
        """The same layout with `width` times the channels."""
        if not 0 < width <= MAX_WIDTH:
            raise InputError(f"the width must be above 0 and at most {MAX_WIDTH}, not {width:g}; 1 is as published")
        return replace(self, channels=tuple(max(1, round(count * width)) for count in self.channels))

    @property
    def bundles(self) -> list[Bundle]:
        bundles: list[Bundle] = []
        inputs, stride = 3, 1
        for index, outputs in enumerate(self.channels):
            block = None
            if self.bypass and index == self.bypass.target:
                source = bundles[self.bypass.source]
                block = stride // source.stride
                inputs += source.outputs * block**2
            pooled = index in self.pool_after
            feeds_bypass = self.bypass is not None and index == self.bypass.source
            bundles.append(Bundle(inputs, outputs, stride, pooled, feeds_bypass, block))
            inputs, stride = outputs, stride * 2 if pooled else stride
        return bundles

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of the output."""
        return INPUT_HEIGHT >> len(self.pool_after), INPUT_WIDTH >> len(self.pool_after)

    @property
    def parameters(self) -> int:
        """As trained: the kernels, and each batch norm's scale and shift."""
        in_bundles = sum(_kernel_values(bundle) + 2 * (bundle.inputs + bundle.outputs) for bundle in self.bundles)
        return in_bundles + self.channels[-1] * HEAD_CHANNELS

    @property
    def macs(self) -> int:
        """Multiply-accumulates in the convolutions, for one image."""
        pixels = INPUT_HEIGHT * INPUT_WIDTH
        in_bundles = sum(_kernel_values(bundle) * pixels // bundle.stride**2 for bundle in self.bundles)
        rows, columns = self.grid
        return in_bundles + self.channels[-1] * HEAD_CHANNELS * rows * columns


def _kernel_values(bundle: Bundle) -> int:
    return bundle.inputs * (3 * 3 + bundle.outputs)


FAMILY: dict[Variant, Network] = {
    "A": Network((48, 96, 192, 384, 512), pool_after=(0, 1, 2)),
    "B": Network((48, 96, 192, 384, 512, 48), pool_after=(0, 1, 2), bypass=Bypass(2, 5)),
    "C": Network((48, 96, 192, 384, 512, 96), pool_after=(0, 1, 2), bypass=Bypass(2, 5)),
    "ismart2": Network((48, 96, 192, 384), pool_after=(0, 1, 2), activation="relu"),
}


def member(variant: Variant, width: float = 1, activation: Activation | None = None) -> Network:
    network = FAMILY[variant].widened(width)
    return replace(network, activation=activation or network.activation)
