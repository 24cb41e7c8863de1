import math
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.datasets.merging.merge import divide, training_share
from wattmark.datasets.merging.pool import Picture


def divided(rows, ratio="8:2", seed=0):
    """Each row is a picture's source and video."""
    pictures = [
        Picture(str(at), source, str(at), None, None, 0, video, None) for at, (source, video) in enumerate(rows)
    ]
    divide(pictures, training_share(ratio), seed)
    return [split for picture in pictures for split in picture.splits]


def test_the_person_and_cyclist_studys_split():
    assert Counter(divided([(0, None)] * 902 + [(1, None)] * 1186)) == {"train": 1671, "test": 417}


@given(st.lists(st.integers(1, 60), min_size=1, max_size=4), st.integers(1, 9))
def test_the_training_share_of_single_images_rounds_up(sizes, tenths):
    sides = divided(
        [(source, None) for source, size in enumerate(sizes) for _ in range(size)], f"{tenths}:{10 - tenths}"
    )
    assert sides.count("train") == math.ceil(Fraction(tenths, 10) * sum(sizes))


@given(st.lists(st.integers(2, 30), min_size=2, max_size=8), st.integers(0, 99))
def test_a_video_is_never_parted_and_each_side_gets_one(lengths, seed):
    rows = [(0, f"video{number}") for number, length in enumerate(lengths) for _ in range(length)]
    sides = divided(rows, seed=seed)
    assert len(set(zip(rows, sides, strict=True))) == len(lengths)
    assert set(sides) == {"train", "test"}


def test_the_seed_decides():
    rows = [(0, None)] * 50
    assert divided(rows, seed=1) == divided(rows, seed=1) != divided(rows, seed=2)


@pytest.mark.parametrize("ratio", ["7:3", "70%", "0.7", "0,7", "70:30"])
def test_ratios_are_exact(ratio):
    assert training_share(ratio) == Fraction(7, 10)
