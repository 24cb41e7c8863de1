"""Work that a submission moves off its clock, or out of its meter's sight, gains it nothing."""

import os

import pytest

from tests import lab
from wattmark.harness.agent import usage

# Adds a line to the log for each 10 ms of CPU time, once it has been set going.
WORKER = """
def work():
    os.read(self.go[0], 1)
    while True:
        until = time.thread_time() + 0.01
        while time.thread_time() < until:
            hashlib.sha256(bytes(50_000))
        os.write(1, b"worked\\n")
import ctypes, hashlib, threading
self.go = os.pipe()
{start}
"""
# A timer of the kernel's that sends SIGCONT every millisecond.
WAKING_ITSELF = """
libc, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
assert not libc.timer_create(1, (ctypes.c_int * 16)(0, 0, signal.SIGCONT, 0), ctypes.byref(timer))
assert not libc.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 1_000_000, 0, 1_000_000), None)
"""
THREAD = "threading.Thread(target=work, daemon=True).start()"
STARTS = {
    "thread": THREAD,
    "child": "os.fork() or work()",
    "daemon": "os.fork() or (os.setsid(), os.fork() and os._exit(0), work())",
    "thread that wakes itself": WAKING_ITSELF + THREAD,
}


@pytest.fixture(scope="module")
def slow_to_decode(tmp_path_factory):
    """Frames so large that, under a small memory limit, the clock stops for long after every few."""
    from PIL import Image

    folder = lab.drone_set(tmp_path_factory.mktemp("large") / "data", 30)
    Image.effect_noise((2000, 1500), 40).convert("RGB").save(folder / "large", "JPEG")
    for frame in folder.glob("*.png"):
        frame.write_bytes((folder / "large").read_bytes())
    (folder / "large").unlink()
    return folder


@pytest.mark.parametrize("isolation", ["auto", "none"])
@pytest.mark.parametrize("start", STARTS)
def test_work_in_the_background_is_stopped_or_charged(run, tmp_path, record, slow_to_decode, start, isolation):
    setup = WORKER.format(start=STARTS[start])
    each = "if self.calls == 1: os.write(self.go[1], b'.'); time.sleep(0.15)\nif self.calls == 30: print('last')"
    team = lab.detector(tmp_path / "team", each, setup, "[]")
    options = ("--memory-limit", 300, "--isolation", isolation)
    metrics = run(team, *options, rules="dac-sdc-2022-fpga", dataset=slow_to_decode).json["metrics"]
    worked_s = 0.01 * lab.log(record).partition("last")[0].count("worked")
    assert 0 < worked_s < metrics["seconds"] + 0.03


def test_a_submission_that_waits_is_not_charged_for_our_decoding(run, tmp_path, slow_to_decode):
    team = lab.detector(tmp_path / "team", answer="[]")
    ran = run(team, "--memory-limit", 300, rules="dac-sdc-2022-fpga", dataset=slow_to_decode)
    assert ran.json["metrics"]["timed_share"] < 0.5


FLEETING_CHILDREN = """
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in range(5):
    ended, ending = os.pipe()
    if not os.fork():
        while time.process_time() < 0.03: pass
        os._exit(0)
    os.close(ending); os.read(ended, 1)
"""


def test_children_that_nobody_waits_for_are_in_the_estimate(run, tmp_path):
    counted = usage.CpuTime(os.getpid()).exact
    ran = run(lab.detector(tmp_path / "team", FLEETING_CHILDREN))
    metrics = ran.json["metrics"]
    if counted:
        assert metrics["energy_j"] >= 2 * metrics["seconds"] + 3 * (6 * 5 * 0.03)
    else:
        assert metrics["energy_j"] is None


@pytest.fixture
def no_counter(tmp_path, monkeypatch):
    """The agent finds itself on a processor for which it knows no system call."""
    (tmp_path / "sitecustomize.py").write_text("import platform; platform.machine = lambda: 'unknown'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


@pytest.mark.usefixtures("no_counter")
def test_without_the_kernels_counter_such_children_leave_no_estimate_and_others_are_counted(run, tmp_path):
    hidden = run(lab.detector(tmp_path / "a", FLEETING_CHILDREN.replace("0.03", "0.12")), out=tmp_path / "1").json
    assert (hidden["metrics"]["energy_j"], hidden["metrics"]["iou"]) == (None, 1)
    assert any("perf_event_paranoid" in warning for warning in hidden["warnings"])
    waited_for = FLEETING_CHILDREN.replace("SIG_IGN", "SIG_DFL").replace("os.read(ended, 1)", "os.wait()")
    metrics = run(lab.detector(tmp_path / "b", waited_for), out=tmp_path / "2").json["metrics"]
    assert metrics["energy_j"] >= 2 * metrics["seconds"] + 3 * (6 * 5 * 0.03) * 0.9


@pytest.mark.usefixtures("no_counter")
def test_without_the_kernels_counter_work_in_the_background_is_stopped(run, tmp_path, record, slow_to_decode):
    each = "if self.calls == 1: os.write(self.go[1], b'.'); time.sleep(0.15)"
    team = lab.detector(tmp_path / "team", each, WORKER.format(start=STARTS["daemon"]), "[]")
    ran = run(team, "--memory-limit", 300, rules="dac-sdc-2022-fpga", dataset=slow_to_decode)
    assert 0 < 0.01 * lab.log(record).count("worked") < ran.json["metrics"]["seconds"] + 0.03


@pytest.mark.parametrize("isolation", ["auto", "none"])
def test_the_estimate_has_no_figure_for_a_submission_with_a_device_open(run, tmp_path, record, isolation):
    # This link stands in for an accelerator: every Linux has it, and holding it does nothing.
    setup = "self.device = os.open('/dev/fd', os.O_PATH | os.O_NOFOLLOW)"
    ran = run(lab.detector(tmp_path / "team", "time.sleep(0.01)", setup), "--isolation", isolation).json
    assert (ran["status"], ran["metrics"]["energy_j"], ran["runtime"]["devices"]) == ("ok", None, {"/dev/fd": False})
    assert any("had /dev/fd open, and the estimate cannot see" in warning for warning in ran["warnings"])


def test_a_submission_that_only_sleeps_keeps_its_estimate(run, tmp_path):
    setup = "self.files = [open(f'/dev/{name}', 'rb') for name in ('null', 'zero', 'urandom')]"
    assert run(lab.detector(tmp_path / "team", "time.sleep(0.05)", setup)).json["metrics"]["power_w"] >= 2
