"""The networks that a search chooses among, and a position in the unit cube that names each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wattmark.design.training_data import Labelled
from wattmark.models.skynet import FAMILY, Bypass, Kind, Network

WIDTHS = tuple(2 ** (-step / 2) for step in reversed(range(10)))
"""Of SkyNet's channels: from a twenty-third to all."""
SKETCH_WIDTH = 1 / 6
FEWEST_OCTAVES, MOST_OCTAVES = -1.5, 1.0
"""How far a bundle's channels may be from those of the widest network that met the budget."""
LARGE_OBJECT_PIXELS = 48
LEAST_CROP = 0.4

_STILL = -FEWEST_OCTAVES / (MOST_OCTAVES - FEWEST_OCTAVES)


@dataclass(frozen=True)
class Space:
    """Stacks of one kind of bundle. The depth, the number of poolings and the head are the same throughout."""

    skeleton: Network
    """SkyNet's model A at its full width, with ReLU: features come last."""
    crop: float

    @classmethod
    def suiting(cls, data: Labelled, input_wh: tuple[int, int], *, with_classes: bool) -> Self:
        """Large objects get a further pooling and bundle, to see them whole. Small ones are learned from crops."""
        shares = data.object_shares_wh
        are_large = np.median(np.sqrt((shares * input_wh).prod(axis=1))) > LARGE_OBJECT_PIXELS
        channels, pools = FAMILY["A"].channels, FAMILY["A"].pool_after
        if are_large:
            channels, pools = (*channels, channels[-1]), (*pools, len(pools))
        skeleton = Network(channels, pools, activation="relu", input_wh=input_wh)
        head = data.head_for(skeleton, with_classes=with_classes)
        crop = np.clip(2 * np.percentile(shares.max(axis=1), 90), LEAST_CROP, 1)
        return cls(replace(skeleton, head=head), round(float(crop), 2))

    @property
    def origin(self) -> dict[str, float]:
        """The position of the skeleton's own proportions."""
        widths = {f"channels{bundle}": _STILL for bundle in range(len(self.skeleton.channels))}
        return widths | {f"pool{pooling}": 0.0 for pooling in self.skeleton.pool_after}

    def network(self, kind: Kind, width: float, position: Mapping[str, float] | None = None) -> Network:
        position, skeleton = position or self.origin, self.skeleton
        octaves = MOST_OCTAVES - FEWEST_OCTAVES
        channels = tuple(
            _rounded(count * width * 2 ** (octaves * (position[f"channels{bundle}"] - _STILL)))
            for bundle, count in enumerate(skeleton.channels)
        )
        # Each pooling may come some bundles later. That is dear, so most of an axis leaves it where it is.
        places = len(channels) - len(skeleton.pool_after) + 1
        delays = sorted(min(int(position[f"pool{pool}"] ** 2 * places), places - 1) for pool in skeleton.pool_after)
        pool_after = tuple(pool + delay for pool, delay in enumerate(delays))
        return replace(skeleton, kind=kind, channels=channels, pool_after=pool_after)

    def sketch(self, kind: Kind) -> Network:
        """The bundle alone, stacked. The last ones are equally wide, so that a residual bundle has its shortcut."""
        network = self.network(kind, SKETCH_WIDTH)
        return replace(network, channels=tuple(min(count, network.channels[2]) for count in network.channels))


def with_bypass(network: Network) -> Network:
    """To the last bundle, from just before the last pooling ahead of it."""
    last = len(network.channels) - 1
    return replace(network, bypass=Bypass(max(bundle for bundle in network.pool_after if bundle < last), last))


def _rounded(channels: float) -> int:
    """Processors work on 4 or 8 channels at once."""
    step = 4 if channels < 16 else 8
    return step * max(1, round(channels / step))
