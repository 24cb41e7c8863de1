"""Turns a member of SkyNet's family, published or freshly trained, into a submission folder."""

from pathlib import Path

from wattmark.models.skynet import ANCHORS_WH, Network
from wattmark.submissions.manifest import Manifest
from wattmark.submissions.reference import copy_scripts

MODEL_NAME = "model.onnx"


def fill_skynet_folder(
    folder: Path, name: str, network: Network, model: bytes, *, pipelined: bool = False, label: str | None = None
) -> Manifest:
    """Write the ONNX model and its scripts. The manifest is left for the caller to write."""
    (folder / MODEL_NAME).write_bytes(model)
    copy_scripts(folder, "runtime", "skynet")
    return Manifest(
        name=name,
        task="detect",
        entry="scripts.skynet:PipelinedDetector" if pipelined else "scripts.skynet:Detector",
        arguments={"model": MODEL_NAME, "anchors_wh": [list(anchor) for anchor in ANCHORS_WH]}
        | ({"label": label} if label else {}),
        input="path" if pipelined else "array",
        parameters=network.parameters,
        macs=network.macs,
    )
