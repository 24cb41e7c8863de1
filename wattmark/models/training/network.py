"""A member of the family as a torch module, and its weights on their way to ONNX."""

from typing import cast

import torch
from torch import Tensor, nn

from wattmark.models.graph import BatchNorm, Convolution, Values, fold
from wattmark.models.skynet import HEAD_CHANNELS, Network

_BACKGROUND_LOGIT = -6
_MEAN_ACTIVATION = 0.4
"""Of a rectified standard normal variable, which is what a fresh batch norm feeds the head."""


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
