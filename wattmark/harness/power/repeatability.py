"""Whether a frame costs the same after a pause as in a long burst, and the second time as the first."""

from collections.abc import Sequence

import numpy as np

from wattmark.core.runs import Calls, Phase
from wattmark.harness.power.timeline import burst_starts

RAMP_MATTERS = 0.03
"""As a share of the time."""
RAMP_WITHIN_S = 0.5
COLD_CACHES_S = 0.005
"""What the first calls after a pause may lose without any clock being at fault."""
STANDARD_ERRORS = 4
FEWEST_SAMPLES = 4
LEAST_TIME, LEAST_CPU = 0.4, 0.6
"""A steady pass that takes less than these shares of what the same frames took when scored did other work."""
COLD_CALL_S = 0.0005


def ramp_share(calls: Calls, passes: Sequence[Phase]) -> float:
    """The share of the time that is surely lost to clocks that ramp up after a pause, or 0 where that is little."""
    share = cold_share(calls, passes) if _lost_s(calls, passes, STANDARD_ERRORS) > COLD_CACHES_S else 0.0
    return share if share > RAMP_MATTERS else 0.0


def ramp_advice(share: float) -> str:
    return (
        f"the target is slow after each pause, which adds about {share:.0%} to the time; "
        "pin its clocks, with jetson_clocks or the performance governor, and run again"
    )


def cold_share(calls: Calls, passes: Sequence[Phase]) -> float:
    """The share of the time that seems lost after pauses."""
    share = max(0.0, _lost_s(calls, passes, 0)) * len(burst_starts(calls)) / float(calls.seconds.sum())
    return min(share, slower_share(passes) if passes else 1.0)


def slower_share(passes: Sequence[Phase]) -> float:
    """By how much the time of the passes' frames differed when they were scored."""
    lap_s = np.median([s.timed_s / s.laps for phase in passes for s in phase.stretches])
    return abs(passes[0].scored_s / float(lap_s) - 1)


def how_much_quicker(passes: Sequence[Phase]) -> str | None:
    """In what way the steady passes were too quick to stand for the scored calls."""
    stretches, first = [stretch for phase in passes for stretch in phase.stretches], passes[0]
    laps, slack_s = sum(s.laps for s in stretches), COLD_CACHES_S + COLD_CALL_S * first.calls
    if (lap_s := sum(s.timed_s for s in stretches) / laps) < LEAST_TIME * first.scored_s - slack_s:
        return f"took {lap_s / first.scored_s:.0%} of the time"
    if (cpu_s := sum(s.cpu_seconds for s in stretches) / laps) < LEAST_CPU * first.scored_cpu_seconds - slack_s:
        return f"took {cpu_s / first.scored_cpu_seconds:.0%} of the CPU time"
    return None


def _lost_s(calls: Calls, passes: Sequence[Phase], standard_errors: float) -> float:
    """What a pause costs, less so many standard errors. In passes, which repeat their frames, each must show it."""
    if not passes:
        lost_s = _lost_in_bursts_s(calls)
        if len(lost_s) < FEWEST_SAMPLES:
            return 0.0
        return float(np.mean(lost_s) - standard_errors * np.std(lost_s, ddof=1) / np.sqrt(len(lost_s)))
    lost_s = []
    for first, *later in (phase.stretches for phase in passes):
        laps_s = np.array([stretch.timed_s / stretch.laps for stretch in later])
        if len(later) > 1:
            lost_s.append(first.timed_s - first.laps * (np.median(laps_s) + standard_errors * laps_s.std(ddof=1)))
    return min(lost_s, default=0.0)


def _lost_in_bursts_s(calls: Calls) -> list[float]:
    """For each burst, how much longer its first calls took than they would have at the pace of the rest."""
    lost_s, cuts = [], burst_starts(calls)[1:]
    for seconds, frames in zip(np.split(calls.seconds, cuts), np.split(calls.frames, cuts), strict=True):
        if early := min(len(seconds) // 2, int(np.searchsorted(np.cumsum(seconds), RAMP_WITHIN_S)) + 1):
            lost_s.append(seconds[:early].sum() - frames[:early].sum() * seconds[early:].sum() / frames[early:].sum())
    return lost_s
