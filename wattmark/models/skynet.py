"""SkyNet's family as plain data: chains of bundles, each a short run of convolutions, and a YOLO head."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from wattmark.core.errors import InputError

Activation = Literal["relu6", "relu"]
Variant = Literal["A", "B", "C", "ismart2"]
Kind = Literal["depthwise3", "depthwise5", "plain3", "inverted"]

KINDS: dict[Kind, str] = {
    "depthwise3": "depthwise 3x3, pointwise 1x1",
    "depthwise5": "depthwise 5x5, pointwise 1x1",
    "plain3": "plain 3x3",
    "inverted": "inverted residual: pointwise 1x1, depthwise 3x3, linear 1x1",
}
EXPANSION = 2
"""Of an inverted residual's channels."""

INPUT_HEIGHT, INPUT_WIDTH = 160, 320
ANCHORS_WH = ((1.4940052559648322, 2.3598481287086823), (4.0113013115312155, 5.760873975661669))
"""The published anchors, in cells of the output grid."""
BOX_CHANNELS = 5
"""For each anchor: x, y, width, height and confidence. Any classes follow."""
MAX_WIDTH = 8
MAX_CHANNELS = 4096
MAX_SIDE = 2048


@dataclass(frozen=True)
class Bypass:
    """Bundle `source`'s output, before any pooling, is reordered into channels and joins bundle `target`'s input."""

    source: int
    target: int


@dataclass(frozen=True)
class Layer:
    """A convolution that keeps its input's size, a batch norm and, unless it is linear, the activation."""

    inputs: int
    outputs: int
    side: int
    groups: int = 1
    linear: bool = False

    @property
    def kernel_shape(self) -> tuple[int, int, int, int]:
        return self.outputs, self.inputs // self.groups, self.side, self.side

    @property
    def kernel_values(self) -> int:
        return self.outputs * self.inputs // self.groups * self.side**2


@dataclass(frozen=True)
class Bundle:
    """One bundle in its place."""

    kind: Kind
    inputs: int
    outputs: int
    stride: int
    """Input pixels to one of its cells, along each side."""
    pooled: bool
    feeds_bypass: bool
    bypass_block: int | None
    """Where the bypass joins its input: the side of the square of cells that is reordered into one."""

    @property
    def layers(self) -> tuple[Layer, ...]:
        inputs, outputs = self.inputs, self.outputs
        if self.kind == "plain3":
            return (Layer(inputs, outputs, 3),)
        if self.kind == "inverted":
            wide = inputs * EXPANSION
            return Layer(inputs, wide, 1), Layer(wide, wide, 3, groups=wide), Layer(wide, outputs, 1, linear=True)
        return Layer(inputs, inputs, 5 if self.kind == "depthwise5" else 3, groups=inputs), Layer(inputs, outputs, 1)

    @property
    def residual(self) -> bool:
        """Whether its input is added to its output."""
        return self.kind == "inverted" and self.inputs == self.outputs


@dataclass(frozen=True)
class Head:
    """The last 1x1 convolution, and how its output becomes an answer."""

    anchors_wh: tuple[tuple[float, float], ...] = ANCHORS_WH
    classes: tuple[str, ...] = ()
    score_threshold: float | None = None
    """It answers with every object that scores more. Without one, it answers with the likeliest alone."""

    def __post_init__(self) -> None:
        if not self.anchors_wh or not all(0 < side <= MAX_SIDE for anchor in self.anchors_wh for side in anchor):
            raise InputError(f"a head needs at least one anchor, each with a width and a height: {self.anchors_wh}")

    @property
    def many(self) -> bool:
        return self.score_threshold is not None

    @property
    def per_anchor(self) -> int:
        """A lone class needs no channel."""
        return BOX_CHANNELS + (len(self.classes) if len(self.classes) > 1 else 0)

    @property
    def channels(self) -> int:
        return len(self.anchors_wh) * self.per_anchor

    @property
    def has_bias(self) -> bool:
        """The published head has none."""
        return self.many or self.per_anchor > BOX_CHANNELS


@dataclass(frozen=True)
class Network:
    channels: tuple[int, ...]
    """Each bundle's output channels. Bundles count from 0, and the head follows the last."""
    pool_after: tuple[int, ...]
    bypass: Bypass | None = None
    activation: Activation = "relu6"
    kind: Kind = "depthwise3"
    input_wh: tuple[int, int] = (INPUT_WIDTH, INPUT_HEIGHT)
    head: Head = Head()

    def __post_init__(self) -> None:
        count = len(self.channels)
        if not count or not 1 <= min(self.channels) <= max(self.channels) <= MAX_CHANNELS:
            raise InputError(
                f"a network needs at least one bundle, each with 1 to {MAX_CHANNELS:,} channels, not {self.channels}"
            )
        if len(set(self.pool_after) & set(range(count))) != len(self.pool_after):
            raise InputError(f"pool_after names each of the bundles 0 to {count - 1} at most once: {self.pool_after}")
        for side in self.input_wh:
            if side % self.stride or not 2 * self.stride <= side <= MAX_SIDE:
                raise InputError(
                    f"{side} pixels cannot be halved {len(self.pool_after)} times; each side of the input must be a "
                    f"multiple of {self.stride}, from {2 * self.stride} to {MAX_SIDE}"
                )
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
            bundles.append(Bundle(self.kind, inputs, outputs, stride, pooled, feeds_bypass, block))
            inputs, stride = outputs, stride * 2 if pooled else stride
        return bundles

    @property
    def layers(self) -> Iterator[Layer]:
        """Every convolution before the head, in order."""
        return (layer for bundle in self.bundles for layer in bundle.layers)

    @property
    def stride(self) -> int:
        """Input pixels to a cell of the output, along each side."""
        return 1 << len(self.pool_after)

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of the output."""
        width, height = self.input_wh
        return height // self.stride, width // self.stride

    @property
    def parameters(self) -> int:
        """As trained: the kernels, each batch norm's scale and shift, and any bias of the head."""
        in_bundles = sum(layer.kernel_values + 2 * layer.outputs for layer in self.layers)
        return in_bundles + (self.channels[-1] + self.head.has_bias) * self.head.channels

    @property
    def macs(self) -> int:
        """Multiply-accumulates in the convolutions, for one image."""
        rows, columns = self.grid
        return sum(map(self.macs_of, self.bundles)) + self.channels[-1] * self.head.channels * rows * columns

    def macs_of(self, bundle: Bundle) -> int:
        width, height = self.input_wh
        return sum(layer.kernel_values for layer in bundle.layers) * width * height // bundle.stride**2


FAMILY: dict[Variant, Network] = {
    "A": Network((48, 96, 192, 384, 512), pool_after=(0, 1, 2)),
    "B": Network((48, 96, 192, 384, 512, 48), pool_after=(0, 1, 2), bypass=Bypass(2, 5)),
    "C": Network((48, 96, 192, 384, 512, 96), pool_after=(0, 1, 2), bypass=Bypass(2, 5)),
    "ismart2": Network((48, 96, 192, 384), pool_after=(0, 1, 2), activation="relu"),
}


def member(variant: Variant, width: float = 1) -> Network:
    return FAMILY[variant].widened(width)


def sides_of(input_size: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"\s*([0-9]{1,6})\s*[xX\u00d7]\s*([0-9]{1,6})\s*", input_size)):
        raise InputError(f"--input-size must be a width and a height in pixels, such as 320x320, not {input_size!r}")
    return int(sides[1]), int(sides[2])
