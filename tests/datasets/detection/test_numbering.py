"""What a class's number means, in result files and in a run."""

import pytest

from tests import lab
from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import MAP, OBJECTS, write

LIGHT = OBJECTS[1][2]
YOLO = ("--results-format", "yolo")


@pytest.fixture
def lights_only(tmp_path):
    """A dataset of cats and lights, whose test split shows no cat."""
    truth = layouts.voc(tmp_path / "truth", [("a", "traffic light", LIGHT), OBJECTS[2]])
    write(truth / "ImageSets/Main/test.txt", "a\n")
    return truth


def test_a_split_that_lacks_a_class_does_not_renumber_the_rest(refusal, score, lights_only, tmp_path):
    results = write(tmp_path / "found/a.txt", layouts.line(0, *layouts.fractions(LIGHT), 0.9)).parent
    assert "--results-class-names" in refusal(lights_only, results, *YOLO)
    names = write(tmp_path / "pets.names", "cat\ntraffic light\n")
    assert score(lights_only, results, *YOLO, "--results-class-names", names)["metrics"]["map"] == 0


def test_numbered_answers_need_names_and_the_record_can_be_scored_with_them(cli, score, lights_only, tmp_path):
    team, record = lab.detector(tmp_path / "team", answer=f"[dict(xyxy={LIGHT}, label=1)]"), tmp_path / "record"
    ran = cli("run", "voc2010", lights_only, team, "--out", record, "--meter", "estimate", "--json").json
    assert (ran["status"], "--class-names" in ran["detail"]) == ("invalid", True)
    for option in ("--class-names", "--results-class-names"):
        for names, ap in (("cat\ntraffic light\n", 1), ("traffic light\ncat\n", 0)):
            assert score(lights_only, record, option, write(tmp_path / "pets.names", names))["metrics"]["map"] == ap


def test_the_only_class_of_a_dataset_needs_no_list(score, tmp_path):
    truth = layouts.voc(tmp_path / "truth", [("a", "traffic light", LIGHT)])
    results = write(tmp_path / "found/a.txt", layouts.line(0, *layouts.fractions(LIGHT), 0.9)).parent
    assert score(truth, results, *YOLO)["metrics"]["map"] == 1


def test_roboflows_heading_is_no_class(score, tmp_path):
    document = layouts.coco_document()
    real = [{**category, "supercategory": "pets"} for category in document["categories"]]
    document["categories"] = [{"id": 0, "name": "pets", "supercategory": "none"}, *real]
    results = layouts.yolo_results(tmp_path / "found")
    (results / "classes.txt").unlink()
    found = score(write(tmp_path / "valid/_annotations.coco.json", document), results, *YOLO)
    assert found["metrics"]["map"] == pytest.approx(MAP)


@pytest.mark.parametrize("first", [0, 1])
def test_ids_may_count_from_0_or_1(score, tmp_path, first):
    dogs = [(image, layouts.CLASSES[1], LIGHT) for image in layouts.IMAGES]
    truth = layouts.yolo(tmp_path / "truth", dogs)
    write(truth / "data.yaml", "val: images/val\nnames: [cat, dog, bird]\n")
    found = [
        {"image_id": image, "category_id": first + 1, "bbox": layouts.xywh(box), "score": 1} for image, _, box in dogs
    ]
    assert score(truth, write(tmp_path / "predictions.json", found))["metrics"]["map"] == 1


def test_an_assumed_order_that_no_detection_bears_out_is_refused(refusal, tmp_path):
    truth = layouts.coco(tmp_path / "truth")
    results = layouts.yolo_results(tmp_path / "found")
    (results / "classes.txt").unlink()
    for file in results.iterdir():
        file.write_text("".join(f"{1 - int(line[0])}{line[1:]}\n" for line in file.read_text().splitlines()))
    assert "in another order" in refusal(truth, results, *YOLO)
