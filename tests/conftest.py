import json
import os
import shutil
import signal
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from wattmark.__main__ import load_numpy_without_threads

# As the command does. Its threads would only take turns with the other workers.
load_numpy_without_threads()

pytest_plugins = ["tests.board"]

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skip means that a test silently stopped running."""
    report = yield
    if report.skipped and os.environ.get("WATTMARK_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped where no skip is allowed: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """Tests touch neither the user's cache and weights nor the machine's real device lock."""
    home = tmp_path_factory.mktemp("environment")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("WATTMARK_LOCK", str(home / "device.lock"))
        patch.setenv("WATTMARK_OFFLINE", "1")
        patch.delenv("WATTMARK_ASSETS", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def signals_as_in_a_terminal():
    """A background job, or one under nohup, would pass its ignoring of these on to the programs under test."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED


@pytest.fixture
def assets(shared, monkeypatch):
    """Published weights, read in place."""
    monkeypatch.setenv("WATTMARK_ASSETS", os.pathsep.join([str(shared / "models"), str(shared / "dronet")]))


@pytest.fixture(scope="session")
def program():
    """Finds a system program, or skips the test."""

    def find(name):
        return shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin") or pytest.skip(f"needs {name}")

    return find


@pytest.fixture(scope="session")
def python36():
    python = os.environ.get("WATTMARK_TEST_PYTHON36") or shutil.which("python3.6")
    if not python or subprocess.run([python, "-c", "import numpy, PIL"], capture_output=True).returncode:
        pytest.skip("needs Python 3.6 with numpy and Pillow, named in WATTMARK_TEST_PYTHON36")
    return python


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda constant: pytest.fail(f"{constant} in the JSON"))


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process. An exception that would show a traceback fails the test."""
    from wattmark.cli import output
    from wattmark.cli.main import main

    def call(*arguments):
        capsys.readouterr()
        output.console.cache_clear()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Finished(stopped.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def may_fork(monkeypatch):
    """The test runner's own threads take no lock that these functions need."""
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.main_thread()])
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1}, raising=False)
