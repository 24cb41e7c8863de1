"""Exports one of Ultralytics' architectures with generated weights, and predicts with that library.

Arguments: the folder of photos, the architecture, and the export's keywords as JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from ultralytics import RTDETR, YOLO

SIDE, CLASSES = 320, 3
photos, architecture, keywords = sorted(Path(sys.argv[1]).iterdir()), sys.argv[2], json.loads(sys.argv[3])
kind = RTDETR if "rtdetr" in architecture else YOLO
torch.manual_seed(0)
model = kind(architecture)

# Batch norm takes its statistics from the photos. Its bias keeps the layers nearly linear, so that no value explodes.
photos_in = [ImageOps.pad(Image.open(photo).convert("RGB"), (SIDE, SIDE), color=(114,) * 3) for photo in photos]
for layer in model.model.eval().modules():
    if isinstance(layer, torch.nn.BatchNorm2d):
        layer.train().momentum = 1.0
        layer.bias.data.fill_(2)


def spread_scores(layer, inputs, logits):
    """A few classes get scores around the threshold, so that many boxes of one class overlap."""
    logits = logits.movedim(1 if logits.ndim == 4 else -1, 0).flatten(1)
    layer.weight.data /= logits.std()
    layer.bias.data = (layer.bias - logits.mean(dim=1)) / logits.std() - (0 if kind is RTDETR else 2.1)
    layer.bias.data[CLASSES:] = -20


head = model.model.model[-1]
branches = [branch[-1] for name in ("cv3", "one2one_cv3") for branch in getattr(head, name, None) or ()]
hooks = [layer.register_forward_hook(spread_scores) for layer in branches or head.dec_score_head]
with torch.no_grad():
    model.model(torch.tensor(np.stack(photos_in)).permute(0, 3, 1, 2) / 255)
model.model.eval()
for hook in hooks:
    hook.remove()

Path(model.export(format="onnx", imgsz=SIDE, opset=17, **keywords)).rename("model.onnx")
exported, expected = kind("model.onnx"), {}
for photo in photos:
    found = exported.predict([str(photo)] * keywords.get("batch", 1), imgsz=SIDE, verbose=False)[0]
    expected[photo.stem] = [[*row[:5], found.names[int(row[5])]] for row in found.boxes.data.tolist()]
Path("expected.json").write_text(json.dumps(expected))
