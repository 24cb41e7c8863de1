from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated_entries import CASES, DRONES, FRAMES, GATE_CASES, gate_outcomes, of_values, shares, with_runs
from tests.scorers.detection.scenes import scene, scored
from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Provenance
from wattmark.ranking.evidence import Evidence
from wattmark.ranking.ranks import parse_requirements, rank_entries
from wattmark.ranking.verdicts import with_verdicts
from wattmark.tasks.registry import choose_rules, find_rules

TRIALS = 120
BY_IOU, BY_FPS = (choose_rules(DRONES, formula=key) for key in ("iou", "fps"))
OVERLAPS = np.random.default_rng(0).uniform(0.2, 0.8, 100)
SELF_REPORTED = Provenance("results file", "self-reported")


def rows(rules, *entries, **keys):
    return with_verdicts(rank_entries(rules, entries, title="", **keys)).rows


def timed(name, *seconds, overlaps=OVERLAPS, **runs):
    entry = with_runs(of_values(name, overlaps), np.array(seconds), uncertainty=0)
    return replace(entry, runs=replace(entry.runs, **runs))


def reported(name, overlaps, fps, energy_j):
    entry = of_values(name, overlaps)
    return replace(entry, metrics={**entry.metrics, "fps": fps, "energy_j": energy_j}, meter=SELF_REPORTED)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_intervals_hold_the_truth_equals_seldom_differ_and_a_clear_gap_is_seen(case):
    found = shares(case, TRIALS)
    # Three standard errors of a share of 5% in 120 trials are 6%.
    assert found["covered"] >= 0.89
    assert found["false"] <= 0.11
    assert found["seen"] >= 0.75


@pytest.mark.parametrize("noise", [0.03, 0.15])
def test_stopping_early_fails_no_twin_seldom_one_at_the_tolerance_and_always_a_slow_one(noise):
    twins, borderline, slow = (gate_outcomes(slower, noise, 40)["failed"] for slower in GATE_CASES.values())
    assert (twins, slow) == (0, 1)
    assert borderline <= 0.1


def test_the_interval_of_a_mean_is_students():
    values = np.array([0.2, 0.3, 0.4, 0.5, 0.6])
    (row,) = rows(BY_IOU, of_values("a", values, list("vwxyz")))
    # Student's t for 4 degrees of freedom is 2.776.
    half = 2.776 * values.std(ddof=1) / np.sqrt(5)
    assert row.intervals["iou"] == pytest.approx((0.4 - half, 0.4 + half), abs=0.05 * half)


def test_the_interval_of_a_speed_is_students_on_the_logarithms():
    logs = np.array([-0.2, -0.1, 0, 0.1, 0.2])
    (row,) = rows(BY_FPS, timed("a", *np.exp(logs)))
    half = 2.776 * logs.std(ddof=1) / np.sqrt(5)
    assert np.log(np.array(row.intervals["fps"]) / FRAMES) == pytest.approx((-half, half), rel=0.07)


def test_steady_runs_leave_the_meters_uncertainty():
    (row,) = rows(BY_FPS, with_runs(of_values("a", OVERLAPS), np.ones(3), watts=5, uncertainty=0.1))
    assert row.intervals["energy_j"] == pytest.approx((5 / 1.1, 5 * 1.1), rel=0.005)
    assert row.intervals["fps"] == pytest.approx((FRAMES, FRAMES))


def test_frames_that_are_slow_in_every_run_widen_the_speeds_interval():
    seconds = np.random.default_rng(1).exponential(1, 100)
    frames = [str(number) for number in range(100)]
    (row,) = rows(BY_FPS, timed("a", 1, 1, 1, frames=frames, frame_seconds=np.tile(seconds, (3, 1))))
    half = 1.984 * seconds.std(ddof=1) / 10 / seconds.mean()
    assert np.log(row.intervals["fps"].high / FRAMES) == pytest.approx(half, rel=0.1)


def test_pairing_separates_a_small_steady_lead_although_the_intervals_overlap():
    lead = np.random.default_rng(1).normal(0.01, 0.01, 100)
    ahead, behind, twin = rows(BY_IOU, of_values("a", OVERLAPS + lead), *(of_values(name, OVERLAPS) for name in "bc"))
    assert ahead.intervals["iou"].low < behind.intervals["iou"].high
    assert [row.separated for row in (ahead, behind, twin)] == [True, False, None]
    assert ahead.gap.interval.low == pytest.approx(lead.mean() - 1.984 * lead.std(ddof=1) / 10, abs=2e-4)


def test_totals_are_not_separated_just_because_their_accuracies_are():
    accurate, quick = timed("a", 19, 20, 21, overlaps=OVERLAPS + 0.05), timed("b", 17.5, 18.5, 19.5)
    assert rows(BY_IOU, accurate, quick)[0].separated
    assert rows(DRONES, accurate, quick)[0].separated is False


def test_totals_are_separated_although_their_accuracies_are_the_same():
    assert rows(DRONES, timed("a", 19.9, 20, 20.1), timed("b", 29.9, 30, 30.1))[0].separated


def test_a_lead_that_rests_on_self_reported_figures_is_not_tested():
    first, _ = rows(DRONES, reported("a", OVERLAPS, 19, 1), reported("b", OVERLAPS, 10, 1))
    assert first.separated is None
    assert first.gap.leaves_out == ("the noise in self-reported speed and energy",)
    assert rows(DRONES, reported("a", OVERLAPS + 0.1, 19, 1), reported("b", OVERLAPS, 10, 1))[0].separated


def test_single_runs_say_nothing_of_speed_until_others_have_shown_the_noise():
    once = timed("a", 1), timed("b", 2)
    assert [(row.separated, "fps" in row.intervals) for row in rows(BY_FPS, *once)] == [(None, False)] * 2
    first = rows(BY_FPS, *once, timed("c", 3, 3.1, 3.2), timed("d", 3, 3.1, 3.2))[0]
    assert first.separated
    assert "assumed to equal" in first.gap.leaves_out[0]


def test_runs_in_a_row_on_a_busy_machine_show_no_noise_however_tight():
    twins = [timed(name, s, s * 1.01, s * 1.02, records=1, disturbed=("busy",)) for name, s in (("a", 1), ("b", 2.2))]
    first, _ = rows(BY_FPS, *twins)
    assert first.separated is None
    assert "did not take turns on a busy target" in first.gap.leaves_out[0]


def test_a_bound_that_noise_decides_bars_neither_twin():
    entries = timed("a", 9, 9.5, 11), timed("b", 9.5, 10.5, 11), timed("slow", 11, 12, 13)
    board = rank_entries(DRONES, entries, title="", requirements=parse_requirements(["fps>=20"], DRONES))
    assert [row.rank for row in board.rows] == [1, 2, None]
    assert "cannot tell whether fps>=20 holds for a, b" in board.warnings[0].replace(" and ", ", ")


def test_an_interval_does_not_depend_on_the_other_entries():
    alone, (_, second) = rows(BY_FPS, timed("a", 2, 3, 4))[0], rows(BY_FPS, timed("a", 2, 3, 4), timed("b", 1, 1, 1))
    assert alone.intervals == second.intervals


def test_four_videos_give_no_interval_and_separate_nothing():
    entries = [of_values(name, np.full(8, value), list("aabbccdd")) for name, value in (("a", 0.9), ("b", 0.1))]
    board = with_verdicts(rank_entries(BY_IOU, entries, title=""))
    assert (board.rows[0].intervals, board.rows[0].separated) == ({}, None)
    assert board.sampling == "An interval needs at least 5 videos that count, and this dataset has 4."


def test_an_accuracy_that_rests_on_two_of_many_images_has_no_interval():
    box = [0, 0, 9, 9]
    score = scored("voc2010", *scene([(0, "cat", box), (1, "cat", box)], [(0, "cat", box, 1)], images=100))
    board = rank_entries(find_rules("voc2010"), [Entry("a", "", metrics=score.metrics, score=score)], title="")
    assert Evidence(board).interval(0, "map") is None


def test_an_interval_stays_within_what_an_accuracy_can_be():
    high, low = rows(BY_IOU, of_values("a", np.eye(6)[0]), of_values("b", 1 - np.eye(6)[0]))
    assert (low.intervals["iou"].low, high.intervals["iou"].high) == (0, 1)
