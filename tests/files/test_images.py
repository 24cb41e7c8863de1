"""One photo that a camera stored on its side, through every part that opens images."""

import pytest
from PIL import Image

from tests import lab
from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import write

UPRIGHT_WH, MARK = (64, 128), (8, 80, 40, 112)
STORED_WH, STORED_MARK = (128, 64), (80, 24, 112, 56)


def photo(path):
    upright, exif = Image.new("RGB", UPRIGHT_WH), Image.Exif()
    upright.paste("white", MARK)
    exif[0x0112] = 6
    path.parent.mkdir(parents=True)
    upright.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=100)


def yolo(root):
    photo(root / "images/a.jpg")
    write(root / "labels/a.txt", layouts.line(0, 24 / 64, 96 / 128, 32 / 64, 32 / 128))
    return UPRIGHT_WH


def voc_upright(root, mark=MARK, size=UPRIGHT_WH):
    photo(root / "JPEGImages/a.jpg")
    write(root / "Annotations/a.xml", layouts.voc_xml([("0", mark)], size))
    return size


def voc_as_stored(root):
    return voc_upright(root, STORED_MARK, STORED_WH)


@pytest.mark.parametrize("labelled", [yolo, voc_upright, voc_as_stored])
def test_a_detector_and_the_gallery_see_the_photo_as_it_was_labelled(cli, tmp_path, labelled):
    size, team = labelled(tmp_path / "data"), lab.detector(tmp_path / "team")
    assert cli("dataset", "merge", tmp_path / "data", "--out", tmp_path / "merged").status == 0
    for name in ("data", "merged"):
        options = ["--out", tmp_path / f"{name}-record", "--iou", 0.85, "--meter", "estimate", "--json"]
        assert cli("run", "voc2010", tmp_path / name, team, *options).json["metrics"]["map"] == 1

    write(tmp_path / "missed/comp4_det_test_0.txt", "a 0.9 1 1 4 4\n")
    cli("report", tmp_path / "data", tmp_path / "missed", "--rules", "voc2010", "--out", tmp_path / "report")
    assert Image.open(tmp_path / "report/frames/1.jpg").size == size
