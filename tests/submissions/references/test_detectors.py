import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.submissions.built import start_here
from tests.submissions.references.conftest import EXAMPLES
from wattmark import open_record
from wattmark.submissions.loading import build_reference
from wattmark.submissions.references.detectors import COCO_CLASSES


@pytest.fixture
def expected(shared, assets):
    """Rows of box, score and class for two drone frames, by the frame's file."""
    detections = json.loads((shared / "models/data/expected.json").read_text())["fastestdet"]["detections"]
    return {next((shared / "dac-sdc/data/sample300").rglob(name)): np.array(detections[name]) for name in detections}


def test_the_classes_are_the_authors_in_cocos_spelling(shared):
    theirs = (shared / "models/data/weights/fastestdet_classes.txt").read_text().splitlines()
    assert {name: ours for name, ours in zip(theirs, COCO_CLASSES, strict=True) if name != ours} == {
        "aeroplane": "airplane",
        "diningtable": "dining table",
        "motorbike": "motorcycle",
        "pottedplant": "potted plant",
        "sofa": "couch",
        "tvmonitor": "tv",
    }


def test_fastestdet_gives_its_expected_boxes_on_drone_frames(cli, expected, tmp_path):
    drones = tmp_path / "drones"
    drones.mkdir()
    for frame in expected:
        for file in frame.parents[1].rglob(f"{frame.stem}.*"):
            shutil.copyfile(file, drones / file.name)
    record = tmp_path / "record"
    options = ["--option", "score_threshold=0.65", "--out", record, "--idle", 0]
    done = cli("run", "dac-sdc-2019-gpu", drones, "fastestdet", *options)
    assert done.status == 0, done.err
    (answers,) = open_record(record).answers()
    by_number = [answers.values[frame] for frame in sorted(answers.values)]
    for found, wanted in zip(by_number, expected.values(), strict=True):
        np.testing.assert_allclose([[*one.xyxy, one.score] for one in found], wanted[:, :5], atol=0.01)
        assert [one.label for one in found] == [COCO_CLASSES[int(index)] for index in wanted[:, 5]]


def test_fastestdet_has_its_published_size(assets, tmp_path):
    assert build_reference("fastestdet", {}, tmp_path).parameters == pytest.approx(0.24e6, abs=5000)


@pytest.mark.parametrize("shape", [(1, 1, 3), (50, 400, 3), (400, 50, 3), (128, 64, 3)])
def test_hog_finds_nobody_in_a_small_blank_image(tmp_path, shape):
    pytest.importorskip("cv2")
    assert start_here(tmp_path, build_reference("hog", {}, tmp_path)).detect(np.zeros(shape, np.uint8)) == []


def test_the_example_contest(cli, shared, example_contest, tmp_path):
    pytest.importorskip("cv2")
    source, data = shared / "detection/data/voc2012_100_multiformat", tmp_path / "data"
    subprocess.run([sys.executable, EXAMPLES / "person-cyclist/prepare.py", source, data], check=True)
    rows = example_contest("person-cyclist", data)
    ranked = [(row["rank"], name, row["metrics"]["frames"]) for name, row in rows.items()]
    assert ranked == [(1, "fastestdet", 44), (2, "hog", 44)]
    fastestdet, hog = (
        cli("score", "voc2007", data, row["record"], "--json").json["per_class"] for row in rows.values()
    )
    assert fastestdet["person"]["ap"] > hog["person"]["ap"] > 0
    assert all(fastestdet[name]["ap"] > 0 for name in ("aeroplane", "tvmonitor"))
