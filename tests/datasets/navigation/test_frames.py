import numpy as np
import pytest
from PIL import Image

from wattmark.core.errors import InputError
from wattmark.datasets.navigation.preprocessing import prepare


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


def test_a_pgm_is_cropped_at_the_bottom_centre_without_resizing(tmp_path):
    Image.fromarray(noise(244, 324)).save(tmp_path / "1.pgm")
    pixels = prepare(tmp_path / "1.pgm")
    assert pixels.dtype == np.uint8
    np.testing.assert_array_equal(pixels, noise(244, 324)[44:244, 62:262])


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize(("width", "height"), [(640, 480), (960, 720), (1280, 720), (320, 240), (333, 251), (160, 120)])
def test_the_original_frames_have_opencvs_pixels(tmp_path, width, height, suffix):
    cv2 = pytest.importorskip("cv2")
    path = tmp_path / f"1.{suffix}"
    Image.fromarray(noise(height, width, 3)).save(path)
    grey = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)
    np.testing.assert_array_equal(prepare(path), cv2.resize(grey, (320, 240))[40:240, 60:260])


def test_a_frame_that_was_cropped_beforehand_is_left_alone(tmp_path):
    Image.fromarray(noise(200, 200)).save(tmp_path / "1.png")
    np.testing.assert_array_equal(prepare(tmp_path / "1.png"), noise(200, 200))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"P5 2 2 255 abcd", "too few for DroNet's crop"),
        (b"P5 324 244 255 abcd", "cannot be read as an image"),
        (b"P5 1 1 65535 ab", "more than 8 bits"),
    ],
)
def test_a_frame_that_cannot_be_cropped_is_named(tmp_path, content, message):
    (tmp_path / "1.pgm").write_bytes(content)
    with pytest.raises(InputError, match=f"1.pgm: .*{message}"):
        prepare(tmp_path / "1.pgm")
