"""The person and cyclist study's four detectors, from generated checkpoints and its own manifests."""

import json
import shutil
import subprocess
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image

import wattmark
from tests.submissions.built import FailedError, answer_alone, rows
from tests.submissions.yolo_files import write_fixed_answer
from wattmark.submissions.described import build_described, named_classes
from wattmark.submissions.manifest import Manifest, read_manifest

STUDY = Path(__file__).parents[2] / "examples/person-cyclist/study"
CLASSES = ["person", "cyclist"]
IMAGE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)

# Builds each model as a user would who starts from a pretrained backbone, but with random weights in its place.
GENERATE = """
import argparse, json, sys
import numpy as np, torch, torchvision
from torchvision.models import detection
architecture, settings = json.loads(sys.argv[1])
torch.manual_seed(0)
torchvision.models._api.WeightsEnum.get_state_dict = lambda *_, **__: {}
torch.nn.Module.load_state_dict = lambda *_, **__: None
model = getattr(detection, architecture)(**settings)
image = torchvision.transforms.functional.to_tensor(np.load("image.npy"))
for name, values in model.named_buffers():
    if name.endswith("running_var"):
        values.fill_(0.01 if "ssdlite" in architecture else 2)
# As in real weights, one layer's variance is small enough for the epsilon to matter.
if "resnet" in architecture:
    model.backbone.body.bn1.running_var.fill_(2e-5)
    model.backbone.body.bn1.weight.fill_(3e-3)
with torch.no_grad():
    (found,) = model.eval()([image])
weights = model.state_dict()
np.savez("net.npz", **{name: values.numpy() for name, values in weights.items()})
torch.save({"model": {"module." + name: weights[name] for name in weights}, "args": argparse.Namespace()}, "net.pth")
as_lightning = {"loss.weight": image} | {"model." + name: weights[name] for name in weights}
torch.save({"epoch": 3, "state_dict": as_lightning}, "net.ckpt")
print(json.dumps({key: found[key].tolist() for key in found}))
"""


@pytest.fixture
def in_torch(exporters, tmp_path):
    def run(code, *arguments):
        command = [exporters / "bin/python", "-c", code, *arguments]
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout

    return run


@pytest.fixture
def generate(in_torch, tmp_path):
    np.save(tmp_path / "image.npy", IMAGE)
    return lambda architecture, **settings: json.loads(
        in_torch(GENERATE, json.dumps([architecture, {"num_classes": 3} | settings]))
    )


@pytest.fixture
def detect(exporters, tmp_path):
    def call(architecture, checkpoint, **changes):
        table = {"torchvision": architecture, "checkpoint": checkpoint, "classes": CLASSES} | changes
        manifest = build_described(Manifest("Team", "detect", model=table), tmp_path)
        # Without ssl, an attempt to download a backbone fails before it connects.
        return answer_alone(tmp_path, manifest, IMAGE, exporters / "bin/python", hidden=["ssl"])

    return call


def assert_as_torchvision(found, expected, classes=CLASSES):
    assert len(found) >= 10
    np.testing.assert_allclose(rows(found)[:10], np.c_[expected["boxes"], expected["scores"]][:10], atol=0.01)
    assert [one["label"] for one in found[:10]] == [classes[label - 1] for label in expected["labels"][:10]]


@pytest.mark.parametrize(
    ("name", "file", "settings", "options"),
    [
        ("ssd-vgg16", "net.pth", {}, {"input_size": 300}),
        ("ssd-mobilenetv3", "net.ckpt", {}, {"input_size": 320}),
        ("faster-rcnn-fpn", "net.pth", {"min_size": 120, "max_size": 200}, {"input_size": "200x120"}),
    ],
)
def test_the_studys_detectors_answer_as_torchvision_does(generate, exporters, tmp_path, name, file, settings, options):
    team = shutil.copytree(STUDY / name, tmp_path / "team")
    table = read_manifest(team).model
    expected = generate(table["torchvision"], **settings)
    (tmp_path / file).rename(team / table["checkpoint"])
    found = run_on_image(team, tmp_path, python=str(exporters / "bin/python"), options=options)
    assert_as_torchvision(found, expected)


def test_the_studys_yolov4_runs(tmp_path):
    team = shutil.copytree(STUDY / "yolov4", tmp_path / "team")
    table = read_manifest(team).model
    side, _ = table["input_size"]
    write_fixed_answer(team / table["onnx"], "yolov4", [[0, 0, side / 2, side / 4]], [[0.1, 0.8]], (side, side))
    (found,) = run_on_image(team, tmp_path)
    assert (found["label"], [*found["xyxy"], found["score"]]) == ("cyclist", pytest.approx([0, 0, 64, 24, 0.8]))


def run_on_image(team, folder, **keywords):
    (folder / "frames").mkdir()
    Image.fromarray(IMAGE).save(folder / "frames/a.png")
    assert wattmark.run("voc2007", folder / "frames", team, folder / "record", **keywords).failure is None
    return msgspec.to_builtins(wattmark.open_record(folder / "record").answers()[0].values["a.png"])


def test_ssdlite_with_a_halved_tail(generate, detect):
    expected = generate("ssdlite320_mobilenet_v3_large", weights_backbone=None, nms_thresh=0.2)
    assert_as_torchvision(detect("ssdlite320_mobilenet_v3_large", "net.npz", nms_iou=0.2), expected)
    with pytest.raises(FailedError, match="does not fit ssdlite320_mobilenet_v3_large with 1 classes"):
        detect("ssdlite320_mobilenet_v3_large", "net.npz", classes=["person"])


def test_torchvisions_coco_weights_get_their_batch_norm_epsilon(generate, detect):
    settings = {"min_size": 120, "max_size": 200, "box_score_thresh": 0.01}
    expected = generate("fasterrcnn_resnet50_fpn", weights="COCO_V1", num_classes=91, **settings)
    keys = {"classes": "coco91", "input_size": [200, 120], "score_threshold": 0.01}
    assert_as_torchvision(detect("fasterrcnn_resnet50_fpn", "net.pth", **keys), expected, named_classes("coco91")[1:])
    with pytest.raises(AssertionError):
        assert_as_torchvision(
            detect("fasterrcnn_resnet50_fpn", "net.pth", batch_norm_eps=1e-5, **keys),
            expected,
            named_classes("coco91")[1:],
        )


def test_ssd_runs_at_512_pixels(generate, detect):
    at_300 = generate("ssd300_vgg16")
    at_512 = rows(detect("ssd300_vgg16", "net.npz", input_size=512))
    assert at_512[0, :4].tolist() != pytest.approx(at_300["boxes"][0])
    assert (at_512[:, 2:4] <= [128, 96]).all()


def test_a_pickled_model_is_refused(in_torch, detect):
    in_torch("import torch; torch.save(torch.nn.Linear(1, 1), 'net.pth')")
    with pytest.raises(FailedError, match="weights only"):
        detect("ssd300_vgg16", "net.pth")
