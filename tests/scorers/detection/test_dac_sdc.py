"""The scorers against the contest's procedure, done the slow way: loops, sets of pixels and the whole canvas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.detection import Boxes, Detections, DetectionTruth, Outcome
from wattmark.ranking.sampling import Sample
from wattmark.scorers.detection.dac_sdc import mask_iou, rasterise, score_boxes, score_mean_iou

CLASSES = tuple("abcdefghij")
boxes = st.builds(lambda x, y, w, h: (x, y, x + w, y + h), *[st.integers(0, 2)] * 2, *[st.integers(2, 5)] * 2)
objects = st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0, 6, 7]), boxes), max_size=25)
vertices = st.floats(-40, 60) | st.floats(2950, 3050)
polygons = st.lists(st.tuples(vertices, vertices), min_size=1, max_size=6).map(lambda points: list(sum(points, ())))


def columns(rows):
    image, label = (np.array([row[index] for row in rows], dtype=np.intp) for index in (0, 1))
    return Boxes(image, label, np.array([row[2] for row in rows], dtype=float).reshape(-1, 4))


def scored(scorer, images, true, predicted, scores=None, **more):
    truth = DetectionTruth("test", tuple(map(str, range(images))), CLASSES, columns(true), **more)
    scores = np.ones(len(predicted)) if scores is None else np.array(scores)
    return scorer(truth, Detections(CLASSES, columns(predicted), scores))


def pixel_iou(*pair):
    a, b = ({(x, y) for x in range(x1, x2 + 1) for y in range(y1, y2 + 1)} for x1, y1, x2, y2 in pair)
    return len(a & b) / len(a | b)


@given(st.lists(st.tuples(boxes, st.none() | boxes), min_size=1, max_size=8))
def test_mean_iou_counts_pixels(pairs):
    true = [(image, 0, box) for image, (box, _) in enumerate(pairs)]
    predicted = [(image, 0, box) for image, (_, box) in enumerate(pairs) if box]
    expected = sum(pixel_iou(a, b) for a, b in pairs if b) / len(pairs)
    assert scored(score_mean_iou, len(pairs), true, predicted).metrics["iou"] == pytest.approx(expected)


def test_the_top_scoring_box_counts_and_the_first_among_equals():
    hit, miss = (0, 0, (0, 0, 9, 9)), (0, 0, (50, 50, 59, 59))
    assert scored(score_mean_iou, 1, [hit], [miss, hit, miss], [0.1, 0.9, 0.9]).metrics["iou"] == 1


def test_frames_of_one_video_are_resampled_together():
    true = [(image, 0, (0, 0, 9, 9)) for image in range(3)]
    resampler = scored(score_mean_iou, 3, true, true[:2], sequences=("a", "b", "b")).resampler("iou")
    assert resampler.without_each(Sample.of(resampler.units).part).tolist() == [1 / 2, 1]


@given(objects, objects)
def test_f1_matches_greedily_in_the_order_of_the_truth(true, predicted):
    unused = [row for row in predicted if row[1] < 7]
    counted, hits = [row for row in true if row[1] < 7], 0
    whole = len(unused) + len(counted)
    for *group, box in counted:
        best = max((row for row in unused if list(row[:2]) == group), key=lambda r: pixel_iou(box, r[2]), default=None)
        if best and pixel_iou(box, best[2]) > 0.5:
            unused.remove(best)
            hits += 1

    score = scored(score_boxes, 2, true, predicted)
    assert score.metrics["f1"] == (2 * hits / whole if whole else None)
    assert sum(row["fp"] for row in score.per_class.values()) == len(unused)
    assert (score.explain().outcome == Outcome.MATCHED).sum() == hits
    second = scored(score_boxes, 2, *([row for row in rows if row[0] == 1] for rows in (true, predicted))).metrics
    for key in (key for key in ("f1", "precision", "recall") if second[key]):
        assert score.resampler(key).without_each(np.arange(2))[0] == pytest.approx(second[key])


@given(polygons, polygons)
def test_masks_on_patches_equal_masks_on_the_whole_canvas(first, second):
    cv2 = pytest.importorskip("cv2")
    a, b = (
        cv2.fillPoly(np.zeros((3000, 3000), np.uint8), [np.array(polygon).astype(np.int32).reshape(-1, 2)], 1)
        for polygon in (first, second)
    )
    assert rasterise([first]).area == np.count_nonzero(a)
    expected = np.count_nonzero(a & b) / max(np.count_nonzero(a | b), 1)
    assert mask_iou(rasterise([first]), rasterise([second])) == expected
