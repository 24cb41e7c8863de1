"""References for the single-object drone task: SkyNet, its predecessor, and two baselines without weights."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta

from wattmark.core.errors import InputError
from wattmark.files.folders import IMAGE_SUFFIXES, file_names
from wattmark.files.images import opened_image
from wattmark.files.writing import write_atomically
from wattmark.models.skynet import FAMILY, INPUT_HEIGHT, INPUT_WIDTH, Network, member
from wattmark.submissions.manifest import Manifest
from wattmark.submissions.reference import MODEL_NAME, Options, Reference, copy_scripts
from wattmark.submissions.weights import Weights, fetch, github_url

if TYPE_CHECKING:
    from onnx import ModelProto

SKYNET_WEIGHTS = Weights(
    "skynet_folded.bin",
    github_url("TomG008/SkyNet", "007e44538f217377d12dccb14357f88d89393b7b", "FPGA/HLS/weights_floating.bin"),
    "d1a98c44957dc3c8ab20f1835ec2897c38f2307ae79b117ed6902f68170c9a82",
    size_bytes=1_754_872,
)
ISMART2_WEIGHTS = Weights(
    "ismart2_folded.bin",
    github_url("onioncc/iSmartDNN", "fb79547dc59523770a999e6609f4532036c87760", "DNN_HLS/params_384_320_160_v2.bin"),
    "506344b3f3852a2ba7f279f6ea2924546c28a03988bee5ae74a4e55fee883579",
    size_bytes=419_448,
)
MINI = member("C", width=0.25)
MINI_MODEL = Path(__file__).with_name("skynet_mini.onnx")
"""As `wattmark train` wrote it; docs/skynet.md has the command."""
TRAINED: dict[str, tuple[Network, Weights | Path]] = {
    "skynet": (FAMILY["C"], SKYNET_WEIGHTS),
    "skynet-mini": (MINI, MINI_MODEL),
    "ismart2": (FAMILY["ismart2"], ISMART2_WEIGHTS),
}

Bits = Annotated[int, Meta(ge=2, le=24)]


class NetworkOptions(Options, frozen=True):
    pipelined: Annotated[bool, Meta(description="Read, resize, infer and decode several frames at the same time.")] = (
        False
    )
    weight_bits: Annotated[Bits | None, Meta(description="Simulate fixed-point weights with this many bits.")] = None
    feature_bits: Annotated[Bits | None, Meta(description="Simulate fixed-point feature maps with this many bits.")] = (
        None
    )
    calibration: Annotated[
        str | None, Meta(description="A folder of images on which to measure the feature maps' ranges.")
    ] = None
    calibration_frames: Annotated[
        int, Meta(ge=1, description="Use only this many calibration images, from the start of the folder.")
    ] = 50


class SkyNetOptions(NetworkOptions, frozen=True):
    variant: Annotated[Literal["A", "B", "C"], Meta(description="The SkyNet model. Only C has published weights.")] = (
        "C"
    )


def _build_skynet(folder: Path, options: SkyNetOptions) -> Manifest:
    if options.variant != "C":
        raise InputError(
            f"skynet: model {options.variant} has no published weights, only C has; train it with "
            f"`wattmark train DATASET --variant {options.variant} --out DIR` and submit that folder"
        )
    return _build_network("skynet", folder, options)


def trained_network(name: str) -> tuple[Network, "ModelProto"]:
    """One of `TRAINED`, with its weights."""
    import onnx

    from wattmark.models.skynet_graph import skynet_model, unpack_weights

    network, weights = TRAINED[name]
    if isinstance(weights, Path):
        return network, onnx.load(weights)
    return network, skynet_model(network, unpack_weights(network, fetch(weights).read_bytes()))


def script_arguments(network: Network) -> dict[str, Any]:
    """What the script needs beside the model."""
    head = network.head
    optional = {"classes": list(head.classes), "score_threshold": head.score_threshold}
    return {"anchors_wh": list(map(list, head.anchors_wh))} | {key: value for key, value in optional.items() if value}


def fill_skynet_folder(folder: Path, name: str, network: Network, model: bytes, *, pipelined: bool = False) -> Manifest:
    """Write the ONNX model and its scripts. The manifest is left for the caller to write."""
    write_atomically(folder / MODEL_NAME, model)
    copy_scripts(folder, "runtime", "suppression", "skynet")
    return Manifest(
        name=name,
        task="detect",
        entry="scripts.skynet:PipelinedDetector" if pipelined else "scripts.skynet:Detector",
        arguments={"model": MODEL_NAME, **script_arguments(network)},
        input="path" if pipelined else "array",
        parameters=network.parameters,
        macs=network.macs,
    )


def _build_network(name: str, folder: Path, options: NetworkOptions) -> Manifest:
    network, model = trained_network(name)
    if bool(options.feature_bits) != bool(options.calibration):
        raise InputError(
            f"{name}: feature_bits and calibration go together: the feature maps' ranges are measured on a folder "
            "of images, which should not be the ones that are scored"
        )
    if options.weight_bits or options.feature_bits:
        from wattmark.models.fixed_point import to_fixed_point

        frames = _calibration(Path(options.calibration), options.calibration_frames) if options.calibration else ()
        model = to_fixed_point(
            model, weight_bits=options.weight_bits, feature_bits=options.feature_bits, calibration=frames
        )
    marks = {
        f"f{options.feature_bits}": options.feature_bits,
        f"w{options.weight_bits}": options.weight_bits,
        "pipelined": options.pipelined,
    }
    full_name = "-".join([name, *(mark for mark, applies in marks.items() if applies)])
    return fill_skynet_folder(folder, full_name, network, model.SerializeToString(), pipelined=options.pipelined)


def _calibration(folder: Path, most: int) -> Iterator[Any]:
    from wattmark.submissions.scripts.skynet import preprocess

    names = file_names(folder, *IMAGE_SUFFIXES)[:most]
    if not names:
        raise InputError(f"{folder}: holds no images; calibration names the folder that the frames are directly in")
    for name in names:
        with opened_image(folder / name) as image:
            frame = image.convert("RGB")
        yield preprocess([frame], INPUT_WIDTH, INPUT_HEIGHT)


REFERENCES = (
    Reference.script("centre-box", "detect", "The same box in the middle of every frame", "baselines:CentreBox"),
    Reference.script(
        "saliency",
        "detect",
        "Classical detector: the rarest colour that stands out from its surroundings",
        "baselines:Saliency",
    ),
    Reference(
        "skynet",
        "detect",
        "SkyNet model C, winner of DAC-SDC 2019, with its authors' weights",
        _build_skynet,
        SkyNetOptions,
        needs=("onnxruntime",),
        source="github.com/TomG008/SkyNet",
        licence="MIT terms; the authors ask users to cite arXiv 1906.10327",
    ),
    Reference(
        "skynet-mini",
        "detect",
        "SkyNet model C at a quarter of its width; it is trained on generated scenes, and works only on those",
        partial(_build_network, "skynet-mini"),
        NetworkOptions,
        needs=("onnxruntime",),
    ),
    Reference(
        "ismart2",
        "detect",
        "iSmart2, SkyNet's predecessor and third on the FPGA in 2018, with its authors' weights",
        partial(_build_network, "ismart2"),
        NetworkOptions,
        needs=("onnxruntime",),
        source="github.com/onioncc/iSmartDNN",
        licence="none stated",
    ),
)
