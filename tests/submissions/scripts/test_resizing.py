import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from wattmark.submissions.scripts.resizing import resized_in_fixed_point, resized_planes

cv2 = pytest.importorskip("cv2")
sizes = st.tuples(st.integers(1, 60), st.integers(1, 60))


def largest_difference(source, target, method, interpolation):
    image = np.random.default_rng(0).integers(0, 256, (source[1], source[0], 3), np.uint8)
    ours = method(image, *target).transpose(1, 2, 0)
    return np.abs(ours - cv2.resize(image, target, interpolation=interpolation)).max()


@given(sizes, sizes)
@example((500, 375), (320, 240))
@example((640, 360), (320, 180))
def test_linear_is_exactly_as_in_opencv(source, target):
    assert largest_difference(source, target, resized_in_fixed_point, cv2.INTER_LINEAR) == 0


@given(sizes, sizes)
def test_shrinking_by_area_is_within_a_grey_level_of_opencv(first, second):
    source, target = tuple(map(max, first, second)), tuple(map(min, first, second))
    assert largest_difference(source, target, resized_planes, cv2.INTER_AREA) <= 1


def test_a_drone_frame_shrinks_exactly_as_in_opencv():
    assert largest_difference((640, 360), (352, 352), resized_planes, cv2.INTER_AREA) == 0
