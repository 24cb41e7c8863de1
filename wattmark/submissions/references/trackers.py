"""Reference trackers."""

import shutil
from functools import partial
from pathlib import Path

from wattmark.submissions.counts import with_counts
from wattmark.submissions.manifest import Manifest
from wattmark.submissions.reference import Options, Reference, copy_scripts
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


def _opencv_tracker(folder: Path, name: str, algorithm: str, **settings: str) -> Manifest:
    copy_scripts(folder, "needs", "opencv_trackers")
    arguments = {"algorithm": algorithm, **settings}
    return Manifest(name, "track", "scripts.opencv_trackers:OpenCvTracker", arguments, deterministic=True)


def _nanotrack(folder: Path, options: Options) -> Manifest:
    graphs = [shutil.copyfile(fetch(part), folder / part.file_name) for part in (NANOTRACK_BACKBONE, NANOTRACK_HEAD)]
    manifest = _opencv_tracker(folder, "nanotrack", "Nano", backbone=graphs[0].name, neckhead=graphs[1].name)
    return with_counts(manifest, *graphs)


def _static(folder: Path, options: Options) -> Manifest:
    copy_scripts(folder, "blind")
    return Manifest("static", "track", "scripts.blind:StaticTracker", deterministic=True)


REFERENCES = (
    Reference(
        name="nanotrack",
        task="track",
        summary="NanoTrack v2, a small Siamese network",
        source="github.com/HonglinChu/SiamTrackers",
        licence="Apache-2.0",
        needs=_OPENCV,
        build=_nanotrack,
    ),
    Reference(
        name="csrt",
        task="track",
        summary="A correlation filter with channel and spatial reliability",
        source="OpenCV",
        licence="Apache-2.0",
        needs=_OPENCV,
        build=lambda folder, _: _opencv_tracker(folder, "csrt", "CSRT"),
    ),
    Reference(
        name="kcf",
        task="track",
        summary="A kernelised correlation filter",
        source="OpenCV",
        licence="Apache-2.0",
        needs=_OPENCV,
        build=lambda folder, _: _opencv_tracker(folder, "kcf", "KCF"),
    ),
    Reference(
        name="static",
        task="track",
        summary="The first box, for every frame",
        source="Wattmark",
        licence="MIT",
        needs=(),
        build=_static,
    ),
)
