"""A chart of lines as a plot file."""

import re
from pathlib import Path

from wattmark.reports.charts.chart import BAND_COLOUR, COLOURS, DASHES, Chart
from wattmark.reports.plots.style import drawable, plot, short_label


def save_chart(chart: Chart, *paths: Path, title: str = "") -> None:
    """A line whose label cannot be drawn goes by the rank that leads the label, or else by its place."""
    with plot(*paths) as axes:
        for place, (line, colour, dashes) in enumerate(zip(chart.lines, COLOURS, DASHES, strict=False), start=1):
            rank = re.match("#[0-9]+", line.label)
            # A legend leaves out a label that starts with an underscore.
            label = " " + (short_label(line.label) or (rank[0] if rank else f"Line {place}"))
            axes.plot(
                line.x,
                line.y,
                color=colour,
                dashes=dashes,
                linewidth=1.3,
                marker="o" * line.marked,
                ms=4,
                label=label,
                clip_on=False,
            )
            if line.filled:
                axes.fill_between(line.x, line.y, color=colour, alpha=0.16, linewidth=0)
        if chart.bands:
            spans = [(start, end - start) for start, end in chart.bands]
            height = (chart.y.ticks[0], chart.y.ticks[-1] - chart.y.ticks[0])
            axes.broken_barh(spans, height, color=BAND_COLOUR, zorder=0, label=chart.band_label)
        axes.set(xlabel=chart.x.label, xlim=(chart.x.ticks[0], chart.x.ticks[-1]))
        axes.set(ylabel=chart.y.label, ylim=(chart.y.ticks[0], chart.y.ticks[-1]))
        axes.set_xticks(chart.x.ticks, chart.x.texts)
        axes.set_yticks(chart.y.ticks, chart.y.texts)
        if drawable(title):
            axes.set_title(title)
        if chart.bands or len(chart.lines) > 1:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
