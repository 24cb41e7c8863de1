"""The Siamese references, and the folder that any Siamese tracker of ours is submitted as."""

import os
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, structs

from wattmark.files.writing import write_atomically
from wattmark.models.siamese.designs import MINI, Backbone, Design, designs_of
from wattmark.submissions.manifest import Manifest
from wattmark.submissions.reference import Options, Reference, copy_scripts

if TYPE_CHECKING:
    from wattmark.models.siamese.steps import Weights

MINI_GRAPHS = Path(__file__).with_name("siam_mini")
"""As `wattmark train` wrote them; docs/siamese.md has the commands."""

Checkpoint = Annotated[
    str | None, Meta(description="A file of weights from pysot, from the SkyNet authors' code or from `train`.")
]


class SiamRpnOptions(Options, frozen=True):
    backbone: Backbone = "skynet"
    checkpoint: Checkpoint = None


class SiamMaskOptions(Options, frozen=True):
    backbone: Literal["skynet", "resnet50"] = "skynet"
    checkpoint: Checkpoint = None
    masks: Annotated[
        str | None, Meta(description="A folder on the target to save the masks in. It needs --isolation none.")
    ] = None


def write_graphs(folder: Path, design: Design, weights: "Weights") -> None:
    from wattmark.models.siamese.graphs import onnx_model
    from wattmark.models.siamese.layers import network_of

    for name, part in network_of(design).parts.items():
        write_atomically(folder / f"{name}.onnx", onnx_model(name, part, weights).SerializeToString())


def fill_siamese_folder(folder: Path, name: str, design: Design) -> Manifest:
    """Write the scripts that go with the graphs. The manifest is left for the caller to write."""
    from wattmark.models.siamese.layers import network_of

    network = network_of(design)
    copy_scripts(folder, "resizing", "runtime", "siamese")
    arguments = {part: f"{part}.onnx" for part in network.parts} | asdict(design.tracking)
    return Manifest(
        name=name,
        task="track",
        entry="scripts.siamese:SiameseTracker",
        arguments=arguments | {"origin": design.origin, "anchors_wh": [list(anchor) for anchor in design.anchors_wh]},
        deterministic=True,
        parameters=network.parameters,
        macs=network.macs,
    )


def mini_weights() -> "Weights":
    """The graphs name their constants as a checkpoint does."""
    import onnx

    from wattmark.models.siamese.layers import network_of

    network = network_of(MINI)
    graphs = (onnx.load(MINI_GRAPHS / f"{part}.onnx").graph for part in network.parts)
    stored = {tensor.name: tensor for graph in graphs for tensor in graph.initializer}
    return {key: onnx.numpy_helper.to_array(stored[key]) for key in network.shapes}


def _build_mini(folder: Path, options: Options) -> Manifest:
    write_graphs(folder, MINI, mini_weights())
    return fill_siamese_folder(folder, MINI.name, MINI)


def _build(model: str, folder: Path, options: SiamRpnOptions | SiamMaskOptions) -> Manifest:
    from wattmark.models.siamese.checkpoints import fitting_weights, read_checkpoint
    from wattmark.models.siamese.layers import fresh_weights

    designs = designs_of(model, options.backbone)
    if options.checkpoint is None:
        design, weights = designs[0], fresh_weights(designs[0], seed=0)
    else:
        checkpoint = Path(options.checkpoint).expanduser()
        design, weights = fitting_weights(checkpoint, read_checkpoint(checkpoint), designs)
    write_graphs(folder, design, weights)
    manifest = fill_siamese_folder(folder, design.name, design)
    if isinstance(options, SiamMaskOptions) and options.masks:
        manifest.arguments["masks"] = os.path.abspath(os.path.expanduser(options.masks))
    return structs.replace(manifest, untrained=options.checkpoint is None)


REFERENCES = (
    Reference(
        "siam-mini",
        "track",
        "A narrow SiamRPN on SkyNet, trained on generated videos",
        _build_mini,
        needs=("onnxruntime",),
    ),
    Reference(
        "siamrpn",
        "track",
        "SiamRPN++ on SkyNet, ResNet-50 or AlexNet; untrained without a checkpoint",
        partial(_build, "siamrpn"),
        SiamRpnOptions,
        needs=("onnxruntime",),
    ),
    Reference(
        "siammask",
        "track",
        "SiamMask on SkyNet or ResNet-50; untrained without a checkpoint",
        partial(_build, "siammask"),
        SiamMaskOptions,
        needs=("onnxruntime",),
    ),
)
