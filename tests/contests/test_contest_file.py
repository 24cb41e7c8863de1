"""Who is entered, under which name, and on which target."""

import pytest

from tests import lab
from tests.contests.held import by_name, records, results_xml
from wattmark.contests.contest_file import read_contest


def entered(tmp_path, *tables, **keys):
    (tmp_path / "data").mkdir(exist_ok=True)
    contest = read_contest(lab.contest_file(tmp_path, *tables, **keys), tmp_path / "out")
    return sorted((entrant.place.name, entrant.table.late) for entrant in contest.entrants)


@pytest.mark.parametrize(
    "spelling", ["teams/[B] Lab", "teams/*Lab", "teams/[B] Lab/submission.toml", "{}/teams/[B] Lab/"]
)
def test_a_late_team_is_entered_once_however_it_is_named(tmp_path, spelling):
    for name in ("a", "[B] Lab"):
        lab.detector(tmp_path / "teams" / name)
    late = {"source": spelling.format(tmp_path), "late": True}
    assert entered(tmp_path, "teams/*", late) == entered(tmp_path, late, "teams/*") == [("[B] Lab", True), ("a", False)]


def test_a_late_upload_may_be_named_by_its_file(tmp_path):
    for name in "ab":
        results_xml(tmp_path / f"up/{name}/results.xml")
    late = {"results": "up/b/results.xml", "late": True}
    assert entered(tmp_path, {"results": "up/*"}, late) == [("a", False), ("results.xml", True)]


def test_a_pattern_passes_over_the_contests_own_files(tmp_path):
    for name in ("team", "data", "out"):
        (tmp_path / name).mkdir()
    assert entered(tmp_path, "*") == [("team", False)]


def test_a_team_cannot_become_the_baseline_by_taking_its_name(hold, tmp_path):
    lab.detector(tmp_path / "teams/rival", name="centre-box")
    assert set(by_name(hold("teams/*", "centre-box", baseline="centre-box"))) == {"centre-box (rival)", "centre-box"}


def test_a_broken_baseline_stops_nothing(hold, tmp_path):
    (lab.detector(tmp_path / "a") / "submission.toml").write_text('name = "A')
    held = hold("a", "centre-box", baseline="A")
    assert {name: row["status"] for name, row in by_name(held).items()} == {"a": "invalid", "centre-box": "ok"}
    assert "the baseline 'A' has no result" in held.err


def test_spelling_out_a_default_runs_nothing_again(hold, tmp_path):
    hold("centre-box")
    before = records(tmp_path)
    hold("centre-box", repeats=1, idle=1, cool_down=0, warm_up=1)
    assert records(tmp_path) == before


@pytest.mark.parametrize("change", ["open('{}/model.py', 'a').write('#')", "import shutil; shutil.rmtree('{}')"])
def test_a_submission_that_changes_while_it_waits_gets_no_record_under_its_old_hash(hold, tmp_path, change):
    lab.detector(tmp_path / "a", setup=change.format(lab.detector(tmp_path / "b")))
    rows = by_name(hold("a", "b", "centre-box"))
    assert [rows[name]["status"] for name in ("a", "b", "centre-box")] == ["ok", "harness_error", "ok"]
    assert len(records(tmp_path)) == 2


def test_a_kept_failure_says_how_to_try_again(hold, tmp_path):
    lab.detector(tmp_path / "a", "1 / 0")
    message = hold("a").err
    (name,) = records(tmp_path)
    assert f"{name}; to run it again, add a [[decision]]" in message


def test_a_meters_program_is_found_beside_the_contest_file(hold, tmp_path):
    (tmp_path / "plug").write_text("#!/bin/sh\nwhile :; do echo 5; sleep 0.01; done\n")
    (tmp_path / "plug").chmod(0o755)
    assert by_name(hold("centre-box", meter="command:./plug", idle=0))["centre-box"]["meter"]["kind"] == "measured"


def test_a_boards_full_address_is_not_its_public_name(tmp_path):
    addresses = ["ssh://me@nano", "ssh://192.0.2.7:2222", "ssh://192.0.2.7:2223", "ssh://tx2.lab.example"]
    (tmp_path / "data").mkdir()
    contest = read_contest(lab.contest_file(tmp_path, "centre-box", target=addresses), tmp_path / "out")
    assert [pool.name.partition("-")[0] for pool in contest.pools] == ["nano", "board", "board", "tx2"]


def test_late_wins_between_patterns_that_merely_overlap(tmp_path):
    for name in ("late-a", "late-b", "late-z.zip", "m.zip"):
        (tmp_path / name).mkdir()
    assert dict(entered(tmp_path, "*.zip", {"source": "late-*", "late": True}))["late-z.zip"]


def test_between_teams_of_one_name_the_baseline_is_the_folder_of_that_name(hold, tmp_path):
    for folder in ("aaa", "base"):
        lab.detector(tmp_path / "teams" / folder, name="base")
    held = hold("teams/*", baseline="base")
    assert (set(by_name(held)), "several entries are named 'base'" in held.err) == ({"base", "base (aaa)"}, True)


@pytest.mark.parametrize(("keys", "meter"), [({}, "external,interval=0.500000"), ({"meter": "jetson"}, "jetson")])
def test_a_target_with_a_power_log_is_paced_for_it_unless_a_meter_is_named(tmp_path, keys, meter):
    lab.drone_set(tmp_path / "data")
    (tmp_path / "wall.csv").write_text("time_s,power_w\n0,5\n")
    target = {"address": "local", "power_log": "wall.csv", "power_interval": 0.5, **keys}
    file = lab.contest_file(tmp_path, "centre-box", target=[target])
    file.write_text(file.read_text().replace('meter = "estimate"\n', ""))
    (pool,) = read_contest(file, tmp_path / "out").pools
    assert pool.settings.meter == meter
