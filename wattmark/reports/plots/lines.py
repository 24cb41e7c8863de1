"""A chart of lines as a plot file."""

from pathlib import Path

from wattmark.reports.charts.chart import BAND_COLOUR, COLOURS, DASHES, Chart
from wattmark.reports.plots.style import drawable, plot, short_label


def save_chart(chart: Chart, *paths: Path, title: str = "") -> None:
    """A line whose label cannot be drawn goes by the label's first word, which should then be its rank."""
    with plot(*paths) as axes:
        for line, colour, dashes in zip(chart.lines, COLOURS, DASHES, strict=False):
            label = short_label(line.label) or line.label.partition(" ")[0]
            axes.plot(line.x, line.y, color=colour, dashes=dashes, linewidth=1.3, label=label)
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
