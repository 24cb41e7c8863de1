"""One photo that a camera stored on its side, through every part that opens images."""

import numpy as np
import pytest
from PIL import Image

from tests import lab
from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import write
from wattmark.core.progress import silent
from wattmark.core.tasks import Workload
from wattmark.harness.frames import open_frames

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


@pytest.mark.parametrize(("kind", "white"), [("float32", 1), ("float32", 255), ("int32", 255), ("int32", 65535)])
def test_wide_pixels_are_scaled_for_a_run_and_for_merging(cli, tmp_path, kind, white):
    pixels = np.zeros(UPRIGHT_WH[::-1], kind)
    pixels[MARK[1] : MARK[3], MARK[0] : MARK[2]] = white
    write(tmp_path / "data/a.xml", layouts.voc_xml([("cat", MARK)], UPRIGHT_WH))
    Image.fromarray(pixels).save(tmp_path / "data/a.tif")
    assert cli("dataset", "merge", tmp_path / "data", "--out", tmp_path / "merged").status == 0
    assert Image.open(tmp_path / "merged/JPEGImages/a.jpg").getpixel((24, 96)) == (255, 255, 255)
    options = [lab.detector(tmp_path / "team"), "--meter", "estimate", "--json"]
    assert cli("run", "voc2010", tmp_path / "data", *options, "--out", tmp_path / "a").json["metrics"]["map"] == 1

    Image.fromarray(pixels - 5).save(tmp_path / "data/a.tif")
    assert "its pixels go from -5" in cli("run", "voc2010", tmp_path / "data", *options, "--out", tmp_path / "b").err


def test_a_turned_tiff_goes_to_the_target_as_the_host_sees_it(tmp_path):
    Image.new("RGB", (12, 8)).save(tmp_path / "a.tif", tiffinfo={0x0112: 6})
    with open_frames(Workload(("a",), (tmp_path / "a.tif",)), silent) as frames, Image.open(tmp_path / "a.tif") as own:
        own.load()
        assert [(frame.suffix, frame.width, frame.height) for frame in frames.frames] == [(".png", *own.size)]
