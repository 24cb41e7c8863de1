"""Labels and results as real programs wrote them."""

import json

import pytest

from tests.datasets.detection import layouts
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.reader import read_truth


@pytest.fixture
def real(shared, monkeypatch):
    """Enters a set's folder, and gives its expected values."""

    def enter(name):
        monkeypatch.chdir(folder := shared / "detection/data" / name)
        return folder, json.loads((folder / "expected.json").read_text())

    return enter


def objects_of(truth, image):
    rows = (truth.boxes.image == truth.images.index(image)).nonzero()[0]
    return [
        {
            "name": truth.classes[truth.boxes.label[row]],
            "difficult": truth.difficult is not None and bool(truth.difficult[row]),
            "box": truth.boxes.xyxy[row].tolist(),
        }
        for row in rows
    ]


def test_every_wild_voc_file(real):
    """Among them: parts before an object's own box, corners in another order, fractions, and a size of 0 x 0."""
    folder, expected = real("voc_xml_wild")
    assert len(expected) == 56
    for name, content in expected.items():
        file = folder / name
        assert objects_of(read_truth(file.parent, ReadOptions()), file.stem) == content["objects"], name


def test_an_inverted_box_is_reported_with_its_file(real):
    folder, _ = real("voc_xml_wild")
    (warning,) = read_truth(folder / "from_issues", ReadOptions()).warnings
    assert "1 inverted box" in warning
    assert "vott_export.xml, object 1" in warning


def test_native_inria_files(real):
    folder, expected = real("inria")
    for name, content in expected["native"].items():
        truth = read_truth(folder / "INRIAPerson", ReadOptions(split=name.partition("/")[0]))
        image = content["image"].removesuffix(".png")
        assert objects_of(truth, image) == [{"name": "person", "difficult": False, "box": b} for b in content["boxes"]]
        assert truth.image_wh[truth.images.index(image)].tolist() == [content["width"], content["height"]]
    ignored, counts = read_truth(folder / "ignore_regions/Test", ReadOptions()), expected["ignore_regions"]
    assert (len(ignored.images), len(ignored.boxes)) == (counts["files"], counts["boxes"])


@pytest.mark.parametrize("split", ["Train", "Test"])
def test_every_real_inria_box_in_the_native_form(real, tmp_path, split):
    folder, expected = real("inria")
    for line in (folder / f"all_boxes/{split}.txt").read_text().splitlines():
        image, *boxes = line.split("PASperson")
        name = image.strip().replace("/pos/", "/annotations/").replace(".png", ".txt")
        layouts.write(tmp_path / name, layouts.inria_text([box.split() for box in boxes]))
    truth = read_truth(tmp_path, ReadOptions(split=split))
    assert {"images": len(truth.images), "boxes": len(truth.boxes)} == expected[split]


@pytest.mark.parametrize("truth", ["coco_format_v1", "coco_format_v2", "cvat_format", "imagenet_format"])
def test_one_truth_in_several_encodings(real, score, truth):
    _, expected = real("voc2012_100_multiformat")
    found = score(f"gts/{truth}", "dets/abs_xyx2y2", "--results-class-names", "voc.names")
    assert found["metrics"]["map"] == pytest.approx(expected["voc_without_difficult_flags"]["map_all"], abs=1e-9)


@pytest.mark.parametrize("results", ["abs_xywh", "abs_xyx2y2", "coco_format", "rel_xywh"])
def test_one_result_in_several_encodings_with_no_option(real, score, results):
    _, expected = real("voc2012_100_multiformat")
    found = score("gts/pascalvoc_format", f"dets/{results}")
    assert found["metrics"]["map"] == pytest.approx(expected["voc"]["map_all"], abs=1e-9)


def test_classes_numbered_in_another_order_are_not_scored_as_wrong(real, refusal):
    real("voc2012_100_multiformat")
    assert "--results-class-names" in refusal("gts/coco_format_v1", "dets/abs_xyx2y2")


def test_fractions_with_a_given_size(real, score):
    _, expected = real("padilla_toy")
    found = score("groundtruths_rel", "detections_rel", "--iou", 0.3, "--image-size", "200x200")
    assert found["metrics"]["map"] == pytest.approx(expected["voc_iou_0.3"]["map_all"], abs=1e-9)
