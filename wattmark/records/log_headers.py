"""Which line of a power log is its header, and what a heading says that its column holds."""

import re
from collections.abc import Sequence
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.files.tables import SEPARATORS, Header, column_key, opening_rows
from wattmark.records.log_times import CLOCK, STAMP
from wattmark.records.log_units import QUANTITY, SECONDS, WATTS, Columns, cell_unit

LONGEST_UNIT = 3
_TIME_WORDS = {"time", "timestamp", "stamp", "t", "ts", "elapsed", "epoch", "unix", "uptime", "relative", "utc", "in"}
_NO_DRAW = {"limit", "cap", "max", "min", "peak", "rated", "tdp", "factor", "apparent", "reactive", "mode", "state"}
_LOOSE_PREFIX = re.compile(r"(?<![a-z])(milli|micro|nano|kilo|deci|centi)_(?=(w|watts?|s|secs?|seconds?)(_|$))")


def heading_key(heading: str) -> str:
    """With `ActivePower` as two words, and `mW` and `MilliWatts` as one."""
    key = column_key(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading))
    return _LOOSE_PREFIX.sub(r"\1", key).replace("time_stamp", "timestamp")


def _is_value(cell: str) -> bool:
    quantity = QUANTITY.fullmatch(cell)
    return bool(quantity and quantity[2].casefold() in ("", *WATTS, *SECONDS)) or _is_stamp(cell)


def _is_stamp(cell: str) -> bool:
    return bool(STAMP.fullmatch(cell) or CLOCK.fullmatch(cell))


def is_power(column: str) -> bool:
    words = set(column.split("_"))
    return bool(words & {"power", "pwr", *WATTS}) and not words & {*_NO_DRAW, "h", "hours", "energy"}


def is_time(column: str) -> bool:
    return set(column.split("_")) <= _TIME_WORDS | set(SECONDS) and column not in ("in", "min", "h")


def find_header(path: Path, text: str, given: Columns) -> Header:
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
        and (found.cells[1:] or _is_stamp(found.cells[0]) or cell_unit(found.cells[0]) in WATTS)
    }
    # Spaces separate the cells only of a line that nothing else does, and not a number from its unit.
    lines = [found for found in lines if found.separator != " " or found.line not in split]
    values = [sum(map(_is_value, found.cells)) for found in lines]
    data = {found.line for found, count in zip(lines, values, strict=True) if count and found.separator != " "}
    data |= {found.line for found, count in zip(lines, values, strict=True) if count == len(found.cells)}
    named = {heading_key(name) for name in (*given.total, given.time, given.channel) if name}

    def likeliness(found: Header) -> tuple[int, ...]:
        keys = list(map(heading_key, found.cells))
        below = next((row for row in lines if row.line > found.line and row.separator == found.separator), None)
        heads = below is not None and below.line in data and any(map(_is_value, below.cells))
        if found.separator == " " and not (below and heads and len(below.cells) == len(keys)):
            return (0,)
        known = any(map(is_power, keys)) + any(map(is_time, keys)) + len(named.intersection(keys))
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
            are_units = all(len(heading_key(cell)) <= LONGEST_UNIT for cell in units.cells)
            if (
                are_units
                and WATTS.keys() & set(map(heading_key, units.cells))
                and not any(map(_is_value, names.cells + units.cells))
            ):
                return units._replace(cells=list(map(_with_unit, names.cells, units.cells)))
    return header


def _with_unit(name: str, unit: str) -> str:
    return name if heading_key(name).endswith(f"_{heading_key(unit)}") else f"{name} {unit}"
