import sys

import numpy as np
import pytest

from wattmark.scorers.detection import coco
from wattmark.tasks.registry import all_rules, find_rules


def test_every_packaged_case_passes_and_every_scorer_has_some(cli):
    pytest.importorskip("cv2")
    finished = cli("verify", "--json")
    assert [case for case in finished.json["cases"] if case["status"] != "passed"] == []
    assert (finished.status, finished.json["status"], finished.json["failed"]) == (0, "ok", 0)
    covered = {find_rules(case["rules"]).scorer for case in finished.json["cases"]}
    assert covered == {rules.scorer for rules in all_rules()}


def test_a_scorer_with_subtly_other_recall_levels_fails(cli, monkeypatch):
    assert cli("verify", "coco").out.endswith("4 passed, 0 failed, 0 skipped\n")
    monkeypatch.setattr(coco, "COCO_LEVELS", np.arange(101) / 100)
    finished = cli("verify", "coco")
    assert finished.status == 1
    assert "failed: coco, corner boxes: ap of recall_7_of_10 is 0.70" in finished.out
    assert cli("verify", "coco", "--json").json["status"] == "failed"


def test_without_opencv_the_polygon_cases_are_skipped_and_not_passed(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    finished = cli("verify", "dac-sdc-2024-gpu", "--json")
    assert finished.status == 0
    assert finished.json["skipped"] > 0
    assert all("opencv" in case["reasons"][0] for case in finished.json["cases"] if case["status"] != "passed")
    assert cli("verify", "dac-sdc-2024-gpu").out.count("skipped ") == 1


def test_rules_that_share_a_scorer_share_its_cases(cli):
    assert cli("verify", "dac-sdc-2021-fpga", "--json").json["passed"] > 0


def test_unknown_rules_are_bad_input(cli):
    finished = cli("verify", "cocoa")
    assert finished.status == 2
    assert "did you mean 'coco'" in finished.err
