import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wattmark
from tests.scorers.detection.scenes import random_scene, scored
from wattmark.core.errors import InputError

BOX, HALF, ELSEWHERE, NAN = [0, 0, 9, 9], [0, 0, 9, 4], [50, 50, 59, 59], [np.nan] * 4
CAT = {"xyxy": [BOX], "label": ["cat"]}
DRONE, ROAD = "dac-sdc-2019-gpu", "dac-sdc-2023-gpu"


def by_image(images, boxes, classes, **columns):
    columns |= {"xywh": np.hstack([boxes.xyxy[:, :2], boxes.wh]), "label": np.array(classes)[boxes.label]}
    return [{key: column[boxes.image == image] for key, column in columns.items()} for image in range(images)]


@pytest.mark.parametrize("rules", ["voc2007", "voc2010", "coco", "tdcb"])
@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_a_dict_an_image_scores_as_the_columns_do(rules, seed):
    truth, found = random_scene(seed, ("cyclist", "pedestrian"), ties=False)
    flags = {key: getattr(truth, key) for key in ("difficult", "crowd", "area", "occluded_percent")}
    labels = by_image(len(truth.images), truth.boxes, truth.classes, **flags)
    answers = by_image(len(truth.images), found.boxes, found.classes, score=found.score)
    assert wattmark.score(rules, labels, answers).metrics == pytest.approx(scored(rules, truth, found).metrics)


@pytest.mark.parametrize(
    "answers",
    [
        [{"xyxy": [ELSEWHERE, BOX], "label": [3, 3], "score": [0.9, 0.5]}, {}],
        [{"boxes": np.float32([ELSEWHERE, BOX]), "labels": np.float32([3, 3]), "scores": np.float32([2, 1])}, []],
        [[{"xyxy": ELSEWHERE, "label": "3", "score": 0.9}, {"xyxy": BOX, "label": np.int64(3), "score": 0.5}], []],
        {1: {"xyxy": np.empty((0, 4))}, 0: {"xywh": [[50, 50, 9, 9], [0, 0, 9, 9]], "score": [0.9, 0.5]}},
    ],
    ids=["columns", "torchvision", "a detector's answers", "by name, without labels"],
)
def test_each_way_of_writing_detections_gives_the_value_worked_by_hand(answers):
    score = wattmark.score("voc2010", [{"xyxy": BOX, "label": 3}, {"xyxy": [BOX], "label": [3]}], answers)
    assert score.per_class == {"3": {"ap": 0.25, "tp": 1, "fp": 1, "truths": 2}}
    assert score.warnings == ()


def test_tensors_are_arrays():
    torch = pytest.importorskip("torch")
    boxes, labels = torch.tensor([BOX], dtype=torch.float32), torch.tensor([1])
    truth, answer = {"boxes": boxes, "labels": labels}, {"boxes": boxes, "labels": labels, "scores": torch.ones(1)}
    assert wattmark.score("coco", [truth], [answer]).metrics["ap"] == 1


def test_the_threshold_is_chosen_only_where_the_rules_allow():
    both = [CAT], [{"xyxy": HALF, "label": "cat", "score": 1}]
    assert [wattmark.score("voc2007", *both, iou=iou).metrics["map"] for iou in (0.5, 0.6)] == [1, 0]
    with pytest.raises(InputError, match="its own overlap"):
        wattmark.score("coco", *both, iou=0.6)
    with pytest.raises(InputError, match="fraction"):
        wattmark.score("voc2007", *both, iou=50)


@pytest.mark.parametrize("iou", [0, -0.5, 50, float("nan")])
def test_a_threshold_that_is_no_fraction_is_refused(iou):
    with pytest.raises(InputError, match="fraction"):
        wattmark.score("voc2007", [[0, 0, 9, 9]], [[]], iou=iou)


def test_torchvisions_targets_are_taken_as_they_are():
    target = {"boxes": [[0, 0, 9, 9]], "labels": [1], "image_id": 7, "area": [2000], "iscrowd": [0], "masks": [[[1]]]}
    metrics = wattmark.score("coco", [target], [{"boxes": [[0, 0, 9, 9]], "labels": [1], "scores": [0.5]}]).metrics
    assert (metrics["ap_small"], metrics["ap_medium"]) == (None, 1)


def test_left_out_images_unknown_classes_and_inverted_boxes_draw_warnings():
    answer = {"xyxy": [BOX, BOX, [30, 30, 9, 9]], "label": ["cat", "Cat", "cat"], "score": [3, 2, 1]}
    score = wattmark.score("voc2010", {"a": CAT, "b": CAT}, {"a": answer})
    assert score.metrics == {"map": 0.5}
    for warning, words in zip(score.warnings, ["1 image left out", "xywh", "did you mean 'cat'"], strict=True):
        assert words in warning


def test_drone_rules_take_one_row_an_image():
    score = wattmark.score(DRONE, np.array([BOX] * 3), np.array([BOX, HALF, NAN]))
    assert score.metrics == {"iou": 0.5, "total": None}
    assert "1 image left out" in score.warnings[0]
    several = [{"xyxy": [HALF, BOX], "score": [0.9, 0.1], "label": ["x", "y"]}]
    assert wattmark.score(DRONE, [CAT], several).metrics["iou"] == 0.5


def test_road_rules_take_types_by_number_or_name_and_polygons():
    pytest.importorskip("cv2")
    truth = [[{"xyxy": BOX, "label": 3}, {"polygons": [[0, 0, 9, 0, 9, 9, 0, 9]], "label": 10}]]
    lane = {"polygons": [np.array([0, 0, 9, 0, 9, 4, 0, 4])], "label": "crosswalk"}
    answers = [[{"xyxy": BOX, "label": "pedestrian"}, {"xyxy": BOX, "label": 1}, lane]]
    expected = {"precision": 0.5, "recall": 1, "f1": 2 / 3, "miou": 0.5, "total": None}
    assert wattmark.score("dac-sdc-2024-gpu", truth, answers).metrics == pytest.approx(expected)


SQUARE, WIDE = [0, 0, 10, 10], [0, 0, 40, 10]


def test_got10k_pools_visible_frames_after_the_first_over_repetitions():
    video = {"xywh": [SQUARE] * 3, "visible": [1, 1, 0], "image_wh": (20, 20), "object_class": "cat"}
    answers = {"a": {"xywh": [[SQUARE] * 3, [SQUARE, WIDE, NAN]], "seconds": [[0.1] * 3, [0.4] * 3]}}
    metrics = wattmark.score("got10k", {"a": video}, answers).metrics
    # The wide box is bounded by the image to 20 x 10.
    assert [metrics[key] for key in ("ao", "mao", "fps")] == pytest.approx([0.75, 0.75, 4])


def test_otb_takes_bare_arrays_and_a_left_out_sequence_is_missed_after_its_first_frame():
    boxes = np.array([SQUARE] * 4)
    assert wattmark.score("otb", [boxes], [boxes]).metrics["auc"] == pytest.approx(20 / 21)
    score = wattmark.score("otb", {"a": boxes, "b": boxes}, {"a": boxes})
    assert score.metrics["precision"] == pytest.approx((1 + 1 / 4) / 2)
    assert "miss" in score.warnings[0]


def test_navigation_scores_each_output_on_the_frames_that_have_its_label():
    truth = {"steering": [np.nan, -0.5, 0.5, np.nan], "collision": [1, np.nan, 0, 1]}
    metrics = wattmark.score(
        "dronet", truth, {"steering": [9, -0.25, 0.25, 9], "collision": [0.9, 0, 0.1, 0.2]}
    ).metrics
    expected = {"eva": 0.75, "rmse": 0.25, "accuracy": 2 / 3, "precision": 1, "recall": 0.5, "f1": 2 / 3}
    assert metrics == pytest.approx(expected)
    assert wattmark.score("dronet", {"collision": [1]}, {"collision": [1]}).metrics["eva"] is None


@pytest.mark.parametrize(
    ("rules", "truth", "predictions", "words"),
    [
        ("coco", [], [], "holds no image"),
        ("coco", [CAT], "results", "so give the results in memory too"),
        ("coco", CAT, CAT, "columns of one image"),
        ("coco", [CAT, CAT], [{}], "2 images and the predictions 1"),
        ("coco", {"a": CAT}, {"b": {}}, "truth lacks: b"),
        ("coco", {1: CAT, "1": CAT}, {}, "read the same"),
        ("coco", [CAT], [CAT], "needs a score"),
        ("coco", [CAT], [CAT | {"score": [np.nan]}], r"image 0, score: holds nan at \[0\]"),
        ("coco", [CAT], [CAT | {"score": [1, 2]}], r"shape \(2,\); expected 1"),
        ("coco", [CAT], [np.ones((2, 5))], r"shape \(2, 5\); expected N x 4"),
        ("coco", [CAT], [{"xyxy": [BOX, [1]]}], "not an array of numbers"),
        ("coco", [CAT], [[{"xyxy": BOX, "score": 1}, {"xyxy": BOX}]], "object 1 has no score"),
        ("coco", [CAT | {"dificult": [1]}], [{}], "did you mean 'difficult'"),
        ("coco", [CAT | {"crowd": [2]}], [{}], "true or false"),
        ("coco", [CAT | {"xywh": [BOX]}], [{}], "either xyxy or xywh"),
        ("coco", [CAT | {"label": [0.5]}], [{}], "whole number"),
        ("coco", [CAT | {"label": ["a", "b"]}], [{}], "label: has shape"),
        ("coco", [{"xyxy": [30, 30, 9, 9]}], [{}], "ends before it starts"),
        ("coco", [CAT, CAT | {"label": "dog"}], [{"xyxy": BOX, "score": 1}, {}], "no label"),
        ("coco", [[{"polygons": [BOX]}]], [{}], "score boxes"),
        ("coco", [NAN, NAN], [{}, {}], "2 problems"),
        (DRONE, [[BOX, BOX]], [BOX], "exactly one"),
        (ROAD, [CAT], [{}], "types 1 to 10"),
        (ROAD, [BOX], [{}], "needs a label"),
        (ROAD, [{"xyxy": BOX, "label": 8, "polygons": 5}], [{}], "polygons: expected"),
        ("got10k", [[SQUARE]], [[SQUARE]], "image_wh"),
        ("got10k", [{"xywh": [SQUARE], "image_wh": (0, 0)}], [[SQUARE]], "above 0"),
        ("otb", [[SQUARE] * 3], [[SQUARE] * 2], r"shape \(2, 4\); expected N x 3 x 4"),
        ("otb", [[SQUARE]], [[]], "holds no box"),
        ("otb", [[NAN, SQUARE]], [[SQUARE] * 2], "first frame"),
        ("otb", [{"xywh": [SQUARE], "visible": [0]}], [[SQUARE]], "visible in no frame"),
        ("dronet", [0.1], [0.1], "give a dict"),
        ("dronet", {}, {}, "no steering or collision label"),
        ("dronet", {"steering": [0, 1]}, {"steering": [0]}, "expected 2"),
        ("dronet", {"collision": [0.5]}, {"collision": [1]}, "0 or 1"),
        ("dronet", {"collision": [1]}, {"collision": [-11.7]}, "a probability"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_cause(rules, truth, predictions, words):
    with pytest.raises(InputError, match=words):
        wattmark.score(rules, truth, predictions)


def test_tensors_from_a_training_loop_score():
    torch = pytest.importorskip("torch")
    truth = [{"boxes": torch.tensor([[0, 0, 16, 16], [32, 32, 48, 48]]), "labels": torch.tensor([1, 1])}]
    found = torch.tensor([[0, 0, 16, 16, 0.5, 1]], dtype=torch.bfloat16, requires_grad=True)
    assert wattmark.score("voc2010", truth, [found]).metrics["map"] == 0.5
