import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.submissions.built import start_here
from wattmark.submissions.loading import build_reference
from wattmark.submissions.references.trackers import NANOTRACK_BACKBONE, NANOTRACK_HEAD
from wattmark.submissions.weights import fetch

cv2 = pytest.importorskip("cv2")


def frame(x, y):
    """A textured target of 40 x 32 pixels on grey."""
    texture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 10, 3), np.uint8))
    image = Image.new("RGB", (200, 160), "grey")
    image.paste(texture.resize((40, 32), Image.Resampling.NEAREST), (x, y))
    return image.filter(ImageFilter.SMOOTH)


@pytest.fixture(params=["nanotrack", "siam-mini", "csrt", "kcf"])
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


@pytest.mark.parametrize("module", [None, SimpleNamespace(__version__="4.1.1")], ids=["absent", "without contrib"])
def test_a_target_without_the_right_opencv_is_told_what_to_install(module, tmp_path, monkeypatch):
    manifest = build_reference("csrt", {}, tmp_path)
    monkeypatch.setitem(sys.modules, "cv2", module)
    with pytest.raises(ImportError, match=r"pip install .*opencv-contrib-python-headless"):
        start_here(tmp_path, manifest)


def test_nanotrack_agrees_with_opencvs_on_the_same_weights(real_sequences, assets, tmp_path):
    sequence = real_sequences(12) / "val/Real_Val_000002"
    first, *rest = map(Image.open, sorted(sequence.glob("*.jpg")))
    box = np.loadtxt(sequence / "groundtruth.txt", delimiter=",")[0].round()
    settings = cv2.TrackerNano_Params()
    settings.backbone, settings.neckhead = str(fetch(NANOTRACK_BACKBONE)), str(fetch(NANOTRACK_HEAD))
    ours, theirs = start_here(tmp_path, build_reference("nanotrack", {}, tmp_path)), cv2.TrackerNano_create(settings)
    ours.init(first, box)
    theirs.init(cv2.imread(first.filename), box.astype(int).tolist())
    expected = [theirs.update(cv2.imread(image.filename))[1] for image in rest]
    # OpenCV cuts its windows and its answers down to whole pixels.
    assert np.abs(np.subtract([ours.update(image) for image in rest], expected)).mean() < 1.5


def test_the_example_contest(cli, example_contest, real_sequences):
    short = real_sequences(8)
    rows = example_contest("trackers", short)
    ao = {name: row["metrics"]["ao"] for name, row in rows.items()}
    toolkit = {
        name: cli("score", "got10k", short, short / "results/GOT-10k" / name, "--json").json["metrics"]["ao"]
        for name in ("CSRT", "KCF", "IdentityTracker")
    }
    assert ao["static"] == pytest.approx(toolkit["IdentityTracker"], abs=1e-4)
    # The toolkit's runs used another release of OpenCV.
    assert [ao["csrt"], ao["kcf"]] == pytest.approx([toolkit["CSRT"], toolkit["KCF"]], abs=0.05)
    assert ao["nanotrack"] > ao["static"] + 0.2
