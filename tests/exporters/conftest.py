"""Real exports, held against their exporters' own predictors. `make test-exporters` installs those, and runs these."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wattmark

ROOT = Path(__file__).resolve().parents[2]
PHOTOS = 4


@pytest.fixture(scope="session")
def exporters():
    if not (folder := os.environ.get("WATTMARK_TEST_EXPORTERS")):
        pytest.skip("needs the exporters, which `make test-exporters` installs")
    # Torch's threads spin while they wait, which is slow beside another test.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        yield Path(folder).absolute()


@pytest.fixture(scope="session")
def export(exporters, program, tmp_path_factory):
    """Runs one of the scripts here, with no network, and gives what it leaves in expected.json."""
    settings = {"YOLO_CONFIG_DIR": str(tmp_path_factory.mktemp("yolo")), "YOLO_AUTOINSTALL": "false"}
    environment = os.environ | settings | {"YOLO_OFFLINE": "true", "HF_HUB_OFFLINE": "1"}

    def call(script, folder, *arguments):
        offline = [program("bwrap"), "--dev-bind", "/", "/", "--unshare-net"]
        command = [*offline, exporters / "bin/python", "-W", "ignore", Path(__file__).with_name(script), *arguments]
        subprocess.run(list(map(str, command)), cwd=folder, env=environment, check=True)
        return json.loads((folder / "expected.json").read_text())

    return call


@pytest.fixture(scope="session")
def photos(shared, tmp_path_factory):
    """A COCO dataset of real photos, upright and on their side. One box is truth enough."""
    data, images = tmp_path_factory.mktemp("photos"), []
    (data / "images").mkdir()
    for number, file in enumerate(
        sorted((shared / "detection/data/voc2012_100_multiformat/images").iterdir())[:PHOTOS]
    ):
        (data / "images" / file.name).write_bytes(file.read_bytes())
        with Image.open(file) as image:
            images.append({"id": number, "file_name": file.name, "width": image.width, "height": image.height})
    box = {"id": 1, "image_id": 0, "category_id": 1, "bbox": [174, 101, 175, 250], "area": 43750, "iscrowd": 0}
    truth = {"images": images, "annotations": [box], "categories": [{"id": 1, "name": "person"}]}
    (data / "instances.json").write_text(json.dumps(truth))
    return data


@pytest.fixture(scope="session")
def run_installed(tmp_path_factory, photos):
    """`wattmark run coco DATA MODEL`, from a wheel and outside the checkout. Gives the result and the answers."""
    home = tmp_path_factory.mktemp("installed")
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "--wheel-dir", home, ROOT], check=True)
    subprocess.run([*pip, "install", *offline, "--target", home / "site", *home.glob("*.whl")], check=True)

    def run(model, *options):
        record = tmp_path_factory.mktemp("record")
        command = [sys.executable, home / "site/bin/wattmark", "run", "coco", photos, model, "--out", record, "--json"]
        environment = os.environ | {"PYTHONPATH": str(home / "site")}
        done = subprocess.run([*command, *options], cwd=home, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout), wattmark.open_record(record).answers()[0].values

    return run


@pytest.fixture(scope="session")
def assert_same_boxes():
    def check(answers, expected, threshold, pixels=0.1, points=1e-3):
        """Each box of either side is on the other, unless its score is so near the threshold that it may fall short."""
        assert answers.keys() == expected.keys()
        for name, theirs in expected.items():
            ours = [
                [*found.xyxy, found.score, found.label] for found in answers[name] if found.score > threshold - points
            ]
            # A box wholly outside the photo is clipped to nothing, and is no detection.
            ours, theirs = ([row for row in side if row[2] > row[0] and row[3] > row[1]] for side in (ours, theirs))
            for side, other in ((ours, theirs), (theirs, ours)):
                for row in (row for row in side if row[4] > threshold + points):
                    gaps = np.abs([np.subtract(row[:5], one[:5]) for one in other if one[5] == row[5]]).reshape(-1, 5)
                    assert (gaps <= [pixels] * 4 + [points]).all(axis=1).any(), (name, row, side is ours)

    return check
