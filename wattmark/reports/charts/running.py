"""Charts of a run: its power trace and its latencies."""

from dataclasses import replace

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.runs import Calls, Kind
from wattmark.reports.charts.chart import BUCKETS, Chart, Line, axis, thinned
from wattmark.reports.metric_names import format_number, heading

LATENCY_BINS = 40
OUTLIER_RATIO = 2


def power_chart(time_s: Floats, power_w: Floats, kind: Kind, windows_s: tuple[Floats, Floats] | None = None) -> Chart:
    """`windows_s` holds the starts and the ends of the timed windows."""
    starts, ends = windows_s or (np.empty(0), np.empty(0))
    moments = np.concatenate([time_s, starts, ends])
    origin, span = (moments.min(), np.ptp(moments)) if len(moments) else (0.0, 0.0)
    known = power_w[np.isfinite(power_w)]
    return Chart(
        axis("Time (s)", 0, span),
        axis(heading("power_w", kind), known.min(initial=0), known.max(initial=0) * 1.05),
        [thinned("Power", time_s - origin, power_w)],
        _joined(starts - origin, ends - origin, span / BUCKETS),
        "Timed",
    )


def _joined(starts: Floats, ends: Floats, least_gap: float) -> list[tuple[float, float]]:
    """The windows, with those that lie too close to draw apart made one."""
    if not len(starts):
        return []
    apart = starts[1:] - ends[:-1] > least_gap
    return list(zip(starts[np.r_[True, apart]].tolist(), ends[np.r_[apart, True]].tolist(), strict=True))


def latency_chart(calls: Calls, *, shared: bool = False) -> Chart:
    """`shared` divides a batch's time among its frames, as format 1 does. The last bin takes in any far outliers."""
    milliseconds = calls.seconds / (calls.frames if shared else 1) * 1e3
    usual_ms = float(np.percentile(np.repeat(milliseconds, calls.frames), 99, method="lower"))
    most = min(milliseconds.max(), OUTLIER_RATIO * usual_ms)
    x = axis("Latency (ms)", 0, most)
    end = x.ticks[-1]
    if milliseconds.max() > max(end, most):
        x = replace(x, label=f"{x.label}; the last bin runs to {format_number(milliseconds.max())}")
    counts, edges = np.histogram(np.minimum(milliseconds, end), LATENCY_BINS, (0, end), weights=calls.frames)
    outline = Line("Frames", np.repeat(edges, 2), np.r_[0.0, np.repeat(counts, 2), 0.0], filled=True)
    return Chart(x, axis("Frames", 0, counts.max(), whole=True), [outline])
