import json
import os
import shlex
import textwrap

import pytest

from tests import lab
from tests.harness.agent.meters.fakes import FakeMachine
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.harness import metering

RULES = "dac-sdc-2019-gpu"
MODEL = """
import pathlib, time

def write(path, text=""):
    pathlib.Path(path).write_text(str(text))

class Detector:
    calls = 0

    def detect(self, image):
        self.calls += 1
{action}
        time.sleep({call_s})
        return [{{"xyxy": [0, 0, 639, 359]}}]
"""


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """What the agent's process finds: no sensors and no vendors' packages, whatever the real machine has."""
    fake = FakeMachine(tmp_path)
    for package in ("jtop", "pynvml"):
        (fake.bin / f"{package}.py").write_text("raise ImportError")
    monkeypatch.setenv("WATTMARK_SYSFS", str(fake.sysfs))
    monkeypatch.setenv("PATH", f"{fake.bin}{os.pathsep}{os.defpath}")
    monkeypatch.setenv("PYTHONPATH", str(fake.bin))
    return fake


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """The fake sensors answer at once, and so need less time than a real one is given."""
    for name in ("FIRST_REST_S", "REST_S", "FIRST_PASS_S", "FEWEST_LAPS_WITHIN_S"):
        monkeypatch.setattr(metering, name, 0.3)


@pytest.fixture(scope="session")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("metering") / "scenes"
    write_drone_scenes(folder, 12, 0)
    return folder


class Bench:
    """Runs a detector that always gives the whole frame, and whose `action` can meddle with a fake sensor."""

    def __init__(self, cli, folder, frames):
        self.cli, self.folder, self.frames, self.record = cli, folder, frames, folder / "record"

    def submission(self, name, action="", call_s=0.06):
        folder = self.folder / name
        folder.mkdir()
        (folder / "submission.toml").write_text(f'name = "{name}"\ntask = "detect"\nentry = "model:Detector"\n')
        (folder / "model.py").write_text(MODEL.format(action=textwrap.indent(action, " " * 8), call_s=call_s))
        return folder

    def run(self, *options, rules=RULES, idle_s=0, **behaviour):
        submission = self.submission("Whole", **behaviour)
        usual = ("--out", self.record, "--isolation", "none", "--idle", idle_s, "--json")
        done = self.cli("run", rules, self.frames, submission, *usual, *options)
        assert done.status == 0, done.err
        return done.json

    def score(self, *options):
        return self.cli("score", RULES, self.frames, self.record, *options)

    @staticmethod
    def shell_meter(script, settings=""):
        return f"command{settings}:sh -c {shlex.quote(script)}"

    @property
    def session(self):
        return json.loads((self.record / "record.json").read_text())["sessions"][0]

    def phases(self, kind):
        phases = map(json.loads, (self.record / "phases.jsonl").read_text().splitlines())
        return [phase for phase in phases if phase["kind"] == kind]

    @property
    def calls(self):
        return lab.calls(self.record)

    @property
    def unix_windows_s(self):
        shift_s = self.session["started_at"] - self.session["start_s"]
        return [(call["start_s"] + shift_s, call["end_s"] + shift_s) for call in self.calls]


@pytest.fixture
def bench(cli, tmp_path, frames):
    return Bench(cli, tmp_path, frames)
