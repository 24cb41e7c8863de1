"""Results that number their images or classes otherwise are stopped, and a weak model's are not."""

import json
import random
from dataclasses import replace

import pytest

from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import write
from wattmark.core.detection import Found
from wattmark.core.errors import NumberingError
from wattmark.core.rules import ReadOptions
from wattmark.core.tasks import Answers
from wattmark.datasets.detection.pairing import from_answers
from wattmark.datasets.detection.reader import read_truth


def box(at):
    return [5 + at % 8 * 30, 5 + at // 8 * 20, 20, 15]


@pytest.fixture
def files(tmp_path):
    """An image for each of the objects' categories, with a detection on each object."""

    def write_both(categories, objects, found, *, stems=None, image_ids=None, **more):
        images = [{"id": at + 1, "file_name": f"{stems[at] if stems else f'p{at}'}.jpg"} for at in range(len(objects))]
        truth = {
            "images": images,
            "categories": [{"id": key, "name": f"kind{key:02}"} for key in categories],
            "annotations": [
                {"image_id": at + 1, "category_id": key, "bbox": box(at)} for at, key in enumerate(objects)
            ],
        }
        results = [
            {"image_id": image_ids[at] if image_ids else at + 1, "category_id": key, "bbox": box(at), "score": 0.9}
            | {name: values[at] for name, values in more.items()}
            for at, key in enumerate(found)
        ]
        return write(tmp_path / "truth.json", truth), write(tmp_path / "found.json", results)

    return write_both


@pytest.mark.parametrize(
    ("categories", "objects", "found"),
    [
        ([1], [1], [0]),
        ([1, 2, 3], [1, 2, 3], [0, 1, 2]),
        ([0, 1, 2], [0, 1, 2], [1, 2, 3]),
        ([1, 3, 5, 7, 9], [1] * 30 + [5, 9] * 3, [1] * 30 + [3, 5] * 3),
        ([1, 2, 3, 4, 5], [1, 2, 3, 4, 5] * 6, [1, 4, 3, 2, 5] * 6),
    ],
)
def test_a_numbering_of_classes_that_clearly_fits_better_stops_the_score(
    refusal, score, files, categories, objects, found
):
    paths = files(categories, objects, found)
    assert "--results-class-names" in refusal(*paths)
    assert "The numbering is wrong" in str(score(*paths, "--results-format", "coco-ids")["warnings"])


def test_classes_that_the_records_name_go_by_name(score, files):
    paths = files([1, 2], [1, 2], [2, 1], category_name=["kind01", "kind02"])
    assert score(*paths)["metrics"]["map"] == 1


@pytest.mark.parametrize("classes", [2, 3, 10, 80])
@pytest.mark.parametrize("boxes", [4, 40])
def test_a_model_that_guesses_or_knows_one_class_is_scored(score, files, classes, boxes):
    chance, categories = random.Random(0), range(1, classes + 1)
    for _ in range(3):
        objects = chance.choices(categories, k=boxes)
        assert score(*files(categories, objects, chance.choices(categories, k=boxes)))["metrics"]["map"] < 1
    assert score(*files(categories, [2] * boxes, [1] * boxes))["metrics"]["map"] == 0


def test_four_boxes_of_the_wrong_class_do_not_refuse_a_weak_models_predictions(score, tmp_path):
    objects = [("a", "cat", (16, 16, 48, 64)), ("b", "traffic light", (16, 16, 48, 64))]
    objects += [(image, name, (128, 32, 160, 96)) for image, name, _ in objects]
    found = [
        {"image_id": image, "category_id": 2 - layouts.CLASSES.index(name), "bbox": layouts.xywh(xyxy), "score": 0.3}
        for image, name, xyxy in objects
    ]
    paths = layouts.yolo(tmp_path / "truth", objects), write(tmp_path / "predictions.json", found)
    assert score(*paths)["metrics"]["map"] == 0


@pytest.mark.parametrize("stems", [[1, 10, 11, 12, 2, 3, 4, 5, 6, 7, 8, 9], range(101, 113)])
def test_ids_that_are_the_files_names_are_noticed(refusal, score, files, stems):
    paths = files([1], [1] * 12, [1] * 12, stems=[f"{stem:04}" for stem in stems], image_ids=stems)
    assert "--results-format coco-stems" in refusal(*paths)
    assert score(*paths, "--results-format", "coco-stems")["metrics"]["map"] == 1
    # The same images with the truth's own ids.
    assert score(*files([1], [1] * 12, [1] * 12, stems=stems))["metrics"]["map"] == 1


def test_file_names_that_the_truth_lacks_leave_it_to_the_ids(score, files):
    assert score(*files([1], [1, 1], [1, 1], file_name=["x.jpg", "y.jpg"]))["metrics"]["map"] == 1


def test_a_runs_numbered_answers_are_checked_too(files, tmp_path):
    truth = read_truth(files([1, 2, 3], [1, 2, 3], [])[0], ReadOptions())
    answers = {f"p{at}": [Found((5 + 30 * at, 5, 25 + 30 * at, 20), 0.9, at)] for at in range(3)}
    with pytest.raises(NumberingError, match="if 0 is kind01"):
        from_answers(truth, [Answers(answers, {})])
    named = replace(truth, names_file=write(tmp_path / "names.txt", "kind01\nkind02\nkind03\n"))
    assert from_answers(named, [Answers(answers, {})]).boxes.label.tolist() == [0, 1, 2]


def test_quoted_ids_that_are_the_files_names_are_noticed(refusal, score, files):
    paths = files([1], [1] * 9, [1] * 9, stems=[f"0{stem}" for stem in "987654321"], image_ids=list("987654321"))
    assert "--results-format coco-stems" in refusal(*paths)
    assert score(*paths, "--results-format", "coco-stems")["metrics"]["map"] == 1


def test_ids_that_count_the_files_in_the_order_of_their_names_are_noticed(refusal, files):
    paths = files([1], [1] * 8, [1] * 8, stems=list("hgfedcba"), image_ids=range(8, 0, -1))
    assert "8 would if image_id were the image's place by name, from 1" in refusal(*paths)


def test_ids_that_count_the_images_as_the_file_lists_them_are_noticed(refusal, files):
    truth, found = files([1], [1] * 8, [1] * 8, image_ids=range(8, 0, -1))
    document = json.loads(truth.read_text())
    truth.write_text(json.dumps(document | {"images": document["images"][::-1]}))
    assert "8 would if image_id were the image's place in the file, from 1" in refusal(truth, found)
