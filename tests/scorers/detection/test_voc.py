import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scorers.detection.scenes import random_scene, scene, scored
from wattmark.core.detection import Outcome

BOX, OTHER, ELSEWHERE = [1, 1, 10, 10], [21, 1, 30, 10], [51, 51, 60, 60]
both_rules = pytest.mark.parametrize("rules", ["voc2007", "voc2010"])


def pixel_iou(a, b):
    width, height = min(a[2], b[2]) - max(a[0], b[0]) + 1, min(a[3], b[3]) - max(a[1], b[1]) + 1
    if width <= 0 or height <= 0:
        return 0
    areas = (a[2] - a[0] + 1) * (a[3] - a[1] + 1) + (b[2] - b[0] + 1) * (b[3] - b[1] + 1)
    return width * height / (areas - width * height)


def kit_as_a_loop(truth, detections, label, threshold):
    objects, found = truth.boxes, detections.boxes
    mine = [row for row in range(len(objects)) if objects.label[row] == label]
    ignored = {row for row in mine if truth.difficult[row] or truth.crowd[row]}
    claimed, false, points, truths = set(), 0, [], len(mine) - len(ignored)
    for row in sorted(np.flatnonzero(found.label == label), key=lambda row: -detections.score[row]):
        here = [other for other in mine if objects.image[other] == found.image[row]]
        overlaps = {other: pixel_iou(found.xyxy[row], objects.xyxy[other]) for other in here}
        best = max(overlaps, key=overlaps.get, default=None)
        if best is None or overlaps[best] < threshold or best in claimed:
            false += 1
        elif best in ignored:
            continue
        else:
            claimed.add(best)
        points.append((len(claimed) / max(truths, 1), len(claimed) / (len(claimed) + false)))

    def best_precision(level):
        return max((precision for recall, precision in points if recall >= level), default=0)

    eleven = sum(best_precision(k * 0.1) for k in range(11)) / 11
    whole = sum(best_precision(k / truths) / truths for k in range(1, truths + 1))
    counts = {"tp": len(claimed), "fp": false, "truths": truths}
    return {rules: {"ap": ap if truths else None, **counts} for rules, ap in [("voc2007", eleven), ("voc2010", whole)]}


@given(st.integers(0, 2**32), st.sampled_from([0.3, 0.5, 0.75, 1.0]))
def test_agrees_with_the_kit_written_as_a_loop(seed, threshold):
    truth, detections = random_scene(seed)
    classes = [kit_as_a_loop(truth, detections, label, threshold) for label in range(len(truth.classes))]
    for rules in ("voc2007", "voc2010"):
        score = scored(rules, truth, detections, threshold)
        assert list(score.per_class.values()) == [pytest.approx(row[rules], abs=1e-12) for row in classes]
        defined = [row[rules]["ap"] for row in classes if row[rules]["truths"]]
        assert score.metrics == pytest.approx({"map": np.mean(defined) if defined else None}, abs=1e-12)


def cats(objects, found, **columns):
    return scene([(0, "cat", box) for box in objects], [(0, "cat", *row) for row in found], **columns)


def test_true_false_true_worked_by_hand():
    both = cats([BOX, OTHER], [(OTHER, 0.1), (BOX, 0.9), (ELSEWHERE, 0.5)])
    assert scored("voc2007", *both).metrics["map"] == pytest.approx((6 + 5 * 2 / 3) / 11)
    assert scored("voc2010", *both).metrics["map"] == pytest.approx((1 + 2 / 3) / 2)
    curve = scored("voc2010", *both).explain().curves["cat"]
    assert (curve.recall.tolist(), curve.precision.tolist()) == ([0.5, 1], [1, 2 / 3])


@both_rules
def test_a_class_without_detections_counts_as_zero_and_one_without_objects_is_left_out(rules):
    """https://github.com/rbgirshick/py-faster-rcnn/issues/338"""
    objects, found = [(0, "cat", BOX), (0, "dog", BOX)], [(0, "cat", BOX, 0.9), (0, "emu", BOX, 0.8)]
    score = scored(rules, *scene(objects, found, classes=("cat", "dog", "emu")))
    assert score.metrics == {"map": 0.5}
    assert [row["ap"] for row in score.per_class.values()] == [1, 0, None]
    assert "emu" in score.warnings[0]


@pytest.mark.parametrize("rules", ["voc2007", "voc2010", "coco", "tdcb"])
def test_a_truth_without_objects_has_no_accuracy(rules):
    score = scored(rules, *scene([], [], classes=()))
    assert set(score.metrics.values()) == {None}
    assert "no object" in score.warnings[0]


@pytest.mark.parametrize("rules", ["voc2007", "voc2010", "coco"])
def test_equal_scores_keep_the_order_of_the_file_and_draw_a_warning(rules):
    """https://github.com/Lightning-AI/torchmetrics/issues/1966"""
    first, last = (scored(rules, *cats([BOX], [(a, 1), (b, 1)])) for a, b in [(BOX, ELSEWHERE), (ELSEWHERE, BOX)])
    assert (first.per_class["cat"]["ap"], last.per_class["cat"]["ap"]) == (1, 0.5)
    assert "same score" in first.warnings[0]
    assert scored(rules, *cats([BOX], [(BOX, 1), (ELSEWHERE, 0.9)])).warnings == ()


@both_rules
def test_a_difficult_object_absorbs_detections_and_is_never_missed(rules):
    """https://github.com/pjreddie/darknet/issues/956"""
    both = cats([BOX, OTHER, ELSEWHERE], [(OTHER, 0.9), (OTHER, 0.8), (BOX, 0.7)], difficult=[False, True, True])
    assert scored(rules, *both).per_class["cat"] == {"ap": 1, "tp": 1, "fp": 0, "truths": 1}


def test_of_two_detections_on_one_object_the_higher_score_is_true_not_the_higher_overlap():
    """https://github.com/rafaelpadilla/Object-Detection-Metrics/issues/78"""
    detail = scored("voc2007", *cats([BOX], [(BOX, 0.5), ([1, 1, 10, 6], 0.9)])).explain()
    assert detail.outcome.tolist() == [Outcome.DUPLICATE, Outcome.MATCHED]
    assert detail.partner.tolist() == [0, 0]


@both_rules
def test_a_false_detection_after_full_recall_shows_in_the_counts_alone(rules):
    """https://github.com/dmlc/gluon-cv/issues/1161"""
    score = scored(rules, *cats([BOX], [(BOX, 0.9), (ELSEWHERE, 0.1)]))
    assert score.per_class["cat"] == {"ap": 1, "tp": 1, "fp": 1, "truths": 1}


@pytest.mark.parametrize(("hits", "levels"), [(3, 3), (5, 6), (6, 6), (7, 7), (10, 11)])
def test_precision_is_zero_past_the_last_recall_and_levels_are_the_kits_floats(hits, levels):
    """https://github.com/ultralytics/yolov5/pull/7714, https://github.com/scikit-learn/scikit-learn/pull/9091"""
    boxes = [[20 * k, 0, 20 * k + 9, 9] for k in range(10)]
    both = cats(boxes, [(box, 0.9) for box in boxes[:hits]])
    assert scored("voc2007", *both).metrics["map"] == pytest.approx(levels / 11)
    assert scored("voc2010", *both).metrics["map"] == pytest.approx(hits / 10)
