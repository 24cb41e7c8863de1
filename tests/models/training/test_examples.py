import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from wattmark.models.skynet import member
from wattmark.models.training.examples import IGNORED, Example, augmented, view_size


def view_of(image, boxes, random, view_wh, labels=None):
    example = Example(None, np.array(boxes, float).reshape(-1, 4), np.array(labels or range(len(boxes)), int))
    return augmented(example, image, random, view_wh, np.divide(view_wh, (320, 160)))


@given(
    xs=st.lists(st.integers(0, 16), min_size=2, max_size=2, unique=True).map(sorted),
    ys=st.lists(st.integers(0, 9), min_size=2, max_size=2, unique=True).map(sorted),
    seed=st.integers(0, 1000),
    view_wh=st.sampled_from([(320, 160), (128, 64)]),
)
def test_the_box_follows_the_object_and_stays_in_view(xs, ys, seed, view_wh):
    xyxy = 20 * np.array([xs[0], ys[0], xs[1], ys[1]])
    image = Image.new("RGB", (320, 180))
    image.paste((255, 0, 0), tuple(xyxy))

    pixels, (box,) = view_of(image, [xyxy], np.random.default_rng(seed), view_wh)

    rows, columns = np.nonzero((pixels[..., 0] > 0) & (pixels[..., 1] == 0))
    centre, size = box[:4].reshape(2, 2) * view_wh
    seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert pixels.shape == (*view_wh[::-1], 3)
    assert [*(centre - size / 2), *(centre + size / 2)] == pytest.approx(seen, abs=0.51)


def test_a_crop_keeps_the_scale_and_puts_the_object_anywhere():
    image, random = Image.new("RGB", (640, 320)), np.random.default_rng(0)
    boxes = np.array([view_of(image, [[300, 150, 340, 170]], random, (128, 64))[1][0, :4] for _ in range(60)])
    # The network sees the frame at half its size, and so the object as 20 x 10.
    assert boxes[:, 2:] * (128, 64) / (20, 10) == pytest.approx(1, abs=0.2)
    assert (np.ptp(boxes[:, :2], axis=0) > 0.7).all()


@pytest.mark.parametrize(("crop", "expected"), [(1, (320, 160)), (0.4, (128, 64)), (0.33, (104, 56)), (0.01, (16, 16))])
def test_a_view_is_whole_cells(crop, expected):
    assert view_size(member("C"), crop) == expected


@given(st.integers(0, 1000))
def test_each_of_many_boxes_covers_what_is_seen_of_its_object(seed):
    image, boxes = Image.new("RGB", (320, 160)), [(20, 20, 60, 60), (70, 50, 110, 90), (130, 30, 170, 70)]
    for channel, box in enumerate(boxes):
        image.paste(tuple(200 * (np.arange(3) == channel)), box)
    pixels, found = view_of(image, boxes, np.random.default_rng(seed), (96, 64))
    alone = (pixels > 0) & ((pixels > 0).sum(axis=2, keepdims=True) == 1)
    assert (found[:, 4] != IGNORED).any()
    for x, y, width, height, label in found * (96, 64, 96, 64, 1):
        if label == IGNORED:
            assert width * height < 0.5 * (40 * 1.2) ** 2
        else:
            rows, columns = np.nonzero(alone[..., int(label)])
            seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            assert [x - width / 2, y - height / 2, x + width / 2, y + height / 2] == pytest.approx(seen, abs=0.51)
    assert all(channel in found[:, 4] for channel in range(3) if alone[..., channel].sum() > 0.6 * 48**2)


def test_a_frame_may_be_empty():
    pixels, boxes = view_of(Image.new("RGB", (64, 64)), [], np.random.default_rng(0), (32, 16))
    assert (pixels.shape, boxes.shape) == ((16, 32, 3), (0, 5))


def test_a_photo_is_turned_as_it_was_labelled(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(tmp_path / "photo.jpg", exif=exif)
    for stated_wh in ([20, 40], [40, 20]):
        example = Example(tmp_path / "photo.jpg", np.empty((0, 4)), np.empty(0), "coco", stated_wh)
        assert example.read().size == example.size() == tuple(stated_wh)
