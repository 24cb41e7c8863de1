"""Labels that are more than upright boxes, and the formats that have them."""

import numpy as np
import pytest

from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import line, write
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.reader import read_truth


def assert_boxes(path, boxes, note=""):
    truth = read_truth(path, ReadOptions())
    np.testing.assert_allclose(truth.boxes.xyxy, boxes, atol=0.01)
    assert note in str(truth.warnings)


def test_cvats_shapes(tmp_path):
    shapes = """<box label="a" xtl="40" ytl="40" xbr="60" ybr="60" rotation="45" group_id="1"/>
        <polygon label="a" points="40,40;60,40;50,60" group_id="1"/><polygon label="a" points="1,2;9,3;5,8"/>
        <ellipse label="a" cx="50" cy="50" rx="20" ry="10" rotation="90"/><points label="a" points="1,1"/>"""
    file = write(tmp_path / "annotations.xml", f'<annotations><image name="a.jpg">{shapes}</image></annotations>')
    assert_boxes(file, [[35.86, 35.86, 64.14, 64.14], [1, 2, 9, 8], [40, 30, 60, 70]], "left out 1 shape")


def test_turned_boxes_and_outlines_in_coco_and_voc(tmp_path):
    document = layouts.coco_document([("a", "cat", (60, 40, 140, 60))])
    document["annotations"][0]["attributes"] = {"rotation": "270.0"}
    document["annotations"].append({"image_id": 0, "category_id": 3.0, "segmentation": [[1, 2, 9, 3, 5, 8]]})
    assert_boxes(write(tmp_path / "truth.json", document), [[90, 10, 110, 90], [1, 2, 9, 8]])
    angle = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes></object>"
    outline = "<object><name>cat</name><polygon><x1>1</x1><y1>2</y1><x2>9</x2><y2>3</y2><x3>5</x3><y3>8</y3></polygon>"
    xml = layouts.voc_xml([("cat", (60, 40, 140, 60))]).replace("</object>", f"{angle}{outline}</object>")
    assert_boxes(write(tmp_path / "a.xml", xml), [[90, 10, 110, 90], [1, 2, 9, 8]])


def test_a_turn_is_followed_where_its_unit_is_known_and_else_refused(tmp_path):
    box = "<robndbox><cx>30</cx><cy>20</cy><w>40</w><h>20</h><angle>1.5708</angle></robndbox>"
    assert_boxes(
        write(tmp_path / "a.xml", f"<annotation><object><name>a</name>{box}</object></annotation>"), [[20, 0, 40, 40]]
    )
    xml = layouts.voc_xml([("cat", (1, 1, 9, 9))]).replace("</bndbox>", "<angle>1.5</angle></bndbox>")
    document = layouts.coco_document()
    document["annotations"][1]["rotation"] = 1.5
    for file in (write(tmp_path / "a.xml", xml), write(tmp_path / "a.json", document)):
        with pytest.raises(InputError, match="export upright boxes"):
            read_truth(file, ReadOptions())


@pytest.mark.parametrize(("file", "text"), [("a.txt", "4 0.9 10 10 50 50"), ("4.txt", "a 0.9 10 10 50 50")])
def test_other_results_know_visdrones_classes_by_their_numbers(score, tmp_path, file, text):
    truth = write(tmp_path / "annotations/a.txt", "10,10,40,40,1,4,0,0").parent
    options = ["--results-format", "text-xyxy"] * (file == "a.txt")
    assert score(truth, write(tmp_path / "found" / file, text).parent, *options)["metrics"]["map"] == 1


def test_labelmes_shapes(tmp_path):
    shapes = [
        ("rectangle", [[50, 40], [10, 20]], None),
        ("circle", [[20, 20], [23, 24]], None),
        ("polygon", [[1, 2], [3, 2], [2, 4]], 7),
        ("polygon", [[7, 7], [9, 7], [8, 8]], 7),
        ("point", [[5, 5]], None),
    ]
    label = {"shapes": [{"label": "a", "shape_type": a, "points": b, "group_id": c} for a, b, c in shapes]}
    assert_boxes(
        write(tmp_path / "a.json", label).parent, [[10, 20, 50, 40], [15, 15, 25, 25], [1, 2, 9, 8]], "(point)"
    )


def test_yolos_outlines_beside_boxes_and_its_keypoints(tmp_path):
    root = layouts.yolo(tmp_path, [])
    long_outline = [0.25, 0.25, *[0.3125, 0.3125] * 2000, 0.5, 0.75]
    write(root / "labels/val/a.txt", line(0, 0.5, 0.5, 0.5, 0.5) + line(1, *long_outline))
    assert_boxes(root, [[64, 32, 192, 96], [64, 32, 128, 96]], "around 1 outline")
    write(root / "labels/val/a.txt", line(1, *long_outline[:-1]))
    with pytest.raises(InputError, match=r"a\.txt, line 1: is neither"):
        read_truth(root, ReadOptions())

    write(root / "labels/val/a.txt", line(0, 0.5, 0.5, 0.5, 0.5, 0.4, 0.4, 2, 0, 0, 0) * 3)
    with pytest.raises(InputError, match="kpt_shape"):
        read_truth(root / "labels", ReadOptions())
    write(root / "data.yaml", "val: images/val\nkpt_shape: [2, 3]\nnames: [cat]\n")
    assert_boxes(root, [[64, 32, 192, 96]] * 3)


@pytest.mark.parametrize(
    "numbers", [(0.5, 0.5, 0.5, 0.5, 0.9, 17), (0.25, 0.25, 0.75, 0.25, 0.75, 0.75, 0.25, 0.75, 0.9)]
)
def test_yolo_results_with_a_track_id_or_an_outline(score, tmp_path, numbers):
    truth = layouts.yolo(tmp_path / "truth", [("a", "cat", (64, 32, 192, 96))])
    assert score(truth, write(tmp_path / "found/a.txt", line(0, *numbers)).parent)["metrics"]["map"] == 1


def test_track_ids_beside_pixels_are_no_scores_but_percentages_are(refusal, score, tmp_path):
    truth, options = layouts.voc(tmp_path / "truth"), ("--results-format", "text-xyxy")
    tracked = [(image, name, box, at + 1) for at, (image, name, box, _) in enumerate(layouts.FOUND)]
    assert "track ids" in refusal(truth, layouts.text_results(tmp_path / "found", tracked), *options)
    percent = [(image, name, box, round(100 * value)) for image, name, box, value in layouts.FOUND]
    found = score(truth, layouts.text_results(tmp_path / "found", percent), *options)
    assert found["metrics"]["map"] == pytest.approx(layouts.MAP)


def kitti(name, xyxy, *score):
    return line(name, 0, 0, -1.2, *xyxy, 1.5, 1.6, 3.9, 0, 0, 0, 0, *score)


def visdrone(name, xyxy, score=1):
    return ",".join(map(str, [*layouts.xywh(xyxy), score, {"Car": 4, "DontCare": 0}[name], 0, 0])) + ",\r\n"


@pytest.mark.parametrize("rules", ["coco", "voc2010"])
@pytest.mark.parametrize(("row", "folder"), [(kitti, "training/label_2"), (visdrone, "val/annotations")])
def test_a_region_to_ignore_forgives_what_lies_in_it_and_hides_no_object(score, tmp_path, rules, row, folder):
    inside, outside = (110, 10, 150, 50), (10, 10, 50, 50)
    write(
        tmp_path / "set" / folder / "1.txt",
        row("Car", inside) + row("Car", outside) + row("DontCare", (100, 0, 300, 99)),
    )
    found = [((200, 10, 220, 30), 0.9), (inside, 0.8), ((10, 60, 30, 80), 0.7), (outside, 0.6)]
    write(tmp_path / "found/1.txt", "".join(row("Car", *item) for item in found))
    scored = score(tmp_path / "set", tmp_path / "found", rules=rules)
    # Hit, false, hit. COCO samples the curve at 101 recalls, of which 51 have a precision of 1.
    key, right = ("ap", (51 + 50 * 2 / 3) / 101) if rules == "coco" else ("map", 5 / 6)
    assert scored["metrics"][key] == pytest.approx(right)
    assert "own protocol" in str(scored["warnings"])


@pytest.mark.parametrize(("to", "origin"), [("voc", 1), ("coco", 0)])
def test_a_merge_keeps_the_regions_to_ignore(cli, tmp_path, to, origin):
    write(tmp_path / "set/label_2/1.txt", kitti("Car", (10, 10, 50, 50)))
    write(tmp_path / "set/label_2/2.txt", kitti("Car", (10, 10, 50, 50)) + kitti("DontCare", (100, 0, 300, 99)))
    cli("dataset", "merge", tmp_path / "set", "--to", to, "--out", tmp_path / "out")
    ignored = read_truth(tmp_path / "out", ReadOptions()).ignored
    assert (ignored.image.tolist(), (ignored.xyxy - origin).tolist()) == ([1], [[100, 0, 300, 99]])


def test_a_column_too_many_in_labels_is_refused_where_it_would_move_the_box(tmp_path):
    right = kitti("Car", (10, 10, 50, 50))
    assert_boxes(write(tmp_path / "kitti/label_2/1.txt", right.replace("\n", " 7\n")).parent, [[10, 10, 50, 50]])
    with pytest.raises(InputError, match="line 1: has one number too many"):
        read_truth(write(tmp_path / "kitti/label_2/1.txt", right.replace("Car", "Car 7")).parent, ReadOptions())
    truth = layouts.yolo(tmp_path / "yolo", [("a", "cat", (64, 32, 192, 96))])
    for extra in ("1", "0.9 1", "2 0"):
        write(next(tmp_path.rglob("a.txt")), f"0 0.5 0.5 0.5 0.5 {extra}\n")
        with pytest.raises(InputError, match=r"a\.txt, line 1"):
            read_truth(truth, ReadOptions())


@pytest.mark.parametrize("row", ["voc", kitti, visdrone])
def test_ids_that_follow_their_boxes_are_no_scores_but_ranks_are(refusal, score, tmp_path, row):
    boxes = {f"{frame}": [(10 + frame, 10, 50 + frame, 50), (100, 10 + frame, 150, 50)] for frame in range(4)}
    truth = tmp_path / "set/label_2"
    for image, own in boxes.items():
        write(truth / f"{image}.txt", "".join(kitti("Car", box) for box in own))

    def results(number):
        found = [(image, box, number(int(image), at)) for image, own in boxes.items() for at, box in enumerate(own)]
        if row == "voc":
            return write(tmp_path / "found/Car.txt", "".join(line(a, value, *box) for a, box, value in found)).parent
        for image in boxes:
            write(tmp_path / f"found/{image}.txt", "".join(row("Car", *item[1:]) for item in found if item[0] == image))
        return tmp_path / "found"

    names = ["--results-class-names", write(tmp_path / "names.txt", "a\nb\nc\nd\nCar\n")] * (row is visdrone)
    assert "track ids" in refusal(truth, results(lambda frame, at: at + 1), *names)
    stated = ("--results-format", getattr(row, "__name__", row))
    assert score(truth, results(lambda frame, at: at + 1), *names, *stated)["metrics"]["map"] == 1
    assert score(truth, results(lambda frame, at: 99 - at if frame else 2 + at), *names)["metrics"]["map"] == 1
    assert score(truth, results(lambda frame, at: (frame + at) % 2 + 1), *names)["metrics"]["map"] == 1


def test_an_angle_beside_a_box_is_refused_unless_it_is_zero(tmp_path):
    xml, document = layouts.voc_xml([("cat", (1, 1, 9, 9))]), layouts.coco_document()
    document["annotations"][1]["angle"] = 30
    turned = xml.replace("</bndbox>", "</bndbox><rotation>90</rotation>")
    for file in (write(tmp_path / "a.xml", turned), write(tmp_path / "a.json", document)):
        with pytest.raises(InputError, match="export upright boxes"):
            read_truth(file, ReadOptions())
    assert_boxes(write(tmp_path / "a.xml", turned.replace(">90<", ">0.0<")), [[1, 1, 9, 9]])


def test_a_labelme_outline_that_is_grouped_with_a_box_is_the_same_object(tmp_path):
    shapes = {"polygon": [[2, 2], [8, 2], [5, 8]], "rectangle": [[1, 1], [9, 9]]}
    label = {"shapes": [{"label": "a", "shape_type": a, "points": b, "group_id": 0} for a, b in shapes.items()]}
    assert_boxes(write(tmp_path / "a.json", label), [[1, 1, 9, 9]])


def test_kittis_calibration_files_are_no_labels(tmp_path):
    write(tmp_path / "training/label_2/000000.txt", kitti("Car", (1, 2, 30, 40)))
    for split in ("training", "testing"):
        write(tmp_path / split / "calib/000000.txt", "P0: 700 0 600 0 0 700 180 0 0 0 1 0")
    assert_boxes(tmp_path, [[1, 2, 30, 40]])
