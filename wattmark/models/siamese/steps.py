"""A network as a list of steps, from which both its ONNX graph and its torch function are made."""

import math
from dataclasses import dataclass, field
from typing import Literal

from wattmark.models.graph import Values

Weights = dict[str, Values]
"""By the keys of a checkpoint."""

Operation = Literal[
    "convolve", "norm", "relu", "relu6", "pool", "add", "join", "reorder",
    "trim", "correlate", "blend", "spread", "enlarge",
]  # fmt: skip

NORM_EPSILON = 1e-5
NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


@dataclass(frozen=True)
class Map:
    """A square feature map."""

    name: str
    channels: int
    side: int


@dataclass(frozen=True)
class Step:
    operation: Operation
    sources: tuple[Map, ...]
    result: Map
    key: str = ""
    """What its weights are called in a checkpoint, before `.weight` and the like."""
    size: int = 1
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    groups: int = 1


@dataclass
class Steps:
    """Each method adds a step and returns its result."""

    inputs: list[Map] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    outputs: dict[str, Map] = field(default_factory=dict)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """Of the weights, by key."""
    macs: int = 0

    def given(self, name: str, channels: int, side: int) -> Map:
        self.inputs.append(Map(name, channels, side))
        return self.inputs[-1]

    def convolve(
        self,
        source: Map,
        key: str,
        channels: int,
        size: int = 1,
        *,
        stride: int = 1,
        padding: int = 0,
        dilation: int = 1,
        groups: int = 1,
        bias: bool = False,
    ) -> Map:
        side = (source.side + 2 * padding - dilation * (size - 1) - 1) // stride + 1
        self._weigh(key, (channels, source.channels // groups, size, size), side**2, channels if bias else None)
        settings = {"size": size, "stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
        return self._add("convolve", (source,), channels, side, key, **settings)

    def spread(self, cell: Map, key: str, channels: int, side: int) -> Map:
        """A transposed convolution of one cell."""
        self._weigh(key, (cell.channels, channels, side, side), 1, channels)
        return self._add("spread", (cell,), channels, side, key)

    def norm(self, source: Map, key: str) -> Map:
        self.shapes |= {f"{key}.{part}": (source.channels,) for part in NORM_PARTS}
        return self._add("norm", (source,), source.channels, source.side, key)

    def apply(self, operation: Literal["relu", "relu6", "add"], *sources: Map) -> Map:
        return self._add(operation, sources, sources[0].channels, sources[0].side)

    def pool(self, source: Map, size: int, padding: int = 0) -> Map:
        side = (source.side + 2 * padding - size) // 2 + 1
        return self._add("pool", (source,), source.channels, side, size=size, stride=2, padding=padding)

    def bypass(self, fine: Map, coarse: Map) -> Map:
        """SkyNet's: each 2 x 2 square of the finer map becomes channels, ahead of the coarser map's."""
        reordered = self._add("reorder", (fine,), 4 * fine.channels, coarse.side, size=2)
        return self._add("join", (reordered, coarse), reordered.channels + coarse.channels, coarse.side)

    def trim(self, source: Map, cells: int) -> Map:
        return self._add("trim", (source,), source.channels, source.side - 2 * cells, size=cells)

    def enlarge(self, source: Map, side: int) -> Map:
        """By nearest neighbour."""
        return self._add("enlarge", (source,), source.channels, side)

    def correlate(self, search: Map, kernel: Map) -> Map:
        """Each channel by itself."""
        side = search.side - kernel.side + 1
        self.macs += search.channels * (side * kernel.side) ** 2
        return self._add("correlate", (search, kernel), search.channels, side)

    def blend(self, sources: list[Map], key: str) -> Map:
        """A sum, weighted by the softmax of learned values."""
        self.shapes[key] = (len(sources),)
        return self._add("blend", tuple(sources), sources[0].channels, sources[0].side, key)

    def _weigh(self, key: str, kernel: tuple[int, ...], uses: int, biases: int | None) -> None:
        self.shapes[f"{key}.weight"] = kernel
        if biases:
            self.shapes[f"{key}.bias"] = (biases,)
        self.macs += uses * math.prod(kernel)

    def _add(
        self, operation: Operation, sources: tuple[Map, ...], channels: int, side: int, key: str = "", **settings: int
    ) -> Map:
        result = Map(key or f"{operation}{len(self.steps)}", channels, side)
        self.steps.append(Step(operation, sources, result, key, **settings))
        return result


def is_learned(key: str) -> bool:
    """Batch norm's running statistics are stored, but not learned."""
    return not key.endswith(NORM_PARTS[2:])
