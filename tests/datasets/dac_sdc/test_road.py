import json

import pytest

from wattmark.api.scoring import score as score_files
from wattmark.scorers.detection.dac_sdc import polygon_overlaps

CAR = {"type": 1, "x": 0, "y": 0, "width": 9, "height": 9, "segmentation": []}
LANE = {"type": 8, "x": -1, "y": -1, "width": -1, "height": -1, "segmentation": [[0, 0, 9, 0, 9, 9, 0, 9]]}


def results(**objects):
    return json.dumps({"runtime": 2, "objects": {f"{name[1:]}.jpg": found for name, found in objects.items()}})


@pytest.fixture
def score(cli, tmp_path):
    (tmp_path / "label").mkdir()
    (tmp_path / "label/00001.json").write_text(json.dumps([CAR, LANE]))
    (tmp_path / "label/00002.json").write_text(json.dumps([CAR]))

    def call(content, year=2023):
        (tmp_path / "r.json").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("score", f"dac-sdc-{year}-gpu", tmp_path, tmp_path / "r.json", "--json")

    return call


def test_a_real_run_gets_the_official_figures(cli, shared):
    data = shared / "dac-sdc/data"
    expected = json.loads((data / "expected/driving20.json").read_text())
    official = {**expected["official_2024"]["unrounded"], "miou": expected["miou_unrounded"]}
    scored = cli("score", "dac-sdc-2024-gpu", data / "driving20", data / "driving20/results", "--json").json
    for key in ("precision", "recall", "f1", "miou", "fps"):
        assert scored["metrics"][key] == pytest.approx(official[key], abs=1e-12)
    for key in ("tp", "fp", "fn"):
        assert sum(row.get(key, 0) for row in scored["per_class"].values()) == official[key]
    total = (official["f1"] ** 2 + official["miou"] ** 2) * official["fps"]
    assert scored["metrics"]["total"] == pytest.approx(total, abs=1e-12)


def test_each_real_polygon_gets_the_official_overlap(shared):
    data = shared / "dac-sdc/data"
    official = json.loads((data / "expected/driving20.json").read_text())["mask_iou_per_truth_polygon"]
    detail = score_files("dac-sdc-2024-gpu", data / "driving20/label", data / "driving20/results").score.explain()
    overlaps = polygon_overlaps(detail.truth, detail.detections)[~detail.counted]
    assert overlaps.tolist() == pytest.approx([row["iou"] for row in official], abs=1e-12)


PERFECT = results(_00001=[CAR, LANE], _00002=[CAR])


@pytest.mark.parametrize(
    "content",
    [
        PERFECT.encode("utf-8-sig"),
        PERFECT.encode("utf-16"),
        PERFECT.replace('"0000', '"JPEGImages/0000'),
        PERFECT.replace('"type": 1', '"type": "Motor Vehicle"').replace('"type": 8', '"type": "solid_lane_line"'),
        PERFECT.replace('"type": 1', '"type": "1.0"'),
        PERFECT.replace('"width": 9', '"width": "9"'),
        PERFECT.replace(', "segmentation": []', ""),
        PERFECT.replace('"x": -1, "y": -1, "width": -1, "height": -1, ', ""),
        PERFECT.replace("]]", "], []]"),
        results(_00001=[CAR, LANE], _00002=[CAR], _00002_1=[CAR]),
    ],
)
def test_results_as_other_programs_write_them(score, content):
    metrics = score(content, 2024).json["metrics"]
    assert [metrics[key] for key in ("f1", "miou", "fps", "total")] == [1, 1, 1, 2]


def test_an_unknown_type_is_reported_with_its_near_match(score):
    scored = score(results(_00001=[{**CAR, "type": "motor vehicel"}], _00002=[CAR])).json
    assert scored["metrics"]["f1"] == pytest.approx(2 / 3)
    assert any("did you mean 'motor vehicle'" in warning for warning in scored["warnings"])


def test_empty_results_score_zero(score):
    scored = score(results(), 2024).json
    assert [scored["metrics"][key] for key in ("precision", "recall", "f1", "miou")] == [None, 0, 0, 0]
    assert any("leave out 2 of 2 images" in warning for warning in scored["warnings"])


def test_under_the_minimums_of_2024_the_total_stays(score):
    scored = score(results(_00001=[CAR], _00002=[CAR]), 2024).json
    assert scored["metrics"]["total"] == 1
    assert "no rank: its mIoU is under the minimum of 0.15" in scored["warnings"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PERFECT.replace("00002", "00001"), "image 00001.jpg: '00001.jpg' is answered twice"),
        (results(_00003=[]), "image 00003.jpg: the dataset has no image"),
        (results(_00002=[CAR, {**CAR, "y": float("nan")}]), "image 00002.jpg, object 2: x, y, width and height must"),
        (results(_00002=[{**CAR, "type": float("nan")}]), "object 1: its type is nan"),
        (results(_00002=[{"type": 1, "x": 0}]), "object 1: a box needs x, y, width and height"),
        (results(_00002=[{**LANE, "segmentation": [[0, 0, float("inf"), 1]]}]), "object 1: segmentation holds NaN"),
        (results(_00002=[{**LANE, "segmentation": [[0, 0, 1]]}]), "object 1: a polygon has an odd count"),
        (results(_00002=[{**LANE, "segmentation": [0, [0, 1]]}]), "object 1: segmentation mixes"),
        (results(_00002=CAR), "image 00002.jpg: Expected `array`"),
        ('{"objects": []}', "objects must map file names to lists"),
        ('{"runtime": 1}', "missing required field `objects`"),
        (PERFECT[:-9], "cut-off JSON"),
        pytest.param('{"objects": ' + "[" * 100_000, "nested past the limit", id="nested"),
    ],
)
def test_bad_results_are_refused_with_file_record_and_cause(score, content, message):
    finished = score(content)
    assert finished.status == 2
    assert "r.json" in finished.err
    assert message in finished.err


def test_a_label_of_an_unknown_type_is_refused(score, tmp_path):
    (tmp_path / "label/00002.json").write_text(json.dumps([{**CAR, "type": 11}]))
    assert "00002.json: unknown type 11" in score(PERFECT).err
