from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests import lab
from tests.submissions.built import answer_alone, rows, start_here
from tests.submissions.yolo_files import write_colour_meter, write_fixed_answer
from wattmark.core.errors import InputError
from wattmark.submissions.described import build_described
from wattmark.submissions.manifest import Manifest, read_manifest, write_manifest

SIZE = (64, 32)
IMAGE = np.zeros((128, 128, 3), np.uint8)
# The best box; its duplicate; the duplicate in another class; one that leaves the frame; one below the threshold.
BOXES = [[20, 8, 30, 24], [21, 8, 31, 24], [21, 8, 31, 24], [40, 20, 70, 40], [18, 0, 22, 4]]
SCORES = [[0.9, 0.1], [0.8, 0.1], [0.1, 0.7], [0.6, 0.0], [0.001, 0.0]]
# Letterboxed, the image is 32 pixels wide and starts at column 16.
LETTERBOXED = [[16, 32, 56, 96, 0.9], [20, 32, 60, 96, 0.7], [96, 80, 128, 128, 0.6]]
STRETCHED = [[40, 32, 60, 96, 0.9], [42, 32, 62, 96, 0.7], [80, 80, 128, 128, 0.6]]
YOLO = {"onnx": "net.onnx", "layout": "yolov8", "input_size": list(SIZE), "classes": ["person", "cyclist"]}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "team").mkdir()
    write_fixed_answer(tmp_path / "team/net.onnx", "yolov8", BOXES, SCORES, SIZE)
    return tmp_path / "team"


def build(folder, **changes):
    return build_described(Manifest("Team", "detect", model=YOLO | changes), folder)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"layout": "yolov4"}, STRETCHED),
        ({"layout": "yolov4", "resize": "letterbox"}, LETTERBOXED),
        ({"layout": "yolov5"}, LETTERBOXED),
        ({"layout": "yolov8"}, LETTERBOXED),
        ({"layout": "yolov8", "resize": "stretch"}, STRETCHED),
        ({"layout": "yolov8", "score_threshold": 0.65}, LETTERBOXED[:2]),
    ],
)
def test_each_layout_gives_boxes_in_the_image(folder, changes, expected, dtype):
    write_fixed_answer(folder / "net.onnx", changes["layout"], BOXES, SCORES, SIZE, dtype)
    found = start_here(folder, build(folder, **changes)).detect(IMAGE)
    np.testing.assert_allclose(rows(found), expected, atol=1e-3)
    assert [one["label"] for one in found] == ["person", "cyclist", "person"][: len(expected)]


def test_boxes_given_as_fractions_of_the_input_are_the_same_boxes(folder):
    write_fixed_answer(folder / "net.onnx", "yolov8", np.divide(BOXES, SIZE * 2), SCORES, SIZE)
    np.testing.assert_allclose(rows(start_here(folder, build(folder)).detect(IMAGE)), LETTERBOXED, atol=1e-3)


@pytest.mark.parametrize(("layout", "expected"), [("yolov4", STRETCHED), ("yolov5", LETTERBOXED)])
def test_a_stray_candidate_far_outside_does_not_turn_fractions_into_pixels(folder, layout, expected):
    boxes = np.divide([*BOXES, [-90, -50, 160, 90]], 1 if layout == "yolov4" else SIZE * 2)
    write_fixed_answer(folder / "net.onnx", layout, boxes, [*SCORES, [0.001, 0]], SIZE)
    found = start_here(folder, build(folder, layout=layout)).detect(IMAGE)
    np.testing.assert_allclose(rows(found), expected, atol=1e-3)


@pytest.mark.parametrize("layout", ["end-to-end", "yolov5", "yolov8"])
@pytest.mark.parametrize("classes", [["person"], ["person", "cyclist"]])
def test_an_end_to_end_export_is_recognised_and_not_suppressed_again(folder, layout, classes):
    write_fixed_answer(folder / "net.onnx", "end-to-end", BOXES[:2], np.array(SCORES)[:2, : len(classes)], SIZE)
    found = start_here(folder, build(folder, layout=layout, classes=classes)).detect(IMAGE)
    np.testing.assert_allclose(rows(found), [[16, 32, 56, 96, 0.9], [20, 32, 60, 96, 0.8]], atol=1e-3)


def test_boxes_are_clipped_after_suppression(folder):
    # They overlap by a third, and inside the image wholly.
    boxes = [[40, 0, 50, 10], [40, 0, 70, 10]]
    write_fixed_answer(folder / "net.onnx", "yolov8", boxes, SCORES[:2], SIZE)
    found = start_here(folder, build(folder)).detect(IMAGE)
    np.testing.assert_allclose(rows(found), [[96, 0, 128, 40, 0.9], [96, 0, 128, 40, 0.8]], atol=1e-3)


def test_an_export_with_a_fixed_batch_runs(folder):
    write_fixed_answer(folder / "net.onnx", "yolov8", BOXES, SCORES, SIZE, batch=4)
    np.testing.assert_allclose(rows(start_here(folder, build(folder)).detect(IMAGE)), LETTERBOXED, atol=1e-3)


def test_a_model_that_never_finds_anything_is_told_so(cli, tmp_path):
    blind, data = lab.detector(tmp_path / "blind", answer="[]"), lab.drone_set(tmp_path / "data")
    assert "every answer was empty" in cli("check", blind).err
    assert "every answer was empty" in cli("run", lab.RULES, data, blind, "--out", tmp_path / "record").err


def test_the_overlap_that_suppresses_can_be_set(folder):
    # The duplicate overlaps the best box by 9/11.
    counts = [len(start_here(folder, build(folder, nms_iou=iou)).detect(IMAGE)) for iou in (0.81, 0.82)]
    assert counts == [3, 4]


@pytest.mark.parametrize(("resize", "red"), [("stretch", 204 / 255), ("letterbox", (204 + 114) / 2 / 255)])
def test_the_network_sees_rgb_over_255_with_grey_bars(folder, resize, red):
    write_colour_meter(folder / "net.onnx", SIZE)
    detector = start_here(folder, build(folder, classes=["red", "green", "blue"], resize=resize))
    (found,) = detector.detect(IMAGE + np.uint8([204, 10, 0]))
    assert (found["label"], found["score"]) == ("red", pytest.approx(red, abs=1e-5))


def test_it_runs_on_python_36(folder, python36):
    np.testing.assert_allclose(rows(answer_alone(folder, build(folder), IMAGE, python36)), LETTERBOXED, atol=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input_size": 64}, "takes frames of 64 x 32, and input_size is 64 x 64"),
        ({"classes": ["person"]}, "gives 1 x 6 x 5, but layout yolov8 with 1 classes means 1 x 5 x N"),
        ({"layout": "yolov4"}, "means 1 x N x 1 x 4 and 1 x N x 2"),
    ],
)
def test_a_file_that_is_not_as_described_fails_at_the_start(folder, changes, message):
    with pytest.raises(ValueError, match=message):
        start_here(folder, build(folder, **changes))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_classes_from_a_file_saved_on_windows(folder, encoding):
    (folder / "data").mkdir()
    (folder / "data/names.txt").write_bytes("person \r\ntraffic light\r\n\r\n".encode(encoding))
    assert build(folder, classes="data\\names.txt").arguments["classes"] == ["person", "traffic light"]


def test_the_host_does_not_open_a_checkpoint(folder):
    (folder / "net.pth").write_text("not a checkpoint")
    table = {"torchvision": "ssd300_vgg16", "checkpoint": "net.pth", "classes": ["__background__", "person"]}
    manifest = build_described(Manifest("Team", "detect", model=table, labels={"person": "pedestrian"}), folder)
    assert manifest.arguments == {"architecture": "ssd300_vgg16", "checkpoint": "net.pth", "classes": ["person"]}
    assert manifest.labels == {"person": "pedestrian"}
    write_manifest(folder, manifest)
    assert read_manifest(folder) == manifest


@pytest.mark.parametrize("key", ["onnx", "classes"])
def test_files_must_lie_inside_the_submission(folder, key):
    outside = folder.parent / "outside"
    outside.write_text("person")
    (folder / "link").symlink_to(outside)
    for name in ("../outside", "..\\outside", str(outside), "link"):
        with pytest.raises(InputError, match="is outside the submission"):
            build(folder, **{key: name})


def test_our_scripts_are_not_written_through_a_link(folder):
    outside = folder.parent / "outside"
    outside.mkdir()
    (folder / "scripts").symlink_to(outside)
    build(folder)
    assert not list(outside.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"torchvision": "ssd300_vgg16"}, "either torchvision"),
        ({"onnx": "gone.onnx"}, "holds no file 'gone.onnx'"),
        ({"onnx": "a\0b"}, "holds no file"),
        ({"layout": "v8"}, "choose from boxes, detr, end-to-end, .*, yolov8"),
        ({"clases": []}, "did you mean 'classes'"),
        ({"classes": []}, "classes is empty"),
        ({"input_size": 100_000, "nms_iou": 45}, "2 problems"),
    ],
)
def test_a_bad_table_is_explained(folder, changes, message):
    with pytest.raises(InputError, match=message):
        build(folder, **changes)


def test_a_label_that_is_no_class_and_a_wrong_task_are_reported_together(folder):
    with pytest.raises(InputError, match=r'(?s)task = "detect".*did you mean \'person\''):
        build_described(Manifest("Team", "track", model=YOLO, labels={"persn": "pedestrian"}), folder)


@pytest.mark.parametrize("name", ["ssd-vgg16", "ssd-mobilenetv3", "yolov4", "faster-rcnn-fpn"])
def test_the_studys_templates_need_only_their_weights(tmp_path, name):
    manifest = read_manifest(Path(__file__).parents[2] / "examples/person-cyclist/study" / name)
    (tmp_path / (manifest.model.get("onnx") or manifest.model["checkpoint"])).touch()
    assert build_described(manifest, tmp_path).arguments["classes"] == ["person", "cyclist"]


def test_a_run_renames_the_labels(cli, folder, tmp_path):
    write_manifest(folder, Manifest("Team", "detect", model=YOLO, labels={"cyclist": "rider"}))
    data = tmp_path / "data"
    data.mkdir()
    Image.fromarray(IMAGE).save(data / "a.png")
    corners = "<xmin>21</xmin><ymin>33</ymin><xmax>61</xmax><ymax>97</ymax>"
    (data / "a.xml").write_text(
        f"<annotation><object><name>rider</name><bndbox>{corners}</bndbox></object></annotation>"
    )
    done = cli("run", "voc2010", data, folder, "--out", tmp_path / "record", "--iou", 0.99, "--idle", 0, "--json")
    assert done.json["metrics"]["map"] == 1
    assert sorted(path.name for path in folder.iterdir()) == ["net.onnx", "submission.toml"]
