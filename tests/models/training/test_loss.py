import math

import pytest

from wattmark.models.skynet import ANCHORS_WH

CERTAIN = 30


@pytest.fixture
def loss():
    """The loss of a 20 x 40 output that is sure of nothing but the given (channel, row, column) values."""
    torch = pytest.importorskip("torch")
    from wattmark.models.training.fitting import yolo_loss

    def compute(values, anchor, centre=(12.5, 7.5)):
        output = torch.zeros(2, 10, 20, 40)
        output[:, 4::5] = -CERTAIN
        for (channel, row, column), value in values.items():
            output[:, channel, row, column] = value
        truth = torch.tensor([*centre, *ANCHORS_WH[anchor]]) / torch.tensor([40, 20, 40, 20])
        return yolo_loss(output, truth.expand(2, 4)).item()

    return compute


@pytest.mark.parametrize(
    ("values", "anchor", "expected"),
    [
        ({(4, 7, 12): CERTAIN}, 0, 0),
        ({(9, 7, 12): CERTAIN}, 1, 0),
        ({}, 0, 5 / 2),
        # Twice as wide, so the IoU is the half that a confidence of 0.5 claims.
        ({(4, 7, 12): 0, (2, 7, 12): math.log(2)}, 0, math.log(2) ** 2 / 2),
        # A false alarm far away counts; the next cell's box, which overlaps by 0.7, does not.
        ({(9, 7, 12): CERTAIN, (9, 0, 0): 0}, 1, 0.5**2 / 2),
        ({(9, 7, 12): CERTAIN, (9, 8, 12): CERTAIN}, 1, 0),
    ],
)
def test_by_hand(loss, values, anchor, expected):
    assert loss(values, anchor) == pytest.approx(expected, abs=1e-5)


def test_a_centre_on_the_far_corner_belongs_to_the_last_cell(loss):
    values = {(0, 19, 39): CERTAIN, (1, 19, 39): CERTAIN, (4, 19, 39): CERTAIN}
    assert loss(values, 0, centre=(40, 20)) == pytest.approx(0, abs=1e-5)
