"""The training loop, which can stop after any step and go on later to the same result."""

import io
import math
from collections.abc import Callable

import torch

from wattmark.models.graph import Convolution
from wattmark.models.skynet import Network
from wattmark.models.training.batches import Batches, Frames
from wattmark.models.training.loss import yolo_loss
from wattmark.models.training.module import SkyNet
from wattmark.models.training.recipe import DivergedError, Recipe, Start

WARM_UP_SHARE = 0.05
WEIGHT_DECAY = 0.01
STEPS_BETWEEN_CHECKS = 20
"""Looking at the loss makes the host wait for a GPU."""


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu")


class Fitting:
    def __init__(
        self, network: Network, frames: Frames, recipe: Recipe, start: Start | None = None, contrast: float = 0
    ) -> None:
        self.device, self.batches, self.steps = best_device(), Batches(frames, network, recipe), 0
        self.learning_rate, self._bfloat16, self._contrast = recipe.learning_rate, recipe.bfloat16, contrast
        torch.manual_seed(recipe.seed)
        torch.backends.cudnn.deterministic = True
        self._model = SkyNet(network)
        if start:
            self._model.start_from(start.network, start.convolutions)
            # Folded weights have lost their batch statistics, so the norms stay fixed lines, whose slopes still learn.
            self._model.eval()
        self._model.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._anchors_wh = torch.tensor(network.head.anchors_wh, device=self.device)
        self._optimiser = torch.optim.AdamW(
            self._model.parameters(), recipe.learning_rate, weight_decay=WEIGHT_DECAY, fused=True
        )

    def run(self, last_step: int, share_done: Callable[[int], float]) -> float:
        """Train up to that step, or until the share of all training that a step would complete reaches 1.

        That share sets the learning rate: a straight rise, then half a cosine down to nothing. Returns the mean loss.
        """
        total, first = torch.zeros((), device=self.device), self.steps
        for pixels, boxes in self.batches.load(range(first, last_step), self.device):
            if (share := share_done(self.steps + 1)) >= 1:
                break
            for group in self._optimiser.param_groups:
                rate = min(share / WARM_UP_SHARE, (1 + math.cos(math.pi * share)) / 2)
                group["lr"] = self.learning_rate * rate
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16):
                output = self._model(pixels.permute(0, 3, 1, 2) * (4 / 255) - 2)
            loss = yolo_loss(output.float(), boxes, self._anchors_wh, self._contrast)
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            total += loss.detach()
            self.steps += 1
            if self.steps % STEPS_BETWEEN_CHECKS == 0 and not total.isfinite():
                break
        # The last step may have spoilt the weights after a finite loss.
        if not all(tensor.isfinite().all() for tensor in (total, *self._model.state_dict().values())):
            raise DivergedError
        return total.item() / max(1, self.steps - first)

    def folded(self) -> list[Convolution]:
        return self._model.folded()

    def state(self) -> bytes:
        content = io.BytesIO()
        torch.save([self.steps, self._model.training, self._model.state_dict(), self._optimiser.state_dict()], content)
        return content.getvalue()

    def restore(self, state: bytes) -> None:
        self.steps, norms_adapt, weights, moments = torch.load(io.BytesIO(state), self.device, weights_only=True)
        self._model.train(norms_adapt)
        self._model.load_state_dict(weights)
        self._optimiser.load_state_dict(moments)
