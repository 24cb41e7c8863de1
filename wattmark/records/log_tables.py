"""A power log that is a table: which columns hold the time and the power, and in which units."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wattmark.core.columns import Flags, Floats
from wattmark.core.errors import InputError, Problems, listed
from wattmark.files.tables import NO_VALUE, SEPARATORS, Header, Table, TableRow, column_key, opening_rows, table_under
from wattmark.records.log_formats import Rows, jtop_rows, nvidia_rows
from wattmark.records.log_times import CLOCK, DATE, STAMP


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
# The usual headings, best first.
TIME_COLUMNS = ("time_s", "time_ms", "timestamp_s", "timestamp_ms", "seconds", "timestamp", "time")
POWER_COLUMNS = ("power_w", "power_mw", "watts", "power")
NVIDIA_COLUMNS = {f"power_draw{kind}_w": f"power.draw{kind.replace('_', '.')}" for kind in ("", "_instant", "_average")}
GPU_COLUMNS = ("index", "uuid", "pci_bus_id", "serial")
JOULESCOPE_COLUMNS = {"time", "current", "voltage", "power", "charge", "energy"}
ONE_METER = "none"

UNIX_TIMES_S = (1e9, 1e11)
"""Numbers from the first bound up are Unix times; from the second they cannot be seconds at all."""
SPREADSHEET_DAYS = (36_526, 73_051)
"""The years 2000 to 2099, as a spreadsheet writes a date that has lost its format."""
STEPS_OF_SECONDS = (1e-4, 2.0)
"""Times without a unit that step by less may be days, and by more a microcontroller's milliseconds."""
LONGEST_UNIX_STEP_S = 3600
MOST_BARE_WATTS = 1000
LONGEST_UNIT = 3
READINGS_BEFORE_A_CUT = 20

_TIME_WORDS = {"time", "timestamp", "stamp", "t", "ts", "elapsed", "epoch", "unix", "uptime", "relative", "utc", "in"}
_NO_DRAW = {"limit", "cap", "max", "min", "peak", "rated", "tdp", "factor", "apparent", "reactive", "mode", "state"}
_QUANTITY = re.compile(r"([-+\u2212]?[0-9.,][0-9.,' \u00a0\u202f]*(?:[eE][-+]?[0-9]+)?)([^\W\d]*)")
_NO_READING = re.compile(r"\[.*\]|[+-]?(nan|inf)|unavailable|unknown", re.IGNORECASE)
_LOOSE_PREFIX = re.compile(r"(?<![a-z])(milli|micro|nano|kilo|deci|centi)_(?=(w|watts?|s|secs?|seconds?)(_|$))")
_NVIDIA_WATTS = re.compile(r"[0-9]+\.[0-9]{2} W")
_PACKAGE_POWER = re.compile(r"processor_power(_[0-9]+)?_watt")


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


def table_rows(path: Path, text: str, given: Columns, problems: Problems) -> Rows:
    """Faults in a column go to `problems`, so that one pass reports those of every column."""
    header = _header(path, text, given)
    table = table_under(path, text, header._replace(cells=list(map(_key, header.cells))), ())
    if "# " in text or " = " in text:
        table = table.without(_remarks(table))
    if not len(table.lines):
        raise InputError(f"{path}: there are no readings under the header")
    rows, rails = _rails(table, header.cells)
    if _is_cut_short(table, text):
        rows.warnings.append(
            f"line {table.lines[-1]} seems to be cut short, and is left out; if it is whole, add a line end"
        )
        table = table.without(table.lines == table.lines[-1])
    if given.channel and given.channel.lower() != ONE_METER:
        parts = [_named(table, name, f"{given.prefix}channel-column") for name in given.channel.split("+")]
        rows.channel_column = "+".join(parts)
    elif rows.format == "nvidia-smi" and not given.channel:
        rows.channel_column = next((column for column in GPU_COLUMNS if column in table.columns), None)
    if column := rows.channel_column:
        rows.labels[column] = list(map(" ".join, zip(*map(table.cells, column.split("+")), strict=True)))
    _choose_total(table, rows, rails, given)
    time = _named(table, given.time, f"{given.prefix}time-column") if given.time else _time_column(table)
    table = replace(table, used=[*rails.values(), *([time] if time else [])])
    for heading in header.cells:
        if _key(heading) == time or _key(heading) in map(rails.get, rows.total or ()):
            _refuse_multiplier(path, heading, SECONDS if _key(heading) == time else WATTS)

    rows.lines = table.lines
    with problems.noting():
        rows.times = _times(table, time, rows, given) if time else None
    for rail, column in rails.items():
        # A rail outside the total is shown if it can be read, and is no reason to refuse the log.
        with (problems if rail in (rows.total or ()) else Problems()).noting():
            rows.rails_w[rail] = _watts(table, column, rows, given, in_total=rail in (rows.total or ()))
    # A column such as `power_rail` looks like a rail until it is read.
    read = {time, *(rails[rail] for rail in rows.rails_w)}
    rows.labels |= {column: table.cells(column) for column in table.columns if column not in read}
    return rows


def _refuse_multiplier(path: Path, heading: str, units: Mapping[str, float]) -> None:
    """As in `Power (0.1 W)` or `W/1000`, which people write for a factor and for its inverse alike."""
    unit = f"({'|'.join(units)})"
    if re.search(rf"[(\[][x*\d\s.,/^e-]*\d\s*{unit}\s*[)\]]|\b{unit}\s*[/x*]\s*10+\b", heading.casefold()):
        raise InputError(f"{path}: the heading {heading!r} scales its unit; save the column in a plain unit")


def _remarks(table: Table) -> Flags:
    """Power Gadget ends with lines such as `Total Elapsed Time (sec) = 20`."""
    rows = zip(*table.by_column.values(), strict=True)
    return np.array([first.startswith("# ") or (" = " in first and not any(rest)) for first, *rest in rows], bool)


def _is_cut_short(table: Table, text: str) -> bool:
    """A logger that is stopped may leave `12` of `125.5`: no line end, and digits that would fit if there were more."""
    *earlier, last = table.cells(table.columns[-1])[-READINGS_BEFORE_A_CUT - 1 :]
    wholes = [re.split("[^0-9]", cell[:18])[0] for cell in earlier]
    if not (last.isdecimal() and text.endswith(last) and len(earlier) > 1 and len(last) < min(map(len, wholes))):
        return False
    return any(int(whole) / 2 <= int(last.ljust(len(whole), "5")) <= 2 * int(whole) for whole in wholes)


def _key(heading: str) -> str:
    """With `ActivePower` as two words, and `mW` and `MilliWatts` as one."""
    key = column_key(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading))
    return _LOOSE_PREFIX.sub(r"\1", key).replace("time_stamp", "timestamp")


def _is_value(cell: str) -> bool:
    quantity = _QUANTITY.fullmatch(cell)
    return bool(quantity and quantity[2].casefold() in ("", *WATTS, *SECONDS)) or _is_stamp(cell)


def _is_stamp(cell: str) -> bool:
    return bool(STAMP.fullmatch(cell) or CLOCK.fullmatch(cell))


def _is_power(column: str) -> bool:
    words = set(column.split("_"))
    return bool(words & {"power", "pwr", *WATTS}) and not words & {*_NO_DRAW, "h", "hours", "energy"}


def _is_time(column: str) -> bool:
    return set(column.split("_")) <= _TIME_WORDS | set(SECONDS) and column not in ("in", "min", "h")


def _header(path: Path, text: str, given: Columns) -> Header:
    """The likeliest line of headings. A table that has none gets the numbers of its columns."""
    lines = [found for found in opening_rows(path, text, SEPARATORS + " ") if any(found.cells)]
    # numpy and gnuplot write a header as a comment.
    lines = [
        found._replace(cells=found.cells[1:] or [""]) if (found.separator, found.cells[0]) == (" ", "#") else found
        for found in lines
    ]
    split = {
        found.line
        for found in lines
        if found.separator != " "
        and (found.cells[1:] or _is_stamp(found.cells[0]) or _cell_unit(found.cells[0]) in WATTS)
    }
    # Spaces separate the cells only of a line that nothing else does, and not a number from its unit.
    lines = [found for found in lines if found.separator != " " or found.line not in split]
    values = [sum(map(_is_value, found.cells)) for found in lines]
    data = {found.line for found, count in zip(lines, values, strict=True) if count and found.separator != " "}
    data |= {found.line for found, count in zip(lines, values, strict=True) if count == len(found.cells)}
    named = {_key(name) for name in (*given.total, given.time, given.channel) if name}

    def likeliness(found: Header) -> tuple[int, ...]:
        keys = list(map(_key, found.cells))
        below = next((row for row in lines if row.line > found.line and row.separator == found.separator), None)
        heads = below is not None and below.line in data and any(map(_is_value, below.cells))
        if found.separator == " " and not (below and heads and len(below.cells) == len(keys)):
            return (0,)
        known = any(map(_is_power, keys)) + any(map(_is_time, keys)) + len(named.intersection(keys))
        return known + (heads and (known > 0 or len(keys) > 1)), heads, len(keys)

    headers = [found for found in lines if found.line not in data]
    if (best := max(headers, key=likeliness, default=None)) and likeliness(best)[0]:
        return _with_units(best, lines)
    if not data:
        raise InputError(
            f"{path}: not a power log; expected the output of tegrastats, nvidia-smi --format=csv or PTDaemon, or a "
            "table such as one with the header time_s,power_w"
        )
    ways = [found for found in lines if found.line == min(data)]
    first = max(ways, key=lambda found: sum(map(_is_value, found.cells)))
    return Header(first.separator, first.line - 1, [str(number + 1) for number in range(len(first.cells))])


def _with_units(header: Header, lines: Sequence[Header]) -> Header:
    """Some loggers write a row of units under the headings. Either row may have been taken for the header."""
    alike = {row.line: row for row in lines if (row.separator, len(row.cells)) == (header.separator, len(header.cells))}
    for line in (header.line + 1, header.line):
        if (units := alike.get(line)) and (names := alike.get(line - 1)):
            are_units = all(len(_key(cell)) <= LONGEST_UNIT for cell in units.cells)
            if (
                are_units
                and WATTS.keys() & set(map(_key, units.cells))
                and not any(map(_is_value, names.cells + units.cells))
            ):
                return units._replace(cells=list(map(" ".join, zip(names.cells, units.cells, strict=True))))
    return header


def _named(table: Table, name: str, option: str) -> str:
    """A column by its heading, with or without its unit, or by its number from 1."""
    key = _key(name)
    bare = [column for column in table.columns if column.rpartition("_")[0] == key]
    if key in table.columns or len(bare) == 1:
        return key if key in table.columns else bare[0]
    if by_number := dict(zip(map(str, range(1, len(table.columns) + 1)), table.columns, strict=True)).get(key):
        return by_number
    raise InputError(f"{table.path}: {option} names {name!r}, but the columns are {listed(table.columns, 40)}")


def _rails(table: Table, headings: Sequence[str]) -> tuple[Rows, dict[str, str]]:
    """The format with its total, where that is known, and the column of each rail."""
    first, columns = table.row(0).cells, table.columns
    if rails := {rail: column for column, rail in NVIDIA_COLUMNS.items() if column in columns}:
        return replace(nvidia_rows(), total=(next(iter(rails)),)), rails
    rails = {name[6:]: _key(name) for name in headings if name.lower().startswith("power ") and name[6:] != "avg"}
    is_jtop = (
        ("TOT" in rails and len(rails) > 1)
        or ("cur" in rails and "power_avg" in columns)
        or ("uptime" in columns and jtop_rows(list(rails)).total)
    )
    if is_jtop and not any(_stated(column, WATTS) for column in rails.values()):
        return jtop_rows(list(rails)), rails
    in_watts = [column for column in columns if _cell_unit(first.get(column, "")) in WATTS]
    found = [column for column in columns if _is_power(column) or (column in in_watts and column.isdecimal())]
    if packages := tuple(filter(_PACKAGE_POWER.fullmatch, columns)):
        return Rows("Power Gadget", "cpu", packages), {column: column for column in found}
    if usual := next((column for column in POWER_COLUMNS if column in columns), None):
        others = {column: column for column in found if column not in POWER_COLUMNS}
        # A bare `power` may be anything beside columns that state their unit.
        if usual != "power" or not others:
            return Rows("csv", None, ("power",)), {"power": usual, **others}
    found = found or in_watts or (["1"] if columns == ("1",) else [])
    is_nvidia = "1" in columns and any(map(_NVIDIA_WATTS.fullmatch, first.values()))
    rows = nvidia_rows() if is_nvidia else Rows("csv", None)
    rails = {"power" if len(found) == 1 and column.isdecimal() else column: column for column in found}
    return replace(rows, total=tuple(rails) if len(rails) == 1 else None), rails


def _choose_total(table: Table, rows: Rows, rails: dict[str, str], given: Columns) -> None:
    channels = set(rows.labels[rows.channel_column]) if rows.channel_column else set()
    total = []
    for name in given.total:
        if name in rails:
            total.append(name)
        elif name not in channels:
            column = _named(table, name, f"{given.prefix}total")
            # A rail whose name ends in `_j` would be taken for a counter of joules.
            total.append(next((rail for rail in rails if rails[rail] == column), column.removesuffix("_j")))
            rails[total[-1]] = column
    if total and rows.format in ("jtop", "Power Gadget") and set(total) != set(rows.total or ()):
        rows.scope = "+".join(sorted(total))
    rows.total = tuple(dict.fromkeys(total)) or rows.total
    if not rows.total:
        doubt = (
            f"cannot tell which of {listed(rails, 20)} make the total" if rails else "no column is known to be power"
        )
        found = (f"{column} ({table.row(0).cells.get(column, '')[:30]})" for column in table.columns)
        option = given.prefix
        raise InputError(
            f"{table.path}: {doubt}. The columns are {listed(found, 40)}. Name the power's with {option}total A or "
            f"{option}total A+B, and where needed give {option}unit, {option}time-column and {option}time-unit; "
            "or give the file the header time_s,power_w"
        )


def _time_column(table: Table) -> str | None:
    first, last = table.row(0).cells, table.row(-1).cells
    moving = [column for column in table.columns if len(table.lines) == 1 or first.get(column) != last.get(column)]
    found = [
        *(column for column in TIME_COLUMNS if column in table.columns),
        *(column for form in (STAMP, CLOCK) for column in moving if form.fullmatch(first.get(column, ""))),
        *sorted(filter(_is_time, table.columns), key=lambda column: not _stated(column, SECONDS)),
    ]
    return next(iter(found), None)


def _stated(column: str, units: Mapping[str, float]) -> float | None:
    return next((units[word] for word in reversed(column.split("_")) if word in units), None)


def _cell_unit(cell: str) -> str:
    quantity = _QUANTITY.fullmatch(cell)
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
            own = units.get(unit := _cell_unit(cell))
            bare = TableRow(line, {column: cell[: -len(unit)].rstrip() if own and scale in (None, own) else cell})
            with problems.noting():
                if _NO_READING.fullmatch(cell) or (number := table.number(bare, column)) is None:
                    value_of[cell] = np.nan
                else:
                    value_of[cell], known = number * (scale or own or 1), known and bool(scale or own)
    return np.fromiter(map(value_of.__getitem__, cells), np.float64, len(cells)), known


def _watts(table: Table, column: str, rows: Rows, given: Columns, *, in_total: bool) -> Floats:
    stated, chosen = _stated(column, WATTS), _given(given.unit, WATTS, f"{given.prefix}unit")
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


def _times(table: Table, column: str, rows: Rows, given: Columns) -> list[str] | Floats:
    cells = table.cells(column)
    if ":" in "".join(cells):
        dates = [name for name, cell in table.row(0).cells.items() if DATE.fullmatch(cell)]
        if len(dates) == 1 and CLOCK.fullmatch(cells[0]):
            return [f"{date} {cell}" for date, cell in zip(table.cells(dates[0]), cells, strict=True)]
        return cells
    scale = _given(given.time_unit, SECONDS, f"{given.prefix}time-unit") or _stated(column, SECONDS)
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
