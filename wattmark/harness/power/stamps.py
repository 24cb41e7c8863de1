"""Dates and times as meters' logs write them."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from wattmark.core.columns import Floats

STAMP = re.compile(
    r"([0-9]{4}|[0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{1,2})(?:T|\s+)"
    r"([0-9]{1,2})(:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?) ?(Z|[+-][0-9]{2}:?[0-9]{2})?"
)


def unix_times_s(stamps: Sequence[str], near_s: float | None) -> Floats:
    """Unix times, NaN where a stamp is none. A stamp without a zone is in this machine's.

    Logs put the day or the month first without saying which. The order that makes the most stamps valid wins, then
    the one in which midnight is no leap of a month, then the one nearer to `near_s`.
    """
    matches = [STAMP.fullmatch(stamp) for stamp in stamps]

    def unlikeliness(times_s: Floats) -> tuple[float, ...]:
        valid_s = times_s[~np.isnan(times_s)]
        if not len(valid_s):
            return (np.inf,)
        return -len(valid_s), round(np.ptp(valid_s) / 86400), 0 if near_s is None else abs(valid_s[0] - near_s)

    year_last = any(match and len(match[3]) == 4 for match in matches)
    orders = (False, True) if year_last else (False,)
    return min((np.array([_unix_s(match, order) for match in matches]) for order in orders), key=unlikeliness)


def spread_within_seconds(times_s: Floats) -> Floats:
    """Stamps cut to whole seconds, with the readings of each second placed evenly inside it."""
    _, first, second, count = np.unique(times_s, return_index=True, return_inverse=True, return_counts=True)
    spread_s: Floats = times_s + (np.arange(len(times_s)) - first[second] + 0.5) / count[second]
    return spread_s


def _unix_s(match: re.Match[str] | None, day_first: bool) -> float:
    if match is None:
        return np.nan
    year, month, day, hour, rest, zone = match.groups("")
    if len(day) == 4:
        year, month, day = (day, month, year) if day_first else (day, year, month)
    try:
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest}{zone}").timestamp()
    except (ValueError, OverflowError, OSError):
        return np.nan
