import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scorers.detection.scenes import random_scene, scene, scored
from wattmark.core.detection import Outcome

TALL, ELSEWHERE = [0, 0, 40, 100], [500, 0, 540, 100]
CLASSES = ("cyclist", "pedestrian", "unlabeled")


def overlaps(found, other):
    """IoU, and the share of the detection that is covered."""
    width, height = (max(0, min(found[k + 2], other[k + 2]) - max(found[k], other[k])) for k in (0, 1))
    own, theirs = ((box[2] - box[0]) * (box[3] - box[1]) for box in (found, other))
    return width * height / (own + theirs - width * height), width * height / own


def protocol_as_a_loop(truth, detections, level, mode):
    objects, found = truth.boxes, detections.boxes
    least, barred = {"easy": (60, (10, 40, 80)), "moderate": (45, (40, 80)), "hard": (30, (80,))}[level]
    free, ignore = [], []
    for row in range(len(objects)):
        name, height, tag = truth.classes[objects.label[row]], objects.sizes[row, 1], truth.occluded_percent[row]
        if name == "cyclist" and height >= least and tag not in barred:
            free.append(row)
        elif name == "cyclist" or height < 30 or tag == 80 or (name == "pedestrian" and mode == "ignore"):
            ignore.append(row)
    truths = len(free)
    if not truths:
        return None

    true, judged, recorded = 0, 0, []
    for row in sorted(np.flatnonzero(found.label == 0), key=lambda row: (-detections.score[row], found.image[row])):
        here = np.flatnonzero(objects.image == found.image[row])
        overlap = {other: overlaps(found.xyxy[row], objects.xyxy[other]) for other in here}
        offers = [(overlap[other][0], other) for other in here if other in free and overlap[other][0] >= 0.5]
        if offers:
            free.remove(max(offers)[1])
            true += 1
        elif any(overlap[other][1] >= 0.5 for other in here if other in ignore):
            continue
        judged += 1
        if len(recorded) < 11 and true / truths >= len(recorded) * 0.1:
            recorded.append(true / judged)
    return sum(recorded) / 11


@given(st.integers(0, 2**32))
def test_agrees_with_the_protocol_written_as_a_loop(seed):
    truth, detections = random_scene(seed, CLASSES)
    expected = {
        f"ap_{level}_{mode}": protocol_as_a_loop(truth, detections, level, mode)
        for level in ("easy", "moderate", "hard")
        for mode in ("ignore", "discard")
    }
    assert scored("tdcb", truth, detections).metrics == pytest.approx(expected, abs=1e-12)


def test_each_detection_fills_at_most_one_recall_level():
    found = [(0, "cyclist", TALL, 0.9), (0, "cyclist", ELSEWHERE, 0.5)]
    score = scored("tdcb", *scene([(0, "cyclist", TALL)], found, classes=CLASSES))
    assert score.per_class == {"cyclist": {"ap": pytest.approx((1 + 1 / 2) / 11), "tp": 1, "fp": 1, "truths": 1}}


def test_a_pedestrian_absorbs_a_detection_only_in_the_ignore_mode_and_other_classes_are_not_scored():
    objects = [(0, "Cyclist", TALL), (0, "Pedestrian", ELSEWHERE)]
    found = [(0, "Cyclist", ELSEWHERE, 0.9), (0, "Cyclist", TALL, 0.5), (0, "Pedestrian", TALL, 1)]
    score = scored("tdcb", *scene(objects, found, classes=("Pedestrian", "Cyclist")))
    assert score.metrics["ap_easy_ignore"] == pytest.approx(1 / 11)
    assert score.metrics["ap_easy_discard"] == pytest.approx((0 + 1 / 2) / 11)
    assert score.explain().outcome.tolist() == [Outcome.IGNORED, Outcome.MATCHED, Outcome.IGNORED]


def test_no_detections_score_zero_and_a_level_without_cyclists_is_undefined():
    metrics = scored("tdcb", *scene([(0, "cyclist", [0, 0, 20, 45])], [], classes=CLASSES)).metrics
    assert list(metrics.values()) == [None, None, 0, 0, 0, 0]
