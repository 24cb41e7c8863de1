import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.scorers.navigation.control import LAUNCH_FILE, ControlLaw, flown_commands

# What the control node would use without its launch file.
CODE_DEFAULTS = ControlLaw(speed_gain=0.3, yaw_gain=0.5, top_speed=0.2, critical_probability=0.7)


def test_the_filters_by_hand():
    commands = flown_commands(np.array([0.5, -3.0]), np.array([0.5, 1.0]), LAUNCH_FILE)
    assert commands.forward_speed == pytest.approx([0.6 * 0.4 + 0.4 * 0.2, 0.6 * 0.32])
    assert commands.yaw == pytest.approx([0.35, 0.3 * 0.35 - 0.7])


def test_under_the_codes_defaults_a_stopped_drone_stays_stopped():
    collision = np.array([1, 1, 1, 1, 0.01, 0.01])
    speed = flown_commands(np.zeros(6), collision, CODE_DEFAULTS).forward_speed
    assert speed == pytest.approx([0.14, 0.098, 0.0686, 0, 0, 0])
    assert flown_commands(np.zeros(6), collision, LAUNCH_FILE).forward_speed.min() > 0


def test_a_missing_output_holds_its_command():
    commands = flown_commands(np.array([1, np.nan]), np.array([np.nan, 1]))
    assert commands.yaw == pytest.approx([0.7, 0.7])
    assert commands.forward_speed == pytest.approx([0.4, 0.24])


@given(st.lists(st.tuples(st.floats(), st.floats()), min_size=1), st.sampled_from([LAUNCH_FILE, CODE_DEFAULTS]))
def test_commands_stay_in_range_whatever_the_outputs(outputs, law):
    commands = flown_commands(*np.array(outputs).T, law)
    assert (abs(commands.yaw) <= 1).all()
    assert ((commands.forward_speed >= 0) & (commands.forward_speed <= law.top_speed + 1e-12)).all()
