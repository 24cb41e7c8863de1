"""How much of their frames a dataset's boxes cover."""

from pathlib import Path

import numpy as np
from matplotlib.ticker import FuncFormatter, PercentFormatter

from wattmark.core.columns import Floats
from wattmark.reports.plots.style import INK, plot, short_label

BARS_A_DECADE = 4
SMALLEST_SHARE = 1e-6
MARKED_SHARES = (0.01, 0.09)
_BAR_COLOUR = "#7fa8d1"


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
