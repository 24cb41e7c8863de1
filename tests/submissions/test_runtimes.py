"""Each runtime, for real and on the CPU, and the options that choose among them."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

import wattmark
from tests import lab
from tests.submissions import tflite_files
from tests.submissions.built import answer_alone, rows
from tests.submissions.yolo_files import write_colour_meter, write_graph
from wattmark.core.errors import InputError
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.submissions.manifest import read_manifest
from wattmark.submissions.scripts.runtime import best_providers

GREEN = np.full((40, 40, 3), [10, 204, 20], np.uint8)
METADATA = json.dumps({"author": "Ultralytics", "task": "detect", "names": {"0": "red", "1": "green", "2": "blue"}})


def answer(model, tmp_path, hidden=()):
    folder = wattmark.export_submission(model, tmp_path / "entry")
    return answer_alone(folder, read_manifest(folder), GREEN, hidden=hidden)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for name, seed in (("scored", 1), ("spare", 2)):
        write_drone_scenes(folder / name, count=12, seed=seed)
    return folder


def run(scenes, source="skynet-mini", **options):
    return wattmark.run(lab.RULES, scenes / "scored", source, options=options, meter="estimate", idle_s=0)


@pytest.fixture(scope="module")
def plain(scenes):
    return run(scenes)


@pytest.mark.parametrize("kind", ["float32", "int8", "uint8"])
def test_litert_runs_a_yolo_quantised_or_not(tmp_path, kind):
    (found,) = answer(tflite_files.write_yolo(tmp_path / "net.tflite", kind, METADATA), tmp_path)
    np.testing.assert_allclose(rows([found]), [[10, 10, 30, 30, 0.8]], rtol=0.01)
    manifest = read_manifest(tmp_path / "entry")
    # 7 filters of 3 weights and a bias, at one place.
    assert (found["label"], manifest.parameters, manifest.macs) == ("green", 28, 21)


@pytest.mark.parametrize("kind", ["float32", "uint8"])
def test_litert_runs_an_ssd_with_its_own_suppression(tmp_path, kind):
    (found,) = answer(tflite_files.write_ssd(tmp_path / "net.tflite", kind), tmp_path)
    np.testing.assert_allclose(rows([found]), [[25, 0, 35, 20, 0.6]], atol=0.01)
    assert found["label"] == "green"


def test_a_tflite_file_runs_in_the_sandbox_and_a_damaged_one_is_refused(cli, tmp_path):
    model = tflite_files.write_yolo(tmp_path / "net.tflite", "int8", METADATA)
    assert cli("check", model, "--option", "threads=1").status == 0
    for content in (model.read_bytes()[:300], b"", b"not a model at all"):
        model.write_bytes(content)
        done = cli("check", model)
        assert (done.status, "is not a TFLite file, or has been cut short" in done.err) == (2, True)


def test_openvino_gives_onnxruntimes_answers_and_the_record_says_which_ran(scenes, plain):
    entry = run(scenes, runtime="openvino", threads="1")
    assert entry.metrics["iou"] == pytest.approx(plain.metrics["iou"], abs=1e-4)
    assert ("openvino" in entry.ran_on, "onnxruntime" in entry.ran_on) == (True, False)


@pytest.mark.parametrize("options", [{"provider": "tensorrt"}, {"runtime": "openvino", "provider": "npu"}])
def test_a_provider_that_is_missing_is_an_error(options):
    failure = wattmark.check("skynet-mini", options=options).facts.failure
    assert f"has no provider {options['provider']}" in failure.detail.lower()


def test_a_provider_that_is_asked_for_comes_first_and_none_may_be_remote():
    tensorrt, cuda, azure, cpu = available = [
        f"{name}ExecutionProvider" for name in ("Tensorrt", "CUDA", "Azure", "CPU")
    ]
    assert best_providers(available, "TensorRT") == [tensorrt, cuda, cpu]
    assert best_providers(available, cpu) == [cpu]
    with pytest.raises(ValueError, match="no provider"):
        best_providers(available, azure)


def test_an_exported_folder_keeps_its_options_and_takes_more(scenes, tmp_path):
    folder = wattmark.export_submission("skynet-mini", tmp_path / "entry", options={"threads": 3})
    for options, threads in (({}, 3), ({"provider": "cpu"}, 3), ({"threads": "1"}, 1)):
        assert wattmark.check(folder, options=options).facts.runtime.libraries[0].threads == threads


def test_a_batch_gives_each_frame_its_own_answer(tmp_path):
    nodes = [
        onnx.helper.make_node("GlobalMaxPool", ["images"], ["colour"]),
        onnx.helper.make_node("Conv", ["colour", "kernel", "box"], ["map"]),
        onnx.helper.make_node("ReduceMean", ["map"], ["output0"], axes=[3], keepdims=0),
    ]
    constants = {"kernel": np.eye(5, 3, -4).reshape(5, 3, 1, 1), "box": [4, 4, 4, 4, 0]}
    write_graph(tmp_path / "net.onnx", nodes, constants, ["output0"], (8, 8))
    (frames := tmp_path / "frames").mkdir()
    for red in (51, 102, 153):
        Image.new("RGB", (8, 8), (red, 0, 0)).save(frames / f"{red}.png")
    options = {"classes": ["red"], "batch": "2"}
    wattmark.run(
        "coco", frames, tmp_path / "net.onnx", tmp_path / "record", options=options, meter="estimate", idle_s=0
    )
    record = wattmark.open_record(tmp_path / "record")
    scores = {frame: found.score for frame, (found,) in record.answers()[0].values.items()}
    assert (record.facts.batch_frames, scores) == (3, pytest.approx({"51.png": 0.2, "102.png": 0.4, "153.png": 0.6}))


@pytest.mark.parametrize(("precision", "stored"), [("int8", onnx.TensorProto.INT8), ("fp16", onnx.TensorProto.FLOAT16)])
def test_a_lower_precision_changes_the_weights_and_keeps_the_accuracy(scenes, plain, tmp_path, precision, stored):
    options = {"precision": precision, "calibration": str(scenes / "spare")}
    folder = wattmark.export_submission("skynet-mini", tmp_path / "entry", options=options)
    kernels = [tensor for tensor in onnx.load(folder / "model.onnx").graph.initializer if len(tensor.dims) == 4]
    assert {tensor.data_type for tensor in kernels} == {stored}
    assert run(scenes, folder).metrics["iou"] == pytest.approx(plain.metrics["iou"], abs=0.05)
    with pytest.raises(InputError, match="is not in FP32"):
        run(scenes, folder, precision="fp32")


def test_int8_takes_a_model_that_keeps_its_weights_in_another_file(scenes, tmp_path):
    model = wattmark.export_submission("skynet-mini", tmp_path / "entry") / "model.onnx"
    graph = onnx.version_converter.convert_version(onnx.load(model), 17)
    onnx.save(graph, model, save_as_external_data=True, location="model.onnx.data")
    options = {"precision": "int8", "calibration": scenes / "spare"}
    folder = wattmark.export_submission(model.parent, tmp_path / "int8", options=options)
    kernels = [tensor for tensor in onnx.load(folder / "model.onnx").graph.initializer if len(tensor.dims) == 4]
    assert {tensor.data_type for tensor in kernels} == {onnx.TensorProto.INT8}
    assert [(one / "model.onnx.data").exists() for one in (model.parent, folder)] == [True, False]


def test_calibration_runs_none_of_the_submissions_code(scenes, tmp_path):
    folder = wattmark.export_submission("skynet-mini", tmp_path / "entry")
    for name in ("scripts/skynet.py", "onnx.py", "sitecustomize.py"):
        (folder / name).write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    wattmark.export_submission(
        folder, tmp_path / "int8", options={"precision": "int8", "calibration": str(scenes / "spare")}
    )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("skynet-mini", {"precision": "int8"}, "needs --option calibration=DIR"),
        ("skynet-mini", {"precision": "int8", "calibration": "scored"}, "every calibration image is also scored"),
        ("skynet-mini", {"precision": "int8", "calibration": ["gone.jpg"]}, "is not an image file"),
        ("skynet-mini", {"precision": "int4"}, "choose from fp16, fp32, int8"),
        ("skynet-mini", {"runtime": "litert"}, "cannot run this kind of file"),
        ("skynet-mini", {"threads": "0"}, "threads cannot be"),
        ("saliency", {"threads": "1"}, "runs no ONNX or TFLite file"),
    ],
)
def test_a_wrong_option_is_explained(scenes, monkeypatch, source, options, message):
    monkeypatch.chdir(scenes)
    with pytest.raises(InputError, match=message):
        run(scenes, source, **options)


def test_a_manifest_may_choose_its_runtime_but_not_have_the_host_convert_it(tmp_path):
    (team := tmp_path / "team").mkdir()
    write_colour_meter(team / "net.onnx", (8, 8))
    manifest = (
        'name = "t"\ntask = "detect"\n[model]\nonnx = "net.onnx"\nclasses = ["r", "g", "b"]\nruntime = "openvino"\n'
    )
    (team / "submission.toml").write_text(manifest)
    assert answer(team, tmp_path, hidden=["onnxruntime"])[0]["label"] == "g"
    (team / "submission.toml").write_text(manifest + 'precision = "fp16"')
    with pytest.raises(InputError, match="unknown option 'precision'"):
        wattmark.check(team)


def test_a_model_whose_weights_alone_have_changed_is_converted_again(tmp_path):
    nodes = [onnx.helper.make_node("Relu", ["rows"], ["output0"])]
    for score in (0.25, 0.5):
        (folder := tmp_path / str(score)).mkdir()
        write_graph(model := folder / "net.onnx", nodes, {"rows": [[[0, 0, 8, 8, score, 0]]]}, ["output0"], (8, 8))
        onnx.save(onnx.load(model), model, save_as_external_data=True, location="net.onnx.data", size_threshold=0)
        entry = wattmark.export_submission(model, folder / "entry", options={"classes": "coco", "precision": "fp16"})
        assert answer_alone(entry, read_manifest(entry), GREEN)[0]["score"] == score
