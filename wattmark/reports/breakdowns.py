"""One entry's figures as tables."""

from collections.abc import Mapping

from wattmark.core.leaderboard import Entry
from wattmark.core.scores import Metrics
from wattmark.reports.metric_names import heading
from wattmark.reports.provenance import ran_on_notes, source_note
from wattmark.reports.tables import Cell, Figure, TextTable

_SPREAD = {"stdev": "Standard deviation", "min": "Least", "max": "Most"}


def figures_table(entry: Entry) -> TextTable:
    """A row a metric, with its spread where the run was repeated."""
    kind = entry.meter.kind if entry.meter else None
    statistics = _SPREAD if entry.spread else {}
    rows: list[list[Cell]] = [
        [
            heading(key, kind),
            Figure(key, value),
            *(Figure(key, entry.spread.get(key, {}).get(statistic)) for statistic in statistics),
        ]
        for key, value in entry.metrics.items()
    ]
    notes = [source_note(entry.meter)] if entry.meter else []
    return TextTable("", ["Metric", "Value", *statistics.values()], rows, notes + ran_on_notes([entry]))


def breakdown_table(what: str, metrics: Mapping[str, Metrics]) -> TextTable:
    """A row for each class or sequence."""
    named = dict.fromkeys(key for figures in metrics.values() for key in figures)
    keys = [key for key in named if any(figures.get(key) is not None for figures in metrics.values())]
    rows: list[list[Cell]] = [
        [name, *(Figure(key, figures.get(key)) for key in keys)] for name, figures in metrics.items()
    ]
    return TextTable("", [what, *map(heading, keys)], rows)
