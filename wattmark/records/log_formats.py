"""The formats of power logs, and their dates. Each reader gives the rows as written, or None for another format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, listed
from wattmark.files.tables import HEADER_WITHIN_ROWS, SEPARATORS, Table, TableRow, column_key, read_table
from wattmark.harness.agent.meters.jetson import SCOPE, TegrastatsMeter, jetson_total, tegrastats_rails_w
from wattmark.harness.agent.meters.nvml import NvmlMeter

STAMP = re.compile(
    r"([0-9]{4}|[0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{1,2})(?:T|\s+)"
    r"([0-9]{1,2})(:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?) ?(Z|[+-][0-9]{2}:?[0-9]{2})?"
)

# Headings, best first, and what turns their numbers into seconds and watts.
TIME_COLUMNS = {"time_s": 1.0, "time_ms": 1e-3, "timestamp_s": 1.0, "timestamp_ms": 1e-3, "seconds": 1.0}
TIME_COLUMNS |= {"timestamp": 1.0, "time": 1.0}
POWER_COLUMNS = {"power_w": 1.0, "power_mw": 1e-3, "watts": 1.0, "power": 1.0}
NVIDIA_COLUMNS = {f"power_draw{kind}_w": f"power.draw{kind.replace('_', '.')}" for kind in ("", "_instant", "_average")}
GPU_COLUMNS = ("index", "uuid", "pci_bus_id", "serial")
SOURCE_COLUMNS = ("channel", "device", "gpu", "index", "name", "outlet", "port", "rail", "sensor")
SPREADSHEET_DAYS = (36_526, 73_051)
"""The years 2000 to 2099, as a spreadsheet writes a date that has lost its format."""

_PTDAEMON = re.compile(
    rf"Time ?([{SEPARATORS}]) ?(?P<stamp>[0-9].{{0,40}}?) ?\1 ?Watts ?\1 ?"
    r"(?P<watts>[+-]?[0-9]{1,9}(?:[.,][0-9]*)?(?:e[+-]?[0-9]{1,2})?|nan|inf) ?(?:\1+ ?(?P<volts>Volts).*|\1*)",
    re.IGNORECASE,
)
_NO_READING = re.compile(r"\[.*\]|[+-]?(nan|inf)", re.IGNORECASE)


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


@dataclass
class Rows:
    format: str
    scope: str | None
    total: tuple[str, ...] | None = None
    """None where the rails are of no known board."""
    min_run_s: float = 0.0
    frozen_after_s: float | None = None
    lines: list[int] = field(default_factory=list)
    times: list[str | float | None] = field(default_factory=list)
    """A date and time, seconds, or nothing."""
    readings_w: list[dict[str, float]] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)
    """Which GPU each row is about, where the log says."""

    def add(self, line: int, time: str | float | None, reading_w: dict[str, float]) -> None:
        self.lines.append(line)
        self.times.append(time)
        self.readings_w.append(reading_w)

    @property
    def rails(self) -> list[str]:
        return list(dict.fromkeys(rail for reading in self.readings_w for rail in reading))


def _tegrastats(path: Path, lines: list[str]) -> Rows | None:
    if all(tegrastats_rails_w(line) is None for line in lines[:HEADER_WITHIN_ROWS]):
        return None
    rows = Rows("tegrastats", SCOPE, frozen_after_s=TegrastatsMeter.frozen_after_s)
    for number, line in enumerate(lines, start=1):
        if (rails_w := tegrastats_rails_w(line)) is not None:
            stamp = STAMP.search(line, endpos=60)
            rows.add(number, stamp[0].strip() if stamp else None, rails_w)
    if not rows.rails:
        raise InputError(f"{path}: this tegrastats log has no power rails; on some boards only root sees them")
    # Stopping tegrastats often cuts its last line short.
    if rows.lines[-1] == len(lines) and len(rows.readings_w[-1]) < len(rows.rails):
        del rows.lines[-1], rows.times[-1], rows.readings_w[-1]
    rows.total = jetson_total(rows.rails)
    return rows


def _ptdaemon(path: Path, lines: list[str]) -> Rows | None:
    def parse(line: str) -> re.Match[str] | None:
        return _PTDAEMON.fullmatch(line.replace('"', "").strip())

    if not any(map(parse, lines[:HEADER_WITHIN_ROWS])):
        return None
    rows = Rows("ptdaemon", "wall", ("power",))
    with Problems() as problems:
        for number, line in enumerate(lines, start=1):
            row = parse(line)
            if number == len(lines) and not (row and row["volts"]):
                break  # A last line without its end may have lost digits.
            if row:
                rows.add(number, row["stamp"], {"power": float(row["watts"].replace(",", "."))})
            elif STAMP.search(line) and re.search("(?i)^time|watts", line):
                problems.add(f"{path}, line {number}: expected Time,DATE TIME,Watts,NUMBER,... but found {line[:60]!r}")
    return rows


def _nvidia_smi(path: Path, lines: list[str]) -> Rows | None:
    headings = _headings(lines)
    if not (columns := [column for column in NVIDIA_COLUMNS if column in headings]):
        return None
    table = read_table(path, columns)
    rows = Rows("nvidia-smi", "gpu", (NVIDIA_COLUMNS[columns[0]],), NvmlMeter.min_run_s, NvmlMeter.frozen_after_s)
    _add_table(rows, table, {NVIDIA_COLUMNS[column]: (column, 1.0) for column in columns})
    if gpu := next((column for column in GPU_COLUMNS if column in table.columns), None):
        rows.devices = [row.cells.get(gpu, "") for row in table.rows]
    else:
        _require_one_source(table, "add timestamp and index to nvidia-smi's --query-gpu")
    return rows


def _time_and_watts(path: Path, lines: list[str]) -> Rows | None:
    headings = _headings(lines)
    if not (column := next((column for column in POWER_COLUMNS if column in headings), None)):
        return None
    rows = Rows("csv", None, ("power",))
    time_column = [name for name in TIME_COLUMNS if name in headings][:1]
    table = read_table(path, [*time_column, column])
    _require_one_source(table)
    _add_table(rows, table, {"power": (column, POWER_COLUMNS[column])})
    return rows


def _require_one_source(table: Table, remedy: str = "keep the rows of one, or add them up") -> None:
    """Rows that take turns between channels would be averaged instead of added."""
    for column in filter(table.columns.__contains__, SOURCE_COLUMNS):
        sources = dict.fromkeys(row.cells.get(column, "") for row in table.rows)
        if 1 < len(sources) < len(table.rows):
            raise InputError(f"{table.path}: has rows for more than one {column} ({listed(sources)}); {remedy}")


READERS: tuple[Callable[[Path, list[str]], Rows | None], ...] = (_tegrastats, _ptdaemon, _nvidia_smi, _time_and_watts)


def _headings(lines: list[str]) -> set[str]:
    return {column_key(cell) for line in lines[:HEADER_WITHIN_ROWS] for cell in re.split(f"[{SEPARATORS}]", line)}


def _add_table(rows: Rows, table: Table, rails: dict[str, tuple[str, float]]) -> None:
    time_column = next((column for column in TIME_COLUMNS if column in table.columns), None)
    with Problems() as problems:
        for row in table.rows:
            with problems.noting():
                reading_w = {rail: _watts(table, row, column) * scale for rail, (column, scale) in rails.items()}
                rows.add(row.line, _time(table, row, time_column) if time_column else None, reading_w)


def _time(table: Table, row: TableRow, column: str) -> str | float:
    if ":" in (cell := row.cells.get(column, "")):
        return cell
    if (number := _quantity(table, row, column, "ms" if column.endswith("_ms") else "s")) is None:
        raise InputError(f"{table.place(row)}: the reading has no {column}")
    if row is table.rows[0] and column in ("time", "timestamp") and SPREADSHEET_DAYS[0] < number < SPREADSHEET_DAYS[1]:
        raise InputError(
            f"{table.place(row)}: {column} {cell} could be seconds or a spreadsheet's count of days; "
            "head the column time_s if it is seconds, or save it as dates such as 2025-10-26 17:10:54.25"
        )
    return number * TIME_COLUMNS[column]


def _watts(table: Table, row: TableRow, column: str) -> float:
    """NaN for a cell that says there was no reading, such as `[N/A]`."""
    if _NO_READING.fullmatch(row.cells.get(column, "")):
        return np.nan
    number = _quantity(table, row, column, "mw" if column.endswith("_mw") else "w")
    return np.nan if number is None else number


def _quantity(table: Table, row: TableRow, column: str, unit: str) -> float | None:
    """A cell may repeat its column's unit, but name no other."""
    cell = row.cells.get(column, "")
    bare = cell[: -len(unit)].rstrip() if cell.lower().endswith(unit) else cell
    return table.number(TableRow(row.line, {column: bare}) if bare[-1:].isdigit() else row, column)
