import json
import os
import signal

import pytest

import wattmark
from tests import lab
from wattmark.core.errors import InputError
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.design.variants import variants_of
from wattmark.files.outputs import LISTING

QUICK = ("--meter", "estimate", "--idle", 0, "--isolation", "none", "--repeats", 1)
# Cutting `cut` columns off a box of 10 leaves an IoU of 1 - cut / 10.
MODEL = """
    import time

    class Model:
        def __init__(self, cut=0, pause=0):
            assert cut < 10, "the cut is too deep"
            self.cut, self.pause = cut, pause

        def detect(self, image):
            time.sleep(self.pause)
            return [{"xyxy": np.add(find(image), [self.cut, 0, 0, 0])}]
"""


@pytest.fixture
def sweep(cli, tmp_path):
    team, data = lab.submission(tmp_path / "team", MODEL), lab.drone_set(tmp_path / "data")
    return lambda *more: cli("sweep", lab.RULES, data, team, "--out", tmp_path / "out", *more)


def test_the_best_meets_the_bounds_and_runs_and_a_failure_is_listed(sweep, tmp_path):
    done = sweep("--vary", "cut=0,2,5,10", "--require", "iou<0.9", "--formula", "iou", "--json", *QUICK)
    rows = {row["options"]["cut"]: row for row in done.json["rows"]}
    assert {cut: row["rank"] for cut, row in rows.items()} == {"2": 1, "5": 2, "0": None, "10": None}
    assert ("iou<0.9 is not met" in rows["0"]["reason"], "the cut is too deep" in rows["10"]["reason"]) == (True, True)
    assert (done.status, done.json["best"]) == (0, "cut=2")
    plot = next(tmp_path.glob("out/site/plots/*energy*.svg")).read_text()
    assert ("cut=5" in plot, "cut=0" in plot, "cut=10" in plot) == (True, True, False)
    again = wattmark.run(lab.RULES, tmp_path / "data", tmp_path / "out/best", meter="estimate", idle_s=0)
    assert again.metrics["iou"] == pytest.approx(0.8)

    none = sweep("--vary", "cut=0,2", "--require", "iou>1", *QUICK)
    assert (none.status, "No entry meets the requirements" in none.out, (tmp_path / "out/best").exists()) == (
        1,
        True,
        False,
    )


def test_it_says_whether_the_best_can_be_told_from_the_next(sweep, tmp_path):
    for number in range(6, 40):
        lab.write_frame(tmp_path / f"data/{number}.png", 0)
        (tmp_path / f"data/{number}.xml").write_bytes((tmp_path / "data/0.xml").read_bytes())
    assert "clearly ahead of cut=5" in sweep("--vary", "cut=0,5", "--formula", "iou", *QUICK).out
    assert "It ties with" in sweep("--vary", "pause=0,0.0", "--formula", "iou", *QUICK).out


def test_variants_that_speed_ranks_are_run_again_in_turn(sweep):
    done = sweep("--vary", "pause=0.1,0", "--formula", "fps", "--limit", 2, "--json", *QUICK[:-2])
    assert [(row["name"], row["runs"] >= 3) for row in done.json["rows"]] == [("pause=0", True), ("pause=0.1", True)]


def test_a_killed_sweep_resumes(sweep, tmp_path):
    vary, records = ("--vary", "pause=0,0.2", *QUICK), tmp_path / "out/records"
    process = lab.started("sweep", lab.RULES, tmp_path / "data", tmp_path / "team", "--out", tmp_path / "out", *vary)
    lab.until(lambda: len(list(records.glob("*/calls.jsonl"))) == 2)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    finished = {path: path.read_bytes() for path in records.glob("*/record.json")}
    assert [row["status"] for row in sweep(*vary, "--json").json["rows"]] == ["ok", "ok"]
    assert finished
    assert finished.items() <= {path: path.read_bytes() for path in records.glob("*/record.json")}.items()


def test_batch_sets_what_is_handed_over(sweep, tmp_path):
    assert "one frame at a time" in sweep("--vary", "batch=4", "--json", *QUICK).json["rows"][0]["reason"]
    lab.submission(
        tmp_path / "team", "class Model:\n    def detect_batch(self, images): return [[find(i)] for i in images]"
    )
    assert {row["metrics"]["iou"] for row in sweep("--vary", "batch=2,4", "--json", *QUICK).json["rows"]} == {1}
    assert sorted(lab.facts(file.parent)["batch_frames"] for file in tmp_path.glob("out/records/*/record.json")) == [
        1,
        2,
        4,
    ]


def test_int8_is_calibrated_on_frames_that_no_variant_is_scored_on(cli, tmp_path, monkeypatch):
    from wattmark.submissions import precision

    write_drone_scenes(data := tmp_path / "data", count=20, seed=3)
    calibrated, convert = [], precision._convert_apart
    monkeypatch.setattr(precision, "_convert_apart", lambda job: (calibrated.extend(job.frames), convert(job)))
    vary = ("--vary", "precision=fp32,int8", "--out", tmp_path / "out", "--json", *QUICK)
    rows = cli("sweep", lab.RULES, data, "skynet-mini", *vary).json["rows"]
    assert ([row["metrics"]["frames"] for row in rows], len(calibrated)) == ([18, 18], 2)
    for record in map(wattmark.open_record, (tmp_path / "out/records").iterdir()):
        assert not {os.path.basename(file)[:-4] for file in calibrated} & record.answers()[0].values.keys()
        assert wattmark.score(lab.RULES, data, record.path).metrics["iou"] in [row["metrics"]["iou"] for row in rows]


def test_without_labels_the_least_energy_wins(cli, tmp_path):
    data = lab.drone_set(tmp_path / "data")
    for label in data.glob("*.xml"):
        label.unlink()
    source = MODEL.replace("time.sleep(self.pause)", "sum(range(self.pause))").replace("[{", '[{"score": 1, ')
    command = ("sweep", "coco", data, lab.submission(tmp_path / "team", source), "--out", tmp_path / "out", *QUICK)
    assert cli(*command, "--vary", "pause=3000000,1", "--json").json["best"] == "pause=1"
    assert json.loads((tmp_path / "out/site/leaderboard.json").read_text())["lowest_wins"]
    assert "no labels, so there is no ap" in cli(*command, "--vary", "pause=1", "--require", "ap>0").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([word for key in "abcdefghij" for word in ("--vary", f"{key}=1,2,3,4")], "1,048,576 variants"),
        (["--vary", "cut"], "lists no value"),
        (["--vary", "cut=1,2", "--option", "cut=3"], "in both --vary and --option"),
        (["--vary", "batch=many"], "whole number"),
        (["--vary", "cut=1", "--limit", "0"], "--limit must be a whole number"),
    ],
)
def test_a_wrong_sweep_is_refused_before_anything_runs(sweep, tmp_path, options, message):
    done = sweep(*options)
    assert (done.status, message in done.err, list(tmp_path.glob("out/records/*"))) == (2, True, [])


def test_an_option_that_no_variant_has_is_an_error(tmp_path):
    with pytest.raises(InputError, match="unknown option 'treads'"):
        wattmark.sweep(
            lab.RULES, lab.drone_set(tmp_path / "data"), "skynet-mini", tmp_path / "out", vary={"treads": [1]}
        )


def test_values_may_be_lists_and_are_taken_once():
    assert list(variants_of({"size": "[4, 3], 5,5,", "fast": True}, {})) == [
        "size=[4, 3] fast=True",
        "size=5 fast=True",
    ]
    with pytest.raises(InputError, match="past the limit"):
        variants_of({"threads": range(10**12)}, {})


def test_a_sweep_does_not_replace_its_own_submission(tmp_path):
    best = wattmark.export_submission("skynet-mini", tmp_path / "best")
    (best / LISTING).touch()
    with pytest.raises(InputError, match="would be replaced"):
        wattmark.sweep(lab.RULES, tmp_path / "data", best, tmp_path, vary={"threads": [1]})
