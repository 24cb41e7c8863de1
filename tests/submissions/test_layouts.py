"""Detectors other than YOLO, and navigators, as bare files with hand-made outputs."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import wattmark
from tests import lab
from tests.submissions.built import answer_alone, rows, start_here
from tests.submissions.yolo_files import write_colour_meter
from wattmark.core.errors import InputError
from wattmark.submissions.manifest import read_manifest
from wattmark.submissions.scripts.fitting import fit

IMAGE = np.zeros((100, 200, 3), np.uint8)
TWO = ["cat", "dog"]


def write(path, outputs, shape=(1, 3, 50, 50), kind=onnx.TensorProto.FLOAT, more_inputs=(), **notes):
    """A network that always gives these outputs."""
    values = {
        name: np.array(one, np.int64 if np.array(one).dtype.kind == "i" else np.float32)
        for name, one in outputs.items()
    }
    graph = helper.make_graph(
        [helper.make_node("Constant", [], [name], value=numpy_helper.from_array(one)) for name, one in values.items()],
        "fixed",
        [helper.make_tensor_value_info("image", kind, shape), *more_inputs],
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape)
            for n, v in values.items()
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=7)
    helper.set_model_props(model, notes)
    onnx.save(model, path / "net.onnx")
    return path / "net.onnx"


def started(model, **options):
    folder = wattmark.export_submission(model, model.parent / "entry", options=options)
    return start_here(folder, read_manifest(folder))


def assert_found(found, expected, labels):
    np.testing.assert_allclose(rows(found), expected, atol=1e-4)
    assert [one["label"] for one in found] == labels


def test_detr_takes_a_softmax_without_its_last_class_and_keeps_overlapping_boxes(tmp_path):
    logits, boxes = np.log([[[6, 3, 1], [1, 2, 7]]]), [[[0.5, 0.5, 0.5, 0.2], [0.5, 0.5, 1.2, 0.2]]]
    mask = helper.make_tensor_value_info("pixel_mask", onnx.TensorProto.INT64, ["n", 64, 64])
    model = write(tmp_path, {"logits": logits, "pred_boxes": boxes}, ("n", 3, "h", "w"), more_inputs=[mask])
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"1": "dog", "0": "cat"}}))
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"size": {"shortest_edge": 48, "longest_edge": 64}}))
    assert_found(started(model).detect(IMAGE), [[50, 40, 150, 60, 0.6], [-20, 40, 220, 60, 0.2]], TWO)
    assert read_manifest(tmp_path / "entry").arguments["input_size"] == [64, 48]


@pytest.mark.parametrize(
    ("image_hw", "expected_hw"), [((480, 640), (800, 1066)), ((500, 333), (1201, 800)), ((100, 400), (333, 1333))]
)
def test_detrs_shorter_side_is_800_unless_the_longer_would_pass_1333(image_hw, expected_hw):
    assert (
        fit(np.zeros((*image_hw, 3), np.uint8), (1333, 800), "keep-shape", smooth=True).planes.shape[1:] == expected_hw
    )


def test_bars_reach_only_the_next_stride_where_the_axes_are_free():
    fitted = fit(IMAGE, (96, 96), "letterbox", stride=32)
    assert (fitted.planes.shape, fitted.offset.tolist()) == ((3, 64, 96), [0, 8, 0, 8])


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 1, 0)])
@pytest.mark.parametrize(
    ("options", "notes"),
    [({"classes": TWO}, {}), ({"classes": ["__background__", *TWO]}, {}), ({}, {"names": "{1: 'cat', 2: 'dog'}"})],
)
def test_torchvision_gets_the_frame_as_it_is_and_numbers_classes_from_1(tmp_path, order, options, notes):
    outputs = [("7", [[10.0, 20, 30, 40], [11, 20, 30, 40]]), ("8", [2, 2]), ("9", [0.5, 0.9])]
    model = write(tmp_path, dict(outputs[at] for at in order), (3, "h", "w"), **notes)
    assert_found(started(model, **options).detect(IMAGE), [[11, 20, 30, 40, 0.9], [10, 20, 30, 40, 0.5]], ["dog"] * 2)


def test_a_label_without_a_name_says_which_option_settles_it(tmp_path):
    model = write(tmp_path, {"boxes": [[[10.0, 10, 25, 25]]], "labels": [[0]], "scores": [[0.5]]})
    assert "first_label" in started(model, classes=TWO).detect(IMAGE)[0]["label"]
    (tmp_path / "entry").rename(tmp_path / "first")
    assert_found(started(model, classes=TWO, first_label="0").detect(IMAGE), [[40, 20, 100, 50, 0.5]], ["cat"])


def test_tensorflows_ssd_has_y_first_and_a_count(tmp_path, python36):
    outputs = {
        "detection_boxes:0": [[[0.1, 0.2, 0.5, 0.4], [0, 0, 1, 1]]],
        "detection_classes:0": [[18.0, 1.0]],
        "detection_scores:0": [[1.0, 1.0]],
        "num_detections:0": [1.0],
    }
    model = write(tmp_path, outputs, ("n", "h", "w", 3), onnx.TensorProto.UINT8)
    folder = wattmark.export_submission(model, tmp_path / "entry", options={"classes": "coco91"})
    assert_found(answer_alone(folder, read_manifest(folder), IMAGE, python36), [[40, 10, 80, 50, 1]], ["dog"])


@pytest.mark.parametrize("row", [[0.5, 0.5, 0.5, 0.2, 0.7, 1], [0.5, 0.5, 0.5, 0.2, 0.1, 0.7]])
def test_ultralytics_rt_detr_gives_centres_as_fractions(tmp_path, row):
    model = write(tmp_path, {"output0": [[row]]}, author="Ultralytics", head="RTDETRDecoder", names=str(TWO))
    assert_found(started(model).detect(IMAGE), [[50, 40, 150, 60, 0.7]], ["dog"])


@pytest.mark.parametrize(("pixels", "red"), [("0..255", 204), ("-1..1", 0.6), ("imagenet", (0.8 - 0.485) / 0.229)])
def test_the_range_of_the_pixels_can_be_set(tmp_path, pixels, red):
    write_colour_meter(tmp_path / "net.onnx", (32, 32))
    detector = started(tmp_path / "net.onnx", classes=list("rgb"), pixels=pixels, resize="stretch")
    assert detector.detect(IMAGE + np.uint8([204, 0, 0]))[0]["score"] == pytest.approx(red, rel=1e-4)


@pytest.mark.parametrize(
    ("shape", "outputs"),
    [
        ((1, 1, 200, 200), {"steering": [[0.25]], "collision": [[0.5]]}),
        (("n", 200, 200, 1), {"collision": [[0.5]], "steering": [[0.25]]}),
        ((1, 1, 200, 200), {"both": [[0.25, 0.5]]}),
    ],
)
def test_a_navigator_runs_bare_and_in_a_manifest(cli, tmp_path, shape, outputs):
    (team := tmp_path / "team").mkdir()
    model = write(team, outputs, shape)
    (team / "submission.toml").write_text('name = "n"\ntask = "navigate"\n[model]\nonnx = "net.onnx"')
    for source, out in ((model, tmp_path / "bare"), (team, tmp_path / "described")):
        manifest = read_manifest(wattmark.export_submission(source, out))
        assert start_here(out, manifest).navigate(np.zeros((200, 200), np.uint8)) == (0.25, 0.5)
    refused = cli("run", lab.RULES, lab.drone_set(tmp_path / "data"), model)
    assert (refused.status, 'has task = "navigate"' in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("shape", "output", "message"),
    [
        ((1, 3, 50, 50), np.zeros((1, 1000)), "gives 1 x 1000, which are not a detector's boxes"),
        ((1, 3, 50, 50), np.zeros((1, 21, 5, 5)), "not a detector's boxes"),
        ((1, 128), np.zeros((1, 2)), "not one batch of images"),
        ((1, 1, 28, 28), np.zeros((1, 10)), "neither the RGB frames"),
        ((1, 1, 200, 200), np.zeros((1, 10)), "two numbers of a navigator"),
    ],
)
def test_a_model_of_another_task_is_refused_without_metadata(tmp_path, shape, output, message):
    with pytest.raises(InputError, match=message):
        started(write(tmp_path, {"out": output}, shape))


def test_a_checkpoint_is_never_opened(cli, tmp_path):
    (tmp_path / "best.pt").write_bytes(b"cos\nmkdir\n(S'" + bytes(tmp_path / "ran") + b"'\ntR.")
    done = cli("check", tmp_path / "best.pt")
    assert (done.status, "export a model" in done.err, (tmp_path / "ran").exists()) == (2, True, False)


@pytest.mark.parametrize("case", ["e2e-one-class", "clip-before-nms"])
def test_the_reported_faults(shared, tmp_path, case):
    folder = shared / "faults/models" / case
    entry = wattmark.run("coco", folder / "ds", folder / "sub", tmp_path / "record", split="val", meter="estimate")
    (answers,) = wattmark.open_record(tmp_path / "record").answers()
    if case == "e2e-one-class":
        assert entry.metrics["ap"] == pytest.approx(1)
    else:
        assert {len(answer) for answer in answers.values.values()} == {2}
