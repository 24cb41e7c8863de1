from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scorers.detection.scenes import random_scene, scene, scored
from wattmark.scorers.detection.diagnosis import Mark, Slice
from wattmark.scorers.detection.examination import ERROR_KINDS, Examination


def box(x, side=20):
    return [x, 1, x + side, 1 + side]


@pytest.fixture
def detail():
    objects = [
        (0, "cat", box(1)),
        (1, "cat", box(1)),
        (1, "cat", box(100)),
        (1, "dog", box(200, 40)),
        (1, "dog", box(300, 40)),
        (2, "dog", box(1, 300)),
        (1, "dog", box(600)),
    ]
    found = [
        (0, "cat", box(1), 0.9),
        (0, "cat", box(2), 0.8),  # duplicate
        (1, "dog", box(1), 0.8),  # wrong class
        (1, "dog", box(2), 0.7),  # wrong class again, on the same cat
        (1, "cat", box(112), 0.7),  # poorly placed: IoU 9 / 33
        (1, "dog", box(500), 0.7),  # background
        (1, "dog", box(600), 0.7),  # on the difficult dog
        (1, "dog", box(200, 40), 0.6),
        (2, "dog", box(1, 300), 0.5),
        (2, "cat", box(900), 0.1),  # below the best cut
    ]
    both = scene(objects, found, images=3, classes=("cat", "dog", "emu"), difficult=[False] * 6 + [True], origin=1)
    return scored("voc2010", *both).explain()


def test_errors_and_confusion_worked_by_hand(detail):
    examined = Examination(detail)
    assert examined.min_score == 0.5
    assert examined.errors() == {"wrong class": 2, "poor localisation": 1, "duplicate": 1, "background": 1, "missed": 1}
    assert list(examined.errors()) == list(ERROR_KINDS)
    diagnosis = examined.diagnosis(3)
    assert diagnosis.confusion.names == ("cat", "dog", "background")
    assert diagnosis.confusion.counts.tolist() == [[1, 1, 1], [0, 2, 1], [2, 2, 0]]


def test_recall_by_size_and_category(detail):
    diagnosis = Examination(detail).diagnosis(3)
    assert diagnosis.by_category == (Slice("cat", 3, 1 / 3), Slice("dog", 3, 2 / 3))
    sizes = Slice("16 to 32 px", 3, 1 / 3), Slice("32 to 64 px", 2, 0.5), Slice("256 px or more", 1, 1)
    assert diagnosis.by_size == sizes


def test_the_worst_images_come_first_with_their_boxes_counted_from_zero(detail):
    worst, second = Examination(detail).diagnosis(3).worst
    assert (worst.image, worst.summary) == (1, "3 not found, 4 false")
    assert [mark.correct for mark in worst.truths] == [False, False, True, False, None]
    assert second.predictions == (Mark((0, 0, 20, 20), "cat", True, 0.9), Mark((1, 0, 21, 20), "cat", False, 0.8))
    assert Examination(detail).diagnosis(1).worst == (worst,)


def test_nothing_is_cut_under_rules_that_read_no_score(detail):
    examined = Examination(replace(detail, curves={}))
    assert (examined.min_score, examined.errors()["background"]) == (None, 2)


@pytest.mark.parametrize("objects", [[], [(0, "cat", box(1))]])
def test_without_detections_every_object_is_missed(objects):
    examined = Examination(scored("coco", *scene(objects, [])).explain())
    assert examined.errors() == dict.fromkeys(ERROR_KINDS, 0) | {"missed": len(objects)}
    diagnosis = examined.diagnosis(3)
    assert diagnosis.confusion.counts.sum() == len(diagnosis.worst) == len(objects)


@given(st.integers(0, 2**32), st.sampled_from(["voc2007", "coco", "tdcb"]))
def test_the_counts_are_those_of_scoring_the_detections_above_the_cut(seed, rules):
    truth, detections = random_scene(seed, ("cyclist", "pedestrian"))
    examined = Examination(scored(rules, truth, detections).explain())
    kept, boxes = detections.score >= (examined.min_score or 0), detections.boxes
    boxes = replace(boxes, **{name: getattr(boxes, name)[kept] for name in ("image", "label", "xyxy", "wh")})
    per_class = scored(rules, truth, replace(detections, boxes=boxes, score=detections.score[kept])).per_class

    diagnosis = examined.diagnosis(3)
    counts = diagnosis.confusion.counts
    for k, name in enumerate(diagnosis.confusion.names[:-1]):
        row = per_class[name]
        assert (counts[k, k], counts[:, k].sum(), counts[k].sum()) == (row["tp"], row["tp"] + row["fp"], row["truths"])
    assert sum(examined.errors().values()) - examined.errors()["missed"] == sum(row["fp"] for row in per_class.values())
