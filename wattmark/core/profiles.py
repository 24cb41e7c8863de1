"""What each layer of a submission's networks costs: as measured on a target, or as estimated for an accelerator."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from wattmark.core.runs import Failure

MOST_NAMED = 5


@dataclass(frozen=True)
class LayerCost:
    """Figures are for one frame."""

    name: str
    model: str
    """The file that it is in."""
    operators: tuple[str, ...]
    macs: int | None
    parameters: int
    output_shape: tuple[int, ...] | None
    output_bytes: int | None
    window: str | None = None
    """Of a convolution or a pooling, such as `3x3/2 depthwise`."""
    seconds: float | None = None
    cycles: int | None = None
    tile: tuple[int, int, int] | None = None
    tiles: int | None = None
    memory_bytes: int | None = None
    tile_bytes: int | None = None
    remark: str | None = None
    """Why it has no time or cycles of its own."""
    reason: str | None = None
    """Why it does not fit the accelerator."""


@dataclass(frozen=True)
class Profile:
    name: str
    kind: Literal["measured", "estimated"]
    device: str
    inputs: Mapping[str, Mapping[str, tuple[int, ...]]]
    """The shape of each input of each file."""
    layers: tuple[LayerCost, ...]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    outside_layers_s: Mapping[str, float] = field(default_factory=dict)
    """By operator, the runtime's work that is no one layer's, such as changing a map's layout."""
    unprofiled_s: float | None = None
    """The networks' time for a frame once the profiler is off."""
    runtime: str | None = None
    failure: Failure | None = None
    """Where the target could not run it. The counts stand."""
    accelerator: str | None = None
    fits: bool | None = None
    fps_ceiling: float | None = None

    @property
    def macs(self) -> int:
        """Of the layers whose MACs are known."""
        return sum(layer.macs or 0 for layer in self.layers)

    @property
    def parameters(self) -> int:
        return sum(layer.parameters for layer in self.layers)

    @property
    def seconds(self) -> float | None:
        if self.unprofiled_s is None:
            return None
        return sum(layer.seconds or 0 for layer in self.layers) + sum(self.outside_layers_s.values())

    @property
    def cycles(self) -> int | None:
        return sum(layer.cycles or 0 for layer in self.layers) if self.fits else None

    @property
    def cost(self) -> Literal["seconds", "cycles", "macs"]:
        """The best measure that it has for every layer."""
        return "seconds" if self.seconds else "cycles" if self.cycles else "macs"

    def shares(self, figure: str) -> list[float]:
        """Each layer's part in the whole of a figure, such as `macs`."""
        whole = getattr(self, figure) or 1
        return [(getattr(layer, figure) or 0) / whole for layer in self.layers]

    @property
    def costliest(self) -> list[tuple[LayerCost, float]]:
        """With their shares: as many as make half of the cost, but from three to five."""
        found: list[tuple[LayerCost, float]] = []
        for layer, share in self.by_cost()[:MOST_NAMED]:
            if len(found) < 3 or sum(share for _, share in found) < 0.5:
                found.append((layer, share))
        return found

    def by_cost(self) -> list[tuple[LayerCost, float]]:
        shares = zip(self.layers, self.shares(self.cost), strict=True)
        return sorted((pair for pair in shares if pair[1]), key=lambda pair: -pair[1])
