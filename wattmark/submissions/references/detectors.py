"""Pretrained general-purpose detectors."""

import shutil
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from wattmark.submissions.manifest import Manifest
from wattmark.submissions.reference import Options, Reference, copy_scripts, with_counts
from wattmark.submissions.weights import Weights, fetch, github_url

FASTESTDET = Weights(
    "fastestdet.onnx",
    github_url(
        "dog-qiuqiu/FastestDet", "50473cd155cb088aa4a99e64ff6a4b3c24fa07e1", "example/onnx-runtime/FastestDet.onnx"
    ),
    "31cb14c017fce347cb4c846ec62fdf00d76bb3beecdf4be21e7116ac67feb880",
    998_169,
)

COCO_CLASSES = (
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow",
    "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase", "frisbee",
    "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard",
    "tennis racket", "bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich",
    "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant", "bed",
    "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard", "cell phone", "microwave", "oven",
    "toaster", "sink", "refrigerator", "book", "clock", "vase", "scissors", "teddy bear", "hair drier", "toothbrush",
)  # fmt: skip


class FastestDetOptions(Options, frozen=True):
    score_threshold: Annotated[float, Meta(ge=0, le=1, description="Keep the boxes whose score is above this.")] = 0.3


def _fastestdet(folder: Path, options: FastestDetOptions) -> Manifest:
    graph = shutil.copyfile(fetch(FASTESTDET), folder / FASTESTDET.file_name)
    copy_scripts(folder, "fastestdet", "resizing", "runtime", "suppression")
    arguments = {"model": graph.name, "classes": list(COCO_CLASSES), "score_threshold": options.score_threshold}
    return with_counts(Manifest("fastestdet", "detect", "scripts.fastestdet:FastestDet", arguments), graph)


def _hog(folder: Path, options: Options) -> Manifest:
    copy_scripts(folder, "hog", "needs")
    return Manifest("hog", "detect", "scripts.hog:Hog")


REFERENCES = (
    Reference(
        "fastestdet",
        "detect",
        "FastestDet, trained on COCO's 80 classes",
        _fastestdet,
        FastestDetOptions,
        needs=("onnxruntime",),
        source="github.com/dog-qiuqiu/FastestDet",
        licence="BSD-3-Clause",
    ),
    Reference(
        "hog",
        "detect",
        "HOG people detector, trained on INRIA Person",
        _hog,
        needs=("opencv-contrib-python-headless",),
        source="OpenCV",
        licence="Apache-2.0",
    ),
)
