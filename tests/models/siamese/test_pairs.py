import numpy as np
import pytest
from PIL import Image

from wattmark.models.siamese.designs import MINI, SIAMMASK_SKYNET, SIAMRPN_RESNET, STRIDE
from wattmark.models.siamese.labels import BACKGROUND, TARGET
from wattmark.models.siamese.layers import network_of
from wattmark.models.siamese.pairs import Sightings, draw_pair


def video(folder, size, xywh):
    """A red target on black, with its mask."""
    (folder / "masks").mkdir(parents=True)
    x, y, width, height = xywh
    for mode, colour, name in (("RGB", (255, 0, 0), "1.jpg"), ("L", 1, "masks/1.png")):
        image = Image.new(mode, size)
        image.paste(colour, (x, y, x + width, y + height))
        image.save(folder / name, subsampling=0)
    return Sightings([str(folder / "1.jpg")], np.array([xywh], float))


def box_around(flags):
    rows, columns = np.nonzero(flags)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize(("design", "red"), [(MINI, 0), (SIAMMASK_SKYNET, 0), (SIAMRPN_RESNET, 2)])
def test_the_labels_lead_from_their_anchor_to_the_target_in_the_crop(tmp_path, design, red):
    videos, side = [video(tmp_path, (1000, 700), (30, 300, 200, 160))], network_of(design).grid_side
    for seed in range(8):
        pair = draw_pair(design, videos, np.random.default_rng(seed))
        assert (pair.labels.classes == BACKGROUND).sum() == 48
        positives = np.flatnonzero(pair.labels.classes == TARGET)
        assert 0 < len(positives) <= 16
        anchor, row, column = np.unravel_index(positives[0], (5, side, side))
        size, offsets = np.array(design.anchors_wh[anchor]), pair.labels.offsets[:, positives[0]]
        centre = design.search_side // 2 + STRIDE * (np.array([column, row]) - side // 2) + offsets[:2] * size
        corners = [*(centre - size * np.exp(offsets[2:]) / 2), *(centre + size * np.exp(offsets[2:]) / 2)]
        reds = pair.search[..., red]
        assert box_around(reds > reds.max() / 2) == pytest.approx(corners, abs=1.5)
        if design.masks:
            assert box_around(pair.mask == 1) == pytest.approx(corners, abs=1)


def test_a_fifth_of_the_pairs_show_another_target_and_have_only_negatives(tmp_path):
    videos, random = [video(tmp_path, (90, 90), (30, 30, 30, 30))] * 50, np.random.default_rng(0)
    classes = [draw_pair(MINI, videos, random).labels.classes for _ in range(200)]
    others = [(one == BACKGROUND).sum() for one in classes if TARGET not in one]
    assert set(others) == {16}
    assert 25 < len(others) < 55
