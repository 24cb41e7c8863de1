"""Runs over a real OpenSSH server on loopback."""

import getpass
import secrets
import socket
import sys

import psutil
import pytest

from tests import lab
from wattmark.core.errors import InputError
from wattmark.harness.targets import Target
from wattmark.records.record import open_record


def test_inputs_are_copied_once_and_the_truth_never(run, board, tmp_path, data):
    team = lab.detector(tmp_path / "team")
    assert run(team, *board.options).json["metrics"]["iou"] == 1
    copied = {path: path.stat().st_ino for path in board.cache.iterdir()}
    sent, inputs = ({file.read_bytes() for file in files} for files in (copied, [*data.glob("*.png"), *team.iterdir()]))
    (generated,) = sent - inputs
    assert (generated[1:4], inputs - sent) == (b"PNG", set())
    again = run(team, *board.options, out=tmp_path / "again")
    assert (again.json["metrics"]["iou"], again.json["target"]) == (1, "board")
    assert {path: path.stat().st_ino for path in board.cache.iterdir()} == copied


def test_a_board_with_python_36_and_no_wattmark_isolates(run, board, python36, program, tmp_path, record):
    program("bwrap")
    setup = f"import importlib.util as u; print(u.find_spec('wattmark'), os.path.exists({str(board.cache)!r}))"
    target = f"ssh://{getpass.getuser()}@127.0.0.1:{board.port}"
    ran = run(lab.detector(tmp_path / "team", setup=setup), "--target", target, "--python", python36, rules="voc2010")
    assert (ran.json["status"], ran.json["isolation"], lab.log(record)) == ("ok", "bubblewrap", "None False\n")


def test_skynet_gives_the_same_boxes_as_locally(run, board, assets, shared, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for image in sorted((shared / "dac-sdc/data/sample300").rglob("*.jpg"))[:8]:
        for file in (image, next(image.parents[1].rglob(f"{image.stem}.xml"))):
            (frames / file.name).symlink_to(file)
    boxes = []
    for name, options in (("near", []), ("far", board.options)):
        assert run("skynet", *options, dataset=frames, out=tmp_path / name).json["metrics"]["iou"] > 0.3
        calls = lab.calls(tmp_path / name)
        boxes.append({frame: found for c in calls for frame, found in zip(c["frames"], c["answers"], strict=True)})
    assert boxes[0] == boxes[1]
    assert len(boxes[0]) == 8


def test_the_agent_enforces_the_timeout(run, board, tmp_path):
    team = lab.detector(tmp_path / "team", "time.sleep(600)")
    assert run(team, *board.options, "--timeout", "2").json["status"] == "timeout"


def test_a_dropped_connection_leaves_no_process_and_a_run_to_resume(run, board, tmp_path, data, record):
    word = secrets.token_hex(8)
    setup = f"subprocess.Popen(['sh', '-c', 'sleep 600; :', '{word}'], start_new_session=True)"
    team = lab.detector(tmp_path / "team", "time.sleep(0.6)", setup)
    host = lab.started("run", lab.RULES, data, team, "--out", record, "--meter", "estimate", *board.options)
    lab.until(lambda: (record / "calls.jsonl").exists() and len(lab.calls(record)) >= 2)
    kept = lab.calls(record)[0]
    assert lab.processes_with(word)
    (ssh,) = psutil.Process(host.pid).children()
    ssh.kill()
    assert host.wait() == 1
    lab.until(lambda: not lab.processes_with(word))

    assert run(team, *board.options, warm_up=True).json["metrics"]["iou"] == 1
    assert (lab.calls(record)[0], len(lab.calls(record)), len(lab.facts(record)["sessions"])) == (kept, 6, 2)


def test_a_boards_sensor_is_read_and_its_waits_for_the_host_are_rests(run, board, tmp_path, record):
    meter = "command:sh -c 'while :; do echo 5.0$(($(date +%N | cut -c4) % 3)); sleep 0.05; done'"
    ran = run(lab.detector(tmp_path / "team", "time.sleep(0.3)"), *board.options, "--meter", meter, "--idle", 0)
    assert ran.json["metrics"]["power_w"] == pytest.approx(5.01, abs=0.05)
    calls, phases = open_record(record).timed(0)
    assert any(phase.kind == "rest" and calls.start_s[0] < phase.start_s < calls.end_s[-1] for phase in phases)


def test_an_unreachable_board_is_explained(run, board, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ran = run(lab.detector(tmp_path / "team"), "--target", f"ssh://127.0.0.1:{closed.getsockname()[1]}")
    assert (ran.status, "Connection refused" in ran.err) == (2, True)


def test_a_contest_on_two_targets_ranks_each_apart(cli, board, tmp_path, data):
    lab.detector(tmp_path / "team")
    file = lab.contest_file(tmp_path, "team", "centre-box", target=["local", "ssh://board"], python=sys.executable)
    rows = cli("contest", file, "--out", tmp_path / "out", "--no-pages", "--json").json["rows"]
    assert sorted((row["group"].split(",")[0], row["rank"], row["name"]) for row in rows) == [
        (target, rank, name) for target in ("board", "local") for rank, name in ((1, "team"), (2, "centre-box"))
    ]


@pytest.mark.parametrize(
    "address", ["ssh://-oProxyCommand=x", "ssh://a b", "ssh://a;b", "board", "ssh://", "ssh://a:b"]
)
def test_an_address_is_never_an_option_or_a_command(address):
    with pytest.raises(InputError, match="should be local or ssh"):
        Target(address)


def test_a_contest_logs_in_once_for_all_its_runs(cli, board, tmp_path, data):
    ssh = board.cache.parents[2] / "ssh"
    ssh.write_text(ssh.read_text().replace("exec", f"echo >> {tmp_path}/logins; exec"))
    teams = [str(lab.detector(tmp_path / name)) for name in "abc"]
    file = lab.contest_file(tmp_path, *teams, target="ssh://board", python=sys.executable)
    rows = cli("contest", file, "--out", tmp_path / "out", "--no-pages", "--json").json["rows"]
    assert ([row["metrics"]["iou"] for row in rows], (tmp_path / "logins").read_text()) == ([1, 1, 1], "\n")
