"""A member of SkyNet's family as a torch module, and its weights to and from the folded form that runs."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from wattmark.models.graph import BatchNorm, Convolution, Values, fold
from wattmark.models.skynet import BOX_CHANNELS, Layer, Network

_BACKGROUND_LOGIT = -6
_MEAN_ACTIVATION = 0.4
"""Of a rectified standard normal variable, which is what a fresh batch norm feeds the head."""
_LEAST_NORM = 1e-6


class _Unit(nn.Module):
    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(
            layer.inputs, layer.outputs, layer.side, padding=layer.side // 2, groups=layer.groups, bias=False
        )
        self.norm = nn.BatchNorm2d(layer.outputs)

    def forward(self, features: Tensor) -> Tensor:
        return torch.as_tensor(self.norm(self.convolution(features)))

    def folded(self) -> Convolution:
        norm = self.norm
        gamma, beta, mean, variance = map(_values, (norm.weight, norm.bias, norm.running_mean, norm.running_var))
        return fold(Convolution(_values(self.convolution.weight)), BatchNorm(gamma, beta, mean, variance, norm.eps))

    def unfold(self, folded: Convolution) -> None:
        """Kernels get a length of 1 and the batch norm takes their scale, so that one learning rate suits them all."""
        kernel = torch.tensor(folded.kernel)
        length = kernel.flatten(1).norm(dim=1).clamp(min=_LEAST_NORM)
        self.convolution.weight.copy_(kernel / length[:, None, None, None])
        self.norm.weight.copy_(length * (1 + self.norm.eps) ** 0.5)
        self.norm.bias.copy_(torch.tensor(folded.bias))


class SkyNet(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.bundles = network, network.bundles
        self.units = nn.ModuleList(map(_Unit, network.layers))
        self.activation = nn.ReLU6() if network.activation == "relu6" else nn.ReLU()
        head, inputs = network.head, network.channels[-1]
        self.head = nn.Conv2d(inputs, head.channels, 1, bias=head.has_bias)
        nn.init.normal_(self.head.weight, std=0.01)
        # It starts out seeing background everywhere. Without a bias, inputs that are mostly positive do that.
        confidence = slice(BOX_CHANNELS - 1, None, head.per_anchor)
        if self.head.bias is None:
            nn.init.constant_(self.head.weight[confidence], _BACKGROUND_LOGIT / _MEAN_ACTIVATION / inputs)
            if self.bundles[-1].layers[-1].linear:
                last = cast(_Unit, self.units[-1]).norm
                nn.init.constant_(last.bias, _MEAN_ACTIVATION)
                nn.init.constant_(last.weight, _MEAN_ACTIVATION)
        else:
            nn.init.zeros_(self.head.bias)
            nn.init.constant_(self.head.bias[confidence], _BACKGROUND_LOGIT)

    def forward(self, features: Tensor) -> Tensor:
        units, bypassed = iter(self.units), features
        for bundle in self.bundles:
            if bundle.bypass_block:
                features = torch.cat([_space_to_depth(bypassed, bundle.bypass_block), features], dim=1)
            entering = features
            *inner, last = bundle.layers
            for _ in inner:
                features = self.activation(next(units)(features))
            features = next(units)(features)
            if bundle.residual:
                features = features + entering
            activate = torch.as_tensor if last.linear else self.activation
            if bundle.feeds_bypass:
                bypassed = activate(features)
            # Pooling before the activation gives the same values for a quarter of the work.
            features = activate(nn.functional.max_pool2d(features, 2) if bundle.pooled else features)
        return torch.as_tensor(self.head(features))

    def folded(self) -> list[Convolution]:
        """The convolutions in order, batch norm folded in."""
        head = Convolution(_values(self.head.weight), None if self.head.bias is None else _values(self.head.bias))
        return [*(cast(_Unit, unit).folded() for unit in self.units), head]

    @torch.no_grad()
    def start_from(self, trained: Network, convolutions: Sequence[Convolution]) -> None:
        """Take the weights of a network that differs at most in its head. What the two heads share is taken too."""
        *body, old = convolutions
        for unit, convolution in zip(self.units, body, strict=True):
            cast(_Unit, unit).unfold(convolution)
        theirs, ours = trained.head, self.network.head
        if theirs.anchors_wh != ours.anchors_wh:
            return
        pairs = [(channel, channel) for channel in range(BOX_CHANNELS)]
        if min(theirs.per_anchor, ours.per_anchor) > BOX_CHANNELS:
            known = {name: channel for channel, name in enumerate(theirs.classes, BOX_CHANNELS)}
            pairs += [(new, known[name]) for new, name in enumerate(ours.classes, BOX_CHANNELS) if name in known]
        for anchor in range(len(ours.anchors_wh)):
            for new, earlier in pairs:
                target, source = anchor * ours.per_anchor + new, anchor * theirs.per_anchor + earlier
                self.head.weight[target] = torch.tensor(old.kernel[source])
                if self.head.bias is not None:
                    self.head.bias[target] = 0.0 if old.bias is None else float(old.bias[source])


def _space_to_depth(features: Tensor, block: int) -> Tensor:
    """In ONNX's order of channels, which is not that of `pixel_unshuffle`."""
    batch, channels, rows, columns = features.shape
    squares = features.reshape(batch, channels, rows // block, block, columns // block, block)
    return squares.permute(0, 2, 4, 3, 5, 1).flatten(3).permute(0, 3, 1, 2)


def _values(tensor: Tensor | None) -> Values:
    assert tensor is not None
    return tensor.detach().cpu().numpy().copy()
