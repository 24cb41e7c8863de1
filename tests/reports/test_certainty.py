from dataclasses import replace

import numpy as np

from tests.reports.boards import plain_entry, ranked
from wattmark.core.scores import Resampler, Score
from wattmark.reports.certainty import Certainty

HARDNESS = np.linspace(0.2, 0.8, 100)
# Better on every second image and worse on the others: 0.1 points in the mean, with a standard error of 1.
NOISE = np.tile([0.101, -0.099], 50)


def entry(name, values, **metrics):
    resampler = Resampler("image", len(values), lambda weights: weights @ values / weights.sum(axis=1))
    figures = plain_entry(name, map=values.mean(), iou=values.mean(), **metrics)
    return replace(figures, score=Score({}, resampler=lambda: resampler))


def verdict(*entries, rules="voc2007"):
    board = ranked(entries, rules)
    return Certainty(board).verdict(board.rows)


def test_a_lead_on_every_image_is_real():
    assert verdict(entry("A", HARDNESS + 0.02), entry("B", HARDNESS)) == (
        "Yes. A is 2.0 points of mAP ahead of B (95% interval: 2.0 to 2.0)."
    )


def test_a_lead_within_the_noise_is_not():
    assert verdict(entry("A", HARDNESS + NOISE), entry("B", HARDNESS)).startswith("The data cannot tell. A is 0.10 ")


def test_under_a_total_the_interval_is_said_to_be_of_accuracy():
    fast, slow = entry("A", HARDNESS, fps=30, energy_j=1), entry("B", HARDNESS + 0.02, fps=3, energy_j=1)
    words = verdict(fast, slow, rules="dac-sdc-2019-gpu")
    assert words.startswith("A is 2.0 points of IoU behind B (95% interval: 2.0 to 2.0)")
    assert "the interval is of IoU alone" in words


def test_figures_alone_have_no_interval():
    assert verdict(entry("A", HARDNESS), plain_entry("B", map=0.1)) is None
