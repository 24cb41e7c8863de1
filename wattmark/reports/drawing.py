"""The one chart renderer: matplotlib draws every chart, for a page or a file, with the same bytes every time."""

import base64
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import FuncFormatter, PercentFormatter

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError
from wattmark.reports.charts import COLOURS, Chart

INK, MUTED, GRID = "#1c2530", "#5b6570", "#e6e9ed"
DASHES = ((), (6, 3), (1.5, 2.5), (8, 3, 1.5, 3), (3, 3), (12, 3))
BAND_COLOUR = "#fdf3d9"
FILE_IN, PAGE_IN, THUMBNAIL_IN = (7, 3.6), (4.4, 2.6), (2, 1.2)
PNG_DPI = 160
LABEL_LENGTH = 27
_UNDATED: dict[str, dict[str, Any]] = {
    ".svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    ".png": {"Software": None},
    ".pdf": {"CreationDate": None},
}
_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",
    "font.size": 9,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#aab2bb",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "grid.color": GRID,
    "legend.frameon": False,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.{which}.size": 0 for axis in "xy" for which in ("major", "minor")},
    **{f"{axis}tick.major.pad": 6 for axis in "xy"},
    "svg.hashsalt": "wattmark",
}

BARS_A_DECADE = 4
SMALLEST_SHARE = 1e-6
MARKED_SHARES = (0.01, 0.09)
_BAR_COLOUR = "#7fa8d1"


@contextmanager
def plot(*paths: Path, size_in: tuple[float, float] = FILE_IN) -> Iterator[Axes]:
    """Axes to draw on, whatever the user's matplotlib settings. The figure is then saved to each path."""
    for path in paths:
        if path.suffix.lower() not in _UNDATED:
            raise InputError(f"{path}: a plot's name must end in {', '.join(_UNDATED)}")
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=size_in, layout="constrained")
        FigureCanvasAgg(figure)
        yield figure.add_subplot()
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            figure.savefig(path, dpi=PNG_DPI, metadata=_UNDATED[path.suffix.lower()])


def drawable(text: str) -> bool:
    """Whether the plots' font has every character. Other fonts would make a plot depend on the machine."""
    return text.isprintable() and all(ord(character) in _characters() for character in text)


def short_label(text: str, any_letters: bool = False) -> str | None:
    """The text, less the middle of a long one; None where it cannot be drawn."""
    if len(text) > LABEL_LENGTH:
        text = text[: LABEL_LENGTH * 2 // 3] + "\N{HORIZONTAL ELLIPSIS}" + text[1 - LABEL_LENGTH // 3 :]
    return text if (text.isprintable() if any_letters else drawable(text)) else None


@cache
def _characters() -> frozenset[int]:
    return frozenset(FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))).get_charmap())


def save_chart(chart: Chart, *paths: Path, title: str = "", size_in: tuple[float, float] = FILE_IN) -> None:
    """SVG, PNG or PDF, by each path's suffix. An SVG keeps text as text, so a browser can show any name."""
    legend_rows = (len(chart.lines) + bool(chart.bands) + 1) // 2 if chart.bands or len(chart.lines) > 1 else 0
    for path in paths:
        any_letters = path.suffix.lower() == ".svg"
        with warnings.catch_warnings(), plot(path, size_in=(size_in[0], size_in[1] + 0.2 * legend_rows)) as axes:
            if any_letters:
                warnings.filterwarnings("ignore", "Glyph .* missing")
            _draw_lines(axes, chart, any_letters)
            if drawable(title):
                axes.set_title(title)
            if legend_rows:
                axes.figure.legend(loc="outside lower center", ncols=2, columnspacing=1.2)


def thumbnail(chart: Chart) -> str:
    """The first line alone, with no axes, as an address that holds its picture. It takes a fortieth of the time."""
    line, picture = chart.lines[0], io.BytesIO()
    x, y = chart.x.share(line.x), 0.02 + 0.96 * chart.y.share(line.y)
    with matplotlib.style.context(_STYLE):
        figure = Figure(figsize=THUMBNAIL_IN)
        if line.filled:
            figure.add_artist(Polygon(np.c_[np.r_[x, x[-1], 0], np.r_[y, 0, 0]], color=COLOURS[0], alpha=0.16, lw=0))
        figure.add_artist(Line2D(x, y, color=COLOURS[0], linewidth=1.3))
        figure.savefig(picture, format="svg", transparent=True, metadata=_UNDATED[".svg"])
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"


def _draw_lines(axes: Axes, chart: Chart, any_letters: bool) -> None:
    """A line whose label cannot be drawn goes by the rank that leads the label, or else by its place."""
    for place, (line, colour, dashes) in enumerate(zip(chart.lines, COLOURS, DASHES, strict=False), start=1):
        rank = re.match("#[0-9]+", line.label)
        name = short_label(line.label, any_letters) or (rank[0] if rank else f"Line {place}")
        marker = "o" if line.marked else ""
        # A legend leaves out a label that starts with an underscore.
        axes.plot(
            line.x, line.y, color=colour, dashes=dashes, lw=1.3, marker=marker, ms=4, label=f" {name}", clip_on=False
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


def save_box_sizes_plot(path: Path, area_shares: Floats, *, title: str = "") -> None:
    """A histogram of box area over frame area, under its cumulative curve. The outer bars take what lies beyond."""
    shown = np.sort(np.clip(area_shares, SMALLEST_SHARE, 1))
    first = min(int(np.floor(np.log10(shown[0]))), -3)
    edges = np.logspace(first, 0, -first * BARS_A_DECADE + 1)
    fine = np.logspace(first, 0, 400)
    with plot(path) as axes:
        heights = np.histogram(np.clip(shown, edges[0], edges[-1]), edges)[0] / len(shown)
        axes.stairs(heights, edges, fill=True, color=_BAR_COLOUR, label="of this size")
        axes.plot(fine, np.searchsorted(shown, fine, "right") / len(shown), color=INK, label="up to this size")
        for share in MARKED_SHARES:
            below = float((area_shares < share).mean())
            axes.plot(share, below, "o", color=INK, markersize=4)
            words = f"{below:.0%} under {share:.0%}"
            axes.annotate(words, (share, below), (-6, 4), textcoords="offset points", horizontalalignment="right")
        axes.set(xscale="log", xlim=(edges[0], 1), ylim=(0, 1.08), title=short_label(title) or "")
        axes.set(xlabel="Box area over frame area", ylabel=f"Share of {len(shown):,} boxes")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left")
