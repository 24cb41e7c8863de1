"""The readings and times in a power log's columns, and the units that they are in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, listed
from wattmark.files.tables import NO_VALUE, Table, TableRow
from wattmark.records.log_formats import Rows
from wattmark.records.log_times import CLOCK, DATE


def _spellings(scales: Mapping[str, float]) -> dict[str, float]:
    return {word: scale for words, scale in scales.items() for word in words.split()}


WATTS = _spellings(
    {"w watt watts": 1, "mw milliwatt milliwatts": 1e-3, "uw \u03bcw microwatt microwatts": 1e-6}
    | {"kw kilowatt kilowatts": 1e3}
)
SECONDS = _spellings({
    "s sec secs second seconds": 1, "ms msec millis milliseconds": 1e-3, "us \u03bcs usec micros microseconds": 1e-6,
    "ns nanoseconds": 1e-9, "min minutes": 60, "h hours": 3600,
})  # fmt: skip
JOULESCOPE_COLUMNS = {"time", "current", "voltage", "power", "charge", "energy"}
UNIX_TIMES_S = (1e9, 1e11)
"""Numbers from the first bound up are Unix times; from the second they cannot be seconds at all."""
SPREADSHEET_DAYS = (36_526, 73_051)
"""The years 2000 to 2099, as a spreadsheet writes a date that has lost its format."""
STEPS_OF_SECONDS = (1e-4, 2.0)
"""Times without a unit that step by less may be days, and by more a microcontroller's milliseconds."""
LONGEST_UNIX_STEP_S = 3600
MOST_BARE_WATTS = 1000
QUANTITY = re.compile(r"([-+\u2212]?[0-9.,][0-9.,' \u00a0\u202f]*(?:[eE][-+]?[0-9]+)?)([^\W\d]*)")
_NO_READING = re.compile(r"\[.*\]|[+-]?(nan|inf)|unavailable|unknown", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """What the user says about a log."""

    total: tuple[str, ...]
    unit: str | None
    time: str | None
    time_unit: str | None
    channel: str | None
    prefix: str
    """What the options begin with, for messages."""


def refuse_multiplier(path: Path, heading: str, units: Mapping[str, float]) -> None:
    """As in `Power (0.1 W)` or `W/1000`, which people write for a factor and for its inverse alike."""
    unit = f"({'|'.join(units)})"
    if re.search(rf"[(\[][x*\d\s.,/^e-]*\d\s*{unit}\s*[)\]]|\b{unit}\s*[/x*]\s*10+\b", heading.casefold()):
        raise InputError(f"{path}: the heading {heading!r} has a multiplier in its unit; save the column without one")


def stated_unit(column: str, units: Mapping[str, float]) -> float | None:
    return next((units[word] for word in reversed(column.split("_")) if word in units), None)


def cell_unit(cell: str) -> str:
    quantity = QUANTITY.fullmatch(cell)
    return quantity[2].casefold() if quantity else ""


def _given(unit: str | None, units: Mapping[str, float], option: str) -> float | None:
    if unit is not None and unit.casefold() not in units:
        raise InputError(
            f"{option} is one of {'W, mW, uW, kW' if units is WATTS else 's, ms, us, ns, min, h'}, not {unit!r}"
        )
    return None if unit is None else units[unit.casefold()]


def _quantities(table: Table, column: str, units: Mapping[str, float], scale: float | None) -> tuple[Floats, bool]:
    """A column in watts or seconds, NaN where there is no reading, and whether its unit is known.

    A cell may repeat its column's unit, but name no other. Where the column has none, each cell may have its own.
    """
    if (values := table.plain_numbers(column)) is not None:
        return values * (scale or 1), bool(scale)
    cells, known = table.cells(column), True
    value_of: dict[str, float] = {}  # Readings repeat, so each is parsed once.
    with Problems() as problems:
        for line, cell in zip(table.lines.tolist(), cells, strict=True):
            if cell in value_of:
                continue
            own = units.get(unit := cell_unit(cell))
            bare = TableRow(line, {column: cell[: -len(unit)].rstrip() if own and scale in (None, own) else cell})
            with problems.noting():
                if _NO_READING.fullmatch(cell) or (number := table.number(bare, column)) is None:
                    value_of[cell] = np.nan
                else:
                    value_of[cell], known = number * (scale or own or 1), known and bool(scale or own)
    return np.fromiter(map(value_of.__getitem__, cells), np.float64, len(cells)), known


def watts_in(table: Table, column: str, rows: Rows, given: Columns, *, in_total: bool) -> Floats:
    stated, chosen = stated_unit(column, WATTS), _given(given.unit, WATTS, f"{given.prefix}unit")
    usual = 1e-3 if rows.format == "jtop" else 1.0 if set(table.columns) == JOULESCOPE_COLUMNS else None
    power_w, known = _quantities(table, column, WATTS, (chosen if in_total else None) or stated or usual)
    if known:
        return power_w
    if table.columns == ("1",) and np.nanmedian(power_w) < MOST_BARE_WATTS:
        rows.warnings.append(f"the bare numbers are taken as watts; {given.prefix}unit gives another unit")
        return power_w
    raise InputError(
        f"{table.path}: the column {column} states no unit, and {power_w[~np.isnan(power_w)][0]:g} could be watts or "
        f"milliwatts; give {given.prefix}unit W, mW, uW or kW. The columns are {listed(table.columns, 40)}"
    )


def times_in(table: Table, column: str, rows: Rows, given: Columns) -> list[str] | Floats:
    cells = table.cells(column)
    if table.plain_numbers(column) is None and ":" in "".join(cells):
        dates = [name for name, cell in table.row(0).cells.items() if DATE.fullmatch(cell)]
        if len(dates) == 1 and CLOCK.fullmatch(cells[0]):
            return [f"{date} {cell}" for date, cell in zip(table.cells(dates[0]), cells, strict=True)]
        return cells
    scale = _given(given.time_unit, SECONDS, f"{given.prefix}time-unit") or stated_unit(column, SECONDS)
    time_s = np.full(len(cells), np.nan)
    with Problems() as problems:
        with problems.noting():
            time_s, known = _quantities(table, column, SECONDS, scale)
        for at in np.flatnonzero(np.isnan(time_s)).tolist():
            if cells[at].lower() in NO_VALUE or _NO_READING.fullmatch(cells[at]):
                problems.add(f"{table.place(table.row(at))}: the reading has no {column}")
    if not known and set(table.columns) != JOULESCOPE_COLUMNS:
        _require_seconds(table, column, time_s, rows, f"{given.prefix}time-unit")
    return time_s


def _require_seconds(table: Table, column: str, time_s: Floats, rows: Rows, option: str) -> None:
    """Times without a unit pass for seconds only where no other unit is likely."""
    steps_s = np.diff(np.unique(time_s))
    step_s = float(np.median(steps_s)) if len(steps_s) else 1.0
    if time_s[0] >= UNIX_TIMES_S[1] or (UNIX_TIMES_S[0] <= time_s[0] < 4e9 and step_s <= LONGEST_UNIX_STEP_S):
        return
    if SPREADSHEET_DAYS[0] < time_s[0] < SPREADSHEET_DAYS[1] and step_s < 1:
        raise InputError(
            f"{table.place(table.row(0))}: {column} {table.row(0).cells[column]} could be seconds or a spreadsheet's "
            f"count of days; give {option} s if it is seconds, or save it as dates such as 2025-10-26 17:10:54.25"
        )
    if not STEPS_OF_SECONDS[0] <= step_s < STEPS_OF_SECONDS[1]:
        raise InputError(
            f"{table.path}: the column {column} states no unit, and its steps of {step_s:g} could be seconds or "
            f"milliseconds; give {option} s, ms, us, ns, min or h. The columns are {listed(table.columns, 40)}"
        )
    rows.warnings.append(f"{column} is taken as seconds, since it steps by {step_s:g}; {option} gives another unit")
