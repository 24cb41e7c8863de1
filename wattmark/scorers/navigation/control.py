"""DroNet's control law: the low-pass filters that turn a network's outputs into flight commands."""

import math
from dataclasses import dataclass

import numpy as np

from wattmark.core.columns import Floats


@dataclass(frozen=True)
class ControlLaw:
    speed_gain: float
    """The weight of the new value in the speed's filter; `yaw_gain` is the same for the yaw's."""
    yaw_gain: float
    top_speed: float
    critical_probability: float
    """The drone stops once it is slower than this collision probability would have it. At 1 or more it never does."""


# DroNet's control node flies with these, in place of the defaults in its code.
LAUNCH_FILE = ControlLaw(speed_gain=0.4, yaw_gain=0.7, top_speed=0.4, critical_probability=1.3)


@dataclass(frozen=True)
class Commands:
    """A row a frame."""

    forward_speed: Floats
    """From 0 to the law's `top_speed`."""
    yaw: Floats
    """From -1 to 1, with the sign of the steering."""


def flown_commands(steering: Floats, collision: Floats, law: ControlLaw = LAUNCH_FILE) -> Commands:
    """The commands after each frame of one sequence. A missing output (NaN) leaves its command as it was."""
    speed, yaw = law.top_speed, 0.0
    stop_below = (1 - law.critical_probability) * law.top_speed
    speeds, yaws = [], []
    for turn, probability in zip(np.clip(steering, -1, 1).tolist(), np.clip(collision, 0, 1).tolist(), strict=True):
        if not math.isnan(probability):
            speed = (1 - law.speed_gain) * speed + law.speed_gain * (1 - probability) * law.top_speed
            if speed < stop_below:
                speed = 0.0
        if not math.isnan(turn):
            yaw = (1 - law.yaw_gain) * yaw + law.yaw_gain * turn
        speeds.append(speed)
        yaws.append(yaw)
    return Commands(np.array(speeds), np.array(yaws))
