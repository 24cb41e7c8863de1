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


Log = Annotated[Path | None, _option("LOG", "Take the record's energy from this log of an external meter.")]
Logs = Annotated[
    list[Path] | None,
    _option(
        "LOG",
        "Take the energy from this log of an external meter. Give one log for all the records, or one for each record.",
    ),
]
Offset = Annotated[
    float | None, _option("SECONDS", "Add this many seconds to the log's times, to match the clock of the run.")
]
Interval = Annotated[float | None, _option("SECONDS", "The time between readings, if the log has no times.")]
Scope = Annotated[str | None, _option("NAME", "What the meter measures, such as wall for a meter at the wall socket.")]
Total = Annotated[str | None, _option("A+B", "The log's power rails or columns that add up to the total.")]
Unit = Annotated[str | None, _option("UNIT", "The unit of the log's power: W, mW, uW or kW.")]
TimeColumn = Annotated[str | None, _option("NAME", "The log's column that holds the times.")]
TimeUnit = Annotated[str | None, _option("UNIT", "The unit of the log's times: s, ms, us, ns, min or h.")]
ChannelColumn = Annotated[str | None, _option("NAME", "The log's column that says which channel each row is from.")]


def power_logs(context: typer.Context, paths: Sequence[Path]) -> list[PowerLog]:
    about = [context.params[f"power_{name}"] for name in _NAMES]
    if not paths and any(option is not None for option in about):
        raise typer.BadParameter(
            "the other --power options describe a log, so give the log too", param_hint="--power-log"
        )
    return [PowerLog(path, *about) for path in paths]
