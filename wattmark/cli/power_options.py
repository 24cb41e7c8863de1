"""The options that describe an external meter's log, which `score` and `report` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from wattmark.core.runs import PowerLog

# In the order of a PowerLog's fields.
_NAMES = ("offset", "interval", "scope", "total", "unit", "time_column", "time_unit", "channel_column")


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="An external meter")


Log = Annotated[Path | None, _option("LOG", "Take a record's energy from this log.")]
Logs = Annotated[list[Path] | None, _option("LOG", "Take the energy from this log. Give one for all, or one a record.")]
Offset = Annotated[float | None, _option("SECONDS", "Add this to the log's times.")]
Interval = Annotated[float | None, _option("SECONDS", "For a log without times.")]
Scope = Annotated[str | None, _option("NAME", "What the meter covers, such as wall.")]
Total = Annotated[str | None, _option("A+B", "The log's rails or columns to add up.")]
Unit = Annotated[str | None, _option("UNIT", "W, mW, uW or kW.")]
TimeColumn = Annotated[str | None, _option("NAME", "The log's column of times.")]
TimeUnit = Annotated[str | None, _option("UNIT", "s, ms, us, ns, min or h.")]
ChannelColumn = Annotated[str | None, _option("NAME", "The column that names each row's channel.")]


def power_logs(context: typer.Context, paths: Sequence[Path]) -> list[PowerLog]:
    about = [context.params[f"power_{name}"] for name in _NAMES]
    if not paths and any(option is not None for option in about):
        raise typer.BadParameter("the other --power options describe a log: name it too", param_hint="--power-log")
    return [PowerLog(path, *about) for path in paths]
