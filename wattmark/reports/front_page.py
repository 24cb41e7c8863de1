"""One leaderboard as the front page shows it, with its plot files and its tables for download."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from wattmark.core.leaderboard import Leaderboard, Row
from wattmark.core.runs import Kind
from wattmark.ranking.verdicts import ENERGY_MEASURES
from wattmark.reports.certainty import verdict_notes
from wattmark.reports.charts import COLOURS, Axis, Chart, axis, progress_chart
from wattmark.reports.comparison import AgainstBaseline, compared_with_baseline, trade_offs
from wattmark.reports.drawing import PAGE_IN, save_chart
from wattmark.reports.panels.running import ISOLATION, device
from wattmark.reports.pareto import NARROW_IN, save_front
from wattmark.reports.provenance import meter_words, meters_of, ran_on_notes, source, source_note
from wattmark.reports.standings import TOTALS, field_notes, fullest_key, remarks_on, shown_keys

PLOTS = "plots"
LEADERS = 8
COSTS = ("fps", "latency_p50_s", "latency_p90_s", "latency_p99_s", "power_w")


@dataclass(frozen=True)
class Plot:
    stem: str
    """The files' path in the site, without a suffix."""
    title: str
    note: str
    narrow: bool = False
    """Whether it has a second picture, for a phone."""


@dataclass(frozen=True)
class Group:
    name: str
    rows: Sequence[Row]
    keys: Sequence[str]
    kind: Kind | None
    """Where the whole group has one."""
    several_targets: bool
    notes: Sequence[str]
    plots: Sequence[Plot]
    leaders: Sequence[Row]
    """The first ranked rows that have an interval."""
    leaders_axis: Axis


@dataclass(frozen=True)
class Standing:
    board: Leaderboard
    stem: str
    """Of the tables' files."""
    groups: Sequence[Group]
    comparisons: Sequence[tuple[Row, AgainstBaseline]]
    facts: Sequence[tuple[str, str]]


def build_standing(board: Leaderboard, site: Path, stem: str, *, own_runs: bool = False) -> Standing:
    """Also saves the plots."""
    stems = (f"{PLOTS}/{stem}-{number}" for number in count(1))
    found = [_group(board, name, rows, site, stems, own_runs) for name, rows in board.groups().items()]
    comparisons = [(row, compared) for row in board.rows if (compared := compared_with_baseline(board, row))]
    return Standing(board, stem, found, comparisons, _facts(board))


def _group(
    board: Leaderboard, name: str, rows: Sequence[Row], site: Path, stems: Iterator[str], own_runs: bool
) -> Group:
    entries = [row.entry for row in rows]
    keys = shown_keys(board, entries, (*COSTS, fullest_key(entries, *ENERGY_MEASURES), "peak_memory_bytes"))
    keys.sort(key=lambda key: key not in TOTALS)
    meters = meters_of(entries)
    notes = [*map(source_note, meters), *ran_on_notes(entries), *field_notes(board, name)]
    notes += [*(f"Note: {note}." for note in board.notes[name]), *verdict_notes(board, rows), *remarks_on(entries)]
    several_targets = len({entry.target for entry in entries} - {None}) > 1
    makers = [*([_progress] if own_runs else []), _fronts, *([_curves] if board.public_data else [])]
    plots = [plot for make in makers for plot in make(board, rows, site, stems)]
    kind = meters[0].kind if len(meters) == 1 else None
    ranked_by = board.glossary[board.rules.ranked_by]
    leaders = [row for row in rows if row.rank and ranked_by.key in row.intervals][:LEADERS]
    ends = [end * ranked_by.scale for row in leaders for end in row.intervals[ranked_by.key]] or [0, 1]
    scale = axis(ranked_by.heading(), min(ends), max(ends))
    return Group(name, rows, keys, kind, several_targets, notes, plots, leaders, scale)


def plot_files(site: Path, stem: str, *endings: str) -> list[Path]:
    (site / PLOTS).mkdir(exist_ok=True)
    return [site / f"{stem}{ending}" for ending in endings or (".svg", ".png")]


def _fronts(board: Leaderboard, rows: Sequence[Row], site: Path, stems: Iterator[str]) -> Iterator[Plot]:
    for trade_off in trade_offs(board, rows):
        cost = {"fps": "speed", "power_w": "power"}.get(trade_off.cost.key, "energy")
        stem = f"{next(stems)}-{cost}"
        save_front(trade_off, *plot_files(site, stem))
        save_front(trade_off, *plot_files(site, stem, "-narrow.svg"), size_in=NARROW_IN)
        first = trade_off.points[0].row.entry
        origin = ", ".join(filter(None, (first.target and f"on {first.target}", source(first.meter))))
        up, right = board.accuracy.better != "lower", trade_off.cost.better != "lower"
        note = f"{'Up' if up else 'Down'} and to the {'right' if right else 'left'} is better; # is the rank."
        note += f" Figures: {origin}." if len({row.entry.footing for row in rows if row.entry.metrics}) > 1 else ""
        yield Plot(stem, f"{board.accuracy.label} against {cost}", note, narrow=True)


def _curves(board: Leaderboard, rows: Sequence[Row], site: Path, stems: Iterator[str]) -> Iterator[Plot]:
    task, scored = board.rules.task, [(row, row.entry.score) for row in rows if row.rank and row.entry.score]
    summaries = [(row, task.summary(score)) for row, score in scored[: len(COLOURS)] if task]
    charts = [(row, panel.title, panel.body) for row, panel in summaries if panel and isinstance(panel.body, Chart)]
    if charts:
        stem, (_, title, first) = f"{next(stems)}-curves", charts[0]
        lines = [replace(chart.lines[0], label=f"#{row.rank} {row.entry.name}") for row, _, chart in charts]
        save_chart(replace(first, lines=lines), *plot_files(site, stem), size_in=PAGE_IN)
        yield Plot(stem, title, f"The first {len(lines)}." if len(lines) < len(scored) else "")


def _progress(board: Leaderboard, rows: Sequence[Row], site: Path, stems: Iterator[str]) -> Iterator[Plot]:
    if chart := progress_chart([row.entry for row in rows], board.accuracy):
        stem = f"{next(stems)}-progress"
        save_chart(chart, *plot_files(site, stem), size_in=PAGE_IN)
        yield Plot(stem, f"{chart.y.label} by {chart.x.label.lower()}", "The numbers are those in the names.")


def _facts(board: Leaderboard) -> list[tuple[str, str]]:
    runs = [row.entry.run.facts for row in board.rows if row.entry.run]
    meters = [row.entry.meter for row in board.rows if row.entry.run and row.entry.meter]
    several = len({run.target for run in runs}) > 1
    values = {
        "Rules": [board.rules.name],
        "Target": [run.target for run in runs] if not several else [],
        "Dataset": [board.dataset.name] if board.dataset else [],
        "Device": [(f"{run.target}: " if several else "") + device(run.machine) for run in runs],
        "Meter": [meter_words(meter) for meter in meters],
        "Isolation": [ISOLATION[run.isolation] for run in runs],
        "Dataset SHA-256": [board.dataset.sha256] if board.dataset else [],
    }
    return [(name, "; ".join(dict.fromkeys(texts))) for name, texts in values.items() if any(texts)]
