"""The bundle, and its scoring program called as the platform's worker calls it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module, metadata
from pathlib import Path

import pytest
import yaml

from tests import lab
from tests.datasets.detection import layouts
from wattmark.contests.codabench.uploads import Settings, _scores
from wattmark.core.leaderboard import Entry
from wattmark.tasks.registry import find_rules

DRONE = "dac-sdc-2022-fpga"
BOX = "<object><bndbox><xmin>{}</xmin><ymin>7001</ymin><xmax>{}</xmax><ymax>7010</ymax></bndbox></object>"
ANSWERS = "".join(
    f"<image><filename>{n}.jpg</filename>{BOX.format(4321 + 5 * n, 4330 + 5 * n)}</image>" for n in (0, 1)
)
RESULTS = f"<results><runtime>0.05</runtime><energy>{1024 / 26_250}</energy>{ANSWERS}</results>"


class Platform:
    """Unpacks a bundle into the worker's folders. Its Python sees only the packages that the bundle asks for."""

    def __init__(self, bundle, folder):
        self.content, self.app, self.packages = folder / "content", folder / "app", folder / "packages"
        shutil.unpack_archive(bundle, self.content)
        self.competition = yaml.safe_load((self.content / "competition.yaml").read_text(encoding="utf-8"))
        self.columns = [column["key"] for column in self.competition["leaderboards"][0]["columns"]]
        (task,) = self.competition["tasks"]
        self.program, self.upload = self.app / "program", self.app / "input/res"
        shutil.copytree(self.content / task["scoring_program"], self.program)
        shutil.copytree(self.content / task["reference_data"], self.app / "input/ref")
        self.upload.mkdir()
        (self.app / "output").mkdir()
        self.packages.mkdir()
        for requirement in (self.program / "requirements.txt").read_text().split():
            distribution = metadata.distribution(requirement.partition("==")[0])
            for top in {file.parts[0] for file in distribution.files} - {".."}:
                (self.packages / top).symlink_to(distribution.locate_file(top))

    def score(self, files=None, **environment):
        for name, text in (files or {}).items():
            (self.upload / name).parent.mkdir(parents=True, exist_ok=True)
            (self.upload / name).write_text(text)
        python, *arguments = shlex.split(yaml.safe_load((self.program / "metadata.yaml").read_text())["command"])
        assert python == "python3"
        places = {"$input": self.app / "input", "$output": self.app / "output"}
        finished = subprocess.run(
            [sys.executable, "-S", *(places.get(argument, argument) for argument in arguments)],
            cwd=self.program,
            env={"PYTHONPATH": str(self.packages), "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull, **environment},
            capture_output=True,
            text=True,
        )
        self.log = finished.stdout + finished.stderr
        assert os.listdir(self.app / "output") == ([] if finished.returncode else ["scores.json"]), self.log
        if finished.returncode:
            return None
        scores = json.loads((self.app / "output/scores.json").read_text())
        assert set(scores) <= set(self.columns)
        assert all(isinstance(value, float) and abs(value) < 1e10 for value in scores.values())
        return scores


@pytest.fixture
def export(cli, tmp_path):
    def call(rules, truth, *options):
        finished = cli("export", "codabench", rules, truth, "--out", tmp_path / "bundle.zip", *options)
        assert finished.status == 0, finished.err
        return Platform(tmp_path / "bundle.zip", tmp_path / "platform")

    return call


@pytest.fixture
def hidden(tmp_path):
    (tmp_path / "hidden").mkdir()
    for number in (0, 1):
        (tmp_path / f"hidden/{number}.xml").write_text(f"<annotation>{BOX.format(4321, 4330)}</annotation>")
        (tmp_path / f"hidden/{number}.jpg").write_bytes(b"frame")
    return tmp_path / "hidden"


def test_the_bundle_has_what_the_platform_requires_and_no_images(export, hidden):
    title = 'a: b # <script> "队"'
    platform = export(DRONE, hidden, "--title", title, "--start", "2031-01-02", "--end", "2031-03-04 05:06:07")
    competition = platform.competition
    assert (competition["version"], competition["title"]) == (2, title)
    for name in (competition["image"], competition["terms"], *(page["file"] for page in competition["pages"])):
        assert (platform.content / name).stat().st_size
    (phase,) = competition["phases"]
    assert (phase["start"], phase["end"]) == ("2031-01-02 00:00:00", "2031-03-04 05:06:07")
    assert phase["tasks"] == [competition["tasks"][0]["index"]]
    assert phase["accepts_only_result_submissions"]
    assert competition["docker_image"].startswith("python:3.")
    assert "<script>" not in (platform.content / "overview.md").read_text(encoding="utf-8")
    assert "MIT" in (platform.program / "LICENSE").read_text()
    assert not list(platform.content.rglob("*.jpg"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "rules"),
    [
        *[("detection", rules) for rules in ("voc2007", "coco", "tdcb")],
        *[("tracking", rules) for rules in ("got10k", "otb")],
        ("navigation", "dronet"),
        ("dac_sdc", "dac-sdc-2024-fpga"),
    ],
)
def test_every_family_gets_its_conformance_figures(export, tmp_path, module, rules):
    (tmp_path / "cases").mkdir()
    cases = import_module(f"wattmark.api.verify.{module}").cases(tmp_path / "cases")
    case = next(case for case in cases if case.rules == rules and case.metrics.get("miou", 1))
    platform = export(rules, case.truth)
    (shutil.copytree if case.results.is_dir() else shutil.copy)(case.results, platform.upload / case.results.name)
    expected = {key: case.metrics[key] for key in platform.columns if case.metrics.get(key) is not None}
    scores = platform.score()
    assert scores, platform.log
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-9)
    assert platform.columns[0] in expected
    assert set(scores) == set(platform.columns)


def test_a_wrong_numbering_is_refused_without_the_evidence_from_the_truth(export, tmp_path):
    platform = export("coco", layouts.coco(tmp_path / "pets"))
    found = [record | {"category_id": {3: 0, 7: 1}[record["category_id"]]} for record in layouts.coco_list()]
    assert not platform.score({"found.json": json.dumps(found)})
    assert "differently from the dataset" in platform.log
    assert "overlap an object" not in platform.log


def test_the_pages_sample_upload_is_accepted(export, hidden):
    platform = export(DRONE, hidden)
    sample = (platform.content / "overview.md").read_text(encoding="utf-8").split("```\n")[1]
    assert platform.score({"results.xml": sample}) == {"iou": 0}


@pytest.mark.parametrize("files", [["results.xml"], ["result/red/results.xml", "metadata", "__MACOSX/._result"]])
def test_self_reported_figures_do_not_count_by_default(export, hidden, files):
    platform = export(DRONE, hidden)
    assert platform.score(dict.fromkeys(files, RESULTS)) == pytest.approx({"iou": 2 / 3})


def test_ranking_by_the_total_can_be_chosen(export, hidden):
    platform = export(DRONE, hidden, "--rank-self-reported")
    assert platform.columns[0] == "total"
    assert platform.score({"results.xml": RESULTS.replace("energy", "joules")}) is None
    assert "no figure for its energy" in platform.log
    assert platform.score({"results.xml": RESULTS})["total"] == pytest.approx(10 * (1 - 5 * (0.7 - 2 / 3)))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"results.xml": RESULTS[:-20]}, "cut-off XML"),
        ({"results.xml": RESULTS.replace("1.jpg", "0.jpg")}, "answered twice"),
        ({"results.xml": RESULTS, "record.json": "{}"}, "the upload is a record"),
        ({}, "the upload is empty"),
    ],
)
def test_a_refused_upload_gets_a_reason_no_score_and_none_of_the_truth(export, hidden, files, message):
    platform = export(DRONE, hidden)
    assert platform.score(files) is None
    assert message in platform.log
    assert not any(secret in platform.log for secret in ("4321", "7001", "Traceback"))


def test_an_upload_cannot_link_to_the_truth(export, hidden):
    platform = export(DRONE, hidden)
    (platform.upload / "team").symlink_to(platform.app / "input/ref/truth/hidden")
    assert platform.score() is None
    assert "symbolic link" in platform.log


def test_a_package_that_the_image_lacks_is_installed_or_named(export, hidden, tmp_path):
    pytest.importorskip("pip")
    platform = export(DRONE, hidden)
    (platform.program / "requirements.txt").write_text("lacking==1\n")
    assert platform.score({"results.xml": RESULTS}) is None
    assert "cannot install" in platform.log
    with zipfile.ZipFile(tmp_path / "lacking-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lacking-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: lacking\nVersion: 1\n")
        wheel.writestr("lacking-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("lacking-1.dist-info/RECORD", "")
    assert platform.score(PIP_FIND_LINKS=str(tmp_path)) == pytest.approx({"iou": 2 / 3})


@pytest.mark.parametrize(
    ("rules", "out", "options", "message"),
    [
        (DRONE, "old.zip", [], "never overwritten"),
        (DRONE, "new.tar", [], "must end in .zip"),
        (DRONE, "new.zip", ["--end", "2001-01-01"], "must end after its start"),
        ("dac-sdc-2019-gpu", "new.zip", ["--rank-self-reported"], "needs --mean-energy"),
        ("dac-sdc-2019-gpu", "new.zip", ["--mean-energy", 5], "add --rank-self-reported"),
        ("voc2007", "new.zip", ["--rank-self-reported"], "accuracy alone"),
        ("dac-sdc-2023-gpu", "new.zip", [], "no JSON labels"),
    ],
)
def test_a_bad_request_writes_nothing(cli, hidden, tmp_path, rules, out, options, message):
    Path(tmp_path, "old.zip").write_text("kept")
    finished = cli("export", "codabench", rules, hidden, "--out", tmp_path / out, *options)
    assert finished.status == 2
    assert message in finished.err
    assert sorted(os.listdir(tmp_path)) == ["hidden", "old.zip"]
    assert Path(tmp_path, "old.zip").read_text() == "kept"


@pytest.mark.parametrize(
    ("end", "closes"), [("2099-01-31", "2099-01-31 23:59:59"), ("2099-01-31T00:00:00", "2099-01-31 00:00:00")]
)
def test_a_competition_is_open_to_the_end_of_its_last_day(export, tmp_path, end, closes):
    platform = export(DRONE, lab.drone_set(tmp_path / "data"), "--end", end)
    assert platform.competition["phases"][0]["end"] == closes


def test_an_undefined_figure_sorts_last():
    entry = Entry("no steering", "dronet", metrics={"eva": None, "rmse": None, "f1": 0.5})
    scores = _scores(find_rules("dronet"), Settings("dronet", "truth"), entry)
    assert (scores["eva"], scores["rmse"], scores["f1"], scores["recall"]) == (1 - 1e10, 1e10 - 1, 0.5, 0)
