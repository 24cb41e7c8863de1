"""Rules from other packages: the classification example, installed from a wheel, and plug-ins that are broken."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import wattmark
from tests import lab
from wattmark.tasks import registry

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/classification"
# Each image is one colour, and the model below guesses by it. The first guess is right for 3 of the 6, and a later
# one for 2 more.
IMAGES = {"cat/1.png": 0, "cat/2.png": 0, "cat/3.png": 1, "dog/1.png": 1, "dog/5.png": 0, "owl/6.png": 0}
MODEL = """
class Model:
    def classify(self, image):
        return ["dog", "cat"] if image[0, 0, 0] else ["cat", "dog"]
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Wattmark and the example, each installed from its wheel."""
    folder = tmp_path_factory.mktemp("installed")
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "--wheel-dir", folder, ROOT, EXAMPLE], check=True)
    for wheel in folder.glob("*.whl"):
        target = folder / wheel.name.partition("-")[0]
        subprocess.run([*pip, "install", *offline, "--no-compile", "--target", target, wheel], check=True)
    return folder


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Installs a module as a plug-in, for this process."""

    def install(name, source):
        (info := tmp_path / f"site/{name}-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[wattmark.rules]\n{name} = {name}:RULES\n")
        head = "from dataclasses import replace\nfrom wattmark.plugin import *\n"
        (tmp_path / f"site/{name}.py").write_text(head + source)
        monkeypatch.syspath_prepend(tmp_path / "site")
        monkeypatch.delitem(sys.modules, name, raising=False)

    registry.loaded_plug_ins.cache_clear()
    yield install
    registry.loaded_plug_ins.cache_clear()


@pytest.fixture
def pets(site, plug_in, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(site / "wattmark_classification")
    for name, red in IMAGES.items():
        (tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (red, 0, int(name[-5]))).save(tmp_path / "pets" / name)
    return tmp_path / "pets"


@pytest.fixture
def team(tmp_path):
    return lab.submission(tmp_path / "team", MODEL, task="classify")


@pytest.mark.slow
def test_the_example_holds_its_contest_from_wheels_outside_the_checkout(site, tmp_path, program):
    program("bwrap")
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("wattmark_*", "data"))
    environment = os.environ | {"PYTHONPATH": f"{site}/wattmark{os.pathsep}{site}/wattmark_classification"}

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run("-c", "import wattmark; print(wattmark.__file__)").startswith(str(site))
    assert "top1" in run(site / "wattmark/bin/wattmark", "rules", "classification")
    run("prepare.py", "data")
    rows = json.loads(run(site / "wattmark/bin/wattmark", "contest", "contest.toml", "--out", "out", "--json"))["rows"]
    assert [(row["rank"], row["name"], row["isolation"]) for row in rows] == [
        (1, "Nearest colour", "bubblewrap"),
        (2, "Glance", "bubblewrap"),
    ]
    assert all(row["metrics"]["energy_j"] > 0 for row in rows)
    page = next(tmp_path.glob("out/site/submissions/glance-*")).read_text()
    assert all(words in page for words in ("Top-1", "95% interval", "Mistakes", "Latency", ">cyan<"))


def test_run_score_and_check(cli, pets, team, tmp_path):
    ran = cli("run", "classification", pets, team, "--out", tmp_path / "r", "--require", "top5>0.8", "--json")
    assert (ran.status, ran.json["metrics"]["top1"], ran.json["metrics"]["top5"]) == (0, 3 / 6, 5 / 6)
    assert ran.json["per_class"]["dog"] == {"top1": 0.5, "top5": 1}
    assert wattmark.score("classification", pets, tmp_path / "r").metrics == ran.json["metrics"]
    assert wattmark.open_record(tmp_path / "r").answers()[0].values["6.png"] == ["cat", "dog"]
    assert ": ok: it answered 7 frames" in cli("check", team).out
    wrong = cli("check", lab.submission(tmp_path / "wrong", MODEL.replace('"dog", "cat"', "1, 2"), task="classify"))
    assert (wrong.status, "a classifier answers with the names" in wrong.out) == (1, True)
    (tmp_path / "guesses.csv").write_text("Image;Guess1;Guess2\ncat/1.png;cat\n6.png;cat;owl\n")
    assert cli("score", "classification", pets, tmp_path / "guesses.csv", "--json").json["metrics"] == {
        "top1": 1 / 6,
        "top5": 2 / 6,
    }


def test_a_board_needs_neither_the_plug_in_nor_wattmark(cli, pets, team, board, python36, tmp_path):
    ran = cli(
        "run", "classification", pets, team, "--out", tmp_path / "r", *board.options, "--python", python36, "--json"
    )
    assert (ran.json["target"], ran.json["metrics"]["top1"]) == ("board", 0.5)


def test_hidden_images_stay_off_the_site(cli, pets, team, tmp_path):
    file = lab.contest_file(tmp_path, str(team), rules="classification", dataset="pets")
    assert cli("contest", file, "--out", tmp_path / "out").status == 0
    (page,) = tmp_path.glob("out/site/submissions/*")
    assert ("Mistakes" in page.read_text(), (tmp_path / "out/site/frames").exists()) == (False, False)
    assert next(csv.DictReader((tmp_path / "out/site/leaderboard.csv").read_text().splitlines()))["top1"] == "0.5"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent_module", "ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("RULES = (", "SyntaxError"),
        ("RULES = 'coco'", "it gives a str"),
        ("RULES = find_rules('coco')", "the name 'coco' is taken"),
        ("RULES = replace(find_rules('coco'), name='mine', accuracy='top1')", "not among its metrics"),
        ("RULES = replace(find_rules('coco'), name='mine', formula=Formula('app'))", "did you mean 'ap'"),
        ("RULES = find_rules('coco2')", "no rules are named 'coco2'"),
    ],
)
def test_a_broken_plug_in_is_named_and_stops_nothing_else(cli, plug_in, source, cause):
    plug_in("broken", source)
    plug_in("sound", "RULES = [replace(find_rules('coco'), name='green', formula=Formula('ap / energy_j'))]")
    assert cli("rules", "coco").err == ""
    listing = cli("rules", "--json")
    assert {"name": "green", "task": "detect", "ranked_by": "total", "package": "sound"} in listing.json["rules"]
    for finished, status in ((listing, 0), (cli("rules", "green"), 0), (cli("rules", "mine"), 2)):
        assert (finished.status, "the plug-in broken" in finished.err, cause in finished.err) == (status, True, True)


def test_a_plug_in_that_fails_on_one_entry_is_named_and_the_contest_goes_on(cli, plug_in, tmp_path):
    scorer = "lambda truth, found: 1 / len(found.score) and find_rules('voc2007').scorer(truth, found)"
    plug_in("fragile", f"RULES = replace(find_rules('voc2007'), name='fragile', scorer={scorer})")
    data, silent = lab.drone_set(tmp_path / "data"), lab.detector(tmp_path / "silent", answer="[]")
    file = lab.contest_file(tmp_path, str(silent), "centre-box", rules="fragile")
    held = cli("contest", file, "--out", tmp_path / "out", "--no-pages", "--json")
    assert [row["status"] for row in held.json["rows"]] == ["ok", "harness_error"]
    ran = cli("run", "fragile", data, silent, "--out", tmp_path / "r")
    for finished in (held, ran):
        assert "the plug-in fragile failed at" in finished.err
        assert "fragile.py, line 3: ZeroDivisionError" in finished.err


def test_a_headline_may_be_better_when_lower(cli, plug_in, tmp_path):
    plug_in("errors", "RULES = replace(find_rules('dronet'), name='by-rmse', accuracy='rmse', fallback_accuracy=None)")
    (tmp_path / "t.csv").write_text("team,rmse\nA,0.3\nB,0.1\n")
    assert [row["name"] for row in cli("rank", "by-rmse", tmp_path / "t.csv", "--json").json["rows"]] == ["B", "A"]


def test_every_built_in_name_is_found_and_described(cli):
    for rules in registry.built_in_rules():
        assert registry.find_rules(rules.name.upper()) is rules
    metrics = {metric["key"]: metric for metric in cli("rules", "dronet", "--json").json["metrics"]}
    assert [metrics[key]["better"] for key in ("eva", "rmse", "fps", "energy_j")] == ["higher", "lower"] * 2
