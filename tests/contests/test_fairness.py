"""Ranks that no upload, second device or faulty meter can bend, and work that is never lost."""

import json
import shutil
import sys

import pytest

import wattmark
from tests import lab
from tests.board import free_port
from tests.contests.held import by_name, records, results_xml
from wattmark.harness import job

HALF = '[{"xyxy": np.add(find(image), [5, 0, 0, 0]), "score": 1, "label": "car"}]'
WHOLE = '[{"xyxy": find(image), "score": 1, "label": "car"}]'


def test_self_reported_figures_pass_no_bound_on_measured_ones(hold, tmp_path):
    lab.detector(tmp_path / "honest", answer=WHOLE)
    wattmark.run(
        "voc2010", tmp_path / "data", tmp_path / "honest", tmp_path / "claimed", meter="estimate", isolation="none"
    )
    rows = by_name(hold("honest", {"results": "claimed"}, rules="voc2010", require=["fps>=0.01"]))
    assert (rows["honest"]["rank"], rows["claimed"]["rank"]) == (1, None)
    assert rows["claimed"]["reason"] == "self-reported figures cannot meet fps>=0.01"


def test_each_device_has_its_own_ranks_and_keeps_its_name(hold, cli, tmp_path):
    lab.detector(tmp_path / "blue", answer=WHOLE), lab.detector(tmp_path / "red", answer="[]")
    rows = hold("blue", "red", rules="voc2010", target=[{"name": "Orin@15W"}, {"name": "Xavier@15W"}]).json["rows"]
    expected = [
        (target, rank, name) for target in ("Orin@15W", "Xavier@15W") for rank, name in ((1, "blue"), (2, "red"))
    ]
    assert [(row["group"], row["rank"], row["name"]) for row in rows] == expected
    published = json.loads((tmp_path / "out/site/leaderboard.json").read_text())["rows"]
    assert [row["target"] for row in published] == [target for target, _, _ in expected]
    assert "Xavier@15W" in cli("contest", tmp_path / "contest.toml", "--out", tmp_path / "out", "--no-pages").out


def test_a_manifest_cannot_take_a_rivals_name(hold, tmp_path):
    lab.detector(tmp_path / "teams/blue", answer=HALF), lab.detector(tmp_path / "teams/red", name="blue")
    assert {name: row["metrics"]["iou"] for name, row in by_name(hold("teams/*")).items()} == {
        "blue": 0.5,
        "blue (red)": 1,
    }


def test_a_teams_second_entry_neither_ranks_nor_moves_the_mean(hold, tmp_path):
    results_xml(tmp_path / "teams/blue/a.xml", energy_j=1)
    results_xml(tmp_path / "teams/red/a.xml", energy_j=3)
    results_xml(tmp_path / "teams/red/b.xml", energy_j=1000)
    held = hold({"results": "teams/*/*.xml"}).json
    assert list(held["mean_energy_j"].values()) == [2]
    assert [(row["rank"], row["reason"]) for row in held["rows"]] == [
        (1, None),
        (2, None),
        (None, "another entry of red counts"),
    ]


@pytest.mark.parametrize(("last", "ranked"), [("Average,0.9,30,50", 3), ("Average,0.6,25,150", 2), ("Total,,,300", 2)])
def test_a_team_may_be_named_average(tmp_path, last, ranked):
    (tmp_path / "teams.csv").write_text(f"team,iou,fps,energy_j\na,0.5,20,100\nb,0.7,30,200\n{last}\n")
    assert len(wattmark.rank(lab.RULES, tmp_path / "teams.csv").rows) == ranked


def test_a_pool_whose_first_board_is_down_uses_the_second_and_names_it(hold, board, tmp_path):
    down = f"ssh://127.0.0.1:{free_port()}"
    done = hold("centre-box", target=[{"name": "pool", "address": [down, "ssh://board"]}], python=sys.executable)
    assert (by_name(done)["centre-box"]["status"], by_name(done)["centre-box"]["board"]) == ("ok", "board")
    assert f"the board {down[6:]} of pool was not used" in done.err


def test_a_further_option_at_its_default_reruns_nothing(hold, tmp_path, monkeypatch):
    hold("centre-box")
    before, recorded = records(tmp_path), job.Job.recorded_settings
    monkeypatch.setattr(job.Job, "recorded_settings", lambda self: recorded(self) | {"a_later_option": 7})
    hold("centre-box", warm_up=1, idle=1.0)
    assert records(tmp_path) == before
    hold("centre-box", warm_up=2)
    assert len(records(tmp_path)) == 2


def test_a_flat_contest_takes_decisions_and_its_own_records_rank_as_they_did(hold, tmp_path):
    lab.detector(tmp_path / "teams/blue", answer=HALF), lab.detector(tmp_path / "teams/red")
    rows = by_name(hold("teams/*"))
    from_records = by_name(hold({"results": "out/records/*"}))
    for name, row in rows.items():
        assert [from_records[name][key] for key in ("group", "rank", "metrics")] == [
            row[key] for key in ("group", "rank", "metrics")
        ]
    before = records(tmp_path)
    decisions = [
        {"team": "blue", "action": "rerun", "reason": "Hot"},
        {"team": "red", "action": "disqualify", "reason": "No"},
    ]
    rows = by_name(hold("teams/*", decision=decisions, formula="iou"))
    assert (rows["blue"]["rank"], rows["red"]["reason"], len(records(tmp_path))) == (1, "disqualified: No", 3)
    assert before.items() < records(tmp_path).items()


def test_pages_and_the_organisers_own_files_are_not_lost(hold, tmp_path):
    site = tmp_path / "out/site"
    hold("centre-box")
    (site / "index.html").write_text("our own")
    refused = hold("centre-box", pages=True)
    assert (refused.status, "index.html would be overwritten" in refused.err) == (2, True)
    assert (site / "index.html").read_text() == "our own"
    (site / "index.html").unlink()
    hold("centre-box", pages=True)
    pages = {path: path.read_bytes() for path in site.rglob("*.html")}
    hold("centre-box")
    assert {path: path.read_bytes() for path in site.rglob("*.html")} == pages
    (site / "style.css").write_text("edited")
    assert (hold("centre-box", pages=True).status, (site / "style.css").read_text()) == (2, "edited")


def test_an_output_folder_of_the_first_release_keeps_its_records(hold, tmp_path, request):
    old = shutil.copytree(
        request.config.rootpath / "tests/harness/released/format-1", tmp_path / "out/records/centre-box-0123456789ab"
    )
    (site := tmp_path / "out/site").mkdir()
    (site / "leaderboard.csv").write_text("old")
    (site / ".wattmark-files").write_text("leaderboard.csv\n")
    before = {path: path.read_bytes() for path in old.iterdir()}
    assert by_name(hold("centre-box"))["centre-box"]["status"] == "ok"
    assert {path: path.read_bytes() for path in old.iterdir()} == before
    assert "centre-box" in (site / "leaderboard.csv").read_text()
