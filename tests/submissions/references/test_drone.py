import json

import numpy as np
import pytest

from tests.submissions.built import answer_alone, rows, start_here
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.reader import read_single_objects
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.records.record import open_record
from wattmark.scorers.overlap import iou
from wattmark.submissions.loading import build_reference
from wattmark.submissions.scripts.skynet import decode, read_rgb


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Those of the demo."""
    folder = tmp_path_factory.mktemp("scenes")
    write_drone_scenes(folder, 100, seed=0)
    return folder


def started(name, folder, **options):
    return start_here(folder, build_reference(name, options, folder))


def frame(folder, number):
    return np.asarray(read_rgb(folder / f"{number}.jpg"))


def boxes_and_iou(detector, dataset):
    truth = read_single_objects(dataset, ReadOptions())
    boxes = np.array([detector.detect(frame(dataset, image))[0]["xyxy"] for image in truth.images])
    return boxes, iou(boxes, truth.boxes.xyxy, inclusive=True).mean()


@pytest.mark.parametrize(("name", "expected_iou"), [("skynet", 0.761485), ("ismart2", 0.598151)])
def test_published_weights_give_the_reference_boxes(shared, assets, tmp_path, name, expected_iou):
    expected = json.loads((shared / "models/data/expected.json").read_text())["models"][name]["boxes"]
    boxes, mean_iou = boxes_and_iou(started(name, tmp_path), shared / "dac-sdc/data/sample300")
    np.testing.assert_allclose(boxes, np.array(expected)[:, :4], atol=0.01)
    assert mean_iou == pytest.approx(expected_iou, abs=1e-5)


def test_skynet_mini_beats_the_baselines_on_scenes_it_has_not_seen(scenes, tmp_path):
    centre, saliency, mini = (
        boxes_and_iou(started(name, tmp_path / name), scenes)[1] for name in ("centre-box", "saliency", "skynet-mini")
    )
    assert centre < saliency < 0.5
    assert mini > 0.6
    assert (tmp_path / "skynet-mini/model.onnx").stat().st_size < 500_000


@pytest.mark.parametrize("frames_per_call", [1, 4])
def test_pipelining_keeps_the_boxes_and_their_order(scenes, tmp_path, frames_per_call):
    serial = started("skynet-mini", tmp_path / "serial")
    pipelined = started("skynet-mini", tmp_path / "pipelined", pipelined=True)
    pipelined.frames_per_call = frames_per_call
    paths = [str(scenes / f"{number}.jpg") for number in range(10)]
    answers = [*pipelined.detect_batch(paths[:-1]), pipelined.detect(paths[-1])]
    expected = [rows(serial.detect(frame(scenes, number))) for number in range(10)]
    np.testing.assert_allclose([rows(answer) for answer in answers], expected, atol=1e-3)


def test_fewer_bits_move_the_box_further(scenes, tmp_path):
    def box(name, **options):
        return rows(started("skynet-mini", tmp_path / name, **options).detect(frame(scenes, 0)))

    exact = box("float")
    calibration = {"calibration": str(scenes), "calibration_frames": 3}
    fine = box("fine", weight_bits=20, feature_bits=20, **calibration)
    assert 0 < np.abs(fine - exact).max() < 0.1
    assert np.abs(box("weights", weight_bits=5) - exact).max() > 0.1
    assert np.abs(box("features", feature_bits=5, **calibration) - exact).max() > 0.1


def test_the_manifest_names_the_options_and_counts_the_network(assets, scenes, tmp_path):
    options = {"feature_bits": "9", "weight_bits": "11", "pipelined": "true", "calibration_frames": "1"}
    manifest = build_reference("skynet", {**options, "calibration": str(scenes)}, tmp_path)
    assert (manifest.name, manifest.input) == ("skynet-f9-w11-pipelined", "path")
    assert (manifest.parameters, manifest.macs) == (442_049, 463_718_400)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("skynet", {"variant": "A"}, "A has no published weights.*wattmark train"),
        ("skynet-mini", {"feature_bits": 8}, "go together"),
        ("skynet-mini", {"calibration": "empty"}, "go together"),
        ("skynet-mini", {"weight_bits": 1}, "weight_bits"),
        ("skynet-mini", {"feature_bits": 8, "calibration": "absent"}, "absent: cannot be listed"),
        ("skynet-mini", {"feature_bits": 8, "calibration": "empty"}, "empty: holds no images"),
        ("skynet-mini", {"feature_bits": 8, "calibration": "broken"}, "0.jpg: cannot be read as an image"),
    ],
)
def test_bad_options(tmp_path, monkeypatch, name, options, cause):
    monkeypatch.chdir(tmp_path)
    for folder in ("empty", "broken"):
        (tmp_path / folder).mkdir()
    (tmp_path / "broken/0.jpg").write_text("not a picture")
    with pytest.raises(InputError, match=cause):
        build_reference(name, options, tmp_path / "built")


@pytest.mark.parametrize("name", ["centre-box", "saliency", "skynet-mini"])
def test_the_folder_runs_alone_on_python_36(python36, scenes, tmp_path, name):
    manifest = build_reference(name, {}, tmp_path)
    (expected,) = start_here(tmp_path, manifest).detect(frame(scenes, 0))
    (found,) = answer_alone(tmp_path, manifest, frame(scenes, 0), python36)
    assert found["xyxy"] == pytest.approx(expected["xyxy"], abs=0.01)


def test_many_objects_are_decoded_by_hand():
    output = np.zeros((7, 2, 4), np.float32)
    output[4] = -20
    # Cells of 10 x 10 pixels, and boxes of 40 x 10. The second is suppressed by the first, and the third is a dog.
    output[4:, 0, 1], output[4:, 0, 2], output[4:, 1, 3] = (20, np.log(3), 0), (0, 9, 0), (0, 0, 20)
    found = decode(output, [(4, 1)], (40, 20), ["cat", "dog"], score_threshold=0.1)
    assert [one["label"] for one in found] == ["cat", "dog"]
    np.testing.assert_allclose(rows(found), [[0, 0, 35, 10, 0.75], [15, 10, 40, 20, 0.5]], atol=1e-6)


def test_the_option_batch_changes_no_answer(cli, scenes, tmp_path):
    runs = [
        cli(
            "run",
            "dac-sdc-2019-gpu",
            scenes,
            "skynet-mini",
            "--limit",
            5,
            "--out",
            tmp_path / batch,
            "--option",
            f"batch={batch}",
            "--json",
        )
        for batch in "14"
    ]
    assert runs[0].json["metrics"]["iou"] == pytest.approx(runs[1].json["metrics"]["iou"], abs=1e-5)
    assert [open_record(tmp_path / batch).facts.batch_frames > 1 for batch in "14"] == [False, True]
