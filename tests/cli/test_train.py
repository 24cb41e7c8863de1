import json

import numpy as np
import pytest

from tests.submissions.built import answer_alone
from wattmark.api import training
from wattmark.api.training import read_training_data
from wattmark.core.rules import ReadOptions
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.models.skynet import member
from wattmark.models.training.recipe import Recipe
from wattmark.scorers.overlap import iou
from wattmark.submissions.manifest import read_manifest
from wattmark.submissions.scripts.skynet import read_rgb

TINY = ("--width", 0.05, "--epochs", 1)


@pytest.fixture
def scenes(tmp_path):
    pytest.importorskip("torch")
    write_drone_scenes(tmp_path / "scenes", 4, seed=5)
    return tmp_path / "scenes"


def test_training_learns_a_scene_and_reports_the_iou_of_the_folder_it_writes(cli, scenes, tmp_path):
    for number in range(1, 4):
        for suffix in ("jpg", "xml"):
            (scenes / f"{number}.{suffix}").write_bytes((scenes / f"0.{suffix}").read_bytes())
    out = tmp_path / "learner"
    done = cli(
        "train", scenes, "--out", out, "--width", 0.15, "--epochs", 30, "--batch-size", 1, "--crop", 0.5, "--json"
    )

    assert done.status == 0
    assert done.json == json.loads((out / "training.json").read_text())
    assert done.err.count("validation IoU") == len(done.json["epochs"]) == 30
    manifest = read_manifest(out)
    assert (manifest.name, manifest.parameters) == ("learner", member("C", 0.15).parameters)
    (example,) = read_training_data(scenes, ReadOptions(), 0.1, 0).validation
    (found,) = answer_alone(out, manifest, np.asarray(read_rgb(example.file)), hidden=["torch"])
    overlap = iou(np.array(found["xyxy"]), example.xyxy, inclusive=True)
    assert overlap == pytest.approx(max(epoch["validation_iou"] for epoch in done.json["epochs"]), abs=1e-4)
    assert overlap > 0.3
    assert f"<name>{found['label']}" in (scenes / "0.xml").read_text()


def test_the_seed_fixes_the_weights(cli, scenes, tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        assert cli("train", scenes, "--out", tmp_path / name, "--variant", "b", "--seed", seed, *TINY).status == 0
    first, again, other = ((tmp_path / name / "model.onnx").read_bytes() for name in ("first", "again", "other"))
    assert first == again != other


def test_an_interruption_keeps_the_finished_epochs(scenes, tmp_path):
    def interrupt(step, done, total):
        if step.startswith("Epoch 2"):
            raise KeyboardInterrupt

    warnings = []
    out, network = tmp_path / "out", member("A", 0.05)
    result = training.train(scenes, out, "cut", network, Recipe(), progress=interrupt, on_warnings=warnings.extend)
    assert (result.kept.number, warnings) == (1, ["stopped after epoch 1 of 20: interrupted"])
    assert read_manifest(out).name == "cut"


def test_broken_images_are_all_reported_before_training(cli, scenes, tmp_path):
    (scenes / "1.jpg").write_text("not a picture")
    (scenes / "3.jpg").write_bytes((scenes / "3.jpg").read_bytes()[:9000])
    done = cli("train", scenes, "--out", tmp_path / "out", *TINY)
    assert (done.status, done.err.count("cannot be read as an image")) == (2, 2)
    assert [entry.name for entry in tmp_path.iterdir()] == ["scenes"]


def test_a_folder_is_never_overwritten(cli, scenes):
    done = cli("train", scenes, "--out", scenes, *TINY)
    assert (done.status, "never overwritten" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--epochs", 0),
        ("--batch-size", 0),
        ("--learning-rate", "nan"),
        ("--seed", -1),
        ("--validation-share", 10),
        ("--crop", 50),
    ],
)
def test_a_bad_setting_is_named(cli, tmp_path, option, value):
    done = cli("train", tmp_path, "--out", tmp_path / "out", option, value)
    assert (done.status, f"{option} must be" in done.err) == (2, True)


def test_without_torch_the_extra_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "find_spec", lambda name: None)
    done = cli("train", tmp_path, "--out", tmp_path / "out")
    assert (done.status, "torch extra" in done.err) == (2, True)
