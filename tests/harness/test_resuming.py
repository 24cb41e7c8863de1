import secrets
import signal

import pytest

from tests import lab


def interrupt(record, arguments, calls, number=signal.SIGKILL):
    host = lab.started("run", *arguments, "--out", record, "--meter", "estimate", "--warm-up", 0)
    lab.until(lambda: (record / "calls.jsonl").exists() and (record / "calls.jsonl").read_text().count("\n") >= calls)
    host.send_signal(number)
    assert host.wait() != 0
    assert not (record / "record.json").exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_run_goes_on_where_it_stopped(run, cli, tmp_path, data, record, number):
    word = secrets.token_hex(8)
    setup = f"subprocess.Popen(['sh', '-c', 'sleep 600; :', '{word}'], start_new_session=True)"
    team = lab.detector(tmp_path / "team", "time.sleep(0.55)", setup)
    interrupt(record, [lab.RULES, data, team], 2, number)
    lab.until(lambda: not lab.processes_with(word))
    first = lab.calls(record)[0]
    assert "unfinished" in cli("score", lab.RULES, data, record).err
    for name in ("calls.jsonl", "power.csv"):
        with open(record / name, "a") as file:
            file.write("12")  # A line cut short by a full disk.

    metrics = run(team).json["metrics"]
    assert (metrics["iou"], metrics["frames"], lab.calls(record)[0]) == (1, 6, first)
    assert sorted(frame for call in lab.calls(record) for frame in call["frames"]) == list("012345")
    assert 2 <= metrics["power_w"] < 5


def test_a_tracker_resumes_at_the_start_of_a_sequence(run, tmp_path, record):
    videos = lab.tracking_set(tmp_path / "videos")
    team = lab.tracker(tmp_path / "team", "time.sleep(0.55)", deterministic=True)
    interrupt(record, ["got10k", videos, team], 6)
    before = lab.calls(record)
    assert run(team, rules="got10k", dataset=videos).json["metrics"]["ao"] == pytest.approx(1)
    after = lab.calls(record)
    assert (len(after), after[:4]) == (8, before[:4])
    assert after[4]["start_s"] > before[-1]["end_s"]


def test_a_changed_submission_does_not_finish_another_ones_run(run, tmp_path, data, record):
    interrupt(record, [lab.RULES, data, lab.detector(tmp_path / "team", "time.sleep(0.55)")], 2)
    assert "unfinished run with another submission" in run(lab.detector(tmp_path / "team")).err


def test_two_processes_never_share_the_device(tmp_path, data):
    team = lab.detector(tmp_path / "team", "time.sleep(0.2); print(time.monotonic())", "print(time.monotonic())")
    hosts = [lab.started("run", lab.RULES, data, team, "--out", tmp_path / name) for name in "ab"]
    assert [host.wait() for host in hosts] == [0, 0]
    earlier, later = sorted([*map(float, lab.log(tmp_path / name).split())] for name in "ab")
    assert earlier[-1] < later[0]


def test_a_timeout_counts_the_calls_from_before_an_interruption(run, tmp_path, data, record):
    # Six calls take 6 s. Without the first three, the rest would be well within the limit.
    team = lab.detector(tmp_path / "team", "time.sleep(1)")
    interrupt(record, [lab.RULES, data, team, "--timeout", 5.9], 3, signal.SIGINT)
    assert run(team, "--timeout", 5.9).json["status"] == "timeout"


def test_a_run_is_not_finished_under_other_thread_settings(run, tmp_path, data, record, monkeypatch):
    team = lab.detector(tmp_path / "team", "time.sleep(0.55)")
    interrupt(record, [lab.RULES, data, team], 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "17")
    assert "unfinished run with other environment variables" in run(team).err
