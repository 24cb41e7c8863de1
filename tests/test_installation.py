"""Wattmark as its users get it: installed, and away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.datasets.detection import layouts

ROOT = Path(__file__).resolve().parents[1]
PIP, OFFLINE = [sys.executable, "-m", "pip", "--quiet"], ["--no-index", "--no-deps", "--no-build-isolation"]


def install(source, folder):
    """A folder with the package alone. Its dependencies are those of the tests, so nothing is fetched."""
    subprocess.run([*PIP, "install", *OFFLINE, "--target", folder, source], check=True)
    return folder


@pytest.fixture
def installed(tmp_path):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT], check=True)
    return install(*tmp_path.glob("*.whl"), tmp_path / "site")


def test_an_install_from_git_has_every_file_of_the_package(tmp_path, program):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    listing = [program("git"), "-C", ROOT, "ls-tree", "-r", "--name-only", "HEAD", "wattmark"]
    names, site = subprocess.check_output(listing, text=True).split(), install(f"git+{ROOT.as_uri()}", tmp_path)
    assert [name for name in [*names, "bin/wattmark"] if not (site / name).is_file()] == []


@pytest.mark.slow
def test_the_demo_and_verify_run_in_an_empty_folder(installed, tmp_path):
    (empty := tmp_path / "empty").mkdir()

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        done = subprocess.run([sys.executable, *arguments], cwd=empty, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run("-c", "import wattmark; print(wattmark.__file__)").startswith(str(installed))
    run(installed / "bin/wattmark", "verify")
    assert "iSmart3 (SkyNet)" in run(installed / "bin/wattmark", "demo")

    site = empty / "wattmark-demo/site"
    boards = [json.loads((site / part / "leaderboard.json").read_text()) for part in ("", "tracking", "navigation")]
    assert [board["rules"] for board in boards] == ["dac-sdc-2019-fpga", "got10k", "dronet"]
    assert {(row["status"], row["meter"]["kind"]) for board in boards for row in board["rows"]} == {("ok", "estimated")}
    iou = {row["name"]: row["metrics"]["iou"] for row in boards[0]["rows"]}
    assert iou["skynet-mini"] > 0.6 > 0.5 > iou["saliency"] > iou["centre-box"]
    page = (site / "index.html").read_text(encoding="utf-8")
    assert ("1.526" in page, "35.9 M MACs" in page) == (True, True)


def test_scoring_loads_no_heavy_library(tmp_path):
    paths = layouts.voc(tmp_path / "truth"), layouts.voc_results(tmp_path / "found")
    command = [sys.executable, "-X", "importtime", "-m", "wattmark", "score", "voc2007", *paths]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"cv2", "jinja2", "matplotlib", "onnx", "onnxruntime", "pandas", "torch"}
