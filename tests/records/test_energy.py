import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.runs import Calls, MeterFacts, Provenance, Session, Trace
from wattmark.records.energy import mean_power_w, measure_energy, run_seconds, total_power

TIME_S = np.arange(201) / 20
STEADY_W = np.full(201, 5.0)


def facts(*total, **fields):
    return MeterFacts(Provenance("fake", "measured", "board"), total, total, **fields)


def energy(time_s, rails, windows=((1, 9),), total=None, sessions=None, **fields):
    rails = {name: np.array(values, float) for name, values in rails.items()}
    start_s, end_s = np.array(windows, float).reshape(-1, 2).T
    calls = Calls(start_s, end_s, np.ones(len(start_s), int), np.zeros(len(start_s), int))
    trace = Trace(np.array(time_s, float), rails)
    return measure_energy(trace, facts(*(total or rails), **fields), calls, sessions or [Session(0, 0)])


def spoiled(at_s, value):
    return np.where(at_s == TIME_S, value, STEADY_W)


def test_the_trapezoid_uses_real_stamps_and_interpolates_at_both_edges():
    # 0.5 s from 3 to 4 W, 2 s from 4 to 8 W, and 0.5 s from 8 to 5 W.
    assert energy([0, 1, 3, 4], {"a": [2, 4, 8, 2]}, [(0.5, 3.5)]).energy_j == pytest.approx(1.75 + 12 + 3.25)


def test_power_outside_the_windows_is_not_counted():
    hungry_before = np.where(TIME_S < 2, 50.0, 5.0)
    assert energy(TIME_S, {"a": hungry_before}, [(2, 3), (8, 8.5)]).energy_j == pytest.approx(7.5)


def test_a_known_waveform_on_jittered_stamps_over_100_000_windows():
    time_s = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.08, 21_000)) - 1
    start_s = np.arange(100_000) / 100
    end_s = start_s + 0.004
    exact_j = np.sum(6 * 0.004 + 2 * (np.cos(start_s) - np.cos(end_s)))
    found = energy(time_s, {"a": 6 + 2 * np.sin(time_s)}, np.c_[start_s, end_s])
    assert found.energy_j == pytest.approx(exact_j, rel=1e-4)


@given(
    st.lists(st.tuples(st.integers(1, 40), st.floats(0.5, 400)), min_size=2, max_size=30),
    st.lists(st.floats(0, 1), min_size=2, max_size=12, unique_by=lambda share: round(share, 3)),
)
def test_any_windows_agree_with_numpys_trapezoid(samples, shares):
    steps, power_w = np.array([(40, 1.0), *samples, (40, 1.0), (40, 1.0)]).T
    time_s = np.cumsum(steps) / 100
    edges_s = np.interp(sorted(shares), [0, 1], time_s[[0, -1]])[: len(shares) // 2 * 2].reshape(-1, 2)
    windows = [(time_s[0],) * 2, *edges_s, (time_s[-1],) * 2]
    grids = [np.unique(np.clip(time_s, start, end)) for start, end in edges_s]
    expected_j = sum(np.trapezoid(np.interp(grid, time_s, power_w), grid) for grid in grids)
    assert energy(time_s, {"a": power_w}, windows).energy_j == pytest.approx(expected_j, abs=1e-9)


def test_counters_are_differenced_and_add_to_power_rails():
    rails = {"cpu_j": 1000 + TIME_S**2, "gpu": STEADY_W, "core_j": TIME_S}
    assert energy(TIME_S, rails, total=("cpu_j", "gpu")).energy_j == pytest.approx(81 - 1 + 40)


@pytest.mark.parametrize(
    ("time_s", "rails", "options", "reason"),
    [
        ([], {"a": []}, {}, "0 readings"),
        ([0.5], {"a": [5]}, {}, "1 reading,"),
        (TIME_S, {"a": STEADY_W}, {"windows": []}, "nothing was timed"),
        (TIME_S, {"a": STEADY_W}, {"total": ("b",)}, "has the rails a, not b"),
        (TIME_S + 3, {"a": STEADY_W}, {}, "begin 2.000 s after"),
        (TIME_S / 2, {"a": STEADY_W}, {}, "stop 4.000 s before"),
        (TIME_S + 3600, {"a": STEADY_W}, {}, "time zone"),
        (TIME_S[::-1], {"a": STEADY_W}, {}, "out of order"),
        (TIME_S, {"a": spoiled(4, np.nan)}, {}, "a was missing or not a finite number"),
        (TIME_S, {"a": spoiled(4, np.inf)}, {}, "not a finite number"),
        (TIME_S, {"a": STEADY_W, "b": spoiled(4, np.nan)}, {}, "b was missing"),
        (TIME_S, {"a": STEADY_W * 9, "b": spoiled(4, -1)}, {}, "b was negative (-1)"),
        (TIME_S, {"a_j": TIME_S % 5}, {}, "counter ran backwards"),
        (TIME_S, {"a": STEADY_W * 0}, {}, "shows 0 J"),
        (np.where(TIME_S > 4, TIME_S + 2, TIME_S), {"a": STEADY_W}, {}, "1 gap of 2.0 s in all, starting at 3.0 s"),
        ([0, 0.02, 9.5], {"a": [5, 5, 5]}, {}, "1 gap"),
        (TIME_S, {"a": np.minimum(TIME_S, 3)}, {"frozen_after_s": 5}, "frozen: a did not change for 6.0 s"),
        (TIME_S, {"a_j": np.minimum(TIME_S, 3), "b_j": TIME_S}, {"frozen_after_s": 2}, "frozen: a_j"),
        (TIME_S, {"a": STEADY_W}, {"min_run_s": 9}, "run of 8 s is too short for this meter, which needs 9 s"),
        ([0, 5, 10], {"a": [5, 5, 5]}, {}, "needs 10 s"),
    ],
)
def test_a_trace_that_cannot_be_trusted_gives_no_energy_and_says_why(time_s, rails, options, reason):
    found = energy(time_s, rails, **options)
    assert found.energy_j is None
    assert reason in found.reason


def test_the_minimum_applies_to_the_run_and_not_to_each_call():
    windows = [(start, start + 0.001) for start in range(1, 10)]
    assert energy(TIME_S, {"a": STEADY_W}, windows, min_run_s=5).energy_j == pytest.approx(0.045)


def test_the_break_before_a_resumption_does_no_harm_and_does_not_lengthen_the_run():
    time_s, counter_j = np.r_[TIME_S, TIME_S + 500], np.r_[TIME_S, TIME_S] * 3
    options = {"windows": [(1, 2), (501, 503)], "sessions": [Session(0, 0), Session(9e5, 500)]}
    found = energy(time_s, {"a_j": counter_j}, **options)
    assert (found.energy_j, found.warnings) == (pytest.approx(9), ())
    assert "run of 3 s is too short" in energy(time_s, {"a_j": counter_j}, min_run_s=4, **options).reason


def test_bad_readings_that_touch_no_window_do_no_harm():
    assert energy(TIME_S, {"a": spoiled(5, np.nan)}, [(1, 4.95), (5.05, 9)]).energy_j == pytest.approx(39.5)


def test_one_hiccup_in_a_long_run_is_bridged_with_a_warning():
    time_s = np.delete(np.arange(40_000) / 20, slice(100, 119))
    found = energy(time_s, {"a": np.full(len(time_s), 5.0)}, [(0, 1990)])
    assert found.energy_j == pytest.approx(9950)
    assert "1 gap of 1.0 s" in found.warnings[0]


@pytest.mark.parametrize("bad", [np.nan, -1])
@pytest.mark.parametrize("rail", ["a", "a_j"])
def test_one_bad_reading_in_a_long_run_is_bridged_with_a_warning(rail, bad):
    time_s = np.arange(4000) / 20
    values = np.where(time_s == 50, bad, time_s if rail == "a" else 95 * time_s)
    found = energy(time_s, {rail: values}, [(0, 190)])
    assert found.energy_j == pytest.approx(190 * 95, rel=1e-9)
    assert "bridged" in found.warnings[0]


def test_a_run_of_few_readings_is_called_rough():
    (warning,) = energy(np.arange(11), {"a": np.arange(11)}).warnings
    assert warning == "the energy is rough: the run of 8 s has a reading only every 1 s"


def test_a_meter_that_states_no_limit_draws_only_a_warning_by_resting_long():
    found = energy(TIME_S * 10, {"a": STEADY_W}, [(0, 40)])
    assert (found.energy_j, found.warnings) == (200, ("a did not change for 40.0 s, so the sensor may be frozen",))


def test_the_break_between_repetitions_does_not_lengthen_the_run():
    calls = Calls(np.array([0, 2, 50.0]), np.array([1, 3, 51.0]), np.ones(3, int), np.array([0, 0, 1]))
    assert run_seconds(calls, [Session(0, 0)]) == 4


def test_one_reading_in_watts_serves_as_idle_power():
    trace = Trace(np.array([3.0]), {"a": np.array([2.5]), "b_j": np.array([9.0]), "c": np.array([np.nan])})
    assert [mean_power_w(trace, facts(rail), 3, 3) for rail in trace.rails] == [2.5, None, None]


def test_a_coarse_total_may_rest_while_another_rail_moves():
    assert energy(TIME_S, {"in": STEADY_W, "cpu": TIME_S}, total=("in",), frozen_after_s=1).warnings == ()
    assert "may be frozen" in energy(TIME_S, {"in": STEADY_W}, frozen_after_s=30).warnings[0]


def test_losing_a_rail_outside_the_total_only_warns():
    found = energy(TIME_S, {"in": STEADY_W, "wifi": spoiled(4, np.nan)}, total=("in",))
    assert found.energy_j == pytest.approx(40)
    assert "wifi could not always be read" in found.warnings[0]


def test_a_fault_matters_only_if_it_came_before_the_windows_were_covered():
    sessions = [Session(0, 0, meter_fault="unplugged")]
    late = energy(TIME_S, {"a": STEADY_W}, sessions=sessions)
    assert (late.energy_j, late.warnings) == (
        pytest.approx(40),
        ("outside the timed calls, the meter failed: unplugged",),
    )
    assert energy(TIME_S, {"a": STEADY_W}, [(1, 11)], sessions=sessions).reason.endswith("the meter failed: unplugged")


def test_total_and_mean_power_are_in_watts_whatever_the_sensor_counts():
    trace = Trace(np.array([0.0, 0.25, 0.5]), {"a_j": np.array([7.0, 8.0, 10.0]), "b": np.array([1.0, 1.0, 3.0])})
    assert total_power(trace, facts("a_j", "b"))[1].tolist() == [5, 5, 11]
    assert mean_power_w(trace, facts("a_j", "b", min_run_s=9), -1, 0.5) == pytest.approx((3 + 0.75) / 0.5)
    assert mean_power_w(trace, facts("b"), 1, 2) is None
