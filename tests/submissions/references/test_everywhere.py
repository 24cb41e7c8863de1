"""A reference answers the same wherever it runs: isolated or not, and on the oldest stack that a board may have."""

import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from wattmark import open_record
from wattmark.submissions.loading import all_references

RULES = {"detect": "dac-sdc-2019-gpu", "track": "got10k", "navigate": "dronet"}
MODULES = {"opencv-contrib-python-headless": "cv2"}

pytestmark = pytest.mark.parametrize("name", all_references())


@pytest.fixture(scope="module")
def datasets(shared, real_sequences, tmp_path_factory):
    drones, road = tmp_path_factory.mktemp("drones"), tmp_path_factory.mktemp("road")
    for file in ("0.jpg", "0.xml", "14.jpg", "14.xml"):
        shutil.copyfile(shared / "dac-sdc/data/sample300" / file, drones / file)
    for frame in sorted((shared / "dronet/data/dronet_frames/Himax_Dataset/test_2").glob("*.pgm"))[:2]:
        shutil.copyfile(frame, road / frame.name)
    (road / "labels.txt").write_text("0\n1\n")
    videos = real_sequences(3)
    # Pillow's builds decode JPEG a little differently, so the frames are made lossless, whatever their suffix.
    for frame in (*drones.glob("*.jpg"), *videos.rglob("*.jpg")):
        Image.open(frame).copy().save(frame, "PNG", compress_level=0)
    return {"detect": drones, "track": videos, "navigate": road}


@pytest.fixture(scope="module")
def already_run():
    return {}


@pytest.fixture
def numbers(name, cli, datasets, assets, already_run, tmp_path):
    """Every number that the reference answers in a run with these options."""
    task = all_references()[name].task
    for package in all_references()[name].needs:
        pytest.importorskip(MODULES.get(package, package))

    def run(isolation, *options):
        if (key := (name, isolation, options)) not in already_run:
            out = tmp_path / f"record{len(already_run)}"
            done = cli(
                "run", RULES[task], datasets[task], name, "--out", out, "--idle", 0, "--isolation", isolation, *options
            )
            assert done.status == 0, done.out + done.err
            record = open_record(out)
            assert record.facts.isolation == isolation
            answers = [answer for _, answer in sorted(record.answers()[0].values.items()) if answer is not None]
            if task == "detect":
                answers = [[*found.xyxy, found.score or 0] for answer in answers for found in answer]
            assert answers
            already_run[key] = np.array(answers)
        return already_run[key]

    return run


@pytest.mark.slow
def test_isolated_as_not(numbers, program):
    program("bwrap")
    np.testing.assert_array_equal(numbers("bubblewrap"), numbers("none"))


@pytest.mark.slow
def test_on_an_old_board(name, numbers, python36, old_board):
    """Those that need OpenCV run under Python 3.6 alone, with its last packages."""
    modules = [MODULES.get(package, package) for package in all_references()[name].needs]
    if "cv2" not in modules:
        old = numbers("bubblewrap", *old_board(networks=bool(modules)))
    elif subprocess.run([python36, "-c", "import cv2"], capture_output=True).returncode:
        pytest.skip("needs OpenCV in Python 3.6")
    else:
        old = numbers("none", "--python", python36)
    np.testing.assert_allclose(old, numbers("none"), atol=0.01)
