"""Reference trackers."""

import shutil
from functools import partial
from pathlib import Path

from wattmark.submissions.manifest import Manifest
from wattmark.submissions.reference import Options, Reference, copy_scripts, with_counts
from wattmark.submissions.weights import Weights, fetch, github_url

_OPENCV = ("opencv-contrib-python-headless",)
_nanotrack_url = partial(github_url, "HonglinChu/SiamTrackers", "248663fde6bf7c40190cf10ee396d5662919ecd3")

NANOTRACK_BACKBONE = Weights(
    "nanotrack_backbone_sim.onnx",
    _nanotrack_url("NanoTrack/models/nanotrackv2/nanotrack_backbone_sim.onnx"),
    "530bdd0cd00f19afab79a863e71ba71e3312395a5dc9151af675082bdaaa2fc4",
    1_056_849,
)
NANOTRACK_HEAD = Weights(
    "nanotrack_head_sim.onnx",
    _nanotrack_url("NanoTrack/models/nanotrackv2/nanotrack_head_sim.onnx"),
    "0d8c0637be849f092cc7236cae02e55c8b9455ebe37ba50601d6115db4247cd9",
    726_198,
)


def _opencv_tracker(algorithm: str, folder: Path, options: Options) -> Manifest:
    copy_scripts(folder, "needs", "opencv_trackers")
    entry = "scripts.opencv_trackers:OpenCvTracker"
    return Manifest(algorithm.lower(), "track", entry, {"algorithm": algorithm}, deterministic=True)


def _nanotrack(folder: Path, options: Options) -> Manifest:
    import onnx

    backbone = shutil.copyfile(fetch(NANOTRACK_BACKBONE), folder / "backbone.onnx")
    head = shutil.copyfile(fetch(NANOTRACK_HEAD), folder / "head.onnx")
    copy_scripts(folder, "nanotrack", "runtime")
    arguments = {"backbone": backbone.name, "head": head.name}
    manifest = Manifest("nanotrack", "track", "scripts.nanotrack:NanoTrack", arguments, deterministic=True)
    manifest = with_counts(manifest, backbone, head)

    # The published file fixes the search window's size, but the smaller template goes through it too.
    model = onnx.load(backbone)
    del model.graph.value_info[:]
    for tensor in (*model.graph.input, *model.graph.output):
        for axis in tensor.type.tensor_type.shape.dim[2:]:
            axis.dim_param = f"{tensor.name}_side"
    onnx.helper.set_model_props(model, {"imgsz": "[255, 255]"})  # The size at which it is profiled.
    onnx.save(model, backbone)
    return manifest


REFERENCES = (
    Reference(
        "nanotrack",
        "track",
        "NanoTrack v2, a small Siamese network",
        _nanotrack,
        needs=("onnxruntime",),
        source="github.com/HonglinChu/SiamTrackers",
        licence="Apache-2.0",
    ),
    Reference(
        "csrt",
        "track",
        "A correlation filter with channel and spatial reliability",
        partial(_opencv_tracker, "CSRT"),
        needs=_OPENCV,
        source="OpenCV",
        licence="Apache-2.0",
    ),
    Reference(
        "kcf",
        "track",
        "A kernelised correlation filter",
        partial(_opencv_tracker, "KCF"),
        needs=_OPENCV,
        source="OpenCV",
        licence="Apache-2.0",
    ),
    Reference.script("static", "track", "Answers with the first box in every frame", "blind:StaticTracker"),
    Reference.script(
        "template",
        "track",
        "Follows the first frame's patch by normalised cross-correlation, at three sizes",
        "template:Template",
    ),
)
