"""Uploaded results and records are strangers' files: none may gain by a trick, or stop the contest."""

import hashlib
import json

import pytest

from tests import lab
from tests.contests.held import by_name, results_xml


@pytest.fixture
def theirs(hold, cli, tmp_path):
    """The record of a run that finds nothing."""
    team = lab.detector(tmp_path / "team", answer="[]")
    cli("run", lab.RULES, tmp_path / "data", team, "--out", tmp_path / "theirs", "--meter", "estimate")
    return tmp_path / "theirs"


def forge(record, calls=None, **facts):
    if calls is not None:
        (record / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
    files = {name: hashlib.sha256((record / name).read_bytes()).hexdigest() for name in lab.facts(record)["files"]}
    (record / "record.json").write_text(json.dumps(lab.facts(record) | {"files": files} | facts))


def test_a_record_cannot_state_its_own_accuracy(hold, theirs):
    forge(theirs, model={"iou": 1})
    assert by_name(hold({"results": "theirs"}))["theirs"]["status"] == "invalid"


@pytest.mark.parametrize("change", [None, {"end_s": -1}, {"repetition": 10**30}, {"start_s": 0, "end_s": 1e-320}])
def test_a_record_with_impossible_calls_has_no_speed(hold, theirs, change):
    forge(theirs, [call | change for call in lab.calls(theirs)] if change else [])
    row = by_name(hold({"results": "theirs"}, pages=True))["theirs"]
    assert (row["rank"], row["metrics"].get("fps")) == (None, None)


@pytest.mark.parametrize("figures", [{"seconds": 1e-320}, {"energy_j": 1e-300}, {"energy_j": 1e308}])
def test_an_absurd_figure_costs_the_rank_and_keeps_the_accuracy(hold, tmp_path, figures):
    for team, reported in (("odd", figures), ("a", {}), ("b", {})):
        results_xml(tmp_path / f"up/{team}/results.xml", **reported)
    rows = by_name(hold({"results": "up/*"}, pages=True))
    assert [(rows[team]["rank"], rows[team]["metrics"]["iou"]) for team in ("a", "odd")] == [(1, 1), (None, 1)]


def test_links_to_the_truth_are_refused(hold, tmp_path):
    (tmp_path / "up/files").mkdir(parents=True)
    for label in (tmp_path / "data").glob("*.xml"):
        (tmp_path / "up/files" / label.name).symlink_to(label)
    (row,) = by_name(hold({"results": "up/*"})).values()
    assert (row["status"], "a link that points outside" in row["detail"]) == ("invalid", True)


@pytest.mark.parametrize("target", ["up/good/results.xml", "data/0.xml"])
def test_an_upload_that_is_a_link_takes_nobodys_score(hold, tmp_path, target):
    results_xml(tmp_path / "up/good/results.xml")
    (tmp_path / "up/copycat").mkdir()
    (tmp_path / "up/copycat/results.xml").symlink_to(tmp_path / target)
    held = hold({"results": "up/*/results.xml"})
    assert list(by_name(held)) == ["good"]
    assert "copycat/results.xml is a link" in held.err
