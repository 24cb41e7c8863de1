"""The agent, the decoder and the shim under the Python that the older boards ship."""

import subprocess
from pathlib import Path

import pytest

import wattmark
from tests import lab

PACKAGE = Path(wattmark.__file__).parent


def test_everything_that_goes_to_a_target_compiles(python36):
    files = [*(PACKAGE / "harness" / "agent").rglob("*.py"), *(PACKAGE / "submissions" / "scripts").glob("*.py")]
    script = "import sys\nfor name in sys.argv[1:]: compile(open(name, 'rb').read(), name, 'exec'); print(name)"
    compiled = subprocess.run([python36, "-c", script, *files], capture_output=True, text=True)
    assert (compiled.stderr, len(compiled.stdout.splitlines())) == ("", len(files))


@pytest.mark.parametrize(("rules", "isolation"), [(lab.RULES, "auto"), ("dac-sdc-2022-fpga", "none")])
def test_a_detector_runs(run, python36, tmp_path, record, monkeypatch, rules, isolation):
    monkeypatch.setenv("LC_ALL", "C")
    team = lab.detector(tmp_path / "team", setup="print(sys.version[:3], '检测')", name="红队")
    ran = run(team, "--python", python36, "--isolation", isolation, rules=rules)
    assert (ran.json["metrics"]["iou"], lab.log(record)) == (1, "3.6 检测\n")
    assert lab.facts(record)["machine"]["python"].startswith("3.6.")


def test_files_with_any_letters_in_their_names_run_in_a_bare_locale(run, python36, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    team = lab.detector(tmp_path / "红队")
    (team / "权重.bin").write_text("")
    ran = run(team, "--python", python36, rules="dac-sdc-2022-fpga", dataset=lab.drone_set(tmp_path / "数据"))
    assert ran.json["metrics"]["iou"] == 1


def test_a_tracker_runs(run, python36, tmp_path):
    videos = lab.tracking_set(tmp_path / "videos")
    ran = run(lab.tracker(tmp_path / "team"), "--python", python36, "--repeats", "1", rules="got10k", dataset=videos)
    assert ran.json["metrics"]["ao"] == pytest.approx(1)


def test_a_toolkit_tracker_runs_without_the_toolkit(run, python36, tmp_path, record):
    source = """
        from got10k.trackers import Tracker

        class Model(Tracker):
            def __init__(self):
                super().__init__(name="mine", is_deterministic=True)
            def init(self, image, box):
                pass
            def update(self, image):
                return find(image)[:2] + [10, 10]
    """
    team, videos = lab.submission(tmp_path / "team", source, task="track"), lab.tracking_set(tmp_path / "videos")
    assert run(team, "--python", python36, rules="got10k", dataset=videos).json["metrics"]["ao"] == pytest.approx(1)
    assert lab.facts(record)["repetitions"] == 1


def test_a_navigator_runs(cli, python36, tmp_path):
    source = "class Model:\n def navigate(self, image): assert image.shape == (200, 200); return 0.1, np.float32(0.5)"
    assert cli("check", lab.submission(tmp_path / "team", source, task="navigate"), "--python", python36).status == 0


@pytest.mark.parametrize(
    ("each", "status"), [("1 / 0", "crashed"), ("time.sleep(600)", "timeout"), ("x = b'x' * 10**9", "out_of_memory")]
)
def test_limits_hold(run, python36, tmp_path, each, status):
    limit = ["--timeout", "3"] if status == "timeout" else ["--memory-limit", "300"]
    assert run(lab.detector(tmp_path / "team", each), "--python", python36, *limit).json["status"] == status
