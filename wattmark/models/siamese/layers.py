"""The layers of each design, under the names that pysot's and the SkyNet authors' checkpoints give them."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from wattmark.models.siamese.designs import Design
from wattmark.models.siamese.steps import Map, Steps, Weights, is_learned

MASK_SIDE, REFINED_SIDE = 63, 127

# Blocks and inner channels; the first block's stride, padding and dilation; the later blocks' dilation.
_RESNET_LAYERS = ((3, 64, 1, 1, 1, 1), (4, 128, 2, 0, 1, 1), (6, 256, 1, 1, 1, 2), (3, 512, 1, 2, 2, 4))
# Place in the checkpoint, channels, size and stride.
_ALEXNET_LAYERS = ((0, 96, 11, 2), (4, 256, 5, 1), (8, 384, 3, 1), (11, 384, 3, 1), (14, 256, 3, 1))
# The side of the window cut from the backbone, its channels half way and at the end, and the stage's channels and side.
_REFINE_STAGES = ((15, 128, 32, 16, 31), (31, 64, 16, 4, 61), (61, 16, 4, 1, REFINED_SIDE))


@dataclass(frozen=True)
class Network:
    template: Steps
    """Runs once a sequence, and gives the kernels."""
    search: Steps
    """Runs once a frame. It takes the kernels, and gives `cls`, `loc`, perhaps `mask`, and what `refine` cuts from."""
    refine: Steps | None

    @property
    def parts(self) -> dict[str, Steps]:
        return {"template": self.template, "search": self.search} | ({"refine": self.refine} if self.refine else {})

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {key: shape for part in self.parts.values() for key, shape in part.shapes.items()}

    @property
    def parameters(self) -> int:
        return sum(math.prod(shape) for key, shape in self.shapes.items() if is_learned(key))

    @property
    def macs(self) -> int:
        """For a frame."""
        return self.search.macs + (self.refine.macs if self.refine else 0)

    @property
    def grid_side(self) -> int:
        return self.search.outputs["cls"].side


@cache
def network_of(design: Design) -> Network:
    template, search = Steps(), Steps()
    patterns, _ = _features(template, design, design.template_side)
    scenes, skips = _features(search, design, design.search_side)
    if design.backbone != "alexnet":
        patterns = [template.trim(pattern, design.trim) for pattern in patterns]

    rpn, mask = ("rpn_head", "mask_head") if design.origin == "pysot" else ("rpn_model", "mask_model.mask")
    anchors = len(design.anchors_wh)
    branches = {"cls": 2 * anchors, "loc": 4 * anchors} | ({"mask": MASK_SIDE**2} if design.masks else {})
    for branch, channels in branches.items():
        answers = []
        for level, (pattern, scene) in enumerate(zip(patterns, scenes, strict=True)):
            key = f"{rpn}.rpn{level + 2}.{branch}" if len(scenes) > 1 else f"{rpn}.{branch}"
            key = mask if branch == "mask" else key
            name = f"{branch}_kernel{level}"
            template.outputs[name] = kernel = _unit(template, pattern, f"{key}.conv_kernel", design.channels, 3)
            scene = _unit(search, scene, f"{key}.conv_search", design.channels, 3)
            match = search.correlate(scene, search.given(name, kernel.channels, kernel.side))
            hidden = _unit(search, match, f"{key}.head", design.channels, 1)
            answers.append(search.convolve(hidden, f"{key}.head.3", channels, bias=True))
        search.outputs[branch] = search.blend(answers, f"{rpn}.{branch}_weight") if len(answers) > 1 else answers[0]
    if not design.refines:
        return Network(template, search, None)
    search.outputs |= {"match": match} | {f"skip{number}": skip for number, skip in enumerate(skips)}
    return Network(template, search, _refine(match, skips))


def _unit(net: Steps, source: Map, key: str, channels: int, size: int) -> Map:
    return net.apply("relu", net.norm(net.convolve(source, f"{key}.0", channels, size), f"{key}.1"))


def _features(net: Steps, design: Design, side: int) -> tuple[list[Map], list[Map]]:
    """Each level after its neck, and the early maps that Refine uses, coarsest first."""
    image = net.given("image", 3, side)
    backbone, neck = ("backbone", "neck") if design.origin == "pysot" else ("features.features", "features")
    if design.backbone == "alexnet":
        return [_alexnet(net, image, backbone)], []
    if design.backbone == "skynet":
        levels, skips = [_skynet(net, image, backbone, design.skynet_channels)], []
    else:
        maps = _resnet(net, image, backbone, layers=3 if design.masks else 4)
        levels, skips = maps[3:] if design.masks else maps[2:], maps[2::-1]
    necked = []
    for number, level in enumerate(levels, start=2):
        key = f"{neck}.downsample{number if len(levels) > 1 else ''}.downsample"
        necked.append(net.norm(net.convolve(level, f"{key}.0", design.channels), f"{key}.1"))
    return necked, skips


def _skynet(net: Steps, image: Map, prefix: str, channels: tuple[int, ...]) -> Map:
    def bundle(source: Map, place: str, outputs: int, *, pooled: bool = False) -> Map:
        key = f"{prefix}.model_{place}"
        spatial = net.convolve(source, f"{key}.0", source.channels, 3, padding=1, groups=source.channels)
        spatial = net.apply("relu6", net.norm(spatial, f"{key}.1"))
        mixed = net.norm(net.convolve(spatial, f"{key}.3", outputs), f"{key}.4")
        # Pooling before the activation gives the same values for a quarter of the work.
        return net.apply("relu6", net.pool(mixed, 2) if pooled else mixed)

    early = bundle(bundle(image, "p1.0", channels[0], pooled=True), "p1.2", channels[1], pooled=True)
    fine = bundle(early, "p1.4", channels[2])
    coarse = bundle(bundle(net.pool(fine, 2), "p2.1", channels[3]), "p2.2", channels[4])
    return net.convolve(net.bypass(fine, coarse), f"{prefix}.model_p3.0", channels[5], bias=True)


def _alexnet(net: Steps, features: Map, prefix: str) -> Map:
    for number, (place, channels, size, stride) in enumerate(_ALEXNET_LAYERS):
        features = net.convolve(features, f"{prefix}.features.{place}", channels, size, stride=stride, bias=True)
        features = net.norm(features, f"{prefix}.features.{place + 1}")
        if number < 2:
            features = net.pool(features, 3)
        if number < 4:
            features = net.apply("relu", features)
    return features


def _resnet(net: Steps, image: Map, prefix: str, layers: int) -> list[Map]:
    """The stem before its pooling, and then each layer."""
    maps = [net.apply("relu", net.norm(net.convolve(image, f"{prefix}.conv1", 64, 7, stride=2), f"{prefix}.bn1"))]
    features = net.pool(maps[0], 3, padding=1)
    for layer, (blocks, inner, stride, padding, dilation, later) in enumerate(_RESNET_LAYERS[:layers], start=1):
        first = {"stride": stride, "padding": padding, "dilation": dilation}
        for block in range(blocks):
            key, shortcut = f"{prefix}.layer{layer}.{block}", features
            spacing = {"padding": later, "dilation": later} if block else first
            for number, (channels, size) in enumerate(((inner, 1), (inner, 3), (4 * inner, 1)), start=1):
                features = _spaced(net, features, f"{key}.conv{number}", channels, size, spacing)
                features = net.norm(features, f"{key}.bn{number}")
                features = net.apply("relu", features) if number < 3 else features
            if not block:
                shortcut = _spaced(net, shortcut, f"{key}.downsample.0", 4 * inner, 1 if layer == 1 else 3, spacing)
                shortcut = net.norm(shortcut, f"{key}.downsample.1")
            features = net.apply("relu", net.apply("add", features, shortcut))
        maps.append(features)
    return maps


def _spaced(net: Steps, source: Map, key: str, channels: int, size: int, spacing: dict[str, int]) -> Map:
    """Only a block's 3 x 3 convolutions have its stride, padding and dilation."""
    return net.convolve(source, key, channels, size, bias=False, **(spacing if size > 1 else {}))


def _refine(match: Map, skips: list[Map]) -> Steps:
    """pysot's finer mask for one cell, from that cell's correlation and from windows on the backbone's early maps."""
    net = Steps()

    def twice(source: Map, key: str, *channels: int) -> Map:
        for place, outputs in zip((0, 2), channels, strict=True):
            source = net.apply("relu", net.convolve(source, f"{key}.{place}", outputs, 3, padding=1, bias=True))
        return source

    mask = net.spread(net.given("match", match.channels, 1), "refine_head.deconv", 32, 15)
    for stage, (skip, (window, halfway, inner, channels, side)) in enumerate(zip(skips, _REFINE_STAGES, strict=True)):
        detail = twice(net.given(f"skip{stage}", skip.channels, window), f"refine_head.v{2 - stage}", halfway, inner)
        mask = net.enlarge(net.apply("add", twice(mask, f"refine_head.h{2 - stage}", inner, inner), detail), side)
        mask = net.convolve(mask, f"refine_head.post{stage}", channels, 3, padding=1, bias=True)
    net.outputs["refined"] = mask
    return net


def fresh_weights(design: Design, seed: int) -> Weights:
    """To train from, or to time an untrained network with."""
    random, weights = np.random.default_rng(seed), Weights()
    for key, shape in network_of(design).shapes.items():
        if len(shape) == 4:
            # Small answers keep an untrained tracker's box near its size, and so its crops near their true cost.
            gain = 0.01 if key.endswith("head.3.weight") else 1
            weights[key] = (2 * random.random(shape, np.float32) - 1) * (gain / math.sqrt(math.prod(shape[1:])))
        else:
            weights[key] = np.full(shape, key.endswith(("weight", "running_var")), np.float32)
    return weights
