"""How long a run rests, and shows frames again, so that a sensor has enough to read."""

import numpy as np
from msgspec.structs import replace

from wattmark.core.columns import Floats
from wattmark.core.runs import MeterFacts, Trace
from wattmark.harness.power.curve import Curve
from wattmark.harness.power.energy import total_power

FIRST_REST_S, FIRST_REST_INTERVALS = 1.0, 3
REST_S, REST_INTERVALS = 1.5, 5
LAP_S = 0.5
"""A steady pass repeats the first calls that took about this long, so that it has laps to compare."""
FIRST_PASS_S, FIRST_PASS_INTERVALS, LONGER_BY = 3.0, 12, 2.5
FEWEST_LAPS, FEWEST_LAPS_WITHIN_S = 4, 20.0
BLIND_PASSES, LONG_BURST_INTERVALS = 2, 30
LONGEST_REST_S = 30.0
"""How long work that was left on an accelerator is waited for."""
AT_REST_WITHIN = 0.15


def is_paced(meter: MeterFacts) -> bool:
    return meter.provenance.kind == "measured" or meter.interval_s is not None


def as_found(meter: MeterFacts, trace: Trace) -> MeterFacts:
    """A `command` meter need not say how often it reports."""
    return (
        replace(meter, interval_s=Curve.of(trace, meter.total).usual_interval_s(meter)) if len(trace.time_s) else meter
    )


def first_rest_s(meter: MeterFacts) -> float:
    return max(FIRST_REST_S, FIRST_REST_INTERVALS * (meter.interval_s or 0))


def rest_s(meter: MeterFacts) -> float:
    return max(REST_S, REST_INTERVALS * (meter.interval_s or 0))


def pass_s(meter: MeterFacts, earlier_passes: int, lap_s: float) -> float:
    first_s = max(FIRST_PASS_S, FIRST_PASS_INTERVALS * (meter.interval_s or 0), meter.min_run_s)
    return max(first_s * LONGER_BY**earlier_passes, min(FEWEST_LAPS * lap_s, FEWEST_LAPS_WITHIN_S))


def wants_blind_pass(meter: MeterFacts, earlier_passes: int, burst_s: float) -> bool:
    """For an external meter, whose readings come only afterwards."""
    return earlier_passes < BLIND_PASSES and burst_s < LONG_BURST_INTERVALS * (meter.interval_s or 0)


def copies(earlier_passes: int) -> int:
    """The second pass puts each frame in place several times, which shows what power that draws."""
    return 4 if earlier_passes == 1 else 1


def lap_calls(seconds: Floats) -> int:
    return min(len(seconds), int(np.searchsorted(np.cumsum(seconds), LAP_S)) + 1)


def least_w(trace: Trace, meter: MeterFacts, since_s: float) -> float:
    """The lower quartile of the readings since then: NaN where there is none."""
    time_s, power_w = total_power(trace, meter)
    power_w = power_w[(time_s >= since_s) & np.isfinite(power_w)]
    return float(np.percentile(power_w, 25)) if len(power_w) else np.nan


def at_rest(trace: Trace, meter: MeterFacts, rest_w: float) -> bool:
    """Whether the power is back where it was before the first call, or cannot be told."""
    if not len(trace.time_s):
        return True
    return not least_w(trace, meter, trace.time_s[-1] - rest_s(meter) / 2) > (1 + AT_REST_WITHIN) * rest_w
