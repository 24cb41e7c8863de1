"""The formats of power logs. Each reader gives the rows as written, or None for another format."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats, Indices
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
    lines: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    times: list[str] | Floats | None = None
    """Stamps, seconds, or nothing."""
    rails_w: dict[str, Floats] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    """A table's other columns, of which one may say which channel each row is about."""
    channel_column: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def stamps(self) -> list[str]:
        return self.times if isinstance(self.times, list) else []


def tegrastats(path: Path, text: str) -> Rows | None:
    if all(tegrastats_rails_w(line) is None for line in _opening_lines(text)):
        return None
    lines = text.split("\n")
    readings_w = {at: found for at, line in enumerate(lines) if (found := tegrastats_rails_w(line)) is not None}
    if not (rails := list(dict.fromkeys(rail for reading in readings_w.values() for rail in reading))):
        raise InputError(
            f"{path}: this tegrastats log has no power rails; on some boards only root sees them, and {NO_MONITOR}"
        )
    # Stopping tegrastats often cuts its last line short.
    if len(readings_w.get(len(lines) - 1, rails)) < len(rails):
        del readings_w[len(lines) - 1]
    rows = Rows("tegrastats", SCOPE, jetson_total(rails), frozen_after_s=TegrastatsMeter.frozen_after_s)
    stamps = [STAMP.search(lines[at], endpos=60) for at in readings_w]
    rows.lines = np.array(list(readings_w), np.intp) + 1
    rows.times = [stamp[0].strip() if stamp else "" for stamp in stamps] if any(stamps) else None
    rows.rails_w = {rail: np.array([found.get(rail, np.nan) for found in readings_w.values()]) for rail in rails}
    rows.scope = SCOPE_OF_RAIL.get("+".join(rows.total or ()), SCOPE)
    return rows


def ptdaemon(path: Path, text: str) -> Rows | None:
    def parse(line: str) -> re.Match[str] | None:
        return _PTDAEMON.fullmatch(line.replace('"', "").strip())

    if not any(map(parse, _opening_lines(text))):
        return None
    lines, numbers, stamps, power_w = text.split("\n"), [], [], []
    with Problems() as problems:
        for number, line in enumerate(lines, start=1):
            row = parse(line)
            if number == len(lines) and not (row and row["volts"]):
                break  # A last line without its end may have lost digits.
            if row:
                numbers.append(number)
                stamps.append(row["stamp"])
                power_w.append(float(row["watts"].replace(",", ".")))
            elif STAMP.search(line) and re.search("(?i)^time|watts", line):
                problems.add(f"{path}, line {number}: expected Time,DATE TIME,Watts,NUMBER,... but found {line[:60]!r}")
    rails_w = {"power": np.array(power_w)}
    return Rows("ptdaemon", "wall", ("power",), lines=np.array(numbers, np.intp), times=stamps, rails_w=rails_w)


def _opening_lines(text: str) -> list[str]:
    return text.split("\n", HEADER_WITHIN_ROWS)[:HEADER_WITHIN_ROWS]


def nvidia_rows() -> Rows:
    return Rows("nvidia-smi", "gpu", None, NvmlMeter.min_run_s, NvmlMeter.frozen_after_s)


def jtop_rows(rails: list[str]) -> Rows:
    """jtop's own sum counts a rail twice on some modules, so the module's rule comes first."""
    parts = jetson_total([rail for rail in rails if rail not in ("TOT", "cur")])
    scope = SCOPE_OF_RAIL.get("+".join(parts or ()), SCOPE)
    return Rows("jtop", scope, parts or tuple(rail for rail in rails if rail in ("TOT", "cur")) or None)
