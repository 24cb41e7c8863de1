from dataclasses import replace

import numpy as np
import pytest

import wattmark
from tests.reports.boards import make_board
from wattmark.core.detection import Boxes, Curve, Detections, DetectionTruth
from wattmark.reports.panels.detection import losses, match_panels
from wattmark.reports.panels.pictures import Outline, Picture, Pictures
from wattmark.tasks.registry import find_rules

VOC = find_rules("voc2010")


def titled(panels):
    return {panel.title: panel for panel in panels}


@pytest.fixture
def score(tmp_path):
    return make_board(tmp_path, "voc2007").rows[2].entry.score


def test_a_curve_steps_down_to_where_the_detections_run_out(score, tmp_path):
    detail = replace(score.explain(), curves={"car": Curve(np.array([0.25, 0.5]), np.array([1, 0.4]))})
    (line,) = titled(match_panels(score, detail, Pictures(tmp_path)))["Precision against recall"].body.lines
    assert list(zip(line.x, line.y, strict=True)) == [(0, 1), (0.25, 1), (0.25, 0.4), (0.5, 0.4), (0.5, 0)]


def test_with_one_box_an_image_the_costs_are_all_that_it_lacks(tmp_path):
    score = make_board(tmp_path, "dac-sdc-2019-gpu").rows[0].entry.score
    detail = score.explain()
    iou, predicted = np.ones(len(detail.iou)), detail.truth_xyxy.copy()
    iou[:7], predicted[0] = (0, 0, 0.08, 0.1, 0.3, 0.44, 0.52), np.nan
    detail = replace(detail, iou=iou, predicted_xyxy=predicted)
    (panel,) = losses(replace(score, explain=lambda: detail), find_rules("dac-sdc-2019-gpu"))
    # 2.16, 1.92, 1 and 0.48, over 120 images.
    assert [(bar.label, bar.text, bar.note.split()[0]) for bar in panel.body.bars] == [
        ("Poor localisation", "+1.8", "3"),
        ("Background", "+1.6", "2"),
        ("Missed", "+0.8", "1"),
        ("Loose fit", "+0.4", "1"),
    ]


def scene(objects, found, classes=("cat", "dog")):
    """An object is its image, class and left edge. A detection has a score too. All are 10 pixels square."""

    def boxes(rows):
        image, label, left = np.array(rows).T[:3]
        return Boxes(image.astype(int), label.astype(int), np.c_[left, 0 * left, left + 9, 0 * left + 9].astype(float))

    images = tuple(map(str, range(1 + max(row[0] for row in objects))))
    truth = DetectionTruth("test", images, classes, boxes(objects))
    return VOC.scorer(truth, Detections(classes, boxes(found), np.array(found)[:, 3]))


def test_each_kind_of_error_is_priced_by_scoring_again():
    cats = [(0, 0, 100 * place) for place in range(5)]
    # By falling score: background, true, duplicate, true, six pixels off, and a cat taken for a dog. One is missed.
    found = [(0, 0, 900, 0.9), (0, 0, 0, 0.8), (0, 0, 0, 0.7), (0, 0, 100, 0.6), (0, 0, 206, 0.5), (0, 1, 300, 0.4)]
    (panel,) = losses(scene(cats, found), VOC)
    # AP is the sum of the interpolated precisions at the true detections, over 5. It is now (1/2 + 1/2) / 5.
    sums = {"Background": 1 + 2 / 3, "Duplicate": 2 * 2 / 3, "Poor localisation": 3 * 3 / 5, "Wrong class": 3 / 2}
    sums["Missed"] = 1 + 2 / 3 + 3 / 5
    assert {bar.label: bar.text for bar in panel.body.bars} == {
        kind: f"+{20 * (s - 1):.1f}" for kind, s in sums.items()
    }


def test_the_costs_in_cocos_ap_are_those_that_were_found_by_mending_the_files(shared):
    folder = shared / "detection/data/coco_val2014_100"
    entry = wattmark.score("coco", folder / "instances_val2014_100.json", next(folder.glob("*_results.json")))
    (panel,) = losses(entry.score, find_rules("coco"))
    assert [(bar.label, bar.text) for bar in panel.body.bars[:2]] == [
        ("Poor localisation", "+19.5"),
        ("Missed", "+13.9"),
    ]


def test_a_class_has_its_own_view_and_the_diagonal_holds_only_what_was_right(tmp_path):
    classes = tuple(f"class {number}" for number in range(35))
    # The five rarest are each taken for the next of them.
    objects = [(0, label, 20 * label) for label in range(35)] + [(1, label, 20 * label) for label in range(30)]
    found = [(image, label if label < 30 else 30 + (label + 1) % 5, left, 0.5) for image, label, left in objects]
    score = scene(objects, found, classes)
    panels = titled(match_panels(score, score.explain(), Pictures(tmp_path)))
    matrix = panels["Confusion matrix"].body
    assert matrix.names[-6:] == [*classes[30:], "background"]
    assert (np.diagonal(matrix.counts).tolist(), np.sum(matrix.counts)) == ([2] * 25 + [0] * 6, 55)
    view = titled(panels["Classes"].body.views["class 31"]())
    facts = dict(view["Errors by kind"].body.facts)
    assert (facts["Its objects were taken for"], facts["Objects mistaken for it"]) == ("class 32", "class 30")
    assert facts["Wrong class"].startswith("1 ")
    assert [len(picture.outlines) for picture in view["Worst cases"].body.pictures] == [2]
    assert panels["Worst cases"].note.startswith("The worst 1 of 1 image with a fault.")


def test_a_lone_category_gets_no_chart(tmp_path):
    score = scene([(0, 0, 0)], [(0, 0, 0, 1)], ("0",))
    assert not [title for title in titled(match_panels(score, score.explain(), Pictures(tmp_path))) if " by " in title]
    assert list(losses(score, VOC)) == []


def test_two_detectors_image_by_image(tmp_path):
    objects = [(image, 0, 0) for image in range(4)]
    ours, theirs = (scene(objects, [(image, 0, 1, 1) for image in images]) for images in ((0, 1, 2), (2, 3)))
    panels = titled(VOC.task.against(ours, theirs, ("A", "B"), Pictures(tmp_path)))
    assert [bar.text for bar in panels["Which is better, image by image"].body.bars] == ["2", "1", "1"]
    (picture,) = panels["Where B is better"].body.pictures
    assert (picture.title, [box.style for box in picture.outlines]) == ("3", ["truth", "rival"])


@pytest.mark.parametrize(
    ("xyxy", "crop"),
    [((300, 100, 302, 105), (289, 93.5, 24, 18)), ((0, 355, 2, 360), (0, 342, 24, 18)), ((0, 0, 300, 200), None)],
)
def test_a_small_target_gets_a_crop_within_the_frame(xyxy, crop):
    outlines = [Outline(xyxy, "truth", ""), Outline((0, 0, 640, 360), "prediction", "")]
    assert Picture(None, 640, 360, "", "", outlines).crop == crop
