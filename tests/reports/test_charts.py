import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.runs import Calls
from wattmark.reports.charts import axis, latency_chart, power_chart, thinned


def test_ticks_are_round():
    assert axis("", 0, 1).texts == ["0.0", "0.2", "0.4", "0.6", "0.8", "1.0"]
    assert axis("", -0.3, 4200).texts == ["-1,000", "0", "1,000", "2,000", "3,000", "4,000", "5,000"]


@given(st.floats(-1e6, 1e6), st.floats(0, 1e6))
def test_an_axis_covers_its_range_with_distinct_ticks(low, span):
    scale = axis("", low, low + span)
    assert 2 <= len(set(scale.texts)) == len(scale.ticks) <= 9
    assert scale.share(np.array([low, low + span])) == pytest.approx([0.5, 0.5], abs=0.501)


def test_thinning_keeps_peaks_and_gaps():
    y = np.ones(100_000)
    y[12_345], y[54_321], y[70_001] = 9, -4, np.nan
    line = thinned("", np.arange(100_000.0), y)
    assert len(line.x) < 1000
    assert {0, 12_345, 54_321, 70_001, 99_999} <= set(line.x)


def test_power_starts_at_zero_and_joins_only_close_windows():
    windows = np.array([101, 102.001, 107]), np.array([102, 103.0, 108])
    chart = power_chart(np.array([100, 110.0]), np.array([2, 4.0]), "estimated", windows)
    assert chart.bands == [(1, 3), (7, 8)]
    assert chart.y.label == "Power (W, estimated)"


def test_every_frame_of_a_batch_waits_for_the_whole_call():
    calls = Calls(np.array([0, 1.0]), np.array([0.095, 1.02]), np.array([10, 1]), np.zeros(2, int))
    (line,) = latency_chart(calls).lines
    assert line.y.sum() / 2 == 11
    assert line.x[line.y == 10] == pytest.approx([95, 95], abs=2.5)


def test_one_slow_call_does_not_squash_the_latencies():
    seconds = np.r_[np.linspace(0.005, 0.01, 99), 3]
    chart = latency_chart(Calls(np.zeros(100), seconds, np.ones(100, int), np.zeros(100, int)))
    assert chart.x.ticks[-1] == 20
    assert chart.x.label.endswith("the last bin runs to 3,000")
    assert chart.lines[0].y.sum() / 2 == 100
