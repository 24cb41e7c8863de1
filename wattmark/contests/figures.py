"""Time and energy figures: from a record's timed windows, or as a team reported them."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wattmark.core.runs import MeterFacts, Trace
from wattmark.core.scores import Metrics
from wattmark.harness.record import Record

RUN_METRICS = (
    "frames",
    "seconds",
    "fps",
    "energy_j",
    "power_w",
    "energy_per_frame_j",
    "energy_uncertainty",
    "latency_p50_s",
    "latency_p90_s",
    "latency_p99_s",
    "peak_memory_bytes",
    "cpu_seconds",
    "timed_share",
    "idle_power_w",
    "parameters",
    "macs",
)


@dataclass(frozen=True)
class Figures:
    metrics: Metrics
    warnings: tuple[str, ...]


def rates(frames: int, seconds: float | None, energy_j: float | None) -> Metrics:
    return {
        "frames": frames,
        "seconds": seconds,
        "fps": frames / seconds if seconds else None,
        "energy_j": energy_j,
        "power_w": energy_j / seconds if energy_j is not None and seconds else None,
        "energy_per_frame_j": energy_j / frames if energy_j is not None and frames else None,
    }


def measured_figures(record: Record, repetition: int | None, trace: Trace, meter: MeterFacts) -> Figures:
    """Of one repetition, or with None of them all."""
    from wattmark.harness.power.energy import run_seconds
    from wattmark.harness.power.figure import record_energy

    facts, (calls, phases) = record.facts, record.timed(repetition)
    energy = record_energy(record, calls, phases, trace, meter)
    # Every frame of a batch waits for the whole call. Format 1 keeps the figures that it had: a frame's share of it.
    waited_s = calls.seconds / calls.frames if meter.provenance.old_method else calls.seconds
    latency_s = np.percentile(np.repeat(waited_s, calls.frames), [50, 90, 99]).tolist()
    idle_power_w = [session.idle_power_w for session in facts.sessions if session.idle_power_w is not None]
    metrics = {
        **rates(int(calls.frames.sum()), float(calls.seconds.sum()), energy.energy_j),
        "energy_uncertainty": energy.uncertainty,
        **dict(zip(("latency_p50_s", "latency_p90_s", "latency_p99_s"), latency_s, strict=True)),
        "peak_memory_bytes": facts.peak_memory_bytes,
        "cpu_seconds": facts.cpu_seconds,
        "timed_share": float(calls.seconds.sum()) / run_seconds(calls, facts.sessions),
        "idle_power_w": statistics.fmean(idle_power_w) if idle_power_w and meter == facts.meter else None,
        **{str(key): count for key, count in facts.model.items()},
    }
    reason = [f"energy is undefined: {energy.reason}"] if energy.energy_j is None else []
    return Figures(metrics, (*reason, *energy.warnings))


def spread(repeats: Sequence[Metrics], keys: Sequence[str]) -> dict[str, Metrics]:
    """How each figure that every repeat has varies between them."""
    columns = {key: [value for repeat in repeats if (value := repeat.get(key)) is not None] for key in keys}
    return {
        key: {
            "mean": statistics.fmean(values),
            "stdev": statistics.stdev(values),
            "min": min(values),
            "max": max(values),
        }
        for key, values in columns.items()
        if len(values) == len(repeats) > 1
    }
