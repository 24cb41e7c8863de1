"""A contest that is stopped at any stage keeps what it has finished."""

import json
import resource
import signal
import subprocess
import sys

import pytest

from tests import lab
from tests.contests.held import records

# Runs the command line, and signals itself when the given step is announced.
STOPPING = """
import os, sys
from wattmark.cli import main, output
step, number, *arguments = sys.argv[1:]
output.say = lambda line: line.startswith(step) and os.kill(os.getpid(), int(number))
main.main(arguments)
"""


@pytest.fixture
def arguments(tmp_path):
    lab.drone_set(tmp_path / "data")
    lab.detector(tmp_path / "a")
    lab.detector(tmp_path / "b", "print('x' * 12_000)", answer='[{"xyxy": find(image)}] * (self.calls % 2)')
    return ["contest", lab.contest_file(tmp_path, "a", "b"), "--out", tmp_path / "out", "--json", "--no-pages"]


def assert_recovers(cli, arguments, tmp_path, finished):
    kept = records(tmp_path)
    assert len(kept) == finished
    rows = cli(*arguments).json["rows"]
    assert {row["name"]: row["metrics"]["iou"] for row in rows} == {"a": 1, "b": 0.5}
    assert (len(records(tmp_path)), kept.items() <= records(tmp_path).items()) == (2, True)
    assert len(json.loads((tmp_path / "out/site/leaderboard.json").read_text())["rows"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "number", "finished"),
    [
        ("Checking frames", signal.SIGKILL, 0),
        ("Opening submissions", signal.SIGKILL, 0),
        ("[1/2] Starting a", signal.SIGKILL, 0),
        ("[2/2] b", signal.SIGKILL, 1),
        ("[2/2] b", signal.SIGINT, 1),
        ("Scoring", signal.SIGKILL, 2),
        ("Writing the site", signal.SIGKILL, 2),
    ],
)
def test_killed_at_each_stage(cli, arguments, tmp_path, step, number, finished):
    stopped = subprocess.run([sys.executable, "-c", STOPPING, step, str(int(number)), *arguments], capture_output=True)
    assert stopped.returncode in (-signal.SIGKILL, 130)
    assert b"Traceback" not in stopped.stderr
    assert_recovers(cli, arguments, tmp_path, finished)


def test_a_disk_that_fills(cli, arguments, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    stopped = subprocess.run([*lab.WATTMARK, *arguments], capture_output=True, text=True, preexec_fn=little_room)
    assert (stopped.returncode, stopped.stderr.splitlines()[-1].startswith("error: ")) == (2, True), stopped.stderr
    assert_recovers(cli, arguments, tmp_path, 1)


def test_a_second_process_cannot_write_to_the_same_folder(cli, arguments, tmp_path):
    lab.detector(tmp_path / "a", "time.sleep(600)")
    first = lab.started(*arguments)
    lab.until(lambda: list(tmp_path.glob("out/records/*/unfinished.json")))
    second = cli(*arguments)
    first.kill()
    first.wait()
    assert (second.status, "another Wattmark process" in second.err) == (2, True)
