"""Nothing hidden reaches the site, the feedback, the starter kit or a Codabench bundle, or is left behind."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests import lab
from tests.contests.codabench.test_bundle import Platform
from tests.contests.seasons import FINAL, MARCH
from wattmark.contests.cluster.dispatch import require_private
from wattmark.core.errors import SetupError

SECRET = "xyzzy"
# It says all it can of the dataset's frames, and spells out a corner in its power: busy for a 1, and idle for a 0.
SIGNALLING = f"""
    if len(image) == {lab.HEIGHT}:
        print("{SECRET[:2]}" "{SECRET[2:]}", find(image))
        for bit in format(find(image)[0], "06b"):
            end = time.monotonic() + 0.004
            while time.monotonic() < end:
                bit == "1" or time.sleep(0.001)
"""


def voc_set(folder):
    """Six public images and five private ones. Their names and their class are secrets."""
    for kind in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (folder / kind).mkdir(parents=True)
    for split, count in (("public", 6), ("private", 5)):
        names = [f"{SECRET}-{split}-{number}" for number in range(count)]
        for number, name in enumerate(names):
            lab.write_frame(folder / f"JPEGImages/{name}.png", number + 6 * (split == "private"))
            label = lab._LABEL.format(*lab.mark(number + 6 * (split == "private"))).replace("car", f"{SECRET}car")
            (folder / f"Annotations/{name}.xml").write_text(label.replace(">0<", f">{name}.png<"))
        (folder / f"ImageSets/Main/{split}.txt").write_text("\n".join(names))
    return folder


def contents(place):
    if place.suffix == ".zip":
        with zipfile.ZipFile(place) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    return lab.contents(place)


def test_a_season_gives_nothing_hidden_away(organiser, cli, tmp_path):
    data = voc_set(tmp_path / "voc")
    answer = f'[{{"xyxy": find(image), "score": 1, "label": "{SECRET[:2]}" "{SECRET[2:]}car"}}]'
    organiser.upload("signals", "a.zip", each=SIGNALLING, answer=answer)
    organiser.upload(
        "raises",
        "a.zip",
        each=f'print("seen"); raise ValueError("{SECRET[:2]}" + "{SECRET[2:]}" * (len(image) == {lab.HEIGHT}))',
        answer=answer,
    )
    held = organiser.hold("--pages", rounds=[MARCH, FINAL], rules="voc2010", dataset="voc", formula=None, repeats=2)
    assert held["final"]["signals"]["metrics"]["map"] == 1
    assert SECRET.encode() in b"".join(contents(organiser.out / "records").values())
    assert cli("export", "kit", tmp_path / "contest.toml", "--out", tmp_path / "kit.zip").status == 0
    assert (
        cli("export", "codabench", "voc2010", data, "--split", "public", "--out", tmp_path / "bundle.zip").status == 0
    )

    frames = {path.read_bytes() for path in data.glob("JPEGImages/*")}
    for place in (organiser.out / "site", organiser.out / "feedback", tmp_path / "kit.zip"):
        for name, content in contents(place).items():
            assert not re.search(f"{SECRET}|\\bfinal\\b".encode(), name.encode() + content), name
            assert content not in frames
    bundle = contents(tmp_path / "bundle.zip")
    assert not [name for name, content in bundle.items() if f"{SECRET}-private".encode() in name.encode() + content]
    assert sorted(Path(name).name for name in bundle if name.startswith("reference_data") and name[-1] != "/") == [
        "public.txt",
        *(f"{SECRET}-public-{number}.xml" for number in range(6)),
    ]
    answers = "".join("{}-public-{} 1 {} {} {} {}\n".format(SECRET, number, *lab.mark(number)) for number in range(3))
    assert Platform(tmp_path / "bundle.zip", tmp_path / "platform").score(
        {f"comp3_det_public_{SECRET}car.txt": answers}
    ) == {"map": 0.5}

    assert "Traceback" in organiser.feedback("raises")
    assert "seen" in organiser.feedback("raises")
    # No trace, histogram or curve: the only pictures set the board's figures against each other.
    site = contents(organiser.out / "site")
    assert all(re.search(r"plots/(map-against-|is-first-)", name) for name in site if "plots/" in name)
    assert not any(b"<svg" in content.split(b"<main")[1] for name, content in site.items() if "submissions/" in name)
    row = json.loads(site["march/leaderboard.json"])["rows"][0]
    assert not {"spread", "curves", "per_class"} & row.keys()
    assert "threads" not in row["runtime"]


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["dac-sdc-2019-gpu", "coco", "got10k", "dronet"])
def test_the_kits_commands_work(cli, tmp_path, rules):
    (tmp_path / "data").mkdir()
    file = lab.contest_file(tmp_path, rules=rules, round=[MARCH | {"quota": 3}], require=["fps>=0.5"], timeout=99)
    assert cli("export", "kit", file, "--out", tmp_path / "kit.zip").status == 0
    shutil.unpack_archive(tmp_path / "kit.zip", tmp_path / "kit")
    readme = (tmp_path / "kit/README.md").read_text("utf-8")
    assert all(words in readme for words in ("fps>=0.5", "3 uploads", "2027-03-31 23:59:00 UTC", "--timeout 99"))
    commands = re.search(r"```sh\n(.*)```", readme, re.DOTALL)[1].replace("--out", "--meter estimate --out")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", commands], cwd=tmp_path / "kit", env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert lab.facts(tmp_path / "kit/record")["status"] == "ok"


def test_without_a_sandbox_a_zip_is_refused_and_a_folder_is_warned_of_first(cli, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    folder = lab.detector(tmp_path / "team", setup=f"open('{tmp_path}/ran', 'w')")
    zipped = shutil.make_archive(folder, "zip", folder)
    refused = cli("check", zipped)
    assert (refused.status, "--isolation none" in refused.err, (tmp_path / "ran").exists()) == (2, True, False)
    assert cli("check", zipped, "--isolation", "none").status == 0
    said = cli("check", folder).err
    assert said.index("warning: team is about to run without isolation") < said.index("Starting team")


@pytest.mark.parametrize(
    "address", ["tcp://192.0.2.1:8786", "farm.example:8786", "ws://[2001:db8::1]:80", "tcp://localhost.example:1"]
)
def test_frames_do_not_cross_a_network_in_the_clear(address):
    with pytest.raises(SetupError, match="--allow-unencrypted"):
        require_private(address)
    for safe in ("tls://192.0.2.1:8786", "tcp://127.0.0.1:1", "localhost:8786", "tcp://[::1]:8786"):
        require_private(safe)


def test_a_scheduler_in_the_clear_is_refused_before_anything_is_opened(hold, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("wattmark.api.contests.hold_contest", None)
    done = cli(
        "contest",
        lab.contest_file(tmp_path, "centre-box"),
        "--out",
        tmp_path / "out",
        "--scheduler",
        "tcp://192.0.2.1:1",
    )
    assert (done.status, "unencrypted; use tls://" in done.err) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_zipped_datasets_truth_is_removed_then_or_by_the_next_command(tmp_path, number):
    data = shutil.make_archive(tmp_path / "data", "zip", lab.drone_set(tmp_path / "data"))
    team = lab.detector(tmp_path / "team", f"open('{tmp_path}/started', 'w').close(); time.sleep(600)")
    (temporary := tmp_path / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    with lab.started(
        "run", lab.RULES, data, team, "--out", tmp_path / "record", "--isolation", "none", env=environment
    ) as run:
        lab.until((tmp_path / "started").exists)
        subprocess.run([*lab.WATTMARK, "rules"], env=environment, check=True, capture_output=True)
        assert list(temporary.rglob("0.xml"))
        run.send_signal(number)
    if number == signal.SIGKILL:
        subprocess.run([*lab.WATTMARK, "rules"], env=environment, check=True, capture_output=True)
    lab.until(lambda: not list(temporary.iterdir()), patience_s=30)
