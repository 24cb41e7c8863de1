"""The formats of power logs. Each reader gives the rows as written, or None for another format."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from wattmark.core.errors import InputError, Problems
from wattmark.files.tables import HEADER_WITHIN_ROWS, SEPARATORS
from wattmark.harness.agent.meters.jetson import (
    NO_MONITOR,
    SCOPE,
    SCOPE_OF_RAIL,
    TegrastatsMeter,
    jetson_total,
    tegrastats_rails_w,
)
from wattmark.harness.agent.meters.nvml import NvmlMeter
from wattmark.records.log_times import STAMP

_PTDAEMON = re.compile(
    rf"Time ?([{SEPARATORS}]) ?(?P<stamp>[0-9].{{0,40}}?) ?\1 ?Watts ?\1 ?"
    r"(?P<watts>[+-]?[0-9]{1,9}(?:[.,][0-9]*)?(?:e[+-]?[0-9]{1,2})?|nan|inf) ?(?:\1+ ?(?P<volts>Volts).*|\1*)",
    re.IGNORECASE,
)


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
    """A stamp, seconds, or nothing."""
    readings_w: list[dict[str, float]] = field(default_factory=list)
    labels: dict[str, list[str]] = field(default_factory=dict)
    """A table's other columns, of which one may say which channel each row is about."""
    channel_column: str | None = None
    warnings: list[str] = field(default_factory=list)

    def add(self, line: int, time: str | float | None, reading_w: dict[str, float]) -> None:
        self.lines.append(line)
        self.times.append(time)
        self.readings_w.append(reading_w)

    @property
    def rails(self) -> list[str]:
        return list(dict.fromkeys(rail for reading in self.readings_w for rail in reading))


def tegrastats(path: Path, lines: list[str]) -> Rows | None:
    if all(tegrastats_rails_w(line) is None for line in lines[:HEADER_WITHIN_ROWS]):
        return None
    rows = Rows("tegrastats", SCOPE, frozen_after_s=TegrastatsMeter.frozen_after_s)
    for number, line in enumerate(lines, start=1):
        if (rails_w := tegrastats_rails_w(line)) is not None:
            stamp = STAMP.search(line, endpos=60)
            rows.add(number, stamp[0].strip() if stamp else None, rails_w)
    if not rows.rails:
        raise InputError(
            f"{path}: this tegrastats log has no power rails; on some boards only root sees them, and {NO_MONITOR}"
        )
    # Stopping tegrastats often cuts its last line short.
    if rows.lines[-1] == len(lines) and len(rows.readings_w[-1]) < len(rows.rails):
        del rows.lines[-1], rows.times[-1], rows.readings_w[-1]
    rows.total = jetson_total(rows.rails)
    rows.scope = SCOPE_OF_RAIL.get("+".join(rows.total or ()), SCOPE)
    return rows


def ptdaemon(path: Path, lines: list[str]) -> Rows | None:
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


def nvidia_rows() -> Rows:
    return Rows("nvidia-smi", "gpu", None, NvmlMeter.min_run_s, NvmlMeter.frozen_after_s)


def jtop_rows(rails: list[str]) -> Rows:
    """jtop's own sum counts a rail twice on some modules, so the module's rule comes first."""
    parts = jetson_total([rail for rail in rails if rail not in ("TOT", "cur")])
    scope = SCOPE_OF_RAIL.get("+".join(parts or ()), SCOPE)
    return Rows("jtop", scope, parts or tuple(rail for rail in rails if rail in ("TOT", "cur")) or None)
