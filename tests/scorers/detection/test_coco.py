import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scorers.detection.scenes import random_scene, scene, scored
from wattmark.core.detection import Outcome

BOX, ELSEWHERE = [0, 0, 10, 10], [50, 50, 60, 60]


def pycocotools(truth, detections):
    coco, cocoeval = pytest.importorskip("pycocotools.coco"), pytest.importorskip("pycocotools.cocoeval")

    def records(boxes):
        bbox = np.hstack([boxes.xyxy[:, :2], boxes.wh]).tolist()
        rows = zip(boxes.image.tolist(), boxes.label.tolist(), bbox, strict=True)
        return [{"image_id": image, "category_id": label, "bbox": box} for image, label, box in rows]

    labels = coco.COCO()
    labels.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(truth.images))],
        "categories": [{"id": label} for label in range(len(truth.classes))],
        "annotations": [
            {**record, "id": row + 1, "area": truth.area[row], "iscrowd": int(truth.crowd[row])}
            for row, record in enumerate(records(truth.boxes))
        ],
    }
    labels.createIndex()
    results = [{**record, "score": detections.score[row]} for row, record in enumerate(records(detections.boxes))]
    evaluation = cocoeval.COCOeval(labels, labels.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def expected(values):
    return pytest.approx([None if value == -1 else value for value in values], abs=1e-12)


def check_against_pycocotools(seed):
    truth, detections = random_scene(seed)
    official, score = pycocotools(truth, detections), scored("coco", truth, detections)

    assert list(score.metrics.values()) == expected(official.stats)
    precision = official.eval["precision"][:, :, :, 0, -1]
    assert [row["ap"] for row in score.per_class.values()] == expected(precision.mean(axis=(0, 1)))
    assert [row["ap50"] for row in score.per_class.values()] == expected(precision[0].mean(axis=0))

    detail = score.explain()
    judged = {}
    for image in filter(None, official.evalImgs):
        if image["aRng"] == [0, 1e10]:
            judged |= zip(image["dtIds"], zip(image["dtMatches"][0], image["dtIgnore"][0], strict=True), strict=True)
    for row, (outcome, partner) in enumerate(zip(detail.outcome, detail.partner, strict=True)):
        match, ignored = judged.get(row + 1, (0, True))
        assert (outcome == Outcome.IGNORED) == ignored
        assert (partner + 1 if outcome in (Outcome.MATCHED, Outcome.IGNORED) else 0) == match


@settings(max_examples=120)
@given(st.integers(0, 2**32))
def test_agrees_with_pycocotools_with_ties_crowds_and_empty_images(seed):
    check_against_pycocotools(seed)


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_pycocotools_when_two_cores_share_the_classes(seed, may_fork, monkeypatch):
    monkeypatch.setattr("wattmark.scorers.detection.coco.TWO_CORES_FROM", 1)
    check_against_pycocotools(seed)


def test_matches_carry_over_from_one_chunk_of_pairs_to_the_next(monkeypatch):
    monkeypatch.setattr("wattmark.scorers.overlap.same_group_pairs.__defaults__", (7,))
    monkeypatch.setattr("wattmark.scorers.detection.greedy.PAIRS_A_MATCH", 5)
    for seed in range(8):
        truth, detections = random_scene(seed)
        assert list(scored("coco", truth, detections).metrics.values()) == expected(
            pycocotools(truth, detections).stats
        )


def test_a_perfect_result_scores_exactly_one_including_the_first_annotation():
    """https://github.com/cocodataset/cocoapi/issues/507"""
    objects = [(0, "cat", BOX), (0, "cat", ELSEWHERE)]
    metrics = scored("coco", *scene(objects, [(*row, 0.9) for row in objects])).metrics
    assert (metrics["ap"], metrics["ar1"], metrics["ar100"], metrics["ap_large"]) == (1, 0.5, 1, None)


def test_no_results_score_zero_wherever_there_is_truth():
    """https://github.com/cocodataset/cocoapi/issues/450"""
    metrics = scored("coco", *scene([(0, "cat", BOX)], [])).metrics
    assert metrics == {key: None if key.endswith(("medium", "large")) else 0 for key in metrics}


def test_the_headline_keeps_a_hundred_detections_of_each_image_and_class():
    """https://github.com/ppwwyyxx/cocoapi/pull/33"""

    def ap(false_cats, false_dogs):
        found = [(0, "cat", ELSEWHERE, 0.9)] * false_cats + [(0, "dog", ELSEWHERE, 0.9)] * false_dogs
        both = scene([(0, "cat", BOX)], [*found, (0, "cat", BOX, 0.1)], classes=("cat", "dog"))
        return scored("coco", *both).metrics["ap"]

    assert ap(99, 200) == pytest.approx(1 / 100)
    assert ap(100, 0) == 0


def test_outcomes_and_counts_are_those_at_iou_one_half():
    crowd, inside = [100, 100, 200, 200], [110, 110, 120, 120]
    found = [(0, "cat", box, score) for box, score in [(BOX, 0.5), ([0, 0, 10, 6], 0.9), (inside, 0.8), (inside, 0.7)]]
    both = scene([(0, "cat", BOX), (0, "cat", crowd)], [*found, (0, "cat", ELSEWHERE, 1)], crowd=[False, True])
    score = scored("coco", *both)
    detail = score.explain()

    names = [Outcome(outcome).name for outcome in detail.outcome]
    assert names == ["DUPLICATE", "MATCHED", "IGNORED", "IGNORED", "UNMATCHED"]
    assert detail.partner.tolist() == [0, 0, 1, 1, -1]
    assert detail.counted.tolist() == [True, False]
    # IoU 0.6 passes three levels in second place; at the other seven the exact box is true in third place.
    ap = pytest.approx((3 / 2 + 7 / 3) / 10)
    assert score.per_class["cat"] == {"ap": ap, "ap50": 0.5, "tp": 1, "fp": 2, "truths": 1}


def test_a_difficult_object_is_an_ordinary_one():
    assert scored("coco", *scene([(0, "cat", BOX)], [], difficult=[True])).metrics["ap"] == 0
