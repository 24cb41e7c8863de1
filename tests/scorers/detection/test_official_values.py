"""Real sets through the command line, against the figures of the VOC kit, pycocotools and the cyclist script."""

import json

import pytest

XYXY, XYWH = ("--results-format", "text-xyxy"), ("--results-format", "text-xywh")
CORNER_SETS = {
    "voc2007_test": ("VOC2007", "results"),
    "voc2012_100_multiformat": ("gts/pascalvoc_format", "dets/abs_xyx2y2", *XYXY, "--results-class-names", "voc.names"),
    "cartucho_indoor": ("ground-truth", "detection-results", *XYXY, "--truth-format", "text-xyxy"),
    "padilla_toy": ("groundtruths", "detections", *XYWH, "--truth-format", "text-xywh"),
}


@pytest.fixture
def official(shared, cli, monkeypatch):
    """What Wattmark prints for a set, and that set's official figures."""

    def score(name, rules, *arguments):
        monkeypatch.chdir(shared / "detection/data" / name)
        finished = cli("score", rules, *arguments, "--json")
        assert finished.status == 0, finished.err
        with open("expected.json") as file:
            return finished.json, json.load(file)

    return score


def exactly(value):
    return pytest.approx(None if value == -1 else value, abs=1e-9)


def assert_voc(found, expected, form):
    assert found["metrics"]["map"] == exactly(expected[f"map{form}"])
    for name, row in expected["per_class"].items():
        counts = {"tp": row["tp"], "fp": row["fp"], "truths": row["n_gt"]}
        assert found["per_class"][name] == {"ap": exactly(row[f"ap{form}"]), **counts}


def assert_coco(found, expected):
    assert list(found["metrics"].values()) == [exactly(value) for value in expected["stats"].values()]
    for name, row in expected["per_class"].items():
        assert [found["per_class"][name][key] for key in ("ap", "ap50")] == [exactly(value) for value in row.values()]


@pytest.mark.parametrize(("rules", "form"), [("voc2007", "11"), ("voc2010", "_all")])
@pytest.mark.parametrize("name", CORNER_SETS)
def test_voc(official, name, rules, form):
    found, expected = official(name, rules, *CORNER_SETS[name])
    assert_voc(found, expected["voc"], form)


@pytest.mark.parametrize(("rules", "form"), [("voc2007", "11"), ("voc2010", "_all")])
def test_voc_at_another_threshold(official, rules, form):
    found, expected = official("padilla_toy", rules, *CORNER_SETS["padilla_toy"], "--iou", 0.3)
    assert_voc(found, expected["voc_iou_0.3"], form)


@pytest.mark.parametrize("name", CORNER_SETS)
def test_coco_on_corner_boxes(official, name):
    found, expected = official(name, "coco", *CORNER_SETS[name])
    assert_coco(found, expected["coco_continuous"])


def test_coco(official):
    files = "instances_val2014_100.json", "instances_val2014_fakebbox100_results.json"
    found, expected = official("coco_val2014_100", "coco", *files)
    assert_coco(found, expected["coco"])


def test_tdcb(official):
    found, expected = official("tdcb_real", "tdcb", ".", "detections")
    assert found["metrics"] == {f"ap_{setting}": exactly(row["ap_official"]) for setting, row in expected.items()}
