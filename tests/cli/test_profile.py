import csv
import json

import numpy as np
import onnx
import pytest

import wattmark
from tests.models.small_graphs import CLASSIFIER_MACS, CLASSIFIER_PARAMETERS, classifier, parsed, quantised
from wattmark.submissions.loading import open_submission
from wattmark.submissions.scripts.profiler import kernel_times

QUICK = ("--seconds", 0, "--json")


def saved(model, path, **how):
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, **how)
    return path


def team(folder, arguments=""):
    (folder / "submission.toml").write_text(f'name = "red"\ntask = "track"\nentry = "red:Red"\n{arguments}')
    return folder


def test_skynet_adds_up_and_every_convolution_is_timed(cli, assets, tmp_path):
    found = cli("profile", "skynet", "--option", "threads=1", "--out", tmp_path / "site", *QUICK).json
    layers = found["layers"]
    macs = [layer["macs"] for layer in layers if layer["macs"]]
    assert [sum(macs[at : at + 2]) for at in range(0, 13, 2)] == [
        8_755_200, 64_512_000, 61_747_200, 60_364_800, 160_051_200, 107_520_000, 768_000
    ]  # fmt: skip
    assert found["macs"] == sum(macs) == 463_718_400
    assert all(layer["seconds"] > 0 for layer in layers if layer["macs"])
    assert (found["kind"], layers[-1]["output_shape"]) == ("measured", [1, 10, 20, 40])
    assert [layer["window"] for layer in layers[:3]] == ["3x3 depthwise", "1x1", "2x2/2"]
    assert found["runtime"].endswith("1 thread")
    assert found["costliest"][0]["name"] == max(layers, key=lambda layer: layer["seconds"])["name"]
    assert json.loads((tmp_path / "site/profile.json").read_text()) == found
    rows = list(csv.DictReader((tmp_path / "site/layers.csv").read_text().splitlines()))
    assert sum(int(row["MACs"]) for row in rows) == 463_718_400
    assert list((tmp_path / "site").glob("plots/costliest-layers-by-time.png"))


def test_time_goes_to_the_layer_that_takes_it_on_a_board(cli, board, tmp_path):
    # Nameless nodes, weights in a file apart, and a HardSwish, which the runtime makes into two nameless kernels.
    text = """g (float[1, 16, 64, 64] x) => (float[1, 16, 64, 64] y) {
        light = Conv(x, small) a = HardSwish(light) heavy = Conv<pads = [7, 7, 7, 7]>(a, large) y = Relu(heavy) }"""
    model = parsed(text, small=(16, 16, 1, 1), large=(16, 16, 15, 15))
    path = saved(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights.bin")
    found = cli("profile", path, *board.options, "--option", "threads=1", *QUICK).json
    light, heavy = found["layers"]
    assert (light["name"], heavy["name"], heavy["macs"]) == ("light", "heavy", 225 * light["macs"])
    assert heavy["seconds"] > 3 * light["seconds"] > 0
    assert set(found["outside_layers_s"]) <= {"ReorderInput", "ReorderOutput"}
    assert found["device"].startswith("board ")


def test_several_models_in_int8_without_the_teams_code(cli, tmp_path):
    for form in ("QDQ", "QOperator", "dynamic"):
        quantised(tmp_path, form)
    names = 'arguments = {a = "QDQ.onnx", b = "./QOperator.onnx", c = "dynamic.onnx"}'
    found = cli("profile", team(tmp_path, names), *QUICK).json
    assert (found["macs"], found["parameters"]) == (3 * sum(CLASSIFIER_MACS), 3 * sum(CLASSIFIER_PARAMETERS))
    assert all(layer["seconds"] > 0 for layer in found["layers"] if layer["macs"])
    assert any("Left out" in note and "float.onnx" in note for note in found["notes"])


def test_a_model_that_the_target_cannot_run_keeps_its_counts(cli, tmp_path):
    text = "g (float[1, 2] x) => (float[1, 2] y) { a = MatMul(x, w) y = other.Secret(a) }"
    done = cli("profile", saved(parsed(text, w=(2, 2)), tmp_path / "m.onnx"), *QUICK)
    assert (done.status, done.json["seconds"]) == (1, None)
    assert [layer["macs"] for layer in done.json["layers"]] == [4, None]
    assert "Secret" in done.err


def test_kernels_are_medians_without_the_warm_up_or_a_loops_body():
    def kernel(name, operator, start, length):
        arguments = {"op_name": operator, "provider": "CPU"}
        return {"name": f"{name}_kernel_time", "ts": start, "dur": length, "args": arguments}

    events = []
    for start, length in zip(range(0, 4000, 1000), (900, 10, 400, 30), strict=True):
        events += [kernel("a", "Conv", start, length), kernel("body", "Add", start + 951, 5)]
        events += [kernel("loop", "Loop", start + 950, 20), {"name": "model_run", "ts": start}]
    assert {found["name"]: found["seconds"] for found in kernel_times(events, 3)} == {"a": 30e-6, "loop": 20e-6}


@pytest.mark.parametrize(("name", "accelerator", "measured_fps"), [("skynet", "ultra96", 25.05), ("dronet", "gap8", 6)])
def test_a_ceiling_is_above_what_was_measured_and_is_called_an_estimate(cli, assets, name, accelerator, measured_fps):
    found = cli("profile", name, "--accelerator", accelerator, "--json").json
    assert (found["fits"], found["kind"]) == (True, "estimated")
    assert found["fps_ceiling"] > measured_fps
    assert found["cycles"] == sum(layer["cycles"] for layer in found["layers"])
    assert "seconds" not in found["layers"][0]
    assert "Estimated to fit" in cli("profile", name, "--accelerator", accelerator).out


def test_what_does_not_fit_says_where_and_its_names_stay_text(cli, tmp_path):
    model = classifier()
    model.graph.node[0].name = "=<script>\x1b[2J"
    done = cli("profile", saved(model, tmp_path / "m.onnx"), "--accelerator", "ultra96", "--out", tmp_path / "site")
    assert done.status == 0
    assert "Estimated not to fit. =<script> [2J: it is a 3x3 full convolution" in done.out
    assert "=<script>" not in (tmp_path / "site/index.html").read_text()
    assert (tmp_path / "site/layers.csv").read_text().splitlines()[1].startswith("'=")


def test_the_ways_to_settle_free_axes(tmp_path):
    model = classifier("H, W")
    path, wide = saved(model, tmp_path / "m.onnx"), {"m.onnx": {"image": (1, 3, 8, 16)}}
    with pytest.raises(wattmark.InputError, match=r"--input-shape image=1x3x\?x\?"):
        wattmark.profile(path)
    for given in ({"image": np.array([1, 3, 8, 16])}, {"": "1X3x8x16"}, {"image": "[1, 3, 8, 16]"}):
        assert wattmark.profile(path, accelerator="gap8", input_shapes=given).inputs == wide
    for size in ([16, 8], "[16, 8]"):
        assert wattmark.profile(path, accelerator="gap8", options={"input_size": size}).inputs == wide
    onnx.helper.set_model_props(model, {"imgsz": "[8, 16]"})
    assert wattmark.profile(saved(model, path), accelerator="gap8").inputs == wide


def test_a_batch_is_divided_among_its_frames(tmp_path):
    found = wattmark.profile(saved(classifier(), tmp_path / "m.onnx"), input_shapes={"": (4, 3, 32, 32)}, seconds=0)
    assert (found.macs, found.layers[0].output_shape) == (sum(CLASSIFIER_MACS), (4, 16, 32, 32))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["centre-box"], "holds no ONNX file"),
        (["cut.onnx"], "cut short"),
        (["damaged.onnx"], "is not an ONNX file"),
        (["apart/m.onnx"], "keeps its weights in 'gone.bin'"),
        (["m.onnx", "--input-shape", "picture=1x3x8x8", "--option", "input_size=8"], "which are image=?x3x?x?"),
        (["m.onnx", "--input-shape", "1x4x8x8"], "fits none of the model's inputs"),
        (["m.onnx", "--input-shape", "1x3x0x8"], "whole numbers above 0"),
        (["m.onnx", "--input-shape", "1x3x99999x99999"], "past the limit"),
        (["m.onnx", "--accelerator", "gap8", "--target", "ssh://board"], "not both"),
        (["m.onnx", "--accelerator", "tpu"], "ultra96 and gap8"),
        (["m.onnx", "--out", "."], "did not write"),
        (["skynet-mini", "--option", "runtime=openvino"], "runtime=onnxruntime"),
    ],
)
def test_bad_input(cli, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    content = saved(classifier("H, W"), tmp_path / "m.onnx").read_bytes()
    (tmp_path / "cut.onnx").write_bytes(content[:-100])
    (tmp_path / "damaged.onnx").write_bytes(content.replace(b"Relu", b"R\xfflu"))
    saved(classifier(), tmp_path / "apart/m.onnx", save_as_external_data=True, location="gone.bin")
    (tmp_path / "apart/gone.bin").unlink()
    done = cli("profile", *arguments)
    assert done.status == 2
    assert words in done.err


def test_a_trackers_two_models_add_up_to_what_its_run_states(assets):
    with open_submission("nanotrack") as opened:
        found = wattmark.profile("nanotrack", accelerator="gap8")
        assert found.macs == opened.manifest.macs
    assert found.inputs["backbone.onnx"] == {"input": (1, 3, 255, 255)}
    assert {layer.model for layer in found.layers} == {"backbone.onnx", "head.onnx"}
