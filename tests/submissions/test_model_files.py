import numpy as np
import onnx
import pytest
from onnx import helper

import wattmark
from tests import lab
from tests.submissions.built import rows, start_here
from tests.submissions.test_described import BOXES, IMAGE, LETTERBOXED, SCORES, SIZE, STRETCHED
from tests.submissions.yolo_files import noted, write_fixed_answer, write_graph
from wattmark.core.errors import InputError
from wattmark.submissions.manifest import read_manifest

NAMES = "{0: 'person', 1: 'cyclist'}"


def exported(tmp_path, model, **options):
    folder = wattmark.export_submission(model, tmp_path / "entry", options=options)
    return start_here(folder, read_manifest(folder)).detect(IMAGE)


@pytest.mark.parametrize(
    ("layout", "expected"), [("yolov4", STRETCHED), ("yolov5", LETTERBOXED), ("yolov8", LETTERBOXED)]
)
def test_a_bare_file_gives_its_size_classes_and_layout(tmp_path, layout, expected):
    write_fixed_answer(tmp_path / "net.onnx", layout, BOXES, SCORES, SIZE)
    found = exported(tmp_path, noted(tmp_path / "net.onnx", names=NAMES))
    np.testing.assert_allclose(rows(found), expected, atol=1e-3)
    assert [one["label"] for one in found] == ["person", "cyclist", "person"]


def test_what_the_file_does_not_say_is_an_option(tmp_path, monkeypatch):
    write_fixed_answer(tmp_path / "net.onnx", "yolov8", BOXES, SCORES, SIZE)
    with pytest.raises(InputError, match=rf"{tmp_path}/net\.onnx: does not state its classes; give --option classes="):
        exported(tmp_path, tmp_path / "net.onnx")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.txt").write_text("cat\r\ndog\r\n", encoding="utf-8-sig")
    found = exported(tmp_path, "net.onnx", classes="names.txt", score_threshold="0.65")
    assert [one["label"] for one in found] == ["cat", "dog"]


def test_a_bare_file_runs_and_is_counted(cli, tmp_path):
    nodes = [
        helper.make_node("Conv", ["images", "kernel"], ["map"], strides=[16, 16]),
        helper.make_node("Identity", ["rows"], ["output0"]),
    ]
    xmin, ymin, xmax, ymax = lab.mark(0)
    constants = {"kernel": np.ones((2, 3, 1, 1)), "rows": [[[xmin, ymin, xmax, ymax, 0.9, 0]]]}
    write_graph(tmp_path / "net.onnx", nodes, constants, ["output0"], (lab.WIDTH, lab.HEIGHT))
    model, data = noted(tmp_path / "net.onnx", names="['car']"), lab.drone_set(tmp_path / "data", frames=1)
    ran = cli("run", lab.RULES, data, model, "--out", tmp_path / "record", "--meter", "estimate", "--json").json
    # 2 x 3 weights, at 4 x 3 places.
    assert (ran["name"], *(ran["metrics"][key] for key in ("iou", "parameters", "macs"))) == ("net", 1, 6, 72)


@pytest.mark.parametrize("kept", [0, 40, -3])
def test_a_file_that_is_cut_short_or_foreign_is_refused(cli, tmp_path, kept):
    write_fixed_answer(model := tmp_path / "net.onnx", "yolov8", BOXES, SCORES, SIZE)
    for content in (model.read_bytes()[:kept], b"PK\x03\x04 a zip"):
        model.write_bytes(content)
        done = cli("check", model)
        assert (done.status, "is not an ONNX file, or has been cut short" in done.err) == (2, True)


def test_a_model_of_another_task_is_refused(cli, tmp_path):
    write_fixed_answer(tmp_path / "net.onnx", "yolov8", BOXES, SCORES, SIZE)
    assert (
        "exported for the task 'classify'"
        in cli("check", noted(tmp_path / "net.onnx", names=NAMES, task="classify")).err
    )


def test_options_set_arguments_and_make_another_record(cli, tmp_path):
    source = """
        class Model:
            def __init__(self, cut, name):
                self.cut = cut * (name == "7")

            def detect(self, image):
                return [{"xyxy": np.add(find(image), [self.cut, 0, 0, 0])}]
    """
    lab.submission(tmp_path / "team", source, arguments={"cut": 0, "name": "x"})
    lab.drone_set(tmp_path / "data")
    for cut, iou in (("5", 0.5), (2, 0.8)):
        file = lab.contest_file(tmp_path, {"source": "team", "options": {"cut": cut, "name": "7"}})
        (row,) = cli("contest", file, "--out", tmp_path / "out", "--no-pages", "--json").json["rows"]
        assert row["metrics"]["iou"] == pytest.approx(iou)


def test_a_model_in_memory_is_told_what_to_do(tmp_path):
    with pytest.raises(InputError, match="export it to ONNX"):
        wattmark.check(object())


def test_classes_that_the_dataset_lacks_take_one_line(cli, tmp_path):
    answer = '[{"xyxy": find(image), "score": 1, "label": name} for name in ("car", "cat", "dog")]'
    team, data = lab.detector(tmp_path / "team", answer=answer), lab.drone_set(tmp_path / "data")
    done = cli("run", "voc2010", data, team, "--out", tmp_path / "record", "--meter", "estimate")
    assert [line for line in done.out.splitlines() if "cat" in line or "dog" in line] == [
        "The truth has no object of cat, dog."
    ]
    assert "did you mean" not in done.err


def test_a_link_beside_the_file_brings_nothing_along(tmp_path):
    (tmp_path / "team").mkdir()
    write_fixed_answer(model := tmp_path / "team/net.onnx", "yolov8", BOXES, SCORES, SIZE)
    (tmp_path / "truth.json").write_text("secret")
    model.with_name("net.onnx.data").symlink_to(tmp_path / "truth.json")
    model.with_name("net.onnx_data").write_text("weights")
    exported(tmp_path, noted(model, names=NAMES))
    assert sorted(path.name for path in (tmp_path / "entry").glob("net*")) == ["net.onnx", "net.onnx_data"]


def test_a_bare_file_is_still_read_when_options_describe_it(tmp_path):
    write_fixed_answer(model := tmp_path / "net.onnx", "yolov8", BOXES, SCORES, SIZE)
    (names := tmp_path / "data.yaml").write_text("path: here\nnames:\n  0: cat\n  1: dog\n")
    options = {"layout": "yolov8", "input_size": np.array(SIZE), "classes": names, "threads": np.int64(1)}
    found = exported(tmp_path, noted(model, author="Ultralytics"), **options)
    manifest = read_manifest(tmp_path / "entry")
    assert (manifest.arguments["nms_iou"], manifest.macs, found[1]["label"]) == (0.7, 0, "dog")


def test_the_path_of_the_training_data_does_not_decide_the_layout(tmp_path):
    write_fixed_answer(model := tmp_path / "net.onnx", "end-to-end", BOXES[:1], SCORES[:1], SIZE)
    noted(model, author="Ultralytics", names=NAMES, description="Ultralytics YOLO26n model trained on /rt-detr/a.yaml")
    np.testing.assert_allclose(rows(exported(tmp_path, model)), LETTERBOXED[:1], atol=1e-3)


def test_weights_that_would_be_left_behind_are_an_error(tmp_path):
    write_fixed_answer(model := tmp_path / "net.onnx", "yolov8", BOXES, SCORES, SIZE)
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="old.onnx.data", size_threshold=0)
    with pytest.raises(InputError, match=r"keeps its weights in old\.onnx\.data"):
        wattmark.export_submission(model, tmp_path / "entry", options={"classes": "coco"})


def test_an_argument_that_is_false_is_not_passed_as_text(tmp_path):
    team = lab.submission(tmp_path / "team", "class Model: pass", arguments={"half": True})
    folder = wattmark.export_submission(team, tmp_path / "entry", options={"half": "False", "new": "TRUE"})
    assert read_manifest(folder).arguments == {"half": False, "new": True}
    with pytest.raises(InputError, match="half cannot be 'no'"):
        wattmark.export_submission(team, tmp_path / "other", options={"half": "no"})
