"""`wattmark power`."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli.options import AsJson
from wattmark.cli.output import print_json, say, warn
from wattmark.cli.tables import print_table
from wattmark.core.errors import counted
from wattmark.core.runs import MeterFacts
from wattmark.records.energy import total_power
from wattmark.records.figures import POWER_W, RUN_METRICS
from wattmark.records.logs import Summary, read_power_log, summarise
from wattmark.reports.tables import Cell, Figure, TextTable


def power(
    log: Annotated[
        Path,
        typer.Argument(
            metavar="LOG", help="A log from tegrastats, nvidia-smi or PTDaemon, or any table of times and power."
        ),
    ],
    interval: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The time between readings, for a log without times.")
    ] = None,
    total: Annotated[
        str | None,
        typer.Option(
            metavar="A+B", help="The column that holds the power, or the rails, columns or channels to add up."
        ),
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option("--unit", "--power-unit", metavar="UNIT", help="The unit of the power: W, mW, uW or kW."),
    ] = None,
    time_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column that holds the times.")] = None,
    time_unit: Annotated[
        str | None, typer.Option(metavar="UNIT", help="The unit of the times: s, ms, us, ns, min or h.")
    ] = None,
    channel_column: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The column that names each row's channel. Give the word 'none' if all the rows are from one meter.",
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save a plot of the total power to this .svg, .png or .pdf file."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise a power log: mean power, energy and each rail.

    Example: wattmark power tegrastats.log --interval 1 --plot power.svg
    """
    recording = read_power_log(
        log,
        interval_s=interval,
        total=total,
        unit=unit,
        time_column=time_column,
        time_unit=time_unit,
        channel_column=channel_column,
    )
    summary, meter = summarise(recording), recording.meter
    reason = summary.energy.reason
    warnings = [*recording.warnings, *([f"no energy: {reason}"] if reason else []), *summary.energy.warnings]
    if plot is not None:
        from wattmark.reports.charts import power_chart
        from wattmark.reports.drawing import save_chart

        save_chart(power_chart(*total_power(recording.trace, meter), "measured"), plot, title=log.name)
        say(f"wrote {plot}")
    warn(warnings)
    if as_json:
        print_json(
            {
                "status": "ok",
                "metrics": summary.metrics,
                "reason": reason,
                "meter": {key: getattr(meter.provenance, key) for key in ("name", "kind", "scope")},
                "samples": summary.samples,
                "total": {"rails": meter.total, **vars(summary.total)},
                "rails": summary.rails,
                "warnings": warnings,
            }
        )
    else:
        _print_summary(summary, meter)


def _print_summary(summary: Summary, meter: MeterFacts) -> None:
    glossary = {metric.key: metric for metric in RUN_METRICS}
    figures = [Figure(glossary[key], value) for key, value in summary.metrics.items()]
    title = (
        f"{meter.provenance.name}, {counted(summary.samples, 'reading')}, scope: {meter.provenance.scope or 'unknown'}"
    )
    print_table(TextTable(title, [figure.metric.heading() for figure in figures], [figures]))
    rows: list[list[Cell]] = [
        [rail, "yes" if rail in meter.total else "no", *(Figure(POWER_W, watts) for watts in vars(readings).values())]
        for rail, readings in summary.rails.items()
    ]
    print_table(TextTable("", ["Rail", "In the total", "Mean reading (W)", "Least (W)", "Most (W)"], rows))
