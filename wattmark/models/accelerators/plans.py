"""What an accelerator is to us, and what planning a network on one gives."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from wattmark.models.layers import Layer

UNKNOWN_SIZE = "its size is not known before it runs"


@dataclass(frozen=True)
class LayerPlan:
    cycles: int = 0
    """For one frame."""
    tile: tuple[int, int, int] | None = None
    """Channels, rows and columns of the output that are computed at once."""
    tiles: int = 0
    """How many times a tile is computed, for all the frames that the design takes together."""
    memory_bytes: int = 0
    """On the chip, while the layer runs."""
    tile_bytes: int = 0
    remark: str | None = None
    """Where its work is done, if it has no tiles of its own."""
    reason: str | None = None
    """Why it does not fit."""


@dataclass(frozen=True)
class Accelerator:
    name: str
    title: str
    clock_hz: int
    basis: str
    """What its figures rest on and leave out, for whoever reads them."""
    plan_layers: Callable[[Sequence[Layer]], Iterable[LayerPlan]]

    def plan(self, layers: Sequence[Layer]) -> "Plan":
        plans = tuple(self.plan_layers(layers))
        reasons = (f"{layer.name}: {plan.reason}" for layer, plan in zip(layers, plans, strict=True) if plan.reason)
        return Plan(self, plans, tuple(reasons))


@dataclass(frozen=True)
class Plan:
    accelerator: Accelerator
    layers: tuple[LayerPlan, ...]
    reasons: tuple[str, ...]
    """Each layer that does not fit, and why."""

    @property
    def fits(self) -> bool:
        return not self.reasons

    @property
    def cycles(self) -> int:
        return sum(layer.cycles for layer in self.layers)

    @property
    def fps_ceiling(self) -> float | None:
        """None for a network that does not fit, or that gives the accelerator nothing to do."""
        return self.accelerator.clock_hz / self.cycles if self.fits and self.cycles else None
