"""The stamps of a power log: dates with times, or times alone, on a clock of 12 or 24 hours."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np

from wattmark.core.columns import Floats

DAY_S = 86_400
ELAPSED_BEGINS_WITHIN_S = 60
"""Times that begin this soon after 0:00:00 are a stopwatch's."""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Intel's Power Gadget puts a colon before the milliseconds.
_CLOCK = r"([0-9]{1,2}):([0-9]{2}):([0-9]{2})(?:(?:[.,]|:(?=[0-9]{3}))([0-9]+))?(?:\s?([AaPp])\.?\s?[Mm]\.?)?"
DATE = re.compile(r"([0-9]{4}|[0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{1,2})")
CLOCK = re.compile(_CLOCK)
_ISO_FORM = re.compile(r"0000-00-00[T ]00:00:00(\.0+)?(Z|[+-]00:?00)?")
_DIGITS_TO_ZERO = str.maketrans("123456789", "000000000")
_TO_THE_MINUTE = re.compile(r"(?<=[0-9][ T])[0-9]{1,2}:[0-9]{2}(?=\s?[AaPp]|$)|^[0-9]{1,2}:[0-9]{2}(?=\s?[AaPp])")
STAMP = re.compile(rf"{DATE.pattern}(?:[T_]|,?\s+){_CLOCK} ?(Z|UTC|[+-][0-9]{{2}}:?[0-9]{{2}})?")


def stamped_times_s(stamps: Sequence[str], near_s: float | None) -> tuple[Floats, bool]:
    """Seconds, NaN where a stamp is none, and whether they are Unix times.

    Times without dates are put on the day of `near_s`, where that is known.
    """
    # Where minutes repeat, the seconds were lost. `10:30` alone may be minutes and seconds.
    if _TO_THE_MINUTE.search(stamps[0]) and len(set(stamps)) == len(stamps):
        stamps = [_TO_THE_MINUTE.sub(r"\g<0>:00", stamp) for stamp in stamps]
    if not CLOCK.fullmatch(stamps[0]):
        time_s = _iso_times_s(stamps)
        return _unix_times_s(stamps, near_s) if time_s is None else time_s, True
    time_s = np.array([_since_midnight_s(CLOCK.fullmatch(stamp)) for stamp in stamps])
    time_s[1:] += DAY_S * np.cumsum(np.diff(time_s) < -DAY_S / 2)
    if near_s is None or time_s[0] < ELAPSED_BEGINS_WITHIN_S or np.isnan(time_s).any():
        return time_s, False
    midnight = datetime.fromtimestamp(near_s).replace(hour=0, minute=0, second=0, microsecond=0)
    starts_s = [(midnight + timedelta(days, time_s[0])).timestamp() for days in (0, -1, 1)]
    since_s = time_s - time_s[0]
    return since_s + min(starts_s, key=lambda start_s: abs(start_s + since_s[-1] / 2 - near_s)), True


def _iso_times_s(stamps: Sequence[str]) -> Floats | None:
    """The quick way, for stamps that begin with the year and have two digits for each other part."""
    text = "\0".join(stamps).replace("/", "-")
    if all(map(_ISO_FORM.fullmatch, set(text.translate(_DIGITS_TO_ZERO).split("\0")))):
        with suppress(ValueError, OverflowError, OSError):
            return np.fromiter(map(datetime.timestamp, map(datetime.fromisoformat, text.split("\0"))), np.float64)
    return None


def _unix_times_s(stamps: Sequence[str], near_s: float | None) -> Floats:
    """A stamp without a zone is in this machine's.

    Logs put the day or the month first without saying which. The order that makes the most stamps valid wins, then
    the one in which midnight is no leap of a month, then the one nearer to `near_s`.
    """
    matches = [STAMP.fullmatch(stamp) or STAMP.fullmatch(_in_numbers(stamp)) for stamp in stamps]

    def unlikeliness(times_s: Floats) -> tuple[float, ...]:
        valid_s = times_s[~np.isnan(times_s)]
        if not len(valid_s):
            return (np.inf,)
        return -len(valid_s), round(np.ptp(valid_s) / DAY_S), 0 if near_s is None else abs(valid_s[0] - near_s)

    year_last = any(match and len(match[1]) < 4 for match in matches)
    orders = (False, True) if year_last else (False,)
    return min((np.array([_unix_s(match, order) for match in matches]) for order in orders), key=unlikeliness)


def _in_numbers(stamp: str) -> str:
    """`14 Mar 2025 10:00:00`, or `Fri Mar 14 10:00:00 2025` as `date` prints it, with the month as a number."""
    if (clock := CLOCK.search(stamp)) is None:
        return stamp
    words = re.findall(r"[a-z]+|[0-9]+|(?<= )[+-][0-9]", stamp.replace(clock[0], " ").lower())
    zone = "Z" if {"utc", "gmt"} & set(words) else ""
    months = [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]
    numbers = sorted((word for word in words if not word.isalpha()), key=len)
    return (
        f"{numbers[1]}-{months[0]}-{numbers[0]} {clock[0]}{zone}"
        if len(months) == 1 and len(numbers) == 2 and len(numbers[1]) == 4
        else stamp
    )


def spread_within_seconds(times_s: Floats) -> Floats:
    """Stamps cut to whole seconds, with the readings of each second placed evenly inside it."""
    _, first, second, count = np.unique(times_s, return_index=True, return_inverse=True, return_counts=True)
    spread_s: Floats = times_s + (np.arange(len(times_s)) - first[second] + 0.5) / count[second]
    return spread_s


def _hour(written: str, half: str) -> int:
    hour = int(written)
    return hour % 12 + 12 * (half in "Pp") if half and hour <= 12 else hour


def _since_midnight_s(match: re.Match[str] | None) -> float:
    if match is None:
        return np.nan
    hour, minute, second, fraction, half = match.groups("")
    is_valid = max(minute, second) < "60"
    return _hour(hour, half) * 3600 + int(minute) * 60 + float(f"{second}.{fraction}") if is_valid else np.nan


def _unix_s(match: re.Match[str] | None, day_first: bool) -> float:
    if match is None:
        return np.nan
    year, month, day, hour, minute, second, fraction, half, zone = match.groups("")
    # A short year comes last, as spreadsheets write it. Between hyphens it may as well come first.
    if len(day) == 4 or (len(year) < 4 and match.string[match.end(1)] != "-"):
        year, month, day = (day, month, year) if day_first else (day, year, month)
        year = year if len(year) == 4 else f"20{year}"
    clock = f"{_hour(hour, half):02}:{minute}:{second}.{fraction or 0}{zone.replace('UTC', 'Z')}"
    try:
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}").timestamp()
    except (ValueError, OverflowError, OSError):
        return np.nan
