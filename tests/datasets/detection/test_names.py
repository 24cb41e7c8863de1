"""Names of images, classes and folders as other systems store them."""

import os
import unicodedata

import pytest

from tests import lab
from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import MAP, line, write

BOX, CAFE = (16, 16, 48, 64), "caf\u00e9"
SPELLINGS = [CAFE, unicodedata.normalize("NFD", CAFE), os.fsdecode(CAFE.encode("latin-1"))]


def test_image_names_that_look_like_separators_or_comments(score, tmp_path):
    names = ["a, b", "a; b", "a  b", "a b", "#1", '12" tyre']
    for at, name in enumerate(names):
        write(tmp_path / f"truth/{name}.xml", layouts.voc_xml([("cat", (50 * at, 1, 50 * at + 30, 40))]))
    rows = [line(name, 0.9, 50 * at, 1, 50 * at + 30, 40) for at, name in enumerate(names)]
    write(tmp_path / "found/cat.txt", "# image score xmin ymin xmax ymax\n" + "".join(rows))
    assert score(tmp_path / "truth", tmp_path / "found", "--truth-format", "voc")["metrics"]["map"] == 1


@pytest.mark.parametrize("stored", SPELLINGS[1:], ids=["decomposed", "latin-1"])
def test_an_accent_matches_however_it_is_stored(cli, score, tmp_path, stored):
    data = tmp_path / stored
    write(data / f"Annotations/{stored}.xml", layouts.voc_xml([(SPELLINGS[1], lab.mark(0))]))
    write(data / "ImageSets/Main/test.txt", CAFE)
    (data / "JPEGImages").mkdir()
    lab.write_frame(data / f"JPEGImages/{stored}.png", 0)
    results = write(tmp_path / f"found/comp4_det_test_{CAFE}.txt", line(SPELLINGS[1], 0.9, *lab.mark(0))).parent
    assert score(data, results)["metrics"]["map"] == 1
    team, record = lab.detector(tmp_path / "team"), tmp_path / "record"
    assert (
        cli("run", "voc2010", data, team, "--out", record, "--meter", "estimate", "--json").json["metrics"]["map"] == 1
    )
    assert cli("report", data, record, "--rules", "voc2010", "--out", tmp_path / "report").status == 0


def test_annotations_may_be_a_link_to_a_folder_of_another_name(score, tmp_path):
    truth = layouts.voc(tmp_path / "truth")
    write(truth / "Annotations/other.xml", layouts.voc_xml([("cat", BOX)]))
    (truth / "Annotations").rename(tmp_path / "xml")
    (truth / "Annotations").symlink_to(tmp_path / "xml")
    for path in (truth, truth / "Annotations"):
        found = score(path, layouts.voc_results(tmp_path / "found"), "--split", "test")
        assert found["metrics"]["map"] == pytest.approx(MAP)


def test_the_drone_rules_obey_the_formats_that_are_named(refusal, score, tmp_path):
    truth = layouts.coco(tmp_path / "truth", [(image, "cat", BOX) for image in layouts.IMAGES])
    for image in layouts.IMAGES:
        write(tmp_path / f"found/{image}.xml", layouts.voc_xml([("cat", BOX)]))
    paths = truth, tmp_path / "found"
    assert score(*paths, "--truth-format", "coco", rules=lab.RULES)["metrics"]["iou"] == 1
    assert "no format is named 'nonsense'" in refusal(*paths, "--truth-format", "nonsense", rules=lab.RULES)
    assert "read only" in refusal(*paths, "--truth-format", "coco", "--results-format", "voc", rules=lab.RULES)
    assert "read only" in refusal(*paths, "--truth-format", "coco", rules="dac-sdc-2023-gpu")
