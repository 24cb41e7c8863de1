"""Curves of accuracy, for one entry or to compare several."""

import re
from collections.abc import Sequence

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.leaderboard import Entry
from wattmark.core.scores import Curve, Detail, MatchDetail, OverlapDetail, TrackDetail
from wattmark.reports.charts.chart import Chart, Line, axis
from wattmark.reports.metric_names import heading

_LEVELS = np.linspace(0, 1, 101)
LEAST_CHECKPOINTS = 3


def summary_chart(labelled: Sequence[tuple[str, Detail]]) -> tuple[str, Chart] | None:
    """A title, and a line for each entry. None where the task has no curve that sums an entry up."""
    lines, names = [], None
    for label, detail in labelled:
        if isinstance(detail, TrackDetail):
            names = "Success plot", "Overlap threshold", "Success rate"
            lines.append(Line(label, detail.thresholds, detail.success))
        elif isinstance(detail, OverlapDetail):
            names = "How well the boxes fit", "IoU threshold", "Share of images above it"
            lines.append(Line(label, _LEVELS, (detail.iou > _LEVELS[:, None]).mean(axis=1)))
        elif isinstance(detail, MatchDetail) and (curves := _counted_curves(detail)):
            names = (
                f"Precision against recall, at IoU {detail.iou_threshold:g}",
                "Recall",
                "Mean precision of the classes",
            )
            lines.append(Line(label, _LEVELS, np.mean([_precision_at_levels(curve) for curve in curves], axis=0)))
    return (names[0], Chart(axis(names[1], 0, 1), axis(names[2], 0, 1), lines)) if names else None


def _counted_curves(detail: MatchDetail) -> list[Curve]:
    names = (detail.truth.classes[label] for label in np.unique(detail.truth.boxes.label[detail.counted]))
    return [detail.curves[name] for name in names if name in detail.curves]


def _precision_at_levels(curve: Curve) -> Floats:
    """0 at a recall that is never reached."""
    return np.append(curve.precision, 0)[np.searchsorted(curve.recall, _LEVELS)]


def progress_chart(entries: Sequence[Entry], key: str) -> Chart | None:
    """Accuracy against the number in the entries' names, if they differ in that alone, as `epoch-10` and `epoch-20`."""
    scored = [entry for entry in entries if entry.metrics.get(key) is not None]
    pieces = [re.split("([0-9]{1,9})", entry.name) for entry in scored]
    if len(scored) < LEAST_CHECKPOINTS or len(set(map(len, pieces))) > 1:
        return None
    varying = [place for place, alike in enumerate(zip(*pieces, strict=True)) if len(set(alike)) > 1]
    if len(varying) != 1 or varying[0] % 2 == 0:
        return None
    place = varying[0]
    x, y = np.array(sorted((int(parts[place]), e.metrics[key]) for parts, e in zip(pieces, scored, strict=True))).T
    words = re.findall("[A-Za-z]{2,}", pieces[0][place - 1]) or ["number"]
    line = Line(heading(key), x, y, marked=True)
    return Chart(axis(words[-1].capitalize(), x[0], x[-1], whole=True), axis(heading(key), y.min(), y.max()), [line])
