"""Exports one of torchvision's detectors with generated weights, and predicts with the PyTorch model.

Arguments: the folder of photos, the architecture, and its keywords as JSON.
"""

import json
import sys
from pathlib import Path

import torch
from PIL import Image
from torchvision.models import detection
from torchvision.transforms.functional import to_tensor

NAMES = ["__background__", "person", "cyclist"]
images = {photo.stem: to_tensor(Image.open(photo).convert("RGB")) for photo in sorted(Path(sys.argv[1]).iterdir())}
torch.manual_seed(0)
model = getattr(detection, sys.argv[2])(num_classes=len(NAMES), weights_backbone=None, **json.loads(sys.argv[3])).eval()

# Batch norm takes its statistics from the photos, so that the outputs vary over each.
for layer in model.modules():
    if isinstance(layer, torch.nn.BatchNorm2d):
        layer.train().momentum = 1.0
expected = {}
with torch.no_grad():
    model(list(images.values()))
    for name, image in images.items():
        (found,) = model.eval()([image])
        rows = zip(*(found[key].tolist() for key in ("boxes", "scores", "labels")), strict=True)
        expected[name] = [[*xyxy, score, NAMES[label]] for xyxy, score, label in rows]
Path("expected.json").write_text(json.dumps(expected))
Path("names.txt").write_text("\n".join(NAMES[1:]))
torch.onnx.export(
    model,
    ([image],),
    "model.onnx",
    input_names=["image"],
    dynamic_axes={"image": [1, 2]},
    dynamo=False,
    opset_version=17,
)
