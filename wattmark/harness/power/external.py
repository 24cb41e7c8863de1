"""An external meter's log, put on a record's time base."""

import math
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError
from wattmark.core.runs import MeterFacts, Session, Trace
from wattmark.harness.power.logs import read_power_log


def aligned_log(
    path: Path,
    sessions: Sequence[Session],
    *,
    offset_s: float | None = None,
    interval_s: float | None = None,
    scope: str | None = None,
    total: str | None = None,
) -> tuple[Trace, MeterFacts]:
    """`offset_s` is added to the log's times. Those of a log without dates count from the start of the run."""
    if not sessions:
        raise InputError(f"{path}: the run never started, so there is nothing to align this log with")
    if not math.isfinite(offset_s or 0):
        raise InputError(f"the power log's offset must be a number of seconds, not {offset_s}")
    began_at = sessions[0].started_at
    log = read_power_log(
        path, interval_s=interval_s, scope=scope, total=total, near_s=began_at, option_prefix="--power-"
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
