"""A member of SkyNet's family as a torch module, its loss, and the training loop."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from wattmark.core.errors import InputError
from wattmark.core.progress import Progress
from wattmark.models.graph import BatchNorm, Convolution, Values, fold
from wattmark.models.skynet import ANCHORS_WH, HEAD_CHANNELS, Network
from wattmark.models.training.examples import Example, augmented, view_size
from wattmark.models.training.recipe import Recipe

_BACKGROUND_LOGIT = -6
_MEAN_ACTIVATION = 0.4
"""Of a rectified standard normal variable, which is what a fresh batch norm feeds the head."""

OBJECT_WEIGHT = 5
IGNORED_ABOVE_IOU = 0.6

WARM_UP_SHARE = 0.05
WEIGHT_DECAY = 0.01


class _Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, side: int, groups: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, side, padding=side // 2, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return torch.as_tensor(self.norm(self.convolution(features)))

    def folded(self) -> Convolution:
        norm = self.norm
        gamma, beta, mean, variance = map(_values, (norm.weight, norm.bias, norm.running_mean, norm.running_var))
        return fold(Convolution(_values(self.convolution.weight)), BatchNorm(gamma, beta, mean, variance, norm.eps))


class SkyNet(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.bundles = network.bundles
        self.depthwise = nn.ModuleList(_Unit(b.inputs, b.inputs, 3, groups=b.inputs) for b in self.bundles)
        self.pointwise = nn.ModuleList(_Unit(b.inputs, b.outputs, 1, groups=1) for b in self.bundles)
        self.activation = nn.ReLU6() if network.activation == "relu6" else nn.ReLU()
        self.head = nn.Conv2d(network.channels[-1], HEAD_CHANNELS, 1, bias=False)
        # The head has no bias, but its inputs are never negative: this starts it out seeing background everywhere.
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.constant_(self.head.weight[4::5], _BACKGROUND_LOGIT / _MEAN_ACTIVATION / network.channels[-1])

    def forward(self, features: Tensor) -> Tensor:
        bypassed = features
        for bundle, depthwise, pointwise in zip(self.bundles, self.depthwise, self.pointwise, strict=True):
            if bundle.bypass_block:
                features = torch.cat([_space_to_depth(bypassed, bundle.bypass_block), features], dim=1)
            features = pointwise(self.activation(depthwise(features)))
            if bundle.feeds_bypass:
                bypassed = self.activation(features)
            # Pooling before the activation gives the same values for a quarter of the work.
            features = self.activation(nn.functional.max_pool2d(features, 2) if bundle.pooled else features)
        return torch.as_tensor(self.head(features))

    def folded(self) -> list[Convolution]:
        """The convolutions in order, batch norm folded in."""
        units = (cast(_Unit, unit) for pair in zip(self.depthwise, self.pointwise, strict=True) for unit in pair)
        return [*(unit.folded() for unit in units), Convolution(_values(self.head.weight))]


def _space_to_depth(features: Tensor, block: int) -> Tensor:
    """In ONNX's order of channels, which is not that of `pixel_unshuffle`."""
    batch, channels, rows, columns = features.shape
    squares = features.reshape(batch, channels, rows // block, block, columns // block, block)
    return squares.permute(0, 2, 4, 3, 5, 1).flatten(3).permute(0, 3, 1, 2)


def _values(tensor: Tensor | None) -> Values:
    assert tensor is not None
    return tensor.detach().cpu().numpy().copy()


def yolo_loss(output: Tensor, centre_size: Tensor) -> Tensor:
    """The mean over a batch. `centre_size` has a row an image: x, y, width and height as shares of the frame."""
    batch, _, rows, columns = output.shape
    anchors_wh = output.new_tensor(ANCHORS_WH)
    cells = output.reshape(batch, len(anchors_wh), 5, rows, columns).permute(0, 1, 3, 4, 2)
    offset, log_size, confidence = cells[..., :2].sigmoid(), cells[..., 2:4], cells[..., 4].sigmoid()

    grid = output.new_tensor([columns, rows])
    true_centre, true_size = centre_size[:, :2] * grid, centre_size[:, 2:] * grid
    true_cell = true_centre.floor().clamp(min=0).minimum(grid - 1)
    origin = output.new_zeros(2)
    anchor = _iou(origin, anchors_wh, origin, true_size[:, None]).argmax(dim=1)
    column, row = true_cell.long().unbind(dim=1)
    responsible = torch.arange(batch, device=output.device), anchor, row, column

    with torch.no_grad():
        corners = torch.stack(torch.meshgrid(torch.arange(columns), torch.arange(rows), indexing="xy"), -1).to(output)
        size = log_size.exp() * anchors_wh[:, None, None]
        iou = _iou(corners + offset, size, true_centre[:, None, None, None], true_size[:, None, None, None])
        weight, wanted = (iou <= IGNORED_ABOVE_IOU).to(output), torch.zeros_like(iou)
        weight[responsible], wanted[responsible] = OBJECT_WEIGHT, iou[responsible]

    errors = (
        (offset[responsible] - (true_centre - true_cell)).square().sum()
        + (log_size[responsible] - (true_size / anchors_wh[anchor]).log()).square().sum()
        + (weight * (confidence - wanted).square()).sum()
    )
    return errors / 2 / batch


def _iou(centre: Tensor, size: Tensor, other_centre: Tensor, other_size: Tensor) -> Tensor:
    low = torch.maximum(centre - size / 2, other_centre - other_size / 2)
    high = torch.minimum(centre + size / 2, other_centre + other_size / 2)
    shared = (high - low).clamp(min=0).prod(dim=-1)
    return shared / (size.prod(dim=-1) + other_size.prod(dim=-1) - shared)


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
