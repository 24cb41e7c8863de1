"""What the scored calls would have cost back to back, with no harness in between. docs/energy.md gives the method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wattmark.core.runs import Calls, MeterFacts, Phase, Session, Trace
from wattmark.harness.power import repeatability
from wattmark.harness.power.energy import Energy, UnmeasurableError, check_trace, require_life, total_power, with_faults
from wattmark.harness.power.fit import Fit, Level, Readings, fit_levels
from wattmark.harness.power.timeline import Timeline, Windows

ENOUGH_SIGNAL = 0.03
"""The fit's error at which the scored calls need no help."""
TRUSTED_ALONE = 0.1
"""The most that the fit's error may be where the harness could not add a steady pass."""
LONG_BURST_S = 5.0
"""What a pause does to the speed is lost in a burst this long."""
MOST_PASSES = 3
LOG_CLOCK_ERROR_S = 2.0
METHOD_ERROR = 0.01
COPYING_ERROR = 0.3
"""How far the power of putting a frame in place may be from that of decoding one, which stands for it."""
KNOWN_COPYING_ERROR = 0.05

_PIN = "pin the clocks, with jetson_clocks or the performance governor, and run again"


@dataclass(frozen=True)
class OwnEnergy:
    energy: Energy
    wants_pass: bool = False
    """Whether a steady pass, or another, would tell more."""
    rise: Level | None = None


def own_energy(
    trace: Trace,
    meter: MeterFacts,
    calls: Calls,
    phases: Sequence[Phase],
    sessions: Sequence[Session],
    *,
    from_log: bool = False,
) -> OwnEnergy:
    passes = [phase for phase in phases if phase.kind == "steady"]
    try:
        warnings = check_trace(trace, meter, calls.start_s, calls.end_s)
        timeline = Timeline.of(calls, phases)
        require_life(trace, meter, timeline.bursts.start_s, timeline.bursts.end_s)
        fit = fit_levels(timeline, _readings(trace, meter, timeline.spans), LOG_CLOCK_ERROR_S if from_log else 0.0)
        warnings += _queued_work(timeline, fit)
    except UnmeasurableError as error:
        return OwnEnergy(with_faults(Energy(None, str(error)), sessions))

    bursts = np.count_nonzero(~timeline.steady)
    ramp = repeatability.ramp_share(calls, passes)
    if ramp and len(passes) != 1:
        reason = f"the target is slow after each pause, which adds about {ramp:.0%} to the time; {_PIN}"
        return OwnEnergy(Energy(None, reason))
    cheaper = passes and repeatability.how_cheaper(passes, fit)
    if fit.scored.error <= ENOUGH_SIGNAL or not passes:
        level, doubt = fit.scored, repeatability.cold_share(calls, passes)
        warnings += (
            [f"frames that were shown again {cheaper}; its energy is that of the scored calls"] if cheaper else []
        )
    elif cheaper:
        reason = (
            f"frames that were shown again {cheaper}; a submission must not remember answers. If it does not, {_PIN}"
        )
        return OwnEnergy(Energy(None, reason))
    else:
        level, doubt = _steadied(fit), repeatability.slower_share(passes)

    copying = _copying_share(timeline, fit, level)
    unsure = level.error > ENOUGH_SIGNAL or bool(ramp) or (copying > ENOUGH_SIGNAL and not timeline.shows_copying)
    wants_pass = unsure and len(passes) < MOST_PASSES
    wants_pass |= not passes and calls.seconds.sum() / bursts < LONG_BURST_S
    if level.error > (1 if passes else TRUSTED_ALONE):
        advice = "; run again with --meter external, which gives a log's meter enough to read" if from_log else ""
        energy = Energy(None, f"the readings cannot tell the submission's power from the harness's{advice}")
    else:
        uncertainty = level.error + doubt + copying + METHOD_ERROR
        energy = Energy(level.power_w * float(calls.seconds.sum()), None, tuple(warnings), uncertainty)
    return OwnEnergy(with_faults(energy, sessions), wants_pass, fit.rise)


def _readings(trace: Trace, meter: MeterFacts, spans: Windows) -> Readings:
    time_s, power_w = total_power(trace, meter)
    apart_s = np.diff(time_s, prepend=time_s[0])
    kept = (spans.at(time_s) > 0) & np.isfinite(power_w) & (apart_s > 0)
    if kept.sum() < 2:
        raise UnmeasurableError("the run is too short for this meter; run again with --meter external")
    return Readings(time_s[kept], apart_s[kept], power_w[kept])


def _queued_work(timeline: Timeline, fit: Fit) -> list[str]:
    work, busy_s = timeline.work(fit.habits.queued_s)
    last = np.flatnonzero(~timeline.steady)[-1]
    if not (left_s := (busy_s - timeline.timed_s)[~timeline.steady].sum()):
        return []
    if work.end_s[last] >= np.append(timeline.bursts.start_s, timeline.spans.end_s[-1])[last + 1]:
        raise UnmeasurableError("it left work running after its last answer, which had not ended when the run did")
    return [f"it left about {left_s:.2g} s of work running after its answers, which is in its energy but not its time"]


def _steadied(fit: Fit) -> Level:
    """The steady pass's power, but no less than the scored calls surely drew."""
    if fit.scored.error <= fit.steady.error:
        return fit.scored
    return replace(fit.steady, power_w=max(fit.steady.power_w, fit.scored.power_w - fit.scored.error_w))


def _copying_share(timeline: Timeline, fit: Fit, level: Level) -> float:
    scored = ~timeline.steady
    between = (timeline.bursts.end_s - timeline.bursts.start_s)[scored].sum() / timeline.timed_s[scored].sum() - 1
    error = KNOWN_COPYING_ERROR if timeline.shows_copying else COPYING_ERROR
    return float(error * between * abs(fit.harness_w) / max(level.power_w, abs(fit.harness_w) / 2, 1e-9))
