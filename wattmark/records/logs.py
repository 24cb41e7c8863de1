"""A power log in any known format: as a trace, on a record's time base, and summed up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.runs import MeterFacts, PowerLog, Provenance, Session, Trace
from wattmark.files.text import read_text
from wattmark.harness.agent.meters.meter import rail_names
from wattmark.records.energy import Energy, PowerCurve, energy_over
from wattmark.records.log_formats import READERS, Rows, spread_within_seconds, unix_times_s

MAX_LINES = 2_000_000
UNIX_TIMES_S = (1e9, 1e11)
"""Numbers from the first bound up are Unix times; from the second they cannot be seconds at all."""

FEWEST_FOR_A_PACE = 10
ROUGH_PACE_WITHIN = 20
"""Fewer readings show their usual spacing only to within this factor, so a gap must be that much longer."""


@dataclass(frozen=True)
class Recording:
    trace: Trace
    meter: MeterFacts
    dated: bool
    """Whether the trace is in Unix time, or counts from a moment that the log does not name."""


def read_power_log(
    path: Path,
    *,
    interval_s: float | None = None,
    scope: str | None = None,
    total: str | None = None,
    near_s: float | None = None,
    option_prefix: str = "--",
) -> Recording:
    """`total` names rails as `A+B`. `near_s` is a Unix time close to the log's, to tell its days from its months.

    Messages name the caller's options, which begin with `option_prefix`.
    """
    if interval_s is not None and not 0 < interval_s <= 86400:
        raise InputError(f"the interval must be above 0 and at most a day, in seconds, not {interval_s:g}")
    rows = _read_rows(path)
    rails = {rail: np.array([reading.get(rail, np.nan) for reading in rows.readings_w]) for rail in rows.rails}
    chosen = rail_names(total or "") or rows.total
    if not chosen or not set(chosen) <= set(rails):
        raise InputError(
            f"{path}: {'no such rail' if chosen else 'which rails make the total is unknown'}: "
            f"found {listed(rails, 20)}; name those to add up, as in {option_prefix}total A+B"
        )
    if rows.format == "tegrastats" and set(chosen) != set(rows.total or ()):
        rows.scope = "+".join(sorted(chosen))
    if interval_s is None and all(time is None for time in rows.times):
        raise InputError(
            f"{path}: the readings have no times; give the seconds between them with {option_prefix}interval"
        )
    time_s, dated = _times_s(path, rows, interval_s, near_s)
    trace = Trace(time_s, rails)
    if len(set(rows.devices)) > 1:
        trace, chosen = _one_rail_a_gpu(path, rows, trace, chosen)
    elif rows.format == "nvidia-smi" and not rows.devices:
        _require_one_gpu(path, time_s)
    provenance = Provenance(f"{rows.format} log", "measured", (scope or "").strip().lower() or rows.scope)
    meter = MeterFacts(provenance, tuple(trace.rails), chosen, interval_s, rows.min_run_s, rows.frozen_after_s)
    return Recording(trace, meter, dated)


def _read_rows(path: Path) -> Rows:
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path}: is past the limit of {MAX_LINES:,} lines; average the readings to a lower rate")
    lines = text.split("\n")
    rows = next(filter(None, (read(path, lines) for read in READERS)), None)
    if rows is None:
        raise InputError(
            f"{path}: not a power log; expected the output of tegrastats, nvidia-smi --format=csv with power.draw "
            "or PTDaemon, or a CSV file with the header time_s,power_w"
        )
    if not rows.lines:
        raise InputError(f"{path}: there are no readings under the header")
    return rows


def _times_s(path: Path, rows: Rows, interval_s: float | None, near_s: float | None) -> tuple[Floats, bool]:
    if interval_s is not None and all(time is None for time in rows.times):
        if len(set(rows.devices)) > 1:
            raise InputError(f"{path}: a log of several GPUs needs times; add timestamp to --query-gpu")
        return np.arange(len(rows.times), dtype=np.float64) * interval_s, False
    stamped = any(isinstance(time, str) for time in rows.times)
    time_s = unix_times_s([str(time) for time in rows.times], near_s) if stamped else np.array(rows.times)
    with Problems() as problems:
        for index in np.flatnonzero(np.isnan(time_s)):
            problems.add(
                f"{path}, line {rows.lines[index]}: expected a date and time such as 2025-10-26 17:10:54.25, "
                f"but found {rows.times[index] or 'none'}"
            )
        for index in np.flatnonzero(np.diff(time_s) < 0) + 1:
            problems.add(
                f"{path}, line {rows.lines[index]}: the time runs backwards, from {rows.times[index - 1]} to "
                f"{rows.times[index]}; keep one recording a file, oldest reading first"
            )
    if np.abs(time_s).max() >= UNIX_TIMES_S[1]:
        raise InputError(f"{path}: {time_s.max():g} is too large for seconds; head a column of milliseconds time_ms")
    if stamped and not (time_s % 1).any() and (rows.format == "tegrastats" or not np.diff(time_s).all()):
        time_s = spread_within_seconds(time_s)
    return time_s, stamped or bool(time_s[0] >= UNIX_TIMES_S[0])


def _one_rail_a_gpu(path: Path, rows: Rows, trace: Trace, total: tuple[str, ...]) -> tuple[Trace, tuple[str, ...]]:
    """nvidia-smi prints a row for each GPU in turn. A round of rows becomes one sample, at the first row's time."""
    gpus = list(dict.fromkeys(rows.devices))
    for index, device in enumerate(rows.devices):
        if device != (due := gpus[index % len(gpus)]):
            raise InputError(f"{path}, line {rows.lines[index]}: expected a row for GPU {due}, but found {device}")
    whole = len(rows.devices) // len(gpus) * len(gpus)
    rails = {
        f"gpu {gpu} {rail}": values[turn : whole : len(gpus)]
        for turn, gpu in enumerate(gpus)
        for rail, values in trace.rails.items()
    }
    return Trace(trace.time_s[: whole : len(gpus)], rails), tuple(f"gpu {gpu} {rail}" for gpu in gpus for rail in total)


def _require_one_gpu(path: Path, time_s: Floats) -> None:
    """Rows that come in bursts are from several GPUs, whose powers would be averaged instead of added."""
    if len(time_s) >= 20:
        short_s, long_s = np.quantile(np.diff(time_s), [0.4, 0.9])
        if long_s > 10 * short_s:
            raise InputError(f"{path}: the rows seem to be from several GPUs; add index to nvidia-smi's --query-gpu")


def aligned_log(power_log: PowerLog, sessions: Sequence[Session]) -> tuple[Trace, MeterFacts]:
    """The offset is added to the log's times. Those of a log without dates count from the start of the run."""
    path, offset_s = Path(power_log.path), power_log.offset_s
    if not sessions:
        raise InputError(f"{path}: the run never started, so there is nothing to align this log with")
    if not math.isfinite(offset_s or 0):
        raise InputError(f"the power log's offset must be a number of seconds, not {offset_s}")
    began_at = sessions[0].started_at
    log = read_power_log(
        path,
        interval_s=power_log.interval_s,
        scope=power_log.scope,
        total=power_log.total,
        near_s=began_at,
        option_prefix="--power-",
    )
    if not log.dated and offset_s is None:
        began = datetime.fromtimestamp(began_at).astimezone().isoformat(" ", "milliseconds")
        raise InputError(
            f"{path}: has no dates, so its place in the run is unknown. The run started at {began}; "
            "if the log's time 0 was 12 s before that, give --power-offset -12"
        )
    since_start_s = log.trace.time_s - (began_at if log.dated else 0) + (offset_s or 0)
    # The record's clock need not count the break between two sessions, so each takes its own stretch of the log.
    seams_s = [-np.inf, *(session.start_s for session in sessions[1:]), np.inf]
    pieces = [
        _stretch(since_start_s - (session.started_at - began_at) + session.start_s, log.trace, from_s, to_s)
        for session, from_s, to_s in zip(sessions, seams_s, seams_s[1:], strict=False)
    ]
    rails = {rail: np.concatenate([piece.rails[rail] for piece in pieces]) for rail in log.trace.rails}
    return Trace(np.concatenate([piece.time_s for piece in pieces]), rails), log.meter


def _stretch(time_s: Floats, trace: Trace, from_s: float, to_s: float) -> Trace:
    """The readings between two seams, with one interpolated at each: NaN where the log does not reach it."""
    inside = (time_s > from_s) & (time_s < to_s)
    before_s, after_s = ([seam_s] if math.isfinite(seam_s) else [] for seam_s in (from_s, to_s))

    def clipped(values: Floats) -> Floats:
        first, last = (np.interp(at_s, time_s, values, left=np.nan, right=np.nan) for at_s in (before_s, after_s))
        return np.concatenate([first, values[inside], last])

    rails = {rail: clipped(values) for rail, values in trace.rails.items()}
    return Trace(np.concatenate([before_s, time_s[inside], after_s]), rails)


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
        pace_s = PowerCurve.of(trace, meter.total).usual_interval_s(meter)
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
