from random import Random

import numpy as np
import pytest
from PIL import Image

from tests import lab
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.reader import read_single_objects, read_truth
from wattmark.datasets.generated import drones, scenery
from wattmark.datasets.generated.drones import draw_scene, write_drone_scenes


def test_a_scene_depends_only_on_its_seed_and_number(tmp_path):
    for name, count, seed in (("few", 2, 0), ("more", 4, 0), ("other", 4, 1)):
        write_drone_scenes(tmp_path / name, count, seed)
    few, more, other = (lab.contents(tmp_path / name) for name in ("few", "more", "other"))
    assert few.items() < more.items()
    assert not set(more.values()) & set(other.values())


def test_scenes_are_drone_data_with_small_targets(tmp_path):
    write_drone_scenes(tmp_path, 20, seed=3)
    truth = read_single_objects(tmp_path, ReadOptions())
    assert (truth.images, truth.warnings) == (tuple(map(str, range(20))), ())
    assert (truth.boxes.xyxy >= 0).all()
    assert (truth.boxes.xyxy < [640, 360, 640, 360]).all()
    assert np.median(truth.boxes.sizes.prod(axis=1)) < 0.02 * 640 * 360
    with Image.open(truth.image_file(0)) as image:
        assert (image.format, image.size) == ("JPEG", (640, 360))


@pytest.mark.parametrize("seed", range(8))
def test_the_box_fits_the_target(monkeypatch, seed):
    for name in ("land", "water"):
        monkeypatch.setattr(scenery, name, lambda random, size: Image.new("RGB", size))
    monkeypatch.setattr(drones, "_clutter", lambda random, afloat: [])
    monkeypatch.setattr(drones, "_SHADOW", (0, 0, 0))
    image, _, (left, top, right, bottom) = draw_scene(Random(seed))
    # Smoothing spreads the target by up to a pixel.
    assert image.getbbox() == pytest.approx((left, top, right + 1, bottom + 1), abs=1)


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "0.jpg").write_text("mine")
    with pytest.raises(InputError, match="never overwritten"):
        write_drone_scenes(tmp_path, 1, 0)
    assert lab.contents(tmp_path) == {"0.jpg": b"mine"}


def test_scenes_with_several_targets_are_voc_data_with_the_same_first_target(tmp_path):
    write_drone_scenes(tmp_path / "one", 6, seed=3)
    write_drone_scenes(tmp_path / "many", 6, seed=3, objects=5)
    one, many = (read_truth(tmp_path / name, ReadOptions()) for name in ("one", "many"))
    _, first, counts = np.unique(many.boxes.image, return_index=True, return_counts=True)
    assert (many.format, many.warnings) == ("voc", ())
    assert 1 < counts.max() <= 5
    assert (many.boxes.xyxy[first] - many.origin == one.boxes.xyxy).all()
