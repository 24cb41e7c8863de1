"""A Siamese network's steps run by torch, and its losses."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from wattmark.models.siamese.designs import STRIDE
from wattmark.models.siamese.labels import BACKGROUND, TARGET
from wattmark.models.siamese.layers import MASK_SIDE, REFINED_SIDE, Network
from wattmark.models.siamese.steps import NORM_EPSILON, NORM_PARTS, Step, Steps

Tensors = Mapping[str, Tensor]

LOSS_WEIGHTS = {"cls": 1.0, "loc": 1.2, "mask": 36.0}
MASK_MARGIN = 32
"""The first cell's mask starts this far outside the search crop."""


def answer(network: Network, weights: Tensors, template: Tensor, search: Tensor, *, batch_statistics: bool) -> Tensors:
    kernels = _run(network.template, weights, {"image": template}, batch_statistics)
    return _run(network.search, weights, {"image": search, **kernels}, batch_statistics)


def _run(part: Steps, weights: Tensors, inputs: Tensors, batch_statistics: bool) -> Tensors:
    maps = dict(inputs)
    for step in part.steps:
        maps[step.result.name] = _result(
            step, [maps[source.name] for source in step.sources], weights, batch_statistics
        )
    return {name: maps[output.name] for name, output in part.outputs.items()}


def _result(step: Step, sources: list[Tensor], weights: Tensors, batch_statistics: bool) -> Tensor:
    source = sources[0]
    match step.operation:
        case "convolve":
            kernel, bias = weights[f"{step.key}.weight"], weights.get(f"{step.key}.bias")
            return functional.conv2d(source, kernel, bias, step.stride, step.padding, step.dilation, step.groups)
        case "norm":
            gamma, beta, mean, variance = (weights[f"{step.key}.{part}"] for part in NORM_PARTS)
            # Three channels are too few for the processor's vectors, so those are normalised plane by plane.
            source = source.contiguous() if len(gamma) == 3 else source
            normal = functional.batch_norm(source, mean, variance, gamma, beta, batch_statistics, 0.05, NORM_EPSILON)
            return normal.contiguous(memory_format=torch.channels_last)
        case "relu":
            return source.relu()
        case "relu6":
            return functional.relu6(source)
        case "pool":
            return functional.max_pool2d(source, step.size, step.stride, step.padding)
        case "add":
            return source + sources[1]
        case "join":
            return torch.cat(sources, dim=1)
        case "reorder":
            return _space_to_depth(source, step.size)
        case "trim":
            return source[..., step.size : -step.size, step.size : -step.size]
        case "correlate":
            return _correlate(*sources)
        case "blend":
            return torch.stack(sources, dim=-1) @ weights[step.key].softmax(dim=0)
    raise NotImplementedError(f"{step.operation} is a step of Refine, which is not trained")


def _correlate(search: Tensor, kernel: Tensor) -> Tensor:
    """Each pair has kernels of its own, so the batch goes into the groups."""
    kernels = kernel.flatten(0, 1)[:, None]
    matches = functional.conv2d(search.flatten(0, 1)[None], kernels, groups=len(kernels))
    return matches.reshape(*search.shape[:2], *matches.shape[2:]).contiguous(memory_format=torch.channels_last)


def _space_to_depth(features: Tensor, block: int) -> Tensor:
    """In ONNX's order. The channels stay last in memory, for the gradient too, which is much quicker."""
    batch, channels, side, _ = features.shape
    squares = features.permute(0, 2, 3, 1).reshape(batch, side // block, block, side // block, block, channels)
    return squares.transpose(2, 3).flatten(3).permute(0, 3, 1, 2)


def losses(answers: Tensors, classes: Tensor, offsets: Tensor, masks: Mapping[int, Tensor]) -> dict[str, Tensor]:
    """Unweighted. `classes` and `offsets` are each pair's labels, and `masks` those of the pairs that have one."""
    pairs, positive = len(classes), classes == TARGET
    log_shares = answers["cls"].float().reshape(pairs, 2, -1).log_softmax(dim=1)
    halves = (
        -(log_shares[:, label] * (classes == label)).sum() / (classes == label).sum().clamp(min=1) / 2
        for label in (BACKGROUND, TARGET)
    )
    errors = (answers["loc"].float().reshape(pairs, 4, -1) - offsets).abs().sum(dim=1)
    found = {
        "cls": next(halves) + next(halves),
        "loc": ((errors * positive).sum(dim=1) / positive.sum(dim=1).clamp(min=1)).mean(),
    }
    cells = [_mask_errors(answers["mask"][pair].float(), positive[pair], mask) for pair, mask in masks.items()]
    if sum(map(len, cells)):
        found["mask"] = torch.cat(cells).mean()
    return found


def _mask_errors(logits: Tensor, positive: Tensor, mask: Tensor) -> Tensor:
    """For each cell that has a positive anchor."""
    rows, columns = positive.reshape(-1, *logits.shape[1:]).any(dim=0).nonzero(as_tuple=True)
    windows = functional.pad(mask, [MASK_MARGIN] * 4).unfold(0, REFINED_SIDE, STRIDE).unfold(1, REFINED_SIDE, STRIDE)
    small = logits[:, rows, columns].T.reshape(-1, 1, MASK_SIDE, MASK_SIDE)
    enlarged = functional.interpolate(small, REFINED_SIDE, mode="bilinear", align_corners=True)[:, 0]
    return functional.softplus(-windows[rows, columns] * enlarged).mean(dim=(1, 2))
