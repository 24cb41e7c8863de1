"""What a power log says as a whole."""

from dataclasses import dataclass

import msgspec
import numpy as np

from wattmark.core.columns import Floats
from wattmark.harness.power.curve import Curve
from wattmark.harness.power.energy import Energy, energy_over
from wattmark.harness.power.logs import Recording

FEWEST_FOR_A_PACE = 10
ROUGH_PACE_WITHIN = 20
"""Fewer readings show their usual spacing only to within this factor, so a gap must be that much longer."""


@dataclass(frozen=True)
class Readings:
    """Plain statistics of the readings, whatever their spacing. None where there is no reading."""

    mean_w: float | None
    min_w: float | None
    max_w: float | None


@dataclass(frozen=True)
class Summary:
    samples: int
    seconds: float
    energy: Energy
    power_w: float | None
    """Energy over time; for a log of one moment, its reading."""
    total: Readings
    rails: dict[str, Readings]

    @property
    def metrics(self) -> dict[str, float | None]:
        return {"power_w": self.power_w, "energy_j": self.energy.energy_j, "seconds": self.seconds}


def summarise(log: Recording) -> Summary:
    # A whole log may be of an idle machine, whose readings can rest for minutes.
    trace, meter = log.trace, msgspec.structs.replace(log.meter, frozen_after_s=None)
    seconds = round(float(trace.time_s[-1] - trace.time_s[0]), 6)  # Unix times are exact to about a microsecond.
    if 1 < len(trace.time_s) < FEWEST_FOR_A_PACE:
        pace_s = Curve.of(trace, meter.total).usual_interval_s(meter)
        meter = msgspec.structs.replace(meter, interval_s=ROUGH_PACE_WITHIN * pace_s)
    energy = energy_over(trace, meter, trace.time_s[:1], trace.time_s[-1:], np.inf)
    total = _readings(np.sum([trace.rails[rail] for rail in meter.total], axis=0))
    power_w = energy.energy_j / seconds if energy.energy_j and seconds else None
    if not seconds and (total.min_w or 0) > 0:
        power_w = total.mean_w
    rails = {rail: _readings(values) for rail, values in trace.rails.items()}
    return Summary(len(trace.time_s), seconds, energy, power_w, total, rails)


def _readings(power_w: Floats) -> Readings:
    if not (known_w := power_w[np.isfinite(power_w)]).size:
        return Readings(None, None, None)
    return Readings(float(known_w.mean()), float(known_w.min()), float(known_w.max()))
