"""The metrics of speed and energy, from a record's timed windows and its trace."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wattmark.core.metrics import Metric, Metrics
from wattmark.core.runs import MeterFacts, Trace
from wattmark.records.record import Record


def _cost(key: str, label: str, meaning: str, unit: str, decimals: int, scale: float = 1) -> Metric:
    source: Literal["meter", "target"] = "meter" if unit in ("J", "W") else "target"
    return Metric(key, label, meaning, unit, "lower", source, (0, math.inf), scale, decimals, digits=3)


POWER_W = _cost("power_w", "Power", "The mean power while the model works: the energy divided by the time.", "W", 2)
RUN_METRICS = (
    Metric.count("frames", "Frames", "The frames that were answered."),
    _cost("seconds", "Time", "The total time of the timed calls.", "s", 2),
    Metric(
        "fps",
        "FPS",
        "Speed, in frames per second of the timed calls.",
        source="target",
        bounds=(0, math.inf),
        decimals=2,
        digits=3,
    ),
    _cost("energy_j", "Energy", "The energy for all the frames, without the pauses between calls.", "J", 2),
    POWER_W,
    _cost("energy_per_frame_j", "Energy per frame", "The energy of the run, divided by the number of frames.", "J", 3),
    Metric(
        "energy_uncertainty",
        "Energy uncertainty",
        "How far the true energy may be from the figure, as a share of it.",
        unit="%",
        better="lower",
        source="meter",
        scale=100,
        decimals=1,
    ),
    *(
        _cost(
            f"latency_p{p}_s", f"Latency p{p}", f"{p}% of the frames had their answer within this time.", "ms", 1, 1e3
        )
        for p in (50, 90, 99)
    ),
    _cost("peak_memory_bytes", "Memory", "The most memory that its processes used at once.", "MiB", 0, 2**-20),
    _cost("cpu_seconds", "CPU time", "The CPU time of its processes, loading included.", "s", 2),
    Metric(
        "timed_share",
        "Timed share",
        "The share of the run that was timed.",
        "%",
        None,
        "target",
        scale=100,
        decimals=1,
    ),
    _cost("idle_power_w", "Idle power", "The target's power before the submission started.", "W", 2),
    replace(_cost("parameters", "Parameters", "The model's weights, as stated.", "M", 2, 1e-6), source="stated"),
    replace(
        _cost("macs", "MACs", "Multiply-accumulates: the model's multiplications a frame, as stated.", "M", 1, 1e-6),
        source="stated",
    ),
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
    from wattmark.records.energy import run_seconds
    from wattmark.records.own_energy import record_energy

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
