from collections import Counter

import pytest

from tests import lab
from tests.contests.cluster import farm

# The right half of the mark, and the whole of it.
ANSWERS = {"half": '[{"xyxy": np.add(find(image), [5, 0, 0, 0])}]', "whole": '[{"xyxy": find(image)}]'}


@pytest.fixture
def play(program, tmp_path):
    pytest.importorskip("distributed")
    program("openssl")
    lab.drone_set(tmp_path / "data")
    return lambda scene: farm.play(program("bwrap"), scene, tmp_path)


def accuracies(board):
    return {row["name"]: (row["status"], row["metrics"].get("iou")) for row in board["rows"]}


@pytest.mark.slow
def test_a_lost_workers_run_is_made_elsewhere_and_a_crash_is_not(play, cli, tmp_path):
    def team(name, each="", answer=ANSWERS["whole"]):
        note = f"open('{tmp_path}/starts', 'a').write('{name} ' + os.environ.get('BOARD', 'host') + '\\n')"
        lab.detector(tmp_path / "teams" / name, each, setup=note, answer=answer)

    stall = f"""
        if self.calls == 3 and not glob.glob('{tmp_path}/stalled-*'):
            open('{tmp_path}/stalled-' + os.environ['BOARD'], 'w').close()
            time.sleep(600)
    """
    team("a-stalls", stall)
    team("b-crashes", "1 / 0")
    team("c-half", answer=ANSWERS["half"])
    team("d-whole")
    file = lab.contest_file(tmp_path, "teams/*")

    seen = play("a_worker_dies")

    assert seen["first"]["status"] == 0, seen["first"]["err"]
    expected = {"a-stalls": ("ok", 1), "b-crashes": ("crashed", None), "c-half": ("ok", 0.5), "d-whole": ("ok", 1)}
    assert accuracies(seen["first"]["json"]) == expected
    starts = [line.split() for line in (tmp_path / "starts").read_text().splitlines()]
    assert Counter(name for name, _ in starts) == {"a-stalls": 2, "b-crashes": 1, "c-half": 1, "d-whole": 1}
    lost_on, made_on = (board for name, board in starts if name == "a-stalls")
    assert lost_on == seen["killed"] != made_on

    records = sorted(path.parent for path in tmp_path.glob("out/records/*/record.json"))
    assert lab.facts(records[0])["board"] not in (None, "local")
    assert [lab.facts(record)["submission"]["name"] for record in records] == list(expected)
    assert sorted(frame for call in lab.calls(records[0]) for frame in call["frames"]) == list("012345")
    # With nothing left to run, not even the right certificate is needed.
    assert seen["again"]["json"] == seen["first"]["json"]
    copies = [path.read_bytes() for board in ("left", "right") for path in (tmp_path / board).rglob("copied/*")]
    assert (tmp_path / "data/0.png").read_bytes() in copies
    assert not any(b"<annotation>" in content for content in copies)

    assert accuracies(cli("contest", file, "--out", tmp_path / "alone", "--no-pages", "--json").json) == expected


@pytest.mark.slow
def test_a_season_runs_only_what_is_new(play, tmp_path):
    for team, answer in ANSWERS.items():
        lab.detector(tmp_path / "inbox" / team / "upload", answer=answer)
    (tmp_path / "inbox/half/upload/requirements.txt").write_text("numpy")
    lab.contest_file(tmp_path, round=[{"name": "march", "uploads": "inbox"}])
    seen = play("it_is_held_twice")
    assert seen["first"]["status"] == 0, seen["first"]["err"]
    assert accuracies(seen["first"]["json"]["rounds"][0]) == {"whole": ("ok", 1), "half": ("ok", 0.5)}
    assert seen["again"]["json"] == seen["first"]["json"]
    # A check and a run for each, and the board's reference run.
    assert (len(seen["made"]), sorted(map(str, tmp_path.rglob("record.json")))) == (5, seen["made"])


def test_a_host_with_another_certificate_is_turned_away(play, tmp_path):
    lab.contest_file(tmp_path, lab.detector(tmp_path / "team").name)
    seen = play("a_stranger_calls")
    assert seen["status"] == 2
    assert "cannot reach a Dask scheduler" in seen["err"]
    assert "Traceback" not in seen["err"]


def test_a_target_that_no_worker_declares_is_named(play, tmp_path):
    lab.contest_file(tmp_path, lab.detector(tmp_path / "team").name)
    assert "--resources 'local=1'" in play("no_worker_has_the_board")
