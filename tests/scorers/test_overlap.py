import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.scorers.overlap import iou, same_group_pairs


@pytest.mark.parametrize(
    ("a", "b", "continuous", "inclusive"),
    [
        ([0, 0, 10, 10], [0, 0, 10, 10], 1, 1),
        ([0, 0, 10, 10], [5, 0, 15, 10], 50 / 150, 66 / 176),
        ([0, 0, 10, 10], [10, 0, 20, 10], 0, 11 / 231),
        ([0, 0, 10, 10], [20, 20, 30, 30], 0, 0),
        ([3, 3, 3, 3], [3, 3, 3, 3], 0, 1),
        ([10, 10, 0, 0], [0, 0, 10, 10], 0, 0),
        ([np.nan] * 4, [0, 0, 10, 10], 0, 0),
    ],
)
def test_iou_worked_by_hand(a, b, continuous, inclusive):
    a, b = np.array([a], float), np.array([b], float)
    assert iou(a, b).tolist() == iou(b, a).tolist() == [continuous]
    assert iou(a, b, inclusive=True).tolist() == [inclusive]


groups = st.lists(st.integers(-2, 5), max_size=25) | st.lists(st.integers(0, 5), max_size=25)


@given(groups, groups, st.integers(1, 30))
def test_pairs_are_those_of_a_double_loop_in_bounded_chunks(left, right, most):
    chunks = list(same_group_pairs(np.array(left, int), np.array(right, int), most))

    pairs = [pair for lefts, rights in chunks for pair in zip(lefts, rights, strict=True)]
    assert pairs == [(i, j) for i, a in enumerate(left) for j, b in enumerate(right) if a == b]
    assert all(0 < len(lefts) <= most or len(set(lefts)) == 1 for lefts, _ in chunks)
    assert sum(len(set(lefts)) for lefts, _ in chunks) == len({i for i, _ in pairs})
