"""Reference navigators."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from wattmark.submissions.manifest import Manifest
from wattmark.submissions.reference import Options, Reference, copy_scripts, with_counts
from wattmark.submissions.weights import Weights, fetch, github_url

_MODEL = "model.onnx"
_pulp_url = partial(github_url, "pulp-platform/pulp-dronet", "98f15cfe2e9c34c3a546358e22e45b3b09f11a79")

DRONET = Weights(
    "model_weights.h5",
    github_url("uzh-rpg/rpg_public_dronet", "ac19c54bd6ac5a8fd1d220405ecf6f51af55d1f4", "model/model_weights.h5"),
    "7e9ddfaeb96e86fd874891ad3a691fb2f83e3a59dedbbe8a21b4ca63d35b090c",
    1_362_640,
)
PULP_DRONET_V2 = {
    "original": Weights(
        "model_original.onnx",
        _pulp_url("pulp-dronet-v2/gapflow/nntool_input/models_onnx/model_original.onnx"),
        "196428f153650772756158523c7e157aa401c33022d7e20fa496655637e5b5da",
        1_293_664,
    ),
    "himax": Weights(
        "model_original_himax.onnx",
        _pulp_url("pulp-dronet-v2/gapflow/nntool_input/models_onnx/model_original_himax.onnx"),
        "b764df96067210f55fd9a1ae3804c84be9f60dc51329fbab6277d49d6b7074d6",
        1_293_664,
    ),
}


class DroNetOptions(Options, frozen=True):
    bits: Annotated[Literal[16, 32], Meta(description="32 is float; 16 is fixed point as on the GAP8.")] = 32


class PulpOptions(Options, frozen=True):
    variant: Annotated[Literal["original", "himax"], Meta(description="Which of the published weights to use.")] = (
        "original"
    )


class ConstantOptions(Options, frozen=True):
    steering: Annotated[float, Meta(ge=-1, le=1, description="The steering value.")] = 0.0
    collision: Annotated[float, Meta(ge=0, le=1, description="The collision probability.")] = 0.0


def _network(folder: Path, name: str) -> Manifest:
    copy_scripts(folder, "runtime", "dronet")
    return with_counts(Manifest(name, "navigate", "scripts.dronet:DroNet", {"model": _MODEL}), folder / _MODEL)


def _dronet(folder: Path, options: DroNetOptions) -> Manifest:
    from wattmark.models.dronet import as_on_gap8, build_dronet

    model = build_dronet(fetch(DRONET))
    (folder / _MODEL).write_bytes(model.SerializeToString())
    # Counted in float, so that both widths show the size of the network and not that of its simulation.
    manifest = _network(folder, "dronet" if options.bits == 32 else "dronet-16bit")
    if options.bits == 16:
        (folder / _MODEL).write_bytes(as_on_gap8(model).SerializeToString())
    return manifest


def _pulp_dronet_v2(folder: Path, options: PulpOptions) -> Manifest:
    import onnx

    from wattmark.models.onnx_files import without_dead_weights

    onnx.save(without_dead_weights(onnx.load(fetch(PULP_DRONET_V2[options.variant]))), folder / _MODEL)
    return _network(folder, "pulp-dronet-v2" if options.variant == "original" else "pulp-dronet-v2-himax")


def _constant(folder: Path, options: ConstantOptions) -> Manifest:
    copy_scripts(folder, "blind")
    arguments = {"steering": options.steering, "collision": options.collision}
    return Manifest("constant", "navigate", "scripts.blind:ConstantNavigator", arguments)


REFERENCES = (
    Reference(
        "dronet",
        "navigate",
        "DroNet, with its authors' weights",
        _dronet,
        DroNetOptions,
        needs=("onnxruntime",),
        source="github.com/uzh-rpg/rpg_public_dronet",
    ),
    Reference(
        "pulp-dronet-v2",
        "navigate",
        "PULP-DroNet v2, in float",
        _pulp_dronet_v2,
        PulpOptions,
        needs=("onnxruntime",),
        source="github.com/pulp-platform/pulp-dronet",
        licence="Apache-2.0",
    ),
    Reference("constant", "navigate", "The same answer for every frame", _constant, ConstantOptions),
    Reference.script(
        "centroid",
        "navigate",
        "Steers towards bright ground and brakes for dark ground; suits the demo's scenes, not real roads",
        "centroid:Centroid",
    ),
)
