"""Tiny files under the names that the manual gives to a user's own."""

import json
import re
import shutil
import time
from pathlib import Path

import onnx
import pytest

import wattmark
from tests import lab
from tests.board import script
from tests.cli.metering.test_sensors import nano
from tests.conftest import SHARED
from tests.datasets.dac_sdc import test_drone as drone
from tests.datasets.detection import layouts as detection
from tests.datasets.merging.test_merge import inria
from tests.datasets.navigation import layouts as navigation
from tests.datasets.tracking import layouts as tracking
from tests.datasets.tracking.test_own_sequences import write_video
from tests.harness.agent.meters.fakes import FakeMachine
from tests.models.small_graphs import parsed
from tests.submissions import yolo_files
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.datasets.generated.videos import write_videos
from wattmark.models.siamese import designs
from wattmark.models.siamese.layers import network_of

BOXES = [tracking.BOX] * 2
RIDERS = [("a", "cyclist", (16, 16, 48, 96)), ("b", "pedestrian", (64, 32, 128, 96))]
PERSON = '[{"xyxy": [16, 16, 48, 64], "score": 0.9, "label": "person"}]'
NAMES = {0: "cat", 1: "traffic light", 2: "dog"}


def yolo(path):
    """A YOLOv8 with one convolution, so that there is something to quantise."""
    text = """yolo (float[1, 3, 32, 32] images) => (float[1, 7, 16] output0) {
        cells = Conv<strides = [8, 8]>(images, kernel)
        shape = Constant<value = int64[3] {1, 7, 16}>()
        output0 = Reshape(cells, shape)
    }"""
    model = parsed(text, kernel=(7, 3, 8, 8))
    del model.opset_import[1:]
    onnx.save(model, path)
    yolo_files.noted(path, names=str(NAMES))


def tflite(path):
    pytest.importorskip("ai_edge_litert")
    from tests.submissions.tflite_files import write_yolo

    write_yolo(path, "int8", json.dumps({"names": NAMES}))


def encoder(path):
    text = """encoder (int64[N, L] input_ids, int64[N, L] attention_mask) => (float[N, L, 4] states) {
        kept = Mul(input_ids, attention_mask)
        words = Gather(table, kept)
        states = MatMul(words, weights)
    }"""
    onnx.save(parsed(text, table=(10, 4), weights=(4, 4)), path)


def checkpoint(path, design):
    torch = pytest.importorskip("torch")
    torch.save({key: torch.zeros(1).expand(shape) for key, shape in network_of(design).shapes.items()}, path)


def got10k(path):
    lab.tracking_set(path, sequences=1, frames=2)
    write_videos(path / "train", 3, 2, seed=0)
    tracking.write_test_sequence(path / "test", "GOT-10k_Test_000001", 2)


def otb(path):
    tracking.write_rows(path / "Kite/groundtruth_rect.txt", BOXES)
    tracking.write_frames(path / "Kite/img", 2)


def lasot(path):
    video = tracking.write_rows(path / "kite/kite-1/groundtruth.txt", BOXES).parent
    tracking.write_frames(video / "img", 2)
    for flags in ("full_occlusion.txt", "out_of_view.txt"):
        (video / flags).write_text("0,0")


def dronet(path):
    navigation.write_frames(path / "street/images", "1.png", "2.png")
    navigation.write_lines(path / "street/labels.txt", 0, 1)


def shared(path):
    """The published weights, and frames on both sides of the quantisation example's division."""
    shutil.copytree(SHARED / "models", path / "models")
    write_drone_scenes(frames := path / "dac-sdc/data/sample300", 4, seed=0)
    for file in list(frames.glob("[23].*")):
        file.rename(file.with_stem(f"5{file.stem}"))


def wall_log(path):
    """Ten readings a second, from ten minutes ago until shortly after now."""
    now = int(10 * time.time())
    rows = (f"{tenth / 10},{5 + tenth % 2 / 100}" for tenth in range(now - 6000, now + 50))
    navigation.write_lines(path, "time_s,power_w", *rows)


STAND_INS = {
    "../shared": shared,
    "contest.toml": lambda path: lab.contest_file(path.parent, "saliency", dataset=str(lab.drone_set(Path("set")))),
    "data/coco": detection.coco,
    "annotations/instances_val2017.json": lambda path: detection.write(path, detection.coco_document()),
    "detections.json": lambda path: detection.write(path, detection.coco_list()),
    "VOCdevkit/VOC2007": detection.voc,
    "VOC2012": lambda path: write_drone_scenes(path, 10, seed=0, objects=2),
    "results": detection.voc_results,
    "tdcb": lambda path: detection.tdcb(path, RIDERS),
    "detections": lambda path: detection.tdcb_results(path, [(*rider, 0.9) for rider in RIDERS]),
    "INRIAPerson": inria,
    "data/drones": lambda path: write_drone_scenes(path, 10, seed=0),
    "new/data": lab.drone_set,
    "frames": lambda path: lab.drone_set(path, 2),
    "data_training": lambda path: lab.drone_set(path / "car1", 2),
    "results.xml": lambda path: path.write_text(drone.run(drone.image("car1/0.png"), drone.image("car1/1.png"))),
    "records/mine": lambda path: wattmark.run(lab.RULES, "data_training", "saliency", out=path),
    "street.mp4": lambda path: write_video(path, 2),
    "GOT-10k": got10k,
    "data/GOT-10k": got10k,
    "OTB100": otb,
    "clips": otb,
    "LaSOT": lasot,
    "results/GOT-10k/MyTracker": lambda path: tracking.write_track(path, "GOT-10k_Val_000001", BOXES),
    "results/OTB2015/MyTracker": lambda path: tracking.write_rows(path / "Kite.txt", BOXES),
    "results/LaSOT/MyTracker": lambda path: tracking.write_rows(path / "kite-1.txt", BOXES),
    "dronet-data": dronet,
    "predictions.csv": lambda path: navigation.write_lines(
        path, navigation.HEADER, "street,1.png,0,0.1", "street,2.png,0,0.9"
    ),
    "model.onnx": yolo,
    "yolo11n.onnx": yolo,
    "model.tflite": tflite,
    "encoder.onnx": encoder,
    "siamrpn.pth": lambda path: checkpoint(path, designs.SIAMRPN_RESNET),
    "siammask.pth": lambda path: checkpoint(path, designs.SIAMMASK_SKYNET),
    "masks": Path.mkdir,
    "mine": lambda path: lab.detector(path, answer=PERSON),
    "my-detector": lambda path: lab.detector(path, answer=PERSON),
    "old/model": lab.detector,
    "new/model": lab.detector,
    "my-tracker": lambda path: lab.tracker(path, each="return [10, 10, 20, 20]"),
    "./read-plug": lambda path: script(path, "while :; do echo 5.0; sleep 0.1; echo 5.1; sleep 0.1; done"),
    "wall.csv": wall_log,
    "fake-jetson/sys": lambda path: nano(FakeMachine(path.parent)),
}


def named_in(line):
    """The stand-ins that a line reads."""
    return [word for word in re.findall(r"[\w./-]+", re.sub(r"--out \S+", "", line)) if word in STAND_INS]


def provide(line):
    """Writes them in the current folder, unless an earlier line made a file of that name."""
    for name in named_in(line):
        if not (path := Path(name).absolute()).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            STAND_INS[name](path)
