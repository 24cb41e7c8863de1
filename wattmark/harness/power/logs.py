"""A power log in any known format, as a trace."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.files import read_text
from wattmark.core.runs import MeterFacts, Provenance, Trace
from wattmark.harness.agent.meters.settings import rail_names
from wattmark.harness.power.log_formats import READERS, Rows
from wattmark.harness.power.stamps import spread_within_seconds, unix_times_s

MAX_LINES = 2_000_000
UNIX_TIMES_S = (1e9, 1e11)
"""Numbers from the first bound up are Unix times; from the second they cannot be seconds at all."""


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
