import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from wattmark.datasets.generated.videos import write_videos
from wattmark.models.siamese.designs import SIAMMASK_SKYNET
from wattmark.models.siamese.layers import fresh_weights
from wattmark.submissions.references.siamese import mini_weights

torch = pytest.importorskip("torch")

SHORT = ("--model", "siam-mini", "--epochs", 3, "--pairs", 16, "--batch-size", 8, "--learning-rate", 0.005)
KILLED_IN_EPOCH_2 = """
import os, signal, sys
from wattmark.cli.main import main
from wattmark.models.siamese import fitting
epoch = fitting.Fitting.epoch
kill = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
fitting.Fitting.epoch = lambda self, number, videos, show: epoch(self, number, videos, kill if number == 2 else show)
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    write_videos(folder / "train", 3, 3, seed=0)
    return folder


@pytest.fixture
def train(cli, videos):
    return lambda out, *options, data=videos: cli("train", data, "--task", "track", "--out", out, *options)


@pytest.mark.slow
def test_a_training_that_is_killed_and_resumed_ends_as_one_that_was_not(cli, train, videos, tmp_path):
    whole = train(tmp_path / "whole", *SHORT, "--json").json
    assert whole["epochs"][-1]["loss"] < whole["epochs"][0]["loss"]

    out = tmp_path / "killed"
    command = map(str, ("train", videos, "--task", "track", "--out", out, *SHORT))
    assert subprocess.run([sys.executable, "-c", KILLED_IN_EPOCH_2, *command]).returncode == -signal.SIGKILL
    assert len(json.loads((out / "training.json").read_text())["epochs"]) == 1
    assert "add --resume" in train(out, *SHORT).err
    assert "was begun with --epochs 3" in train(out, "--resume", "--epochs", 4).err
    write_videos(tmp_path / "other", 2, 2, seed=0)
    assert "was begun on other videos" in train(out, "--resume", data=tmp_path / "other").err

    assert train(out, "--resume", "--json").json["epochs"] == whole["epochs"]
    assert (out / "search.onnx").read_bytes() == (tmp_path / "whole/search.onnx").read_bytes()
    ran = cli("run", "got10k", videos, out, "--out", tmp_path / "record", "--idle", 0, "--json").json
    assert (ran["name"], ran["metrics"]["ao"] > 0) == ("killed", True)


def test_fine_tuning_starts_from_siam_minis_weights(train, tmp_path):
    assert train(tmp_path, "--init", "siam-mini", "--epochs", 1, "--pairs", 2, "--learning-rate", 1e-6).status == 0
    key, tuned = "rpn_model.loc.head.3.weight", torch.load(tmp_path / "checkpoint.pth")["state_dict"]
    np.testing.assert_allclose(tuned[key], mini_weights()[key], atol=1e-5)


def test_siammask_learns_its_mask_and_its_checkpoint_fits_the_reference(cli, train, videos, tmp_path):
    data = shutil.copytree(videos, tmp_path / "data")
    for frame in data.rglob("*.jpg"):
        (frame.parent / "masks").mkdir(exist_ok=True)
        Image.new("L", (224, 192)).save(frame.parent / "masks" / f"{frame.stem}.png")
    trained = train(tmp_path / "out", "--model", "siammask", "--epochs", 1, "--pairs", 2, "--json", data=data)
    assert (trained.json["backbone"], "warning" in trained.err) == ("skynet", False)
    checkpoint, key = tmp_path / "out/checkpoint.pth", "mask_model.mask.head.3.bias"
    # No pixel is the target's, so every logit must fall.
    assert np.all(torch.load(checkpoint)["state_dict"][key].numpy() < fresh_weights(SIAMMASK_SKYNET, 0)[key])
    cli("export", "submission", "siammask", "--option", f"checkpoint={checkpoint}", "--out", tmp_path / "built")
    assert (tmp_path / "built/search.onnx").read_bytes() == (tmp_path / "out/search.onnx").read_bytes()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--width", 0.5), "with --task track, leave out --width"),
        (("--model", "siammask", "--backbone", "alexnet"), "choose the backbone skynet or resnet50"),
        (("--init", "skynet"), "--init takes a checkpoint"),
        (("--pairs", 0), "--pairs must be at least 1"),
        (("--task", "detect", "--pairs", 9), "without --task track, leave out --pairs"),
        (("--model", "siam-mini", "--split", "val"), "has no split named 'val'"),
    ],
)
def test_what_cannot_be_trained_is_refused_before_anything_is_written(train, tmp_path, options, words):
    refused = train(tmp_path / "out", *options)
    assert (refused.status, words in refused.err, (tmp_path / "out").exists()) == (2, True, False), refused.err
