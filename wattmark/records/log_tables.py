"""A power log that is a table: which rows are readings, and which columns hold the time and the power."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from wattmark.core.columns import Flags
from wattmark.core.errors import InputError, Problems, listed
from wattmark.files.tables import Table, table_under
from wattmark.records.log_formats import Rows, jtop_rows, nvidia_rows
from wattmark.records.log_headers import find_header, heading_key, is_power, is_time
from wattmark.records.log_times import CLOCK, STAMP
from wattmark.records.log_units import (
    SECONDS,
    WATTS,
    Columns,
    cell_unit,
    refuse_multiplier,
    stated_unit,
    times_in,
    watts_in,
)

# The usual headings, best first.
TIME_COLUMNS = ("time_s", "time_ms", "timestamp_s", "timestamp_ms", "seconds", "timestamp", "time")
POWER_COLUMNS = ("power_w", "power_mw", "watts", "power")
NVIDIA_COLUMNS = {f"power_draw{kind}_w": f"power.draw{kind.replace('_', '.')}" for kind in ("", "_instant", "_average")}
GPU_COLUMNS = ("index", "uuid", "pci_bus_id", "serial")
ONE_METER = "none"

READINGS_BEFORE_A_CUT = 20

_NVIDIA_WATTS = re.compile(r"[0-9]+\.[0-9]{2} W")
_PACKAGE_POWER = re.compile(r"processor_power(_[0-9]+)?_watt")


def table_rows(path: Path, text: str, given: Columns, problems: Problems) -> Rows:
    """Faults in a column go to `problems`, so that one pass reports those of every column."""
    header = find_header(path, text, given)
    table = table_under(path, text, header._replace(cells=list(map(heading_key, header.cells))), ())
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
        if heading_key(heading) == time or heading_key(heading) in map(rails.get, rows.total or ()):
            refuse_multiplier(path, heading, SECONDS if heading_key(heading) == time else WATTS)

    rows.lines = table.lines
    with problems.noting():
        rows.times = times_in(table, time, rows, given) if time else None
    for rail, column in rails.items():
        # A rail outside the total is shown if it can be read, and is no reason to refuse the log.
        with (problems if rail in (rows.total or ()) else Problems()).noting():
            rows.rails_w[rail] = watts_in(table, column, rows, given, in_total=rail in (rows.total or ()))
    # A column such as `power_rail` looks like a rail until it is read.
    read = {time, *(rails[rail] for rail in rows.rails_w)}
    rows.labels |= {column: table.cells(column) for column in table.columns if column not in read}
    return rows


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


def _named(table: Table, name: str, option: str) -> str:
    """A column by its heading, with or without its unit, or by its number from 1."""
    key = heading_key(name)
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
    rails = {
        name[6:]: heading_key(name) for name in headings if name.lower().startswith("power ") and name[6:] != "avg"
    }
    is_jtop = (
        ("TOT" in rails and len(rails) > 1)
        or ("cur" in rails and "power_avg" in columns)
        or ("uptime" in columns and jtop_rows(list(rails)).total)
    )
    if is_jtop and not any(stated_unit(column, WATTS) for column in rails.values()):
        return jtop_rows(list(rails)), rails
    in_watts = [column for column in columns if cell_unit(first.get(column, "")) in WATTS]
    found = [column for column in columns if is_power(column) or (column in in_watts and column.isdecimal())]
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
            f"{table.path}: {doubt}. The columns are {listed(found, 40)}. Choose the power with {option}total A or "
            f"{option}total A+B, and where needed give {option}unit, {option}time-column and {option}time-unit; "
            "or give the file the header time_s,power_w"
        )


def _time_column(table: Table) -> str | None:
    first, last = table.row(0).cells, table.row(-1).cells
    moving = [column for column in table.columns if len(table.lines) == 1 or first.get(column) != last.get(column)]
    found = [
        *(column for column in TIME_COLUMNS if column in table.columns),
        *(column for form in (STAMP, CLOCK) for column in moving if form.fullmatch(first.get(column, ""))),
        *sorted(filter(is_time, table.columns), key=lambda column: not stated_unit(column, SECONDS)),
    ]
    return next(iter(found), None)
