import csv
import json
import math
import shutil
from pathlib import Path

import pytest

from tests import lab
from tests.contests.held import by_name, records, results_xml

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_failures_are_listed_and_stop_nothing(hold, tmp_path):
    lab.detector(tmp_path / "teams" / "good")
    lab.detector(tmp_path / "teams" / "blind", answer="[]")
    lab.detector(tmp_path / "teams" / "crashing", "raise ValueError('hidden ' + 'words')")
    lab.tracker(tmp_path / "teams" / "wrong task")
    (tmp_path / "teams" / "broken.zip").write_text("not a zip")
    (tmp_path / "teams" / "empty").mkdir()
    rows = by_name(hold("teams/*", pages=True))
    assert {name: (row["rank"], row["status"]) for name, row in rows.items()} == {
        "good": (1, "ok"),
        "blind": (2, "ok"),
        "crashing": (None, "crashed"),
        "wrong task": (None, "invalid"),
        "broken": (None, "invalid"),
        "empty": (None, "invalid"),
    }
    site = tmp_path / "out" / "site"
    assert [row["name"] for row in json.loads((site / "leaderboard.json").read_text())["rows"]] == list(rows)
    with open(site / "leaderboard.csv") as file:
        assert [row["name"] for row in csv.DictReader(file)] == list(rows)
    assert "raised ValueError" in (site / "index.html").read_text()
    published = b"".join(path.read_bytes() for path in site.rglob("*") if path.is_file())
    assert b"hidden words" not in published
    assert bytes(tmp_path) not in published
    assert (tmp_path / "out" / "records").stat().st_mode & 0o077 == 0


def test_uploads_rank_apart_by_the_2019_formula_with_the_late_one_out_of_the_mean(hold, tmp_path):
    results_xml(tmp_path / "up" / "red" / "results.xml", energy_j=1)
    results_xml(tmp_path / "up" / "blue" / "results.xml", shift=5, energy_j=3)
    results_xml(tmp_path / "up" / "slow" / "results.xml", energy_j=4, seconds=0.6)
    late = {"results": "up/slow/results.xml", "late": True}
    rows = by_name(hold({"results": "up/*/results.xml"}, late, "centre-box"))
    # The mean is 2 J. The GPU track takes logarithms to base 10, and scales IoU down under 20 FPS.
    assert {name: (row["rank"], row["metrics"]["total"]) for name, row in rows.items() if name != "centre-box"} == {
        "red": (1, pytest.approx(1 + (1 + 0.2 * math.log10(2)))),
        "blue": (2, pytest.approx((1 + (1 + 0.2 * math.log10(2 / 3))) / 3)),
        "slow": (None, pytest.approx(0.5 * (1 + (1 + 0.2 * math.log10(0.5))))),
    }
    assert (rows["red"]["meter"]["kind"], rows["centre-box"]["meter"]["kind"]) == ("self-reported", "estimated")
    assert rows["red"]["group"] != rows["centre-box"]["group"]


def test_junk_at_huge_speed_does_not_win(hold, tmp_path):
    results_xml(tmp_path / "honest.xml", seconds=0.2, energy_j=50)
    results_xml(tmp_path / "junk.xml", shift=20, seconds=1e-4, energy_j=2e-4)
    rows = by_name(hold({"results": "*.xml"}, rules="dac-sdc-2022-fpga"))
    assert rows["junk"]["metrics"]["total"] > rows["honest"]["metrics"]["total"]
    assert (rows["honest"]["rank"], rows["junk"]["rank"]) == (1, None)


def test_an_uploaded_record_counts_as_self_reported(hold, cli, tmp_path):
    cli("run", lab.RULES, tmp_path / "data", lab.detector(tmp_path / "team"), "--out", tmp_path / "theirs")
    assert by_name(hold({"results": "theirs"}))["theirs"]["meter"]["kind"] == "self-reported"


def test_only_what_changed_runs_again(hold, tmp_path):
    lab.detector(tmp_path / "a")
    lab.detector(tmp_path / "b")
    first, before = hold("a", "b"), records(tmp_path)
    assert (hold("a", "b").json, records(tmp_path)) == (first.json, before)

    lab.detector(tmp_path / "b", answer="[]")
    assert by_name(hold("a", "b"))["b"]["metrics"]["iou"] == 0
    assert len(records(tmp_path)) == 3
    assert before.items() <= records(tmp_path).items()

    label = tmp_path / "data" / "0.xml"
    label.write_text(label.read_text().replace("<xmax>14<", "<xmax>24<"))
    assert by_name(hold("a", "b"))["a"]["metrics"]["iou"] == pytest.approx(5.5 / 6)
    assert len(records(tmp_path)) == 3


def test_a_damaged_record_is_set_aside_and_run_again(hold, tmp_path):
    lab.detector(tmp_path / "a")
    hold("a")
    next(tmp_path.glob("out/records/*/calls.jsonl")).write_text("")
    assert by_name(hold("a"))["a"]["metrics"]["iou"] == 1
    assert len(list(tmp_path.glob("out/records/set-aside/*/record.json"))) == 1


def test_twins_and_hostile_names_each_keep_a_record_inside_the_folder(hold, tmp_path):
    lab.detector(tmp_path / "teams" / "a", name="../x")
    shutil.copytree(tmp_path / "teams" / "a", tmp_path / "teams" / "b")
    lab.detector(tmp_path / "teams" / "c", name="红队")
    assert sorted(row["name"] for row in hold("teams/*").json["rows"]) == ["../x (a)", "../x (b)", "红队"]
    assert len(records(tmp_path)) == 3


def test_a_requirement_bars_an_entry_from_ranking(hold, tmp_path):
    lab.detector(tmp_path / "a")
    rows = by_name(hold("a", "centre-box", require=["iou>=0.9"], mean_energy=1.0))
    assert (rows["a"]["rank"], rows["centre-box"]["rank"]) == (1, None)
    assert "iou>=0.9 is not met" in rows["centre-box"]["reason"]


def test_a_site_is_replaced_without_touching_other_files(hold, tmp_path):
    results_xml(tmp_path / "red.xml", shift=5)
    hold({"results": "red.xml"}, pages=True, public_data=True)
    site = tmp_path / "out" / "site"
    assert list(site.rglob("*.jpg"))
    (site / "CNAME").write_text("mine")
    hold({"results": "red.xml"}, pages=True)
    assert (list(site.rglob("*.jpg")), (site / "CNAME").read_text()) == ([], "mine")


@pytest.mark.parametrize(
    ("submissions", "keys", "message"),
    [
        (["centre-box"], {"rules": "voc207"}, "did you mean 'voc2007'"),
        (["centre-box"], {"datset": "x"}, "unknown key `datset`"),
        (["centre-box"], {"dataset": "elsewhere"}, "no such file or folder"),
        (["centre-box"], {"baseline": "center-box"}, "did you mean 'centre-box'"),
        (["centre-box"], {"target": ["local", "local"]}, "same name"),
        (["centre-box"], {"meter": "voltmeter"}, "voltmeter"),
        (["centre-box"], {"timeout": -1}, "timeout"),
        (["skynett", "teams/*"], {}, "2 problems"),
        ([{"source": "skynet", "results": "x"}], {}, "either `source`"),
        ([{"source": "centre-box", "energy_j": 1}], {}, "run and measured"),
    ],
)
def test_an_organisers_slip_shows_before_any_run(hold, tmp_path, submissions, keys, message):
    held = hold(*submissions, **keys)
    assert (held.status, message in held.err, records(tmp_path)) == (2, True, {}), held.err


def test_a_contest_file_saved_on_windows_reads_the_same(cli, tmp_path):
    lab.drone_set(tmp_path / "my data" / "drones")
    results_xml(tmp_path / "up" / "red.xml")
    text = f"rules = '{lab.RULES.upper()}'\ndataset = 'my data\\drones'\n[[submission]]\nresults = 'up\\*.xml'\n"
    (tmp_path / "contest.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    held = cli("contest", tmp_path / "contest.toml", "--out", tmp_path / "out", "--json", "--no-pages")
    assert by_name(held)["red"]["metrics"]["iou"] == 1


@pytest.mark.slow
def test_the_example_contest_on_real_drone_frames(cli, assets, shared, tmp_path):
    frames, out = shared / "dac-sdc" / "data" / "sample300", tmp_path / "out"
    file = shutil.copytree(EXAMPLES / "dac-sdc", tmp_path / "example") / "contest.toml"
    file.write_text("repeats = 1\n" + file.read_text())
    rows = by_name(cli("contest", file, "--dataset", frames, "--out", out, "--json"))
    assert rows["skynet"]["metrics"]["iou"] == pytest.approx(0.761485, abs=1e-4)
    assert rows["ismart2"]["metrics"]["iou"] == pytest.approx(0.598151, abs=1e-4)
    assert sorted(row["rank"] or 0 for row in rows.values()) == [0, 1, 2, 3, 4]
    assert (rows["Crashes on purpose"]["rank"], rows["Crashes on purpose"]["status"]) == (None, "crashed")
    assert "raised RuntimeError" in (out / "site" / "index.html").read_text()


def test_a_report_never_replaces_a_contests_site(hold, cli, tmp_path):
    hold("centre-box")
    (record,) = (tmp_path / "out/records").iterdir()
    places = ("out/site", "report", "report")
    assert [cli("report", tmp_path / "data", record, "--out", tmp_path / out).status for out in places] == [2, 0, 0]
