import math

import pytest

from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import FOUND, MAP, OBJECTS, RESULTS, TRUTHS, write

each_results = pytest.mark.parametrize("results", RESULTS)


@pytest.fixture
def voc(tmp_path):
    return layouts.voc(tmp_path / "truth")


def test_a_left_out_image_is_a_miss_and_is_counted(score, voc, tmp_path):
    results = layouts.text_results(tmp_path / "found")
    (results / "b.txt").unlink()
    found = score(voc, results, *RESULTS[layouts.text_results])
    # One cat of two is found first, and the light has lost its false detection.
    assert found["metrics"]["map"] == pytest.approx((1 / 2 + 1) / 2)
    assert any("leave out 1 of 3 images" in warning for warning in found["warnings"])


def test_an_unknown_image_names_file_and_line(refusal, voc, tmp_path):
    results = layouts.voc_results(tmp_path / "found", [*FOUND, ("z", "cat", (1, 1, 9, 9), 0.1)])
    assert "comp4_det_test_cat.txt, line 4: the truth has no image 'z'" in refusal(voc, results)


def test_an_unknown_image_id_names_its_record(refusal, tmp_path):
    records = [*layouts.coco_list(), {"image_id": 7, "category_id": 3, "bbox": [1, 1, 9, 9], "score": 0.1}]
    message = refusal(layouts.coco(tmp_path / "truth"), write(tmp_path / "found.json", records))
    assert "found.json, record 6: the truth has no image 7" in message


@each_results
@pytest.mark.parametrize("bad", [((1, 1, math.nan, 9), 0.5), ((1, 1, 9, 9), math.nan), ((1, 1, math.inf, 9), 0.5)])
def test_a_nan_names_file_and_record(refusal, voc, tmp_path, results, bad):
    message = refusal(voc, results(tmp_path / "found", [*FOUND, ("c", "cat", *bad)]), *RESULTS[results])
    assert str(tmp_path / "found") in message
    assert any(place in message for place in ("line 2", "line 4", "object 2", "annotation 6"))


@each_results
def test_cut_off_results_are_named(refusal, voc, tmp_path, results):
    file = max(results(tmp_path / "found").iterdir(), key=lambda path: path.stat().st_size)
    file.write_bytes(file.read_bytes()[:-9])
    assert file.name in refusal(voc, file.parent, *RESULTS[results])


@pytest.mark.parametrize(
    ("truth", "name"),
    [
        (layouts.voc, "Annotations/a.xml"),
        (layouts.coco, "annotations/instances_val2017.json"),
        (layouts.yolo, "labels/val/a.txt"),
        (layouts.cvat, "annotations.xml"),
        (layouts.text, "a.txt"),
        (layouts.tdcb, "labelData/test/tsinghuaDaimlerDataset/a_labelData.json"),
    ],
)
def test_cut_off_labels_are_named(refusal, tmp_path, truth, name):
    file = truth(tmp_path / "truth") / name
    file.write_bytes(file.read_bytes()[:-12])
    assert file.name in refusal(tmp_path / "truth", layouts.voc_results(tmp_path / "found"), *TRUTHS[truth])


def test_all_faults_are_reported_in_one_pass(refusal, voc, tmp_path):
    write(voc / "Annotations/a.xml", layouts.voc_xml([("cat", (1, 1, "wide", 9))]))
    write(voc / "Annotations/c.xml", "<annotation>")
    message = refusal(voc, layouts.voc_results(tmp_path / "found"))
    assert "a.xml, object 1: <xmax> is 'wide'" in message
    assert "c.xml, line 1" in message


def test_a_class_that_matches_nothing_is_reported_with_the_near_match(score, voc, tmp_path):
    misspelt = [(image, name.replace("cat", "Cat"), *rest) for image, name, *rest in FOUND]
    found = score(voc, layouts.text_results(tmp_path / "found", misspelt), *RESULTS[layouts.text_results])
    assert found["per_class"]["cat"]["ap"] == 0
    assert any("3 detections" in note and "'Cat' (did you mean 'cat'?)" in note for note in found["warnings"])


def test_nothing_is_remembered_of_an_earlier_dataset_in_the_same_place(score, voc, tmp_path):
    results = layouts.voc_results(tmp_path / "found")
    assert score(voc, results)["metrics"]["map"] == pytest.approx(MAP)
    layouts.voc(voc, OBJECTS[:1])
    assert score(voc, results)["metrics"]["map"] == 1


@pytest.mark.parametrize("results", [layouts.text_results, layouts.yolo_results])
def test_layouts_that_look_alike_ask_for_the_format(refusal, voc, tmp_path, results):
    assert "give --results-format" in refusal(voc, results(tmp_path / "found", FOUND[:2]))


def test_numbered_results_against_named_classes_ask_for_the_names(refusal, score, voc, tmp_path):
    results = layouts.yolo_results(tmp_path / "found")
    names = (results / "classes.txt").rename(tmp_path / "names.txt")
    assert "--results-class-names" in refusal(voc, results, "--results-format", "yolo")
    found = score(voc, results, "--results-format", "yolo", "--results-class-names", names)
    assert found["metrics"]["map"] == pytest.approx(MAP)


def test_fractions_without_their_images_need_a_size(refusal, score, tmp_path):
    paths = layouts.yolo(tmp_path / "truth"), layouts.voc_results(tmp_path / "found", FOUND[:3])
    (tmp_path / "truth/images/val/b.jpg").unlink()
    assert "--image-size" in refusal(*paths)
    assert "such as 640x360" in refusal(*paths, "--image-size", "large")
    assert score(*paths, "--image-size", "256x128")["metrics"]["map"] == 1
    # The image that is there keeps its own size, so only b's cat is lost.
    assert score(*paths, "--image-size", "64x64")["metrics"]["map"] == pytest.approx((1 / 2 + 1) / 2)


def test_several_splits_are_not_guessed_between(refusal, score, voc, tmp_path):
    results = layouts.voc_results(tmp_path / "found", FOUND[:2])
    (voc / "ImageSets/Main/test.txt").unlink()
    write(voc / "ImageSets/Main/day.txt", "a\n")
    write(voc / "ImageSets/Main/night.txt", "b\nc\n")
    assert "choose all, day, night with --split" in refusal(voc, results)
    assert score(voc, results, "--split", "day")["metrics"]["map"] == 1


def test_bombs_are_refused(refusal, voc, tmp_path):
    deep = write(tmp_path / "deep.json", '[{"image_id": 1, "extra": ' + "[" * 100_000)
    assert "nested past the limit" in refusal(voc, deep)
    write(voc / "Annotations/a.xml", '<!DOCTYPE a [<!ENTITY x "xx">]><annotation>&x;</annotation>')
    assert "a.xml: defines XML entities" in refusal(voc, layouts.voc_results(tmp_path / "found"))


def test_swapped_arguments_are_explained(refusal, tmp_path):
    results = write(tmp_path / "found.json", layouts.coco_list())
    assert "give the dataset first" in refusal(results, layouts.coco(tmp_path / "truth"))


@pytest.mark.parametrize("content", ["", "<html>Not found</html>"])
def test_a_failed_download_in_a_coco_folder_is_named(refusal, tmp_path, content):
    write(layouts.coco(tmp_path / "truth") / "annotations/instances_val2017.json", content)
    assert "instances_val2017.json: broken" in refusal(tmp_path / "truth", layouts.voc_results(tmp_path / "found"))
