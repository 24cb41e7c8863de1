"""The settings of a training run, the weights that it may start from, and how it may fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wattmark.core.errors import InputError
from wattmark.models.skynet import Network

if TYPE_CHECKING:
    from wattmark.models.graph import Convolution

FINE_TUNING_RATE, RELEARNING_RATE, FAMILIAR_FROM = 0.00003, 0.001, 0.5
"""By default, trained weights are changed gently, unless their accuracy on the new data is below `FAMILIAR_FROM`."""


@dataclass(frozen=True)
class Recipe:
    epochs: int = 20
    batch_size: int = 8
    learning_rate: float = 0.01
    """AdamW's, at its peak."""
    seed: int = 0
    validation_share: float = 0.1
    bfloat16: bool = False
    """Quicker on processors that have it, and far slower on those that do not."""
    crop: float = 1
    """The share of each side of a frame that a step sees. The network is convolutional, so it still runs on all."""

    def __post_init__(self) -> None:
        demands = {
            "--epochs must be at least 1": self.epochs >= 1,
            "--batch-size must be at least 1": self.batch_size >= 1,
            "--learning-rate must be above 0 and at most 1": 0 < self.learning_rate <= 1,
            "--crop must be above 0 and at most 1, such as 0.5": 0 < self.crop <= 1,
            "--seed must be from 0 to 4294967295": 0 <= self.seed < 2**32,
            "--validation-share must be between 0 and 1, such as 0.1": 0 < self.validation_share < 1,
        }
        if unmet := [demand for demand, met in demands.items() if not met]:
            raise InputError(*unmet)


@dataclass(frozen=True)
class Start:
    """Trained weights to fine-tune."""

    source: str
    network: Network
    convolutions: "Sequence[Convolution]"


class DivergedError(InputError):
    def __init__(self) -> None:
        super().__init__("training diverged, and its loss is no longer finite; choose a lower --learning-rate")
