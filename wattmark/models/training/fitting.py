"""The training loop."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor

from wattmark.core.errors import InputError
from wattmark.core.progress import Progress
from wattmark.models.graph import Convolution
from wattmark.models.skynet import Network
from wattmark.models.training.examples import Example, augmented, view_size
from wattmark.models.training.loss import yolo_loss
from wattmark.models.training.network import SkyNet
from wattmark.models.training.recipe import Recipe

WARM_UP_SHARE = 0.05
WEIGHT_DECAY = 0.01


@dataclass(frozen=True)
class Fitted:
    loss: float
    convolutions: list[Convolution]


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu")


def fit(network: Network, examples: Sequence[Example], recipe: Recipe, progress: Progress) -> Iterator[Fitted]:
    """Yields after each epoch its mean loss and the folded weights."""
    device = best_device()
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.deterministic = True
    model = SkyNet(network).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(model.parameters(), recipe.learning_rate, weight_decay=WEIGHT_DECAY)
    steps = recipe.epochs * math.ceil(len(examples) / recipe.batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _share_of_rate((step + 1) / (steps + 1)))
    for epoch in range(1, recipe.epochs + 1):
        total_loss, done = 0.0, 0
        for pixels, centre_size in _batches(examples, recipe, epoch, view_size(network, recipe.crop)):
            images = pixels.to(device).permute(0, 3, 1, 2) * (4 / 255) - 2
            with torch.autocast(device.type, torch.bfloat16, enabled=recipe.bfloat16):
                output = model(images)
            loss = yolo_loss(output.float(), centre_size.to(device))
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
            total_loss, done = total_loss + loss.item() * len(images), done + len(images)
            if not math.isfinite(total_loss):
                raise InputError(f"training diverged in epoch {epoch}; choose a lower --learning-rate")
            progress(f"Epoch {epoch} of {recipe.epochs} on {device.type}", done, len(examples))
        yield Fitted(total_loss / done, model.folded())


def _share_of_rate(share_done: float) -> float:
    """A straight rise, then half a cosine down to nothing."""
    return min(share_done / WARM_UP_SHARE, (1 + math.cos(math.pi * share_done)) / 2)


def _batches(
    examples: Sequence[Example], recipe: Recipe, epoch: int, view_wh: tuple[int, int]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Threads read one batch ahead. Each frame has a generator of its own, so their timing changes nothing."""
    random = np.random.default_rng([recipe.seed, epoch])
    order = random.permutation(len(examples))
    with ThreadPoolExecutor(torch.get_num_threads()) as readers:
        started = (
            [
                readers.submit(augmented, examples[i], random.spawn(1)[0], view_wh)
                for i in order[at : at + recipe.batch_size]
            ]
            for at in range(0, len(order), recipe.batch_size)
        )
        for batch, _ in pairwise(chain(started, [[]])):
            pixels, boxes = zip(*(frame.result() for frame in batch), strict=True)
            yield torch.from_numpy(np.stack(pixels)), torch.from_numpy(np.stack(boxes)).float()
