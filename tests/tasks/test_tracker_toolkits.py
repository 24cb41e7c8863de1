"""Trackers that were written for pysot, pytracking and the whole GOT-10k toolkit."""

import subprocess
import sys

import pytest
from PIL import Image

from tests.datasets.tracking.layouts import BOX, write_rows
from tests.tasks.test_tracking import write_tracker
from wattmark import check, run

RGB = [200, 100, 50]

PYSOT = """
class Mine:
    def init(self, img, bbox):
        assert type(bbox) is list
        self.box = bbox

    def track(self, img):
        assert img.flags.c_contiguous and img.shape == (48, 64, 3)
        return {"bbox": [*img[0, 0], self.box[3]], "best_score": 1.0}
"""

PYTRACKING = """
class Mine:
    def __init__(self, params):
        self.params, self.boxes = params, []

    def initialize(self, image, info):
        self.boxes.append(info["init_bbox"])
        return {"time": 0}

    def track(self, image, info=None):
        assert info["previous_output"] == {"time": 0} and not self.params.has("debug")
        return {"target_bbox": [*image[0, 0], self.params.height * len(self.boxes)]}

def parameters():
    return type("Parameters", (), {"height": 20, "has": lambda self, name: False})()
"""


@pytest.mark.parametrize(
    ("source", "manifest", "decoding_timed", "colours"),
    [
        (PYSOT, 'adapter = "pysot"', False, RGB[::-1]),
        (PYSOT, 'adapter = "pysot"', True, RGB[::-1]),
        (PYTRACKING, 'adapter = "pytracking"\narguments.params.height = 20', False, RGB),
        (PYTRACKING, 'adapter = "pytracking"\narguments.params = "mine"', True, RGB),
    ],
    ids=["pysot", "pysot, decoding", "pytracking", "pytracking, decoding"],
)
def test_each_toolkits_tracker_gets_its_own_colours(tmp_path, source, manifest, decoding_timed, colours):
    for name in "ab":
        folder = write_rows(tmp_path / f"data/{name}/groundtruth.txt", [BOX, [*colours, 20]]).parent
        for number in (1, 2):
            Image.new("RGB", (64, 48), tuple(RGB)).save(folder / f"{number}.png")
    tracker = write_tracker(tmp_path / "tracker", source, manifest)
    entry = run("otb", tmp_path / "data", tracker, tmp_path / "out", decoding_timed=decoding_timed, repeats=1, idle_s=0)
    assert entry.metrics.get("auc") == pytest.approx(20 / 21), entry.failure


def test_without_the_adapter_it_is_named(tmp_path):
    failure = check(write_tracker(tmp_path / "tracker", PYSOT), idle_s=0).facts.failure
    assert 'add adapter = "pysot"' in f"{failure.reason} {failure.detail}"


@pytest.mark.parametrize(
    ("answer", "words"), [("b / 640", "not in fractions"), ("[*b[:2], *(b[:2] + b[2:])]", "x1,y1,x2,y2"), ("b", None)]
)
def test_check_explains_a_box_in_another_form(tmp_path, answer, words):
    source = f"""
        class Mine:
            def init(self, image, b):
                self.box = {answer}

            def update(self, image):
                return self.box
    """
    warnings = [
        one for one in check(write_tracker(tmp_path / "t", source), idle_s=0).warnings if "isolation" not in one
    ]
    assert [words in warning for warning in warnings] == ([True] if words else [])


def test_the_rest_of_the_got10k_toolkit_must_be_installed():
    code = """
import importlib.util
from wattmark.harness.agent.shim import got10k
importlib.util.find_spec = lambda name: None
got10k.provide_if_absent()
from got10k.trackers import Tracker
from got10k.utils.metrics import rect_iou
"""
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert failed.stderr.endswith("got10k.utils needs the whole toolkit on the target: pip install got10k six\n")
