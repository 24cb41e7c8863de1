"""The training loop of a Siamese tracker, which can stop after any epoch and go on as if it had not."""

import io
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wattmark.core.progress import Progress
from wattmark.models.siamese.designs import Design
from wattmark.models.siamese.functional import LOSS_WEIGHTS, answer, losses
from wattmark.models.siamese.layers import network_of
from wattmark.models.siamese.pairs import Pair, Sightings, draw_pair
from wattmark.models.siamese.recipe import Recipe
from wattmark.models.siamese.steps import Weights, is_learned
from wattmark.models.training.fitting import best_device
from wattmark.models.training.recipe import DivergedError

WEIGHT_DECAY, LARGEST_GRADIENT = 0.05, 10
WARM_UP_EPOCHS, COOL_DOWN_SHARE = 0.4, 0.5
SETTLED_SHARE = 0.1
"""Templates and searches have statistics of their own, but a finished network has one set. So the last steps use it."""


class Fitting:
    def __init__(self, design: Design, weights: Weights, recipe: Recipe) -> None:
        self._design, self._recipe, self._device = design.in_training, recipe, best_device()
        torch.backends.cudnn.deterministic = True
        self._weights = {
            key: torch.tensor(values, device=self._device, requires_grad=is_learned(key))
            for key, values in weights.items()
        }
        self._learned = [tensor for tensor in self._weights.values() if tensor.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [tensor for tensor in self._learned if tensor.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [tensor for tensor in self._learned if tensor.ndim == 1], "weight_decay": 0},
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    @property
    def weights(self) -> Weights:
        return {key: tensor.detach().cpu().numpy().copy() for key, tensor in self._weights.items()}

    def saved(self, notes: str, *, finished: bool) -> bytes:
        """A checkpoint, which until the end also holds what `restore` needs."""
        buffer = io.BytesIO()
        weights = {key: tensor.detach() for key, tensor in self._weights.items()}
        optimiser = None if finished else self._optimiser.state_dict()
        torch.save({"state_dict": weights, "optimizer": optimiser, "notes": notes}, buffer)
        return buffer.getvalue()

    def restore(self, optimiser: dict[str, Any]) -> None:
        self._optimiser.load_state_dict(optimiser)

    def epoch(self, number: int, videos: Sequence[Sightings], progress: Progress) -> float:
        """Trains, and returns the mean loss."""
        recipe, total, done = self._recipe, 0.0, 0
        pairs = recipe.pairs_for(sum(len(video.files) for video in videos))
        for batch in self._batches(number, pairs, videos):
            share = (number - 1 + (done + len(batch) / 2) / pairs) / recipe.epochs
            rate = min(share * recipe.epochs / WARM_UP_EPOCHS, 1, (1 - share) / COOL_DOWN_SHARE)
            for group in self._optimiser.param_groups:
                group["lr"] = recipe.learning_rate * rate
            loss = self._loss(batch, batch_statistics=share < 1 - SETTLED_SHARE)
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self._learned, LARGEST_GRADIENT, foreach=True)
            self._optimiser.step()
            total, done = total + loss.item() * len(batch), done + len(batch)
            if not math.isfinite(total):
                raise DivergedError
            progress(f"Epoch {number} of {recipe.epochs} on {self._device.type}", done, pairs)
        return total / done

    def _loss(self, batch: list[Pair], *, batch_statistics: bool) -> Tensor:
        def stacked(arrays: list[Any]) -> Tensor:
            return torch.from_numpy(np.stack(arrays)).to(self._device)

        template = stacked([pair.template for pair in batch]).permute(0, 3, 1, 2).float()
        search = stacked([pair.search for pair in batch]).permute(0, 3, 1, 2).float()
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._recipe.bfloat16):
            answers = answer(
                network_of(self._design), self._weights, template, search, batch_statistics=batch_statistics
            )
        found = losses(
            answers,
            stacked([pair.labels.classes for pair in batch]),
            stacked([pair.labels.offsets.astype(np.float32) for pair in batch]),
            {index: stacked([pair.mask])[0] for index, pair in enumerate(batch) if pair.mask is not None},
        )
        return torch.stack([LOSS_WEIGHTS[name] * loss for name, loss in found.items()]).sum()

    def _batches(self, epoch: int, pairs: int, videos: Sequence[Sightings]) -> Iterator[list[Pair]]:
        """Threads cut one batch ahead. Each pair has a generator of its own, so their timing changes nothing."""
        recipe = self._recipe

        def draw(number: int) -> Pair:
            return draw_pair(self._design, videos, np.random.default_rng([recipe.seed, epoch, number]))

        with ThreadPoolExecutor(torch.get_num_threads()) as readers:
            started = (
                readers.map(draw, range(at, min(at + recipe.batch_size, pairs)))
                for at in range(0, pairs, recipe.batch_size)
            )
            for batch, _ in pairwise(chain(started, [iter(())])):
                yield list(batch)
