"""The Siamese trackers that we can build, each with the settings that it tracks with."""

from dataclasses import dataclass, replace
from typing import Literal

from wattmark.core.errors import InputError

Model = Literal["siamrpn", "siammask", "siam-mini"]
Backbone = Literal["skynet", "resnet50", "alexnet"]

STRIDE = 8
ANCHORS_WH = ((104, 32), (88, 40), (64, 64), (40, 80), (32, 96))


@dataclass(frozen=True)
class Tracking:
    change_penalty: float
    """How much a change of size or shape lowers a score."""
    window_weight: float
    """How much the middle of the search is preferred."""
    size_rate: float
    """How quickly the box takes on a new size."""


@dataclass(frozen=True)
class Design:
    model: Model
    backbone: Backbone
    origin: Literal["pysot", "skynet", "wattmark"]
    """Whose code it follows, which settles a checkpoint's keys, the order of colours and how crops are rounded."""
    tracking: Tracking
    template_side: int = 127
    search_side: int = 255
    training_side: int | None = None
    """Of the search crop, where it is smaller in training."""
    channels: int = 256
    """Of the neck and the heads."""
    skynet_channels: tuple[int, ...] = (48, 96, 192, 384, 512, 1000)
    """Of the five bundles and the last convolution."""
    trim: int = 4
    """The cells that the template loses on each side after the neck."""
    anchors_wh: tuple[tuple[int, int], ...] = ANCHORS_WH
    positive_iou: float = 0.6
    """In training, an anchor that overlaps the target by more should find it."""

    @property
    def name(self) -> str:
        return self.model if self.backbone == "skynet" else f"{self.model}-{self.backbone}"

    @property
    def in_training(self) -> "Design":
        return replace(self, search_side=self.training_side or self.search_side)

    @property
    def masks(self) -> bool:
        return self.model == "siammask"

    @property
    def refines(self) -> bool:
        return self.masks and self.origin == "pysot"


_AUTHORS = Tracking(0.04, 0.40, 1.0)

SIAMRPN_RESNET = Design("siamrpn", "resnet50", "pysot", Tracking(0.05, 0.42, 0.38))
SIAMRPN_ALEXNET = Design("siamrpn", "alexnet", "pysot", Tracking(0.16, 0.40, 0.30), search_side=287, training_side=255)
SIAMMASK_PYSOT = Design("siammask", "resnet50", "pysot", Tracking(0.10, 0.41, 0.32))
SIAMMASK_RESNET = Design("siammask", "resnet50", "skynet", _AUTHORS)
SIAMMASK_SKYNET = Design("siammask", "skynet", "skynet", _AUTHORS, template_side=128, search_side=256)
SIAMRPN_SKYNET = replace(SIAMMASK_SKYNET, model="siamrpn")
"""The authors did not publish this one. It is their SiamMask without the mask."""
MINI = Design(
    "siam-mini",
    "skynet",
    "wattmark",
    Tracking(0.05, 0.40, 0.20),
    template_side=64,
    search_side=128,
    training_side=112,
    channels=48,
    skynet_channels=(16, 32, 48, 64, 96, 48),
    trim=1,
    anchors_wh=tuple((width // 2, height // 2) for width, height in ANCHORS_WH),
    # Anchors of half the size lie twice as far apart for their size, and many targets would match none.
    positive_iou=0.5,
)

DESIGNS = (SIAMRPN_SKYNET, SIAMRPN_RESNET, SIAMRPN_ALEXNET, SIAMMASK_SKYNET, SIAMMASK_RESNET, SIAMMASK_PYSOT, MINI)


def designs_of(model: str, backbone: str) -> list[Design]:
    """The one to build first. SiamMask on ResNet-50 has a second, and a checkpoint's keys tell them apart."""
    found = [design for design in DESIGNS if (design.model, design.backbone) == (model, backbone)]
    if not found:
        offered = dict.fromkeys(design.backbone for design in DESIGNS if design.model == model)
        raise InputError(f"{model} is not built on {backbone}; choose the backbone {' or '.join(offered)}")
    return found
