"""A power trace as a plot file."""

from pathlib import Path

from wattmark.core.columns import Floats
from wattmark.core.runs import Kind
from wattmark.reports.charts.running import power_chart
from wattmark.reports.plots.lines import save_chart


def save_power_plot(
    path: Path,
    time_s: Floats,
    power_w: Floats,
    *,
    kind: Kind = "measured",
    windows_s: tuple[Floats, Floats] | None = None,
    title: str = "",
) -> None:
    """SVG, PNG or PDF, by the path's suffix. `windows_s` holds the starts and the ends of the timed windows."""
    save_chart(power_chart(time_s, power_w, kind, windows_s), path, title=title)
