"""Loading torchvision checkpoints. Too heavy for the default tests, so it is run by name:

WATTMARK_TEST_TORCHVISION=/path/to/python pytest tests/submissions/torchvision_check.py

That Python needs torch and torchvision, and nothing of Wattmark's.
"""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from tests.submissions.built import FailedError, answer_alone, rows
from wattmark.submissions.described import build_described
from wattmark.submissions.manifest import Manifest

PYTHON = os.environ.get("WATTMARK_TEST_TORCHVISION", sys.executable)
CLASSES = ["person", "cyclist"]
IMAGE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)

# Builds each model as a user would who starts from a pretrained backbone, but with random weights in its place.
GENERATE = """
import argparse, inspect, json, sys
import numpy as np, torch, torchvision
from torchvision.models import detection
architecture, settings, pretrained = json.loads(sys.argv[1])
torch.manual_seed(0)
new = hasattr(torchvision.models, "get_model")
if new:
    torchvision.models._api.WeightsEnum.get_state_dict = lambda *_, **__: {}
else:
    for module in (torchvision.models.resnet, torchvision.models.mobilenetv3, torchvision.models.vgg):
        module.load_state_dict_from_url = lambda *_, **__: {}
torch.hub.download_url_to_file = None
torch.nn.Module.load_state_dict = lambda *_, **__: None
if new and not pretrained:
    settings["weights_backbone"] = None
if not new:
    settings["pretrained_backbone"] = pretrained
model = getattr(detection, architecture)(num_classes=3, **settings)
image = torchvision.transforms.functional.to_tensor(np.load("image.npy"))
for name, values in model.named_buffers():
    if name.endswith("running_var"):
        values.fill_(0.01 if "ssdlite" in architecture else 2)
with torch.no_grad():
    (found,) = model.eval()([image])
weights = model.state_dict()
np.savez("net.npz", **{name: values.numpy() for name, values in weights.items()})
torch.save({"model": {"module." + name: weights[name] for name in weights}, "args": argparse.Namespace()}, "net.pth")
can_read = "weights_only" in inspect.signature(torch.load).parameters
print(json.dumps(dict({key: found[key].tolist() for key in found}, checkpoint="net.pth" if can_read else "net.npz")))
"""


def in_torch(folder, code, *arguments):
    return subprocess.run([PYTHON, "-c", code, *arguments], cwd=folder, stdout=subprocess.PIPE, check=True).stdout


def generate(folder, architecture, settings, pretrained):
    np.save(folder / "image.npy", IMAGE)
    return json.loads(in_torch(folder, GENERATE, json.dumps([architecture, settings, pretrained])))


def detect(folder, architecture, checkpoint, **changes):
    table = {"torchvision": architecture, "checkpoint": checkpoint, "classes": CLASSES} | changes
    manifest = build_described(Manifest("Team", "detect", model=table), folder)
    # Without ssl, an attempt to download a backbone fails before it connects.
    return answer_alone(folder, manifest, IMAGE, PYTHON, hidden=["ssl"])


@pytest.mark.parametrize(
    ("architecture", "settings", "pretrained", "changes"),
    [
        ("ssd300_vgg16", {}, True, {}),
        ("ssdlite320_mobilenet_v3_large", {}, True, {}),
        ("ssdlite320_mobilenet_v3_large", {"nms_thresh": 0.2}, False, {"nms_iou": 0.2}),
        ("fasterrcnn_resnet50_fpn", {"min_size": 120, "max_size": 200}, True, {"input_size": [200, 120]}),
    ],
)
def test_the_answers_are_torchvisions(tmp_path, architecture, settings, pretrained, changes):
    expected = generate(tmp_path, architecture, settings, pretrained)
    found = detect(tmp_path, architecture, expected["checkpoint"], **changes)
    kept = np.array(expected["labels"]) > 0
    assert kept.any()
    np.testing.assert_allclose(rows(found)[:10], np.c_[expected["boxes"], expected["scores"]][kept][:10], atol=0.01)
    assert [one["label"] for one in found[:10]] == [CLASSES[label - 1] for label in expected["labels"][:10]]


def test_ssd_runs_at_512_pixels(tmp_path):
    at_300 = generate(tmp_path, "ssd300_vgg16", {}, False)
    at_512 = rows(detect(tmp_path, "ssd300_vgg16", "net.npz", input_size=512))
    assert at_512[0, :4].tolist() != pytest.approx(at_300["boxes"][0])
    assert (at_512[:, 2:4] <= [128, 96]).all()


def test_a_wrong_number_of_classes_is_named(tmp_path):
    generate(tmp_path, "ssdlite320_mobilenet_v3_large", {}, False)
    with pytest.raises(FailedError, match="does not fit ssdlite320_mobilenet_v3_large with 1 classes"):
        detect(tmp_path, "ssdlite320_mobilenet_v3_large", "net.npz", classes=["person"])


def test_a_pickled_model_is_refused(tmp_path):
    in_torch(tmp_path, "import torch; torch.save(torch.nn.Linear(1, 1), 'net.pth')")
    with pytest.raises(FailedError, match="weights only"):
        detect(tmp_path, "ssd300_vgg16", "net.pth")
