import numpy as np
import pytest
from PIL import Image

from wattmark.submissions.scripts.baselines import CentreBox, Saliency, block_means


def test_the_centre_box_scales_with_the_frame():
    assert CentreBox().detect(np.zeros((100, 200, 3), np.uint8)) == [{"xyxy": pytest.approx([94, 41, 106, 59])}]


@pytest.mark.parametrize(("side", "levels_apart"), [(1, 0), (3, 1), (4, 0), (12, 1)])
def test_block_means_are_pillows_but_for_its_rounding(side, levels_apart):
    image = np.random.default_rng(0).integers(0, 256, (38, 50, 3), np.uint8)
    expected = np.asarray(Image.fromarray(image).reduce(side), int)
    assert abs(block_means(image, side) - expected).max() <= levels_apart


def test_saliency_outlines_the_odd_patch_out():
    image = np.random.default_rng(0).integers((40, 100, 40), (80, 140, 80), (360, 640, 3), np.uint8)
    image[200:232, 400:448] = (220, 30, 30)
    assert [found["xyxy"] for found in Saliency().detect(image)] == [[400, 200, 447, 231]]


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (360, 640)])
def test_saliency_answers_a_blank_frame_of_any_size(shape):
    left, top, right, bottom = Saliency().detect(np.zeros((*shape, 3), np.uint8))[0]["xyxy"]
    assert 0 <= left <= right
    assert 0 <= top <= bottom
