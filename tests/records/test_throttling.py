import numpy as np
import pytest

from wattmark.core.runs import Calls, Conditions, Session
from wattmark.records.doubts import condition_warnings


def calls_of(seconds, frames=1):
    start_s = np.arange(len(seconds), dtype=float)
    return Calls(start_s, start_s + seconds, np.broadcast_to(frames, len(seconds)), np.zeros(len(seconds), int))


def warnings(before, after, calls=None):
    return condition_warnings([Session(0, 0, before=before, after=after)], calls or calls_of([0.1] * 20))


SLOWING = calls_of([0.1] * 10 + [0.125] * 10)


def test_slowing_while_warming_suggests_throttling():
    (warning,) = warnings(Conditions(40), Conditions(85), SLOWING)
    assert "fell by 20% while the temperature rose from 40 to 85" in warning


@pytest.mark.parametrize(
    ("before", "after", "calls"),
    [
        (Conditions(40), Conditions(85), None),
        (Conditions(40), Conditions(41), SLOWING),
        (Conditions(), Conditions(), SLOWING),
        (Conditions(40), None, SLOWING),
        (Conditions(40), Conditions(85), calls_of([0.1] * 10 + [0.2] * 10, [1] * 10 + [2] * 10)),
        (Conditions(40, throttle_count=4), Conditions(85, throttle_count=4), calls_of([])),
    ],
)
def test_one_sign_alone_is_no_warning(before, after, calls):
    assert warnings(before, after, calls) == []


def test_throttle_counters_and_changed_settings_are_reported():
    before = Conditions(None, "MODE_15W", {"policy0/scaling_governor": "schedutil", "cpu/online": "0-3"}, 2)
    after = Conditions(None, "MAXN", {"policy0/scaling_governor": "performance", "cpu/online": "0-3"}, 9)
    changed, throttled = warnings(before, after)
    assert changed.endswith("power mode from MODE_15W to MAXN, policy0/scaling_governor from schedutil to performance")
    assert throttled.endswith("rose by 7")


def test_resuming_in_another_power_mode_is_reported():
    sessions = [Session(0, 0, before=Conditions(power_mode="5W")), Session(9, 10, before=Conditions(power_mode="MAXN"))]
    assert condition_warnings(sessions, SLOWING) == [
        "the run was resumed under other settings: power mode from 5W to MAXN"
    ]


def test_a_session_that_was_killed_before_it_began_changed_no_setting():
    def session(start_s, online):
        return Session(0, start_s, before=Conditions(settings={"cpu/online": online}))

    killed, calls = Session(0, 60), calls_of([0.1])
    assert condition_warnings([session(0, "0-1"), killed, session(120, "0-1")], calls) == []
    (warning,) = condition_warnings([Session(0, 0), session(60, "0-1"), session(120, "0")], calls)
    assert warning.endswith("cpu/online from 0-1 to 0")
