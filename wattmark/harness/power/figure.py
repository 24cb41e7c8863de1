"""A record's energy, by the method that suits its meter and its format."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wattmark.core.runs import Calls, MeterFacts, Phase, Trace
from wattmark.harness.power.blind_spots import idle_gpu, unseen_work
from wattmark.harness.power.curve import Curve
from wattmark.harness.power.energy import Energy, measure_energy
from wattmark.harness.power.own_energy import own_energy
from wattmark.harness.power.repeatability import ramp_advice, ramp_share
from wattmark.harness.power.timeline import Windows
from wattmark.harness.record import Record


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
    energy_j = Curve.of(trace, meter.total).energy_j(start_s, end_s)
    return energy_j / float((end_s - start_s).sum()) if energy_j > 0 else np.nan


def _busy_cores(record: Record) -> float:
    return sum(call.cpu_seconds for call in record.lines()) / float(record.calls.seconds.sum())
