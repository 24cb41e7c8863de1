"""A network that a search has tried, and what became of it."""

from dataclasses import dataclass
from typing import Literal

from wattmark.core.metrics import Metrics
from wattmark.models.skynet import Network

Stage = Literal["sketch", "sizing", "swarm", "features", "final"]


@dataclass(frozen=True)
class Candidate:
    name: str
    stage: Stage
    network: Network
    figures: dict[str, Metrics]
    """By target: its costs and, once it is trained, its accuracy on the validation frames."""
    excess: float = 0
    """How far its costs are over the budget. It is 0 within."""
    fitness: float | None = None
    """Higher is better. A sketch has none."""
    steps: int = 0
    """Of training."""
    finished_s: float = 0
    """Since the search began, on the machine that tried it."""
    remark: str = ""
    """Why it was not trained."""

    def figure(self, key: str, target: str | None = None) -> float | None:
        """By default on the first target."""
        return self.figures[target or next(iter(self.figures))].get(key)
