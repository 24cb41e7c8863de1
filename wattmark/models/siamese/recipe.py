"""The settings of a tracker's training."""

from dataclasses import dataclass

from wattmark.core.errors import InputError

MOST_USUAL_PAIRS = 100_000


@dataclass(frozen=True)
class Recipe:
    epochs: int = 20
    pairs: int | None = None
    """In an epoch. By default as many as there are frames, up to MOST_USUAL_PAIRS."""
    batch_size: int = 16
    learning_rate: float = 0.001
    """AdamW's, at its peak."""
    seed: int = 0
    validation_share: float = 0.1
    bfloat16: bool = False

    def __post_init__(self) -> None:
        demands = {
            "--epochs must be at least 1": self.epochs >= 1,
            "--pairs must be at least 1": self.pairs is None or self.pairs >= 1,
            "--batch-size must be at least 1": self.batch_size >= 1,
            "--learning-rate must be above 0 and at most 1": 0 < self.learning_rate <= 1,
            "--seed must be from 0 to 4294967295": 0 <= self.seed < 2**32,
            "--validation-share must be between 0 and 1, such as 0.1": 0 < self.validation_share < 1,
        }
        if unmet := [demand for demand, met in demands.items() if not met]:
            raise InputError(*unmet)

    def pairs_for(self, frames: int) -> int:
        return self.pairs or min(frames, MOST_USUAL_PAIRS)
