import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.submissions.built import start_here
from wattmark.submissions.catalogue import build_reference

pytest.importorskip("cv2")


def frame(x, y):
    """A textured target of 40 x 32 pixels on grey."""
    texture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 10, 3), np.uint8))
    image = Image.new("RGB", (200, 160), "grey")
    image.paste(texture.resize((40, 32), Image.Resampling.NEAREST), (x, y))
    return image.filter(ImageFilter.SMOOTH)


@pytest.fixture(params=["nanotrack", "csrt", "kcf"])
def tracker(request, tmp_path):
    if request.param == "nanotrack":
        request.getfixturevalue("assets")
    return start_here(tmp_path, build_reference(request.param, {}, tmp_path))


def follow(tracker):
    tracker.init(frame(50, 40), np.array([50.2, 39.9, 40, 32]))
    return [tracker.update(frame(50 + 3 * step, 40 + 2 * step)) for step in range(1, 7)]


def test_it_follows_a_target_the_same_way_after_other_sequences(tracker):
    boxes = follow(tracker)
    assert boxes[-1] == pytest.approx([68, 52, 40, 32], abs=6)
    for awkward in ([0, 0, 1, 1], [-30, -30, 40, 40], [198, 158, 30, 30], [0, 10, 200, 1]):
        tracker.init(frame(50, 40), awkward)
        assert np.isfinite(tracker.update(frame(53, 42))).all()
    assert follow(tracker) == boxes


def test_a_lost_target_keeps_its_last_box(tmp_path):
    tracker = start_here(tmp_path, build_reference("kcf", {}, tmp_path))
    last = follow(tracker)[-1]
    assert tracker.update(Image.new("RGB", (200, 160))) == last


@pytest.mark.parametrize("cv2", [None, SimpleNamespace(__version__="4.1.1")], ids=["absent", "without contrib"])
def test_a_target_without_the_right_opencv_is_told_what_to_install(cv2, tmp_path, monkeypatch):
    manifest = build_reference("csrt", {}, tmp_path)
    monkeypatch.setitem(sys.modules, "cv2", cv2)
    with pytest.raises(ImportError, match=r"pip install .*opencv-contrib-python-headless"):
        start_here(tmp_path, manifest)
