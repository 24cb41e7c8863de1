import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import onnx
import pytest
from onnx import helper

from tests import lab
from tests.contests.seasons import FINAL, MARCH, standing
from tests.submissions.yolo_files import noted, write_fixed_answer, write_graph
from wattmark.contests.contest_file import read_contest
from wattmark.contests.counting import counting
from wattmark.contests.entrants import Entrant, SubmissionTable
from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Provenance

EXAMPLE = Path(__file__).parents[2] / "examples/season"


def decision(team, action, **keys):
    return {"team": team, "round": "march", "action": action, "reason": f"Why to {action}", **keys}


def test_the_inbox_names_the_team_and_its_best_or_last_upload_counts(organiser):
    organiser.upload("red", "a.zip", day=1, cut=2, name="blue")
    organiser.upload("red", "b", day=2, cut=5)
    organiser.upload("blue", "only.zip", cut=3)
    assert standing(organiser.hold()["march"]) == {
        "red": (1, pytest.approx(0.8), "a.zip"),
        "blue": (2, pytest.approx(0.7), "only.zip"),
    }
    before = organiser.records()
    last = organiser.hold(rounds=[MARCH | {"counts": "last"}])["march"]
    assert standing(last) == {"blue": (1, pytest.approx(0.7), "only.zip"), "red": (2, 0.5, "b")}
    assert organiser.records() == before


def test_the_best_is_chosen_with_means_over_each_teams_last_upload(tmp_path):
    (tmp_path / "data").mkdir()
    contest = read_contest(lab.contest_file(tmp_path, "centre-box", rules="dac-sdc-2019-fpga"), tmp_path / "out")

    def entered(team, iou, energy_j):
        entrant = Entrant(Path(team), SubmissionTable(source=team), team, {}, team=team)
        metrics = {"iou": iou, "fps": 30, "energy_j": energy_j}
        return entrant, Entry(team, "", metrics=metrics, meter=Provenance("m", "measured"))

    # At a mean of 2 J the totals are 0.5 * 2.2 and 0.6 * 1.8. Blue's first upload would make it 1,000 J or more,
    # and them 0.5 * 4 and 0.6 * 3.6.
    thrifty, accurate, wasteful, rival = (
        entered("red", 0.5, 1),
        entered("red", 0.6, 4),
        entered("blue", 0.1, 4090),
        entered("blue", 0.4, 1e-9),
    )
    assert counting(contest, [thrifty, accurate, wasteful, rival], "best") == {thrifty[0], rival[0]}
    assert counting(contest, [thrifty, accurate, rival, wasteful], "best") == {accurate[0], rival[0]}
    crashed = (entered("red", 1, 1)[0], replace(thrifty[1], status="crashed", metrics={}))
    assert counting(contest, [thrifty, accurate, crashed, wasteful, rival], "best") == {thrifty[0], rival[0]}


def test_only_the_entry_that_counts_enters_the_mean(organiser):
    organiser.upload("red", "good.zip")
    organiser.upload("red", "wasteful.zip", day=2, cut=9, each="time.sleep(0.05)")
    organiser.upload("blue", "a.zip", cut=1)
    rows = organiser.hold(formula=None)["march"]
    (mean,) = organiser.last.json["rounds"][0]["mean_energy_j"].values()
    assert rows["red"]["upload"] == "good.zip"
    assert mean == pytest.approx(sum(row["metrics"]["energy_j"] for row in rows.values()) / 2)


def test_late_uploads_and_those_over_the_quota_are_not_run_and_backdating_gains_nothing(organiser):
    rounds = [MARCH | {"quota": 1}]
    organiser.upload("red", "first.zip", day=5, cut=5)
    organiser.upload("red", "second.zip", day=6)
    organiser.upload("blue", "late.zip", day=32)
    rows = organiser.hold(rounds=rounds)["march"]
    assert standing(rows) == {"red": (1, 0.5, "first.zip"), "blue": (None, None, None)}
    assert (rows["blue"]["late"], len(organiser.records())) == (True, 2)
    assert "over the quota of 1" in organiser.feedback("red")
    assert "came after the deadline" in organiser.feedback("blue")
    organiser.upload("red", "backdated.zip", day=1, cut=1)
    assert organiser.hold(rounds=rounds)["march"] == rows


def test_an_uploads_time_and_bytes_are_kept_and_changed_bytes_are_a_new_upload(organiser, tmp_path):
    zipped, folder = organiser.upload("red", "model.zip", cut=5), organiser.upload("blue", "model", cut=3)
    rows, records = organiser.hold()["march"], organiser.records()
    for path in (zipped, *folder.iterdir()):
        os.utime(path, (2e9, 2e9))
    assert (organiser.hold()["march"], organiser.records()) == (rows, records)

    organiser.upload("red", "model.zip", day=2, cut=8)
    organiser.upload("blue", "model", day=2)
    rows = organiser.hold()["march"]
    assert standing(rows) == {"blue": (1, 1, "model"), "red": (2, 0.5, "model.zip")}
    shutil.rmtree(tmp_path / "inbox")
    held = organiser.hold(rounds=[MARCH, FINAL])
    assert (held["march"], standing(held["final"])) == (rows, standing(rows))


def test_a_broken_upload_is_its_teams_outcome(organiser, tmp_path):
    organiser.upload("good", "a.zip")
    organiser.upload("wrong task", "a.zip", task="track")
    (organiser.upload("no manifest", "a") / "submission.toml").unlink()
    (organiser.upload("linked", "a") / "truth").symlink_to(tmp_path / "data/private")
    (tmp_path / "inbox/march/good/rival.zip").symlink_to(organiser.upload("cut off", "a.zip"))
    os.truncate(tmp_path / "inbox/march/cut off/a.zip", 100)
    (tmp_path / "inbox/march/good/notes.txt").write_text("hello")
    (tmp_path / "inbox/march/nobody.zip").write_text("")
    rounds = [{**MARCH, "quota": 1, "deadline": MARCH["deadline"].replace(year=3000)}]

    rows = organiser.hold(rounds=rounds)["march"]
    assert {name: row["status"] for name, row in rows.items()} == {"good": "ok"} | dict.fromkeys(
        ["wrong task", "no manifest", "linked", "cut off"], "invalid"
    )
    for team, words in {
        "linked": "a link that points outside",
        "cut off": "a.zip: cannot be unpacked",
        "good": "is a link",
    }.items():
        assert words in organiser.feedback(team)
        assert str(tmp_path) not in organiser.feedback(team)
    assert "nobody.zip in the inbox is not a team's folder" in organiser.last.err
    # It was still being copied, and so has not used up the quota.
    organiser.upload("cut off", "a.zip", cut=1)
    assert organiser.hold(rounds=rounds)["march"]["cut off"]["rank"] == 2


def test_an_absurd_model_and_an_odd_name_stop_no_later_command(organiser):
    upload = organiser.upload("two\nlines", "a")
    write_graph(upload / "net.onnx", [helper.make_node("Conv", ["images", "w"], ["out"])], {"w": [1]}, ["out"], (8, 8))
    model = onnx.load(upload / "net.onnx")
    model.graph.initializer[0].dims[:] = [10**9, 10**9, 1, 1]
    onnx.save(model, upload / "net.onnx")
    (upload / "submission.toml").write_text(
        'name = "a"\ntask = "detect"\n[model]\nonnx = "net.onnx"\nclasses = ["car"]'
    )
    rounds = [{"name": "march", "uploads": "inbox/march", "split": "public"}]
    assert organiser.hold(rounds=rounds)["march"]["two_lines"]["status"] == "crashed"
    organiser.upload("two\nlines", "b.zip")
    assert organiser.hold(rounds=rounds)["march"]["two_lines"]["rank"] == 1


def test_a_rerun_keeps_both_records_and_spares_later_uploads(organiser, tmp_path):
    organiser.upload("red", "a.zip", cut=5, setup=f"assert os.path.exists('{tmp_path}/mended')")
    assert organiser.hold()["march"]["red"]["status"] == "crashed"
    before = organiser.records()
    (tmp_path / "mended").touch()
    row = organiser.hold("--pages", decision=[decision("red", "rerun")])["march"]["red"]
    assert (row["rank"], row["remarks"]) == (1, ["rerun: Why to rerun (run 2 replaces run 1, which is kept)"])
    assert before.items() < (after := organiser.records()).items()
    assert "Why to rerun" in (organiser.out / "site/march/index.html").read_text("utf-8")

    organiser.upload("red", "b.zip", day=2)
    row = organiser.hold(decision=[decision("red", "rerun", reason="Reworded")])["march"]["red"]
    # One check and one run.
    assert (row["upload"], row["remarks"], len(organiser.records())) == ("b.zip", [], len(after) + 2)


def test_a_disqualified_team_is_shown_and_does_not_go_on(organiser):
    organiser.upload("red", "a.zip")
    organiser.upload("red", "b.zip", day=2, cut=5)
    organiser.upload("blue", "a.zip", cut=2)
    held = organiser.hold(rounds=[MARCH, FINAL], decision=[decision("Red", "disqualify")])
    assert (held["march"]["red"]["rank"], held["march"]["red"]["reason"]) == (None, "disqualified: Why to disqualify")
    assert list(held["final"]) == ["blue"]
    one_upload = organiser.hold(decision=[decision("red", "disqualify", upload="a.zip")])["march"]["red"]
    assert (one_upload["rank"], one_upload["upload"]) == (2, "b.zip")
    misspelt = organiser.call(decision=[decision("redd", "disqualify")])
    assert (misspelt.status, "no team 'redd' (did you mean 'red'?)" in misspelt.err) == (2, True)


def test_a_team_with_the_baselines_name_has_its_own_feedback_and_decisions(organiser):
    organiser.upload("centre-box", "a.zip", cut=5)
    keys = {"submissions": ["centre-box"], "baseline": "centre-box"}
    organiser.hold(**keys)
    assert "rank 1.\n  IoU 0.5000" in organiser.feedback("centre-box")
    rows = organiser.hold(**keys, decision=[decision("centre-box", "disqualify")])["march"]
    assert {name: row["rank"] for name, row in rows.items()} == {"centre-box": 1, "centre-box (team)": None}


def test_a_disqualification_is_shown_for_a_team_that_was_late_or_crashed(organiser):
    organiser.upload("late", "a.zip", day=40), organiser.upload("crashed", "a.zip", each="1 / 0")
    rows = organiser.hold(decision=[decision(team, "disqualify") for team in ("late", "crashed")])["march"]
    assert [row["reason"].partition("; ")[2] for row in rows.values()] == ["disqualified: Why to disqualify"] * 2


def test_the_same_bytes_again_are_no_new_upload_and_the_team_is_told(organiser):
    first = organiser.upload("red", "a.zip")
    organiser.hold()
    shutil.copy(first, first.with_name("b.zip"))
    assert organiser.hold()["march"]["red"]["upload"] == "a.zip"
    assert "b.zip\n  Not run: it has the same content as a.zip" in organiser.feedback("red")


def test_a_round_that_is_withdrawn_leaves_the_site_and_the_feedback(organiser):
    organiser.upload("red", "a.zip")
    organiser.hold("--pages", rounds=[MARCH, FINAL | {"publish": True}])
    assert "final" in organiser.feedback("red")
    organiser.hold(rounds=[MARCH, FINAL])
    for path in (*organiser.out.glob("site/**/*.*"), *organiser.out.glob("feedback/**/*.*")):
        assert b"final" not in bytes(path.relative_to(organiser.out)) + path.read_bytes()
    assert (organiser.out / "unpublished/final/leaderboard.csv").exists()


def test_the_board_is_rebuilt_the_same_without_the_target_or_the_inbox(organiser, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    organiser.upload("red", "a.zip"), organiser.upload("blue", "a.zip", cut=2)
    keys = {"python": str(python), "formula": None, "repeats": 2}
    organiser.hold(**keys)
    tables = {path.name: path.read_bytes() for path in organiser.out.glob("site/march/*")}
    python.unlink()
    for folder in ("inbox", "out/site", "out/feedback", "out/records/scores"):
        shutil.rmtree(tmp_path / folder)
    organiser.out = organiser.out.rename(tmp_path / "elsewhere")
    organiser.hold(**keys)
    assert {path.name: path.read_bytes() for path in organiser.out.glob("site/march/*")} == tables
    document = json.loads(tables["leaderboard.json"])
    assert all(document[key] for key in ("wattmark", "dataset", "formula"))
    assert all(document["rows"][0][key] for key in ("target", "meter"))


def test_a_dry_run_lists_what_is_new_and_writes_nothing(organiser):
    organiser.upload("red", "a.zip")
    assert len(organiser.call("--dry-run").json["runs"]) == 2
    assert not organiser.out.exists()
    organiser.hold()
    assert organiser.call("--dry-run").json == {"runs": [], "faults": []}

    organiser.upload("blue", "b.zip"), organiser.upload("blue", "late.zip", day=40, cut=1)
    organiser.upload("green", "c.zip", task="track")
    files = {path: path.stat().st_mtime_ns for path in organiser.out.rglob("*")}
    plan = organiser.call("--dry-run", decision=[decision("red", "rerun")]).json
    whys = {(run["team"], run["why"]) for run in plan["runs"] if "check" not in run["why"]}
    assert whys == {("blue", "it is new, or has changed"), ("red", "a rerun was decided: Why to rerun")}
    assert ["after the deadline" in plan["faults"][1], 'task = "track"' in plan["faults"][0]] == [True, True]
    assert {path: path.stat().st_mtime_ns for path in organiser.out.rglob("*")} == files


def test_a_dry_run_reports_every_fault_of_the_file_and_the_inbox_at_once(organiser):
    os.truncate(organiser.upload("red", "a.zip"), 10)
    rounds = [
        MARCH | {"qouta": 3},
        FINAL | {"counts": "first"},
        {"name": "april", "uploads": "x", "deadline": MARCH["deadline"].replace(tzinfo=None)},
    ]
    done = organiser.call("--dry-run", rounds=rounds, warmup=1, repeat=3, timeout=-1, require=["fsp>1"])
    assert done.status == 2
    for words in (
        "unknown key `warmup` (did you mean 'warm_up'?)",
        "unknown key `repeat` (did you mean 'repeats'?)",
        "`timeout`: Expected `float` > 0",
        "[[round]] 1: unknown key `qouta` (did you mean 'quota'?)",
        "[[round]] 2: `counts`",
        "[[round]] 3: `deadline`: Expected `datetime` with a timezone",
        "no metric 'fsp'",
        "a.zip: cannot be unpacked",
    ):
        assert words in done.err


@pytest.mark.parametrize("writes_left", [0, 1, 3, 9, 20])
def test_a_full_disk_at_any_moment_loses_nothing(organiser, monkeypatch, writes_left):
    organiser.upload("red", "a.zip", cut=5)
    sync, left = os.fsync, iter(range(writes_left))

    def until_full(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", until_full)
        assert organiser.call("--no-pages").status == 2
    finished = organiser.records()
    assert standing(organiser.hold()["march"]) == {"red": (1, 0.5, "a.zip")}
    assert finished.items() <= organiser.records().items()


def test_a_kill_loses_nothing(organiser, tmp_path):
    organiser.upload("blue", "a.zip")
    stall = f"""
        if self.calls == 3 and len(image) == {lab.HEIGHT} and not os.path.exists('{tmp_path}/stalled'):
            open('{tmp_path}/stalled', 'w').close()
            time.sleep(600)
    """
    organiser.upload("red", "a.zip", day=2, cut=5, each=stall)
    organiser.call("--dry-run")
    with lab.started("contest", tmp_path / "contest.toml", "--out", organiser.out) as process:
        lab.until((tmp_path / "stalled").exists)
        os.killpg(process.pid, signal.SIGKILL)
    finished = organiser.records()
    assert standing(organiser.hold()["march"]) == {"blue": (1, 1, "a.zip"), "red": (2, 0.5, "a.zip")}
    assert len(finished) == 3
    assert finished.items() < organiser.records().items()


@pytest.mark.slow
def test_the_example_plays_two_public_rounds_and_a_private_final(cli, tmp_path, program):
    program("bwrap")
    season = shutil.copytree(EXAMPLE, tmp_path / "season", ignore=shutil.ignore_patterns("data"))
    subprocess.run([sys.executable, season / "prepare.py"], check=True, capture_output=True)
    (season / "contest.toml").write_text("repeats = 1\n" + (season / "contest.toml").read_text())
    rounds = cli("contest", season / "contest.toml", "--out", tmp_path / "out", "--json").json["rounds"]
    march, april, final = ({row["name"]: row for row in one["rows"]} for one in rounds)
    assert {name for name, row in march.items() if row["rank"]} == {"red", "blue", "green", "teal"}
    assert (march["amber"]["late"], march["violet"]["status"], march["green"]["upload"]) == (
        True,
        "crashed",
        "model-03-11.zip",
    )
    assert "fan had stopped" in march["blue"]["remarks"][0]
    assert april["red"]["reason"] == "disqualified: Trained on the test set"
    assert {name: row["upload"] for name, row in final.items()} == {
        name: april[name]["upload"] for name in april.keys() - {"red"}
    }
    front = (tmp_path / "out/site/index.html").read_text("utf-8")
    assert ("violet" in front, "april" in front, "final" in front) == (True, True, False)


def test_a_model_file_is_an_upload_and_half_of_one_takes_no_turn(organiser, tmp_path):
    (inbox := tmp_path / "inbox/march/red").mkdir(parents=True)
    write_fixed_answer(model := inbox / "net.onnx", "end-to-end", [lab.mark(0)], [[0.9]], (lab.WIDTH, lab.HEIGHT))
    whole = noted(model, names="['car']").read_bytes()
    for content, status in ((whole[:50], "invalid"), (whole, "ok")):
        model.write_bytes(content)
        os.utime(model, (0, 0))
        row = organiser.hold(rounds=[MARCH | {"quota": 1}])["march"]["red"]
        assert (row["upload"], row["status"]) == ("net.onnx", status)
