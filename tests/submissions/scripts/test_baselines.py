import numpy as np
import pytest

from wattmark.submissions.scripts.baselines import CentreBox, Saliency


def test_the_centre_box_scales_with_the_frame():
    assert CentreBox().detect(np.zeros((100, 200, 3), np.uint8)) == [{"xyxy": pytest.approx([94, 41, 106, 59])}]


def test_saliency_outlines_the_odd_patch_out():
    image = np.random.default_rng(0).integers((40, 100, 40), (80, 140, 80), (360, 640, 3), np.uint8)
    image[200:232, 400:448] = (220, 30, 30)
    assert [found["xyxy"] for found in Saliency().detect(image)] == [[400, 200, 447, 231]]


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (360, 640)])
def test_saliency_answers_a_blank_frame_of_any_size(shape):
    left, top, right, bottom = Saliency().detect(np.zeros((*shape, 3), np.uint8))[0]["xyxy"]
    assert 0 <= left <= right
    assert 0 <= top <= bottom
