"""Submissions that are not a Python class: programs, DAC-SDC callbacks, and those with an interpreter of their own."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import lab

EXAMPLES = Path(__file__).parents[2] / "examples"

# Written from docs/submissions.md alone.
PROGRAM = """
    import json, os
    answers = os.fdopen(4, "w", 1)
    print(json.dumps({"ready": True, "batches": True}), file=answers)
    for line in os.fdopen(3):
        request = json.loads(line)
        if "files" in request:
            from PIL import Image
            frames = map(Image.open, request["files"])
        else:
            frames = np.fromfile(request["pixels"], np.uint8).reshape(-1, *request["shapes"][0])
        print(request["op"], request.get("box"))
        found = [[{"xyxy": find(f)}] if request["op"] == "detect" else find(f)[:2] + [10, 10] for f in frames]
        print(json.dumps({"id": request["id"], "answers": found}), file=answers)
"""


@pytest.mark.parametrize("given", ["array", "path"])
@pytest.mark.parametrize("rules", [lab.RULES, "dac-sdc-2022-fpga"])
def test_a_program_detects_from_pixels_or_files(run, tmp_path, record, rules, given):
    team = lab.submission(tmp_path / "team", PROGRAM, command=[sys.executable, "-u", "model.py"], input=given)
    assert run(team, rules=rules).json["metrics"]["iou"] == 1
    assert lab.log(record) == "detect None\n"


def test_a_program_tracks(run, tmp_path, record):
    command = [sys.executable, "-u", "model.py"]
    team = lab.submission(tmp_path / "team", PROGRAM, command=command, task="track", deterministic=True)
    ran = run(team, rules="got10k", dataset=lab.tracking_set(tmp_path / "videos"))
    assert ran.json["metrics"]["ao"] == pytest.approx(1)
    assert lab.log(record).splitlines()[:2] == ["init [5.0, 5.0, 10.0, 10.0]", "update None"]


@pytest.mark.parametrize("rules", [lab.RULES, "dac-sdc-2022-fpga"])
def test_the_c_example_boxes_the_first_brightest_pixel(run, program, tmp_path, record, rules):
    team = shutil.copytree(EXAMPLES / "c-program", tmp_path / "team")
    subprocess.run([program("cc"), "-Wall", "-Werror", "-o", "detector", "detector.c"], cwd=team, check=True)
    # A box of 21 x 21 around the mark's top-left corner holds all of its 10 x 10.
    assert run(team, rules=rules).json["metrics"]["iou"] == pytest.approx(100 / 441)


def test_a_2022_callback_answers_xmin_xmax_ymin_ymax(run, tmp_path):
    source = """
        import dac_sdc
        team = dac_sdc.Team("red")
        def callback(rgb_imgs):
            assert all(path.suffix == ".png" and path.exists() for path, _ in rgb_imgs)
            return np.array([find(image) for _, image in rgb_imgs])[:, [0, 2, 1, 3]]
        team.run(callback)
    """
    team = lab.submission(tmp_path / "team", source, entry="model:callback", adapter="dac-sdc")
    assert run(team, rules="dac-sdc-2022-fpga").json["metrics"]["iou"] == 1


def test_a_2023_callback_answers_by_file_name(run, tmp_path):
    road = tmp_path / "road"
    for folder in ("JPEGImages", "label"):
        (road / folder).mkdir(parents=True)
    for number in range(3):
        lab.write_frame(road / "JPEGImages" / f"{number}.jpg", number)
        x, y, *_ = lab.mark(number)
        label = [{"type": 1, "x": x, "y": y, "width": 10, "height": 10, "segmentation": []}]
        (road / "label" / f"{number}.json").write_text(json.dumps(label * 1 + [{**label[0], "type": 3}] * (not number)))
    source = """
        def callback(rgb_imgs):
            found = lambda x, y, *_: [dict(type=1, x=x, y=y, width=10, height=10, segmentation=[[1, 1, 5, 5]])]
            return {path.name: found(*find(image)) for path, image in rgb_imgs}
    """
    team = lab.submission(tmp_path / "team", source, entry="model:callback", adapter="dac-sdc")
    metrics = run(team, rules="dac-sdc-2023-gpu", dataset=road).json["metrics"]
    assert (metrics["precision"], metrics["recall"]) == (1, 0.75)


def test_a_callback_of_the_wrong_shape_is_told_the_right_one(run, tmp_path):
    team = lab.submission(tmp_path / "team", "def f(images): return [[1, 2]]", entry="model:f", adapter="dac-sdc")
    assert "[xmin, xmax, ymin, ymax]" in run(team).json["detail"]


def test_a_manifest_names_its_interpreter(run, python36, tmp_path, record):
    team = lab.detector(tmp_path / "team", setup="print(sys.version_info[:2])", python=python36)
    assert run(team).json["metrics"]["iou"] == 1
    assert lab.log(record) == "(3, 6)\n"


def test_a_manifest_passes_arguments_and_renames_labels(run, tmp_path):
    source = """
        class Model:
            def __init__(self, label):
                self.label = label
            def detect(self, image):
                return [{"xyxy": find(image), "score": 0.5, "label": self.label}, {"xyxy": [0, 0, 3, 3], "label": 9}]
    """
    team = lab.submission(tmp_path / "team", source, arguments={"label": 2}, labels={"2": "car"})
    assert run(team, rules="voc2010").json["metrics"]["map"] == 1
