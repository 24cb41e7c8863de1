import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from wattmark.models.skynet import member
from wattmark.models.training.examples import Example, augmented, view_size


@given(
    xs=st.lists(st.integers(0, 16), min_size=2, max_size=2, unique=True).map(sorted),
    ys=st.lists(st.integers(0, 9), min_size=2, max_size=2, unique=True).map(sorted),
    seed=st.integers(0, 1000),
    view_wh=st.sampled_from([(320, 160), (128, 64)]),
)
def test_the_box_follows_the_object_and_stays_in_view(tmp_path, xs, ys, seed, view_wh):
    xyxy = 20 * np.array([xs[0], ys[0], xs[1], ys[1]])
    image = Image.new("RGB", (320, 180))
    image.paste((255, 0, 0), tuple(xyxy))
    image.save(tmp_path / "red.bmp")

    pixels, centre_size = augmented(
        Example(tmp_path / "red.bmp", xyxy.astype(float)), np.random.default_rng(seed), view_wh
    )

    rows, columns = np.nonzero((pixels[..., 0] > 0) & (pixels[..., 1] == 0))
    centre, size = centre_size.reshape(2, 2) * view_wh
    seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert pixels.shape == (*view_wh[::-1], 3)
    assert [*(centre - size / 2), *(centre + size / 2)] == pytest.approx(seen, abs=0.51)


def test_a_crop_keeps_the_scale_and_puts_the_object_anywhere(tmp_path):
    Image.new("RGB", (640, 320)).save(tmp_path / "frame.bmp")
    example, random = Example(tmp_path / "frame.bmp", np.array([300.0, 150, 340, 170])), np.random.default_rng(0)
    boxes = np.array([augmented(example, random, (128, 64))[1] for _ in range(60)])
    # The network sees the frame at half its size, and so the object as 20 x 10.
    assert boxes[:, 2:] * (128, 64) / (20, 10) == pytest.approx(1, abs=0.2)
    assert (np.ptp(boxes[:, :2], axis=0) > 0.7).all()


@pytest.mark.parametrize(("crop", "expected"), [(1, (320, 160)), (0.4, (128, 64)), (0.33, (104, 56)), (0.01, (16, 16))])
def test_a_view_is_whole_cells(crop, expected):
    assert view_size(member("C"), crop) == expected
