"""Exports a DETR of transformers with free axes, and predicts with the PyTorch model and its own processor.

Arguments: the folder of photos, and the folder of the pretrained model.
"""

import json
import sys
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoImageProcessor, DetrForObjectDetection

processor = AutoImageProcessor.from_pretrained(sys.argv[2], backend="pil")
model, expected = DetrForObjectDetection.from_pretrained(sys.argv[2], attn_implementation="eager").eval(), {}
for photo in sorted(Path(sys.argv[1]).iterdir()):
    image = Image.open(photo).convert("RGB")
    with torch.no_grad():
        outputs = model(**processor(image, return_tensors="pt"))
    (found,) = processor.post_process_object_detection(outputs, threshold=0.05, target_sizes=[image.size[::-1]])
    rows = zip(*(found[key].tolist() for key in ("boxes", "scores", "labels")), strict=True)
    expected[photo.stem] = [[*xyxy, score, model.config.id2label[label]] for xyxy, score, label in rows]
Path("expected.json").write_text(json.dumps(expected))

model.config.save_pretrained(".")
processor.save_pretrained(".")
torch.onnx.export(
    model,
    (torch.zeros(1, 3, 256, 320),),
    "model.onnx",
    input_names=["pixel_values"],
    output_names=["logits", "pred_boxes"],
    dynamic_axes={"pixel_values": {0: "batch", 2: "height", 3: "width"}},
    dynamo=False,
)
