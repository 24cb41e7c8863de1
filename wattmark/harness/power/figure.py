"""A record's energy, by the method that suits its meter and its format."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wattmark.core.runs import Calls, MeterFacts, Phase, Trace
from wattmark.harness.power.blind_spots import idle_gpu, unseen_work
from wattmark.harness.power.energy import Energy, measure_energy
from wattmark.harness.power.own_energy import own_energy
from wattmark.harness.power.repeatability import ramp_advice, ramp_share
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
        found = own_energy(trace, meter, calls, phases, facts.sessions, from_log=meter != facts.meter)
        energy = found.energy
        if energy.energy_j and found.rise and provenance.scope == "gpu":
            power_w = energy.energy_j / calls.seconds.sum()
            if reason := idle_gpu(facts.runtime, found.rise, power_w, _busy_cores(record)):
                return Energy(None, reason)
    if energy.energy_j is None:
        return energy
    round_trip_s = max(session.round_trip_s for session in facts.sessions)
    handing_over = float(np.minimum(calls.seconds, round_trip_s).sum() / calls.seconds.sum())
    return replace(energy, uncertainty=(energy.uncertainty or 0) + handing_over)


def _busy_cores(record: Record) -> float:
    return sum(call.cpu_seconds for call in record.lines()) / float(record.calls.seconds.sum())
