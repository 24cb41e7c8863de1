import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests import lab
from tests.submissions.built import answer_alone
from wattmark.api import training
from wattmark.cli import train as command
from wattmark.core.rules import ReadOptions
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.design.trained import read_network, write_trained
from wattmark.design.training_data import Labelled
from wattmark.models.skynet import Network, member
from wattmark.scorers.overlap import iou
from wattmark.submissions.manifest import read_manifest
from wattmark.submissions.scripts.skynet import read_rgb

TINY = ("--width", 0.05, "--epochs", 1)


@pytest.fixture
def scenes(tmp_path):
    pytest.importorskip("torch")
    write_drone_scenes(tmp_path / "scenes", 4, seed=5)
    return tmp_path / "scenes"


@pytest.mark.slow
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
    (example,) = Labelled.read(scenes, ReadOptions()).divided(0.1, 0)[1].examples
    (found,) = answer_alone(out, manifest, np.asarray(read_rgb(example.file)), hidden=["torch"])
    overlap = iou(np.array(found["xyxy"]), example.xyxy[0], inclusive=True)
    assert overlap == pytest.approx(max(epoch["validation_iou"] for epoch in done.json["epochs"]), abs=1e-4)
    assert overlap > 0.3
    assert f"<name>{found['label']}" in (scenes / "0.xml").read_text()


def test_the_seed_fixes_the_weights(cli, scenes, tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        assert cli("train", scenes, "--out", tmp_path / name, "--variant", "b", "--seed", seed, *TINY).status == 0
    first, again, other = ((tmp_path / name / "model.onnx").read_bytes() for name in ("first", "again", "other"))
    assert first == again != other


def interrupt_after_epoch_1(line):
    if line.startswith("Epoch 1"):
        raise KeyboardInterrupt


@pytest.mark.parametrize("network", [("--width", 0.05), ("--init", "skynet-mini")])
def test_a_resumed_training_ends_as_an_unbroken_one(cli, scenes, tmp_path, monkeypatch, network):
    settings = (*network, "--epochs", 3, "--batch-size", 2, "--crop", 0.2, "--name", "same")
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    assert cli("train", scenes, "--out", whole, *settings, "--resume").status == 0
    with monkeypatch.context() as patch:
        patch.setattr(command, "say", interrupt_after_epoch_1)
        assert "stopped after epoch 1 of 3: interrupted" in cli("train", scenes, "--out", cut, *settings).err
    assert read_manifest(cut).name == "same"

    assert "go on with --resume" in cli("train", scenes, "--out", cut, *settings).err
    assert "started with --epochs 3" in cli("train", scenes, "--out", cut, "--resume", "--epochs", 4).err
    assert "another network" in cli("train", scenes, "--out", cut, "--resume", "--input-size", "64x64").err
    write_drone_scenes(tmp_path / "others", 4, seed=6)
    assert "other images or labels" in cli("train", tmp_path / "others", "--out", cut, "--resume").err

    for epochs_left, again in ((2, ()), (0, settings)):
        resumed = cli("train", scenes, "--out", cut, "--resume", *again)
        assert (resumed.status, resumed.err.count("validation IoU")) == (0, epochs_left)
        assert lab.contents(cut) == lab.contents(whole)


@pytest.mark.parametrize("good_steps", [0, 1])
def test_a_loss_that_is_not_finite_ends_the_training_and_keeps_the_best(cli, scenes, tmp_path, monkeypatch, good_steps):
    from wattmark.models.training import fitting

    factors, loss = iter([1] * good_steps), fitting.yolo_loss
    monkeypatch.setattr(fitting, "yolo_loss", lambda *given: loss(*given) * next(factors, np.inf))
    out = tmp_path / "out"
    done = cli("train", scenes, "--out", out, "--width", 0.05, "--epochs", 3, "--json")
    assert "no longer finite; choose a lower --learning-rate" in done.err
    if good_steps:
        assert (done.status, len(done.json["epochs"]), done.json["kept"]["number"]) == (0, 1, 1)
        (found,) = answer_alone(out, read_manifest(out), np.zeros((36, 64, 3), np.uint8))
        assert np.isfinite(found["xyxy"]).all()
    else:
        assert (done.status, out.exists()) == (2, False)


def test_fine_tuning_starts_from_the_published_weights(cli, shared, assets, tmp_path):
    pytest.importorskip("torch")
    (frames := tmp_path / "frames").mkdir()
    for name in ("0.jpg", "0.xml", "1.jpg", "1.xml"):
        shutil.copy(shared / "dac-sdc/data/sample300" / name, frames)
    done = cli("train", frames, "--out", tmp_path / "out", "--init", "skynet", "--epochs", 1, "--crop", 0.3, "--json")
    (example,) = Labelled.read(frames, ReadOptions()).divided(0.1, 0)[1].examples
    authors = json.loads((shared / "models/data/expected.json").read_text())["models"]["skynet"]["boxes"]
    expected = iou(np.array(authors[int(example.file.stem)][:4]), example.xyxy[0], inclusive=True)
    assert done.json["before"]["validation_iou"] == pytest.approx(expected, abs=1e-3)
    assert done.json["recipe"]["learning_rate"] == 0.00003
    assert done.json["kept"]["validation_iou"] != done.json["before"]["validation_iou"]


def write_shapes(folder, count, seed):
    """Red squares and blue bars, none to three of them an image."""
    folder.mkdir()
    random = np.random.default_rng(seed)
    for number in range(count):
        image, objects = Image.new("RGB", (96, 32), "grey"), ""
        for slot in random.permutation(3)[: number % 4]:
            name, width, height = (("red", 12, 12), ("blue", 20, 8))[random.integers(2)]
            x, y = 32 * slot + random.integers(10), random.integers(18)
            image.paste(name, (x, y, x + width, y + height))
            box = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + width}</xmax><ymax>{y + height}</ymax>"
            objects += f"<object><name>{name}</name><bndbox>{box}</bndbox></object>"
        image.save(folder / f"{number}.png")
        (folder / f"{number}.xml").write_text(f"<annotation><filename>{number}.png</filename>{objects}</annotation>")


@pytest.mark.slow
def test_a_found_network_learns_many_objects_and_classes_and_scores_under_voc(cli, tmp_path):
    pytest.importorskip("torch")
    write_shapes(tmp_path / "seen", 64, seed=0)
    write_shapes(tmp_path / "unseen", 12, seed=1)
    found = Network((8, 16, 16, 16), (0, 1, 2), kind="plain3", input_wh=(96, 32))
    write_trained(tmp_path / "found", "found", found, b"")
    out = tmp_path / "out"
    trained = cli("train", tmp_path / "seen", "--out", out, "--network", tmp_path / "found", "--epochs", 20, "--json")
    run = cli("run", "voc2010", tmp_path / "unseen", out, "--out", tmp_path / "record", "--json")

    assert (read_network(out).kind, read_network(out).head.classes) == ("plain3", ("blue", "red"))
    assert trained.json["kept"]["validation_map"] > 0.7
    assert run.json["metrics"]["map"] > 0.7

    tuned = cli("train", tmp_path / "seen", "--out", tmp_path / "tuned", "--init", out, "--epochs", 1, "--json")
    assert tuned.json["before"]["validation_map"] == pytest.approx(trained.json["kept"]["validation_map"])
    strange = ("--init", "skynet-mini", "--input-size", "96x32", "--epochs", 1, "--json")
    assert (
        cli("train", tmp_path / "unseen", "--out", tmp_path / "new", *strange).json["recipe"]["learning_rate"] == 0.001
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--init", "skynte"), "did you mean 'skynet'"),
        (("--init", "skynet-mini", "--variant", "A"), "give one of them"),
        (("--init", "skynet-mini", "--width", 0.5), "leave out --width"),
        (("--network", "nowhere"), "no such file"),
        (("--input-size", "big"), "such as 320x320"),
        (("--input-size", "100x100"), "multiple of 8"),
    ],
)
def test_an_impossible_choice_of_network(cli, tmp_path, arguments, cause):
    done = cli("train", tmp_path, "--out", tmp_path / "out", *arguments)
    assert (done.status, cause in done.err) == (2, True)


def test_weights_that_are_not_the_networks_are_refused(cli, tmp_path):
    write_trained(tmp_path / "odd", "odd", member("A"), b"no model")
    assert (
        "does not hold the weights" in cli("train", tmp_path, "--out", tmp_path / "o", "--init", tmp_path / "odd").err
    )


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
