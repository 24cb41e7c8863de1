"""The method, against a board in virtual time. The right answer is its load's seconds times its load's watts."""

import numpy as np
import pytest

from benchmarks.virtual_board import LARGE, SENSORS, Board, Case
from wattmark.core.runs import Calls, Phase, Trace
from wattmark.records.timeline import HARNESS, SCORED, SCORED_TAIL, Habits, Timeline

LOADS = {
    "hungry, on video": Case(frame=LARGE, frames=600, tail_s=0.5),
    "frugal, under a slow sensor": Case(0.02, frames=500, accelerator_w=0.5, interval_s=0.5, tail_s=1.5),
    "too short for its sensor": Case(0.001, frames=20, interval_s=0.5, tail_s=0.2),
}


def outcome(case):
    board = Board(case)
    energy = board.run()
    return board, energy, energy.energy_j and abs(energy.energy_j / board.true_j - 1)


def passes(board):
    return sum(phase.kind == "steady" for phase in board.phases)


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("load", LOADS)
def test_energy_is_within_five_percent_and_within_its_uncertainty(load, sensor):
    _, energy, error = outcome(LOADS[load]._replace(sensor=sensor, lag=0.6))
    assert error < min(0.05, energy.uncertainty)
    assert energy.uncertainty < 0.15


def test_putting_large_frames_in_place_is_not_charged_to_a_fast_and_frugal_model():
    assert outcome(Case(0.001, LARGE, accelerator_w=0.5))[2] < 0.02


def test_a_tail_nearly_as_hungry_as_the_work_is_not_charged():
    assert outcome(Case(frame=LARGE, tail_s=2, tail_share=0.8))[2] < 0.05


@pytest.mark.parametrize("load", [Case(0.02, frames=800), Case(0.02, LARGE, 2000, sensor="filter", tail_s=0.5)])
def test_power_that_differs_between_sequences_is_that_of_them_all(load):
    _, energy, error = outcome(load._replace(varying=0.4))
    assert error < min(0.05, energy.uncertainty)


def test_long_bursts_need_no_steady_pass():
    board, _, error = outcome(Case(0.04, frames=700, sensor="filter", tail_s=0.5))
    assert (passes(board), error < 0.01) == (0, True)


def test_a_run_of_over_an_hour_is_as_right():
    assert outcome(Case(0.1, frames=50_000, sensor="filter", tail_s=0.5))[2] < 0.01


@pytest.mark.parametrize("sensor", ["mean", "point", "filter"])
@pytest.mark.parametrize("load", [Case(frame=LARGE), Case(frames=3000), Case(frames=20), Case(0.3, frames=40)])
def test_clocks_that_ramp_give_a_right_figure_or_the_advice_to_pin_them(load, sensor):
    _, energy, error = outcome(load._replace(sensor=sensor, ramp_s=0.15, tail_s=0.1))
    assert "pin its clocks" in energy.reason if error is None else error < 0.05


@pytest.mark.parametrize("again", [{"again_w": 0}, {"again_w": 0.5}, {"again_s": 0.05, "again_w": 0}])
def test_remembering_gains_nothing_where_the_scored_calls_are_enough(again):
    board, _, error = outcome(Case(frames=2000, tail_s=0.5, **again))
    assert (passes(board), error < 0.02) == (1, True)


@pytest.mark.parametrize("again", [{"again_w": 0}, {"again_s": 0.05}])
def test_remembering_is_caught_where_they_are_not(again):
    _, energy, _ = outcome(Case(frames=40, interval_s=0.5, sensor="filter", tail_s=0.5, **again))
    assert "must not remember its answers" in energy.reason


@pytest.mark.parametrize(
    "load", [Case(0.0002, queued_s=0.02), Case(0.005, LARGE, 1000, queued_s=0.01, sensor="filter")]
)
def test_work_left_on_an_accelerator_is_in_the_joules(load):
    _, energy, error = outcome(load)
    assert error < 0.05
    assert "work running after its answers" in energy.warnings[0]


def test_work_that_outlasts_the_wait_for_it_leaves_no_figure():
    assert outcome(Case(0.0002, queued_s=0.5))[1].energy_j is None


def test_a_run_that_was_not_paced_for_a_meter_gives_a_right_figure_or_none():
    assert outcome(Case(0.02, frames=1500, sensor="window", interval_s=0.5, tail_s=0.5, paced=False))[2] < 0.05
    assert outcome(Case(frames=100, sensor="filter", paced=False))[1].energy_j is None


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
@pytest.mark.parametrize(("stuck_w", "words"), [(None, "frozen"), (0.0, "0 J"), (np.nan, "missing")])
def test_a_sensor_that_freezes_or_dies_gives_no_figure(share, stuck_w, words):
    board = Board(Case(frames=1500, sensor="filter"))
    board.run()
    trace = board.trace()
    power_w = trace.rails["power"].copy()
    since = np.searchsorted(trace.time_s, np.quantile(board.calls.start_s, share))
    power_w[since:] = power_w[since] if stuck_w is None else stuck_w
    board.trace = lambda: Trace(trace.time_s, {"power": power_w})
    found = board.measure()
    assert (found.energy.energy_j, found.wants_pass, words in found.energy.reason) == (None, False, True)


def test_a_coarse_sensor_that_rests_is_not_taken_for_frozen():
    board = Board(Case(0.02, frames=3000, accelerator_w=3))
    trace = board.trace
    board.trace = lambda: Trace(trace().time_s, {"power": np.round(trace().rails["power"] * 5) / 5})
    assert board.run().energy_j == pytest.approx(board.true_j, rel=0.05)


def test_a_reading_shows_each_part_of_the_timeline_as_a_hand_calculation_does():
    calls = Calls(np.array([2.0]), np.array([3.0]), np.ones(1, int), np.zeros(1, int))
    timeline = Timeline.of(calls, [Phase("load", 0, -1.0, 0.0), Phase("rest", 0, 3.0, 9.0)])

    def seen(habits, at_s, apart_s):
        return timeline.seen(habits, np.array([at_s]), np.array([apart_s]))[0, [HARNESS, SCORED, SCORED_TAIL]]

    # The mean from 1.5 to 3.5 s, read a second late, with a tail of 0.2 s.
    assert seen(Habits(1, 1, 0, 0.2, 0), 4.5, 2) == pytest.approx([0.25, 0.5, 0.1], abs=1e-3)
    # One time constant into the call.
    assert seen(Habits(0, 0, 0.5, 0, 0), 2.5, 1)[1] == pytest.approx(1 - np.exp(-1), abs=2e-3)
