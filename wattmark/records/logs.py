"""A power log in any known format: as a trace, on a record's time base, and summed up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.runs import MeterFacts, PowerLog, Provenance, Session, Trace
from wattmark.files.folders import numeric_order
from wattmark.files.text import read_text, with_plain_line_ends
from wattmark.harness.agent.meters.meter import rail_names
from wattmark.records.energy import GAP_INTERVALS, Energy, PowerCurve, energy_over
from wattmark.records.log_channels import channel_column_of, one_rail_a_channel
from wattmark.records.log_formats import Rows, ptdaemon, tegrastats
from wattmark.records.log_tables import table_rows
from wattmark.records.log_times import spread_within_seconds, stamped_times_s
from wattmark.records.log_units import UNIX_TIMES_S, Columns

MAX_LINES = 10_000_000

FEWEST_FOR_A_PACE = 10
ROUGH_PACE_WITHIN = 20
"""Fewer readings show their usual spacing only to within this factor, so a gap must be that much longer."""
SHORTEST_HEARTBEAT_S = 10.0


@dataclass(frozen=True)
class Recording:
    trace: Trace
    meter: MeterFacts
    dated: bool
    """Whether the trace is in Unix time, or counts from a moment that the log does not name."""
    readings: Trace
    """The trace without the points that hold a reading until the next."""
    warnings: tuple[str, ...]


def read_power_log(
    path: Path,
    *,
    interval_s: float | None = None,
    scope: str | None = None,
    total: str | None = None,
    unit: str | None = None,
    time_column: str | None = None,
    time_unit: str | None = None,
    channel_column: str | None = None,
    near_s: float | None = None,
    option_prefix: str = "--",
) -> Recording:
    """`total` names rails as `A+B`. `near_s` is a Unix time close to the log's, to tell its days from its months.

    Messages name the caller's options, which begin with `option_prefix`.
    """
    if interval_s is not None and not 0 < interval_s <= 86400:
        raise InputError(f"the interval must be above 0 and at most a day, in seconds, not {interval_s:g}")
    columns = Columns(rail_names(total or ""), unit, time_column, time_unit, channel_column, option_prefix)
    try:
        with Problems() as problems:
            rows = _read_rows(path, columns, problems)
            time_s, dated = _times_s(path, rows, interval_s, near_s, option_prefix)
    except InputError as error:
        # Found column by column, and shown line by line.
        raise InputError(*sorted(error.problems, key=numeric_order)) from None
    rails, chosen = rows.rails_w, rows.total
    if not chosen or not set(chosen) <= set(rails):
        raise InputError(
            f"{path}: {'no such rail' if chosen else 'cannot tell which rails make the total'}: "
            f"found {listed(rails, 20)}; name those to add up, as in {option_prefix}total A+B"
        )
    column = channel_column_of(path, rows, time_s, np.sum([rails[rail] for rail in chosen], axis=0), columns)
    if interval_s is None and rows.times is None:
        named = f", or name their column with {option_prefix}time-column ({listed(rows.labels, 20)})"
        raise InputError(
            f"{path}: the readings have no times; give the seconds between them with {option_prefix}interval"
            f"{named if rows.labels else ''}"
        )
    if column:
        kind, channels = "gpu" if rows.format == "nvidia-smi" else column, _channels(path, rows, time_s, rails, column)
        trace = one_rail_a_channel({f"{kind} {name}": channel for name, channel in channels.items()})
        added = [name for name in columns.total if name in channels] or channels
        chosen = tuple(f"{kind} {name} {rail}" for name in added for rail in chosen)
    else:
        trace = Trace(_in_order(path, rows, time_s, np.arange(len(time_s))), rails)
    readings = trace
    if rows.format == "csv" and (heartbeat_s := _heartbeat_s(trace.time_s)):
        trace, interval_s = _held(trace, heartbeat_s), interval_s or heartbeat_s
        rows.warnings.append(
            f"the meter reports each change, and otherwise every {heartbeat_s:g} s; each reading is taken to hold "
            "until the next one"
        )
    provenance = Provenance(f"{rows.format} log", "measured", (scope or "").strip().lower() or rows.scope)
    meter = MeterFacts(provenance, tuple(trace.rails), chosen, interval_s, rows.min_run_s, rows.frozen_after_s)
    return Recording(trace, meter, dated, readings, tuple(rows.warnings))


def _read_rows(path: Path, columns: Columns, problems: Problems) -> Rows:
    text = with_plain_line_ends(read_text(path))
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path}: is past the limit of {MAX_LINES:,} lines; average the readings to a lower rate")
    if (rows := tegrastats(path, text) or ptdaemon(path, text)) is None:
        return table_rows(path, text, columns, problems)
    if columns.unit or columns.time or columns.time_unit or columns.channel:
        raise InputError(f"{path}: a {rows.format} log has its own times and units; leave out the options for them")
    if not len(rows.lines):
        raise InputError(f"{path}: there are no readings")
    if rows.format == "tegrastats" and columns.total and set(columns.total) != set(rows.total or ()):
        rows.scope = "+".join(sorted(columns.total))
    rows.total = columns.total or rows.total
    return rows


def _times_s(
    path: Path, rows: Rows, interval_s: float | None, near_s: float | None, prefix: str
) -> tuple[Floats, bool]:
    if rows.times is None:
        return np.arange(len(rows.lines), dtype=np.float64) * (interval_s or 1), False
    if isinstance(rows.times, list):
        time_s, dated = stamped_times_s(rows.times, near_s)
    else:
        time_s = rows.times
        dated = bool(time_s[0] >= UNIX_TIMES_S[0])
    with Problems() as problems:
        for index in np.flatnonzero(np.isnan(time_s)):
            problems.add(
                f"{path}, line {rows.lines[index]}: expected a date and time such as 2025-10-26 17:10:54.25, "
                f"but found {rows.times[index] or 'none'}"
            )
    if np.abs(time_s).max() >= UNIX_TIMES_S[1]:
        raise InputError(
            f"{path}: {time_s.max():g} is too large for seconds; give {prefix}time-unit ms, us or ns, "
            "or name the column time_ms if it holds milliseconds"
        )
    return time_s, dated


def _channels(path: Path, rows: Rows, time_s: Floats, rails: dict[str, Floats], column: str) -> dict[str, Trace]:
    labels, channels = np.array(rows.labels[column]), {}
    for name in dict.fromkeys(rows.labels[column]):
        own = np.flatnonzero(labels == name)
        # Without times, the interval is that between a channel's own readings.
        own_s = time_s[: len(own)] if rows.times is None else _in_order(path, rows, time_s, own)
        channels[name] = Trace(own_s, {rail: values[own] for rail, values in rails.items()})
    return channels


def _in_order(path: Path, rows: Rows, all_s: Floats, own: Indices) -> Floats:
    """The times of one channel's rows."""
    time_s, written = all_s[own], rows.stamps or all_s
    with Problems() as problems:
        for at in np.flatnonzero(np.diff(time_s) < 0):
            problems.add(
                f"{path}, line {rows.lines[own[at + 1]]}: the time runs backwards, from {written[own[at]]} to "
                f"{written[own[at + 1]]}; a file must hold one recording, with the oldest reading first"
            )
    whole_stamps = rows.stamps and not (time_s % 1).any()
    if whole_stamps and (rows.format == "tegrastats" or not np.diff(time_s).all()):
        return spread_within_seconds(time_s)
    return time_s


def _heartbeat_s(time_s: Floats) -> float | None:
    """A smart plug reports each change at once, and else at a slow, even pace. Dropouts are not even, nor in a row."""
    steps_s = np.diff(time_s)
    if steps_s.max(initial=0) < SHORTEST_HEARTBEAT_S:
        return None
    even_s = steps_s[1:][np.isclose(steps_s[1:], steps_s[:-1], rtol=0.1) & (steps_s[1:] >= SHORTEST_HEARTBEAT_S)]
    if len(beats_s := even_s[even_s >= 0.9 * even_s.max(initial=0)]) < 2:
        return None
    heartbeat_s = float(np.median(beats_s))
    return heartbeat_s if np.sum((steps_s > 0) & (steps_s < heartbeat_s / GAP_INTERVALS)) > 1 else None


def _held(trace: Trace, heartbeat_s: float) -> Trace:
    """A change after a silence came just before its report, and not all along the silence."""
    steps_s = np.diff(trace.time_s)
    is_short = steps_s < heartbeat_s / GAP_INTERVALS
    is_change = (steps_s < 0.9 * heartbeat_s) | np.append(is_short[1:], False)
    ends = np.flatnonzero(~is_short & is_change) + 1
    time_s = np.insert(trace.time_s, ends, trace.time_s[ends] - np.median(steps_s[is_short]))
    return Trace(time_s, {rail: np.insert(values, ends, values[ends - 1]) for rail, values in trace.rails.items()})


def aligned_log(power_log: PowerLog, sessions: Sequence[Session]) -> Recording:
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
        unit=power_log.unit,
        time_column=power_log.time_column,
        time_unit=power_log.time_unit,
        channel_column=power_log.channel_column,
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
    return replace(log, trace=Trace(np.concatenate([piece.time_s for piece in pieces]), rails))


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
    total = _readings(np.sum([log.readings.rails[rail] for rail in meter.total], axis=0))
    power_w = energy.energy_j / seconds if energy.energy_j and seconds else None
    if not seconds and (total.min_w or 0) > 0:
        power_w = total.mean_w
    rails = {rail: _readings(values) for rail, values in log.readings.rails.items()}
    return Summary(len(log.readings.time_s), seconds, energy, power_w, total, rails)


def _readings(power_w: Floats) -> Readings:
    if not (known_w := power_w[np.isfinite(power_w)]).size:
        return Readings(None, None, None)
    return Readings(float(known_w.mean()), float(known_w.min()), float(known_w.max()))
