import math

import pytest

from wattmark.models.skynet import ANCHORS_WH
from wattmark.models.training.examples import IGNORED

CERTAIN = 30


@pytest.fixture
def loss():
    """The loss of a 20 x 40 output that is sure of nothing but the given (channel, row, column) values."""
    torch = pytest.importorskip("torch")
    from wattmark.models.training.loss import yolo_loss

    def compute(values, anchor, centre=(12.5, 7.5), others=(), classes=0, contrast=0):
        output = torch.zeros(2, 2 * (5 + classes), 20, 40)
        output[:, 4 :: 5 + classes] = -CERTAIN
        for (channel, row, column), value in values.items():
            output[:, channel, row, column] = value
        truth = torch.tensor([(*centre, *ANCHORS_WH[anchor], 0), *others]) / torch.tensor([40, 20, 40, 20, 1])
        return yolo_loss(output, truth.expand(2, -1, 5), torch.tensor(ANCHORS_WH), contrast).item()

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


FOUND = {(4, 7, 12): CERTAIN}


@pytest.mark.parametrize(
    ("values", "other", "expected"),
    [
        (FOUND, (30.5, 2.5, *ANCHORS_WH[1], 0), 5 / 2),
        (FOUND | {(9, 2, 30): CERTAIN}, (30.5, 2.5, *ANCHORS_WH[1], 0), 0),
        # In a crowd nothing is missed and nothing is false. What fills up a batch excuses nothing.
        (FOUND | {(4, 3, 28): CERTAIN}, (30, 5, 10, 10, IGNORED), 0),
        (FOUND | {(4, 0, 0): CERTAIN}, (0, 0, 0, 0, IGNORED), 1 / 2),
    ],
)
def test_a_second_box(loss, values, other, expected):
    assert loss(values, 0, others=[other]) == pytest.approx(expected, abs=1e-5)


def test_a_class_costs_its_cross_entropy(loss):
    assert loss(FOUND, 0, classes=3) == pytest.approx(0.5 * math.log(3) / 2, abs=1e-5)
    assert loss(FOUND | {(5, 7, 12): CERTAIN}, 0, classes=3) == pytest.approx(0, abs=1e-5)


def test_contrast_costs_the_surprise_that_this_cell_of_1600_holds_the_object(loss):
    assert loss({}, 0, contrast=0.1) == pytest.approx(5 / 2 + 0.1 * math.log(1600), abs=1e-5)
    assert loss(FOUND, 0, contrast=0.1) == pytest.approx(0, abs=1e-5)
