"""Batches of augmented frames, made while the network trains on earlier ones."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from wattmark.core.errors import InputError
from wattmark.models.skynet import Network
from wattmark.models.training.examples import IGNORED, Example, augmented, view_size
from wattmark.models.training.recipe import Recipe

KEPT_BYTES = 2 << 30
MOST_WORKERS = 16
BATCHES_AHEAD = 4
"""For each worker."""


class Frames:
    """Examples with their pixels. A small network trains faster than JPEG decodes, so the first ones stay in memory."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self._kept: dict[int, Image.Image] = {}
        self._room_bytes = min(KEPT_BYTES, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 8)

    def image(self, index: int) -> Image.Image:
        if (image := self._kept.get(index)) is None:
            image = self.examples[index].read()
            # Pillow pads a pixel to 4 bytes. Each worker would keep copies of its own.
            size_bytes = 4 * image.width * image.height
            if size_bytes <= self._room_bytes and torch.utils.data.get_worker_info() is None:
                self._kept[index], self._room_bytes = image, self._room_bytes - size_bytes
        return image


Batch = tuple[Tensor, Tensor]
"""Pixels as bytes, channels last, and boxes as the loss takes them."""


class Batches(Dataset[Batch | InputError]):
    """A batch depends on the seed and the step's number alone, so that neither workers nor a restart change it."""

    def __init__(self, frames: Frames, network: Network, recipe: Recipe) -> None:
        self._frames, self._recipe = frames, recipe
        self._view_wh = view_size(network, recipe.crop)
        self._crop_wh = np.divide(self._view_wh, network.input_wh)
        self.steps_an_epoch = -(-len(frames.examples) // recipe.batch_size)

    def __getitem__(self, step: int) -> Batch | InputError:
        """An error is returned, because a worker's would reach the user wrapped in a traceback."""
        frames, seed, size = self._frames, self._recipe.seed, self._recipe.batch_size
        epoch, batch = divmod(step, self.steps_an_epoch)
        random = np.random.default_rng([seed, epoch, batch + 1])
        try:
            views = [
                augmented(frames.examples[index], frames.image(index), random, self._view_wh, self._crop_wh)
                for index in _order(len(frames.examples), seed, epoch)[batch * size : (batch + 1) * size]
            ]
        except InputError as error:
            return error
        boxes = np.zeros((len(views), max(1, *(len(rows) for _, rows in views)), 5), np.float32)
        boxes[..., 4] = IGNORED
        for padded, (_, rows) in zip(boxes, views, strict=True):
            padded[: len(rows)] = rows
        return torch.from_numpy(np.stack([pixels for pixels, _ in views])), torch.from_numpy(boxes)

    def load(self, steps: range, device: torch.device, workers: int | None = None) -> Iterator[Batch]:
        """On a CPU, workers would only take cores from the network. Beside a GPU there is one for each spare core."""
        if workers is None:
            workers = 0 if device.type == "cpu" else min(MOST_WORKERS, max(1, torch.get_num_threads() - 1))
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            prefetch_factor=BATCHES_AHEAD if workers else None,
            pin_memory=device.type == "cuda",
        )
        for batch in loader:
            if isinstance(batch, InputError):
                raise batch
            pixels, boxes = batch
            yield pixels.to(device, non_blocking=True), boxes.to(device, non_blocking=True)


@lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> list[int]:
    return list(np.random.default_rng([seed, epoch]).permutation(count).tolist())
