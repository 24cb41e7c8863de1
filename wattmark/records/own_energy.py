"""What the scored calls would have cost back to back, with no harness in between. docs/energy.md gives the method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wattmark.core.runs import Calls, MeterFacts, Phase, Session, Trace
from wattmark.records import doubts
from wattmark.records.doubts import idle_gpu, ramp_advice, ramp_share, unseen_work
from wattmark.records.energy import (
    Energy,
    PowerCurve,
    UnmeasurableError,
    check_trace,
    measure_energy,
    require_life,
    total_power,
    with_notes,
)
from wattmark.records.fit import Fit, Level, Readings, fit_levels
from wattmark.records.record import Record
from wattmark.records.timeline import Timeline, Windows, burst_starts

ENOUGH_SIGNAL, ENOUGH_WITH_PASSES = 0.03, 0.05
"""The fit's errors at which the scored calls need no pass, and at which no pass need stand in for them."""
ROUGH = 0.15
"""The error up to which the scored calls overrule a pass that clearly differs."""
TRUSTED_ALONE, TRUSTED_WITH_PASSES = 0.1, 0.3
"""The errors past which there is no figure."""
LEAST_POWER = 0.9
"""A steady pass that draws less than this share of the scored calls' power did other work."""
STRAY_S, STRAY_READINGS = 0.05, 0.25
"""So much of the harness's work can fall into the readings of a brief run, and is not held against it."""
LONG_BURST_S = 5.0
"""What a pause does to the speed is lost in a burst this long."""
MOST_PASSES = 3
LOG_CLOCK_ERROR_S = 2.0
METHOD_ERROR = 0.01
COPYING_ERROR = 0.3
"""How far the power of putting a frame in place may be from that of decoding one, which stands for it."""
KNOWN_COPYING_ERROR = 0.05

_PACE = "run again with --meter external, which makes the run long enough for an external meter"


@dataclass(frozen=True)
class OwnEnergy:
    energy: Energy
    wants_pass: bool = False
    """Whether a steady pass, or another, would tell more."""


@dataclass(frozen=True)
class _Finding:
    """A fit, and the level in it that is taken for the submission's power."""

    timeline: Timeline
    fit: Fit
    level: Level
    stood_in: bool = False
    """Whether that is the level of the steady passes."""

    @property
    def copying_error(self) -> float:
        """As a share. It grows with the time that lies between the calls of a burst."""
        timeline, harness_w = self.timeline, abs(self.fit.harness_w)
        between_s = (timeline.bursts.end_s - timeline.bursts.start_s - timeline.timed_s)[~timeline.steady].sum()
        share = between_s / timeline.timed_s[~timeline.steady].sum()
        error = KNOWN_COPYING_ERROR if timeline.shows_copying else COPYING_ERROR
        return float(error * share * harness_w / max(self.level.power_w, harness_w / 2, 1e-9))

    @property
    def error(self) -> float:
        return self.level.error + self.copying_error

    @property
    def is_enough(self) -> bool:
        """Whether a further pass would teach little."""
        copying_is_known = self.copying_error <= ENOUGH_SIGNAL or self.timeline.shows_copying
        return copying_is_known and min(self.level.error, self.fit.steady.error) <= ENOUGH_SIGNAL


def own_energy(
    trace: Trace,
    meter: MeterFacts,
    calls: Calls,
    phases: Sequence[Phase],
    sessions: Sequence[Session],
    *,
    from_log: bool = False,
) -> OwnEnergy:
    try:
        found = _measure(trace, meter, calls, phases, from_log)
    except UnmeasurableError as error:
        found = OwnEnergy(Energy(None, str(error)))
    return replace(found, energy=with_notes(found.energy, meter, sessions))


def _measure(trace: Trace, meter: MeterFacts, calls: Calls, phases: Sequence[Phase], from_log: bool) -> OwnEnergy:
    def fitted(phases: Sequence[Phase]) -> _Finding:
        timeline = Timeline.of(calls, phases)
        require_life(trace, meter, timeline.bursts.start_s, timeline.bursts.end_s)
        fit = fit_levels(timeline, _readings(trace, meter, timeline.spans), LOG_CLOCK_ERROR_S if from_log else 0.0)
        return _Finding(timeline, fit, fit.scored)

    warnings = check_trace(trace, meter, calls.start_s, calls.end_s)
    passes = [phase for phase in phases if phase.kind == "steady"]
    # One pass can start slowly by chance, so a ramp that it shows must be confirmed by a second.
    if (ramp := doubts.ramp_share(calls, passes)) and len(passes) != 1:
        return OwnEnergy(Energy(None, doubts.ramp_advice(ramp)), wants_pass=not passes)

    # Fit the scored calls alone first. If that is enough, what a submission did in the passes cannot change it.
    found = scored = fitted([phase for phase in phases if not passes or phase.start_s < passes[0].start_s])
    if passes and (cheaper := doubts.how_much_quicker(passes)):
        if not scored.is_enough:
            raise _remembering(cheaper)
        warnings.append(f"frames that were shown again {cheaper}, so the energy is taken from the scored calls only")
    if passes and (not scored.is_enough or scored.fit.habits.queued_s):
        found = _with_passes(scored, fitted(phases))
    doubt = _standing_in_share(found, calls, passes) if found.stood_in else doubts.cold_share(calls, passes)
    warnings += _queued_work(found.timeline, found.fit)

    wants_pass = (bool(ramp) or not found.is_enough) and len(passes) < MOST_PASSES
    if not passes and calls.seconds.sum() / len(burst_starts(calls)) < LONG_BURST_S:
        wants_pass = True
    if (found.level.error > TRUSTED_WITH_PASSES) if passes else (found.error > TRUSTED_ALONE):
        reason = "the readings cannot separate the submission's power from Wattmark's own"
        return OwnEnergy(Energy(None, f"{reason}; {_PACE}" if from_log and not passes else reason), wants_pass)
    if found.error > ENOUGH_WITH_PASSES:
        warnings.append(
            f"the readings give its power only to within {found.error:.0%}; a faster sensor would do better"
        )
    energy_j = found.level.power_w * float(calls.seconds.sum())
    return OwnEnergy(Energy(energy_j, None, tuple(warnings), found.error + doubt + METHOD_ERROR), wants_pass)


def _with_passes(alone: _Finding, together: _Finding) -> _Finding:
    """The passes teach the sensor's habits, which is often all that the scored calls lacked. If not, they stand in."""
    scored, steady = together.fit.scored, together.fit.steady
    queue_was_a_tail = alone.fit.habits.queued_s and not together.fit.habits.queued_s
    least_w = 0.0 if queue_was_a_tail else alone.level.power_w * (1 - min(alone.error, 1))
    timed_s = alone.timeline.timed_s.sum()
    slack_w = max(STRAY_S, STRAY_READINGS * alone.fit.interval_s) * steady.power_w / timed_s
    surely_w = max(least_w, steady.power_w + together.fit.excess_j / timed_s) - slack_w
    differ = abs(scored.power_w - steady.power_w) > 1.5 * scored.error_w + steady.error_w

    if scored.error <= max(ENOUGH_WITH_PASSES, steady.error) or (differ and scored.error <= ROUGH):
        level = scored
    elif steady.power_w < LEAST_POWER * surely_w:
        raise _remembering(f"drew {steady.power_w:.3g} W, which is less than they did when they were scored")
    else:
        level = steady
    found = replace(
        together, level=Level(max(level.power_w, least_w - slack_w), level.error_w), stood_in=level is steady
    )
    return alone if alone.error < found.error and not queue_was_a_tail else found


def _standing_in_share(found: _Finding, calls: Calls, passes: Sequence[Phase]) -> float:
    """The frames that no pass shows may draw another power, of which the scored calls give a rough idea."""
    unshown, scored = 1 - passes[0].scored_s / float(calls.seconds.sum()), found.fit.scored
    apart = min(abs(scored.power_w / found.level.power_w - 1), ROUGH if scored.error <= ROUGH else ENOUGH_WITH_PASSES)
    return unshown * apart + doubts.slower_share(passes)


def _remembering(how: str) -> UnmeasurableError:
    return UnmeasurableError(f"frames that were shown again {how}; a submission must not remember its answers")


def _readings(trace: Trace, meter: MeterFacts, spans: Windows) -> Readings:
    time_s, power_w = total_power(trace, meter)
    apart_s = np.diff(time_s, prepend=time_s[0])
    kept = (spans.at(time_s) > 0) & np.isfinite(power_w) & (apart_s > 0)
    if kept.sum() < 2:
        raise UnmeasurableError(f"the run is too short for this meter; {_PACE}")
    return Readings(time_s[kept], apart_s[kept], power_w[kept])


def _queued_work(timeline: Timeline, fit: Fit) -> list[str]:
    work, busy_s = timeline.work(fit.habits.queued_s)
    last = np.flatnonzero(~timeline.steady)[-1]
    if not (left_s := (busy_s - timeline.timed_s)[~timeline.steady].sum()):
        return []
    if work.end_s[last] >= np.append(timeline.bursts.start_s, timeline.spans.end_s[-1])[last + 1]:
        raise UnmeasurableError("it left work running after its last answer, which had not ended when the run did")
    return [f"it left about {left_s:.2g} s of work running after its answers, which is in its energy but not its time"]


def record_energy(record: Record, calls: Calls, phases: Sequence[Phase], trace: Trace, meter: MeterFacts) -> Energy:
    """`trace` and `meter` are the record's own, or those of an external meter's log."""
    facts, provenance = record.facts, meter.provenance
    if provenance.old_method:
        return measure_energy(trace, meter, calls, facts.sessions)
    if reason := unseen_work(provenance, facts.runtime):
        return Energy(None, reason)
    if provenance.kind == "estimated":
        energy = measure_energy(trace, meter, calls, facts.sessions)
        if ramp := ramp_share(calls, ()):
            energy = replace(energy, uncertainty=ramp, warnings=(*energy.warnings, ramp_advice(ramp)))
    else:
        energy = own_energy(trace, meter, calls, phases, facts.sessions, from_log=meter != facts.meter).energy
        if energy.energy_j and provenance.scope == "gpu":
            rise = energy.energy_j / calls.seconds.sum() / _resting_w(trace, meter, phases) - 1
            if reason := idle_gpu(facts.runtime, rise, _busy_cores(record)):
                return Energy(None, reason)
    if energy.energy_j is None:
        return energy
    round_trip_s = max(session.round_trip_s for session in facts.sessions)
    handing_over = float(np.minimum(calls.seconds, round_trip_s).sum() / calls.seconds.sum())
    return replace(energy, uncertainty=(energy.uncertainty or 0) + handing_over)


def _resting_w(trace: Trace, meter: MeterFacts, phases: Sequence[Phase]) -> float:
    """In the rests, or for a run that has none, while the submission loaded. NaN where the trace does not reach."""
    windows = Windows.of(phases, "rest" if any(phase.kind == "rest" for phase in phases) else "load")
    start_s, end_s = (edges.clip(trace.time_s[0], trace.time_s[-1]) for edges in (windows.start_s, windows.end_s))
    energy_j = PowerCurve.of(trace, meter.total).energy_j(start_s, end_s)
    return energy_j / float((end_s - start_s).sum()) if energy_j > 0 else np.nan


def _busy_cores(record: Record) -> float:
    return sum(call.cpu_seconds for call in record.lines()) / float(record.calls.seconds.sum())
