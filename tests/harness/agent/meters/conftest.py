import os
import sys

import pytest

from tests.harness.agent.meters.fakes import FakeMachine


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """A machine without sensors, whatever the real one has."""
    fake = FakeMachine(tmp_path)
    monkeypatch.setenv("WATTMARK_SYSFS", str(fake.sysfs))
    monkeypatch.setenv("PATH", f"{fake.bin}{os.pathsep}{os.defpath}")
    monkeypatch.setitem(sys.modules, "jtop", None)
    monkeypatch.setitem(sys.modules, "pynvml", None)
    return fake
