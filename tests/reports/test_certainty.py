import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated_entries import of_values, with_runs
from tests.reports.boards import plain_entry, ranked
from wattmark.reports.certainty import verdict
from wattmark.reports.site import write_site

HARDNESS = np.random.default_rng(0).uniform(0.2, 0.8, 100)
# Better on half of the images and worse on the others: 0.1 points in the mean, with a standard error of 1.
NOISE = np.random.default_rng(0).permutation(np.tile([0.101, -0.099], 50))


def entry(name, values):
    return replace(of_values(name, values), metrics={"map": values.mean()})


def words(*entries, rules="voc2007"):
    board = ranked(entries, rules)
    return verdict(board, board.rows)


def test_a_lead_on_every_image_is_real():
    assert words(entry("A", HARDNESS + 0.02), entry("B", HARDNESS)) == (
        "Yes. A is ahead of B by 2.0 points of mAP (95% interval: 2.0 to 2.0)."
    )


def test_a_lead_within_the_noise_is_not():
    assert words(entry("A", HARDNESS + NOISE), entry("B", HARDNESS)).startswith(
        "We cannot tell. A is ahead of B by 0.10 "
    )


def test_under_a_total_the_verdict_is_on_the_total_and_says_what_it_leaves_out():
    # At the mean energy, the total is twice the IoU, times the speed over 20 FPS.
    fast = with_runs(of_values("A", np.full(100, 0.5)), np.array([10.0]), watts=2)
    slow = with_runs(of_values("B", np.full(100, 0.6)), np.array([20.0]), watts=1)
    assert words(fast, slow, rules="dac-sdc-2019-gpu") == (
        "We cannot tell. A is ahead of B by 0.40 in the total, but that could not be tested. "
        "This leaves out the noise from run to run, which one run does not show."
    )


def test_figures_alone_are_not_tested():
    assert "could not be tested" in words(entry("A", HARDNESS), plain_entry("B", map=0.1))


def test_every_output_has_the_same_intervals_and_marks(tmp_path):
    runs = {"A": [19, 20, 21], "B": [19, 20.2, 21], "C": [50, 51, 52]}
    entries = [with_runs(of_values(name, HARDNESS), np.array(seconds)) for name, seconds in runs.items()]
    entries[2] = replace(entries[2], runs=replace(entries[2].runs, disturbed=("busy",)))
    board = ranked([replace(one, score=replace(one.score, explain=None)) for one in entries], "dac-sdc-2019-gpu")
    write_site(replace(board, rules=replace(board.rules, task=None)), tmp_path)

    rows = json.loads((tmp_path / "leaderboard.json").read_text("utf-8"))["rows"]
    lines = list(csv.DictReader((tmp_path / "leaderboard.csv").read_text("utf-8").splitlines()))
    assert [row["separated_from_next"] for row in rows] == [False, True, None]
    assert [line["separated_from_next"] for line in lines] == ["false", "true", ""]
    for key in ("total", "iou", "fps", "energy_j"):
        assert [float(lines[0][f"{key}_{end}"]) for end in ("low", "high")] == pytest.approx(rows[0]["intervals"][key])
    shown = "{:.4f} to {:.4f}".format(*rows[0]["intervals"]["total"])
    for name, mark in {"leaderboard.md": "| ≈ |", "leaderboard.tex": r"& $\approx$", "index.html": ">≈</abbr>"}.items():
        text = (tmp_path / name).read_text("utf-8")
        assert (shown in text, text.count(mark)) == (True, 1), name
        assert "We cannot tell. A is ahead of B" in text
        assert "The target was busy while it ran C" in text
