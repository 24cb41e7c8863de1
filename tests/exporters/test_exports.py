import json
from itertools import combinations

import pytest


def overlap(one, other):
    return min(one[2], other[2]) > max(one[0], other[0]) and min(one[3], other[3]) > max(one[1], other[1])


def assert_crowded(expected):
    for boxes in expected.values():
        assert len(boxes) >= 20
        assert any(one[5] == other[5] and overlap(one, other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize(
    ("architecture", "keywords"),
    [
        ("yolov5n.yaml", {"batch": 2}),
        ("yolov8n.yaml", {"dynamic": True}),
        ("yolo11n.yaml", {}),
        ("yolo11n.yaml", {"nms": True}),
        ("yolov10n.yaml", {"nms": False}),
        ("yolo26n.yaml", {"nms": False}),
        ("rtdetr-l.yaml", {}),
    ],
    ids=str,
)
def test_ultralytics(export, photos, run_installed, assert_same_boxes, tmp_path, architecture, keywords):
    expected = export("export_ultralytics.py", tmp_path, photos / "images", architecture, json.dumps(keywords))
    assert_crowded(expected)
    result, answers = run_installed(tmp_path / "model.onnx")
    assert_same_boxes(answers, expected, threshold=0.25)
    assert result["metrics"].keys() >= {"ap", "parameters", "macs"}


def test_the_pretrained_detr(export, exporters, photos, run_installed, assert_same_boxes, tmp_path):
    expected = export("export_detr.py", tmp_path, photos / "images", exporters / "detr-resnet-50")
    result, answers = run_installed(tmp_path / "model.onnx")
    assert_same_boxes(answers, expected, threshold=0.05)
    assert result["metrics"]["ap50"] > 0


@pytest.mark.parametrize(
    ("architecture", "keywords"),
    [
        ("ssdlite320_mobilenet_v3_large", {"detections_per_img": 50}),
        # Without a fixed size, torchvision's export rounds some photos' sizes otherwise than its own model does.
        ("fasterrcnn_mobilenet_v3_large_320_fpn", {"box_detections_per_img": 50, "fixed_size": [320, 320]}),
    ],
)
def test_torchvision(export, photos, run_installed, assert_same_boxes, tmp_path, architecture, keywords):
    expected = export("export_torchvision.py", tmp_path, photos / "images", architecture, json.dumps(keywords))
    assert_crowded(expected)
    _, answers = run_installed(tmp_path / "model.onnx", "--option", f"classes={tmp_path / 'names.txt'}")
    assert_same_boxes(answers, expected, threshold=0.01)
