"""One leaderboard as the front page shows it, with its plot files and its tables for download."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.runs import Kind
from wattmark.reports.certainty import Certainty
from wattmark.reports.charts.accuracy import progress_chart, summary_chart
from wattmark.reports.charts.chart import COLOURS, Chart
from wattmark.reports.comparison import ENERGY_MEASURES, Comparison, compared_with_baseline, footing, trade_offs
from wattmark.reports.metric_names import metric_name
from wattmark.reports.pages.running import ISOLATION, device
from wattmark.reports.plots.front import NARROW_IN, save_front
from wattmark.reports.plots.lines import save_chart
from wattmark.reports.provenance import meter_words, meters_of, ran_on_notes, source_note, without_user
from wattmark.reports.standings import TOTALS, field_notes, fullest_key, groups, shown_keys

PLOTS = "plots"
COSTS = ("fps", "latency_p50_s", "latency_p90_s", "latency_p99_s", "power_w")


@dataclass(frozen=True)
class Plot:
    stem: str
    """The files' path in the site, without a suffix."""
    title: str
    note: str
    chart: Chart | None = None
    """Where the page draws the plot itself."""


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


@dataclass(frozen=True)
class Standing:
    board: Leaderboard
    stem: str
    """Of the tables' files."""
    groups: Sequence[Group]
    certainty: Certainty
    comparisons: Sequence[tuple[Row, Comparison]]
    facts: Sequence[tuple[str, str]]


def build_standing(board: Leaderboard, site: Path, stem: str, *, own_runs: bool = False) -> Standing:
    """Also saves the plots."""
    stems = (f"{PLOTS}/{stem}-{number}" for number in count(1))
    found = [_group(board, name, rows, site, stems, own_runs) for name, rows in groups(board).items()]
    comparisons = [(row, compared) for row in board.rows if (compared := compared_with_baseline(board, row.entry))]
    return Standing(board, stem, found, Certainty(board), comparisons, _facts(board))


def _group(
    board: Leaderboard, name: str, rows: Sequence[Row], site: Path, stems: Iterator[str], own_runs: bool
) -> Group:
    entries = [row.entry for row in rows]
    keys = shown_keys(board.rules, entries, (*COSTS, fullest_key(entries, *ENERGY_MEASURES), "peak_memory_bytes"))
    keys.sort(key=lambda key: key not in TOTALS)
    meters = meters_of(entries)
    notes = [*map(source_note, meters), *ran_on_notes(entries), *field_notes(board, name)]
    notes += _formula_notes(board, name, entries)
    several_targets = len({entry.target for entry in entries} - {None}) > 1
    makers = (_progress, _fronts, _curves) if own_runs else (_fronts, _curves)
    plots = [plot for make in makers for plot in make(board, rows, site, stems)]
    kind = meters[0].kind if len(meters) == 1 else None
    return Group(without_user(name), rows, keys, kind, several_targets, notes, plots)


def _formula_notes(board: Leaderboard, group: str, entries: Sequence[Entry]) -> list[str]:
    """What was done beyond the official formula. The board's warnings say so too, but may not be published."""
    formula, mean = board.rules.formula, board.mean_energy_j.get(group)
    notes = [formula.total(entry.metrics, mean).note for entry in entries if formula and entry.metrics.get("total")]
    return [f"Note: {note}." for note in dict.fromkeys(notes) if note]


def plot_files(site: Path, stem: str, *endings: str) -> list[Path]:
    (site / PLOTS).mkdir(exist_ok=True)
    return [site / f"{stem}{ending}" for ending in endings or (".svg", ".png")]


def _fronts(board: Leaderboard, rows: Sequence[Row], site: Path, stems: Iterator[str]) -> Iterator[Plot]:
    for trade_off in trade_offs(board.rules.accuracy, rows):
        cost = {"fps": "speed", "power_w": "power"}.get(trade_off.cost_key, "energy")
        stem = f"{next(stems)}-{cost}"
        save_front(trade_off, *plot_files(site, stem))
        save_front(trade_off, *plot_files(site, stem, "-narrow.svg"), size_in=NARROW_IN)
        target, kind = footing(trade_off.points[0].row.entry)
        origin = ", ".join(filter(None, (target and f"on {without_user(target)}", kind)))
        note = f"Up and to the {'right' if cost == 'speed' else 'left'} is better; # is the rank."
        note += f" Figures: {origin}." if len({footing(row.entry) for row in rows if row.entry.metrics}) > 1 else ""
        yield Plot(stem, f"{metric_name(board.rules.accuracy).label} against {cost}", note)


def _curves(board: Leaderboard, rows: Sequence[Row], site: Path, stems: Iterator[str]) -> Iterator[Plot]:
    explained = [(row, score.explain) for row in rows if row.rank and (score := row.entry.score) and score.explain]
    shown = [(f"#{row.rank} {row.entry.name}", explain()) for row, explain in explained[: len(COLOURS)]]
    if summary := summary_chart(shown):
        stem, (title, chart) = f"{next(stems)}-curves", summary
        save_chart(chart, *plot_files(site, stem))
        yield Plot(stem, title, f"The first {len(shown)}." if len(shown) < len(explained) else "", chart)


def _progress(board: Leaderboard, rows: Sequence[Row], site: Path, stems: Iterator[str]) -> Iterator[Plot]:
    if chart := progress_chart([row.entry for row in rows], board.rules.accuracy):
        stem = f"{next(stems)}-progress"
        save_chart(chart, *plot_files(site, stem))
        yield Plot(stem, f"{chart.y.label} by {chart.x.label.lower()}", "The numbers are those in the names.", chart)


def _facts(board: Leaderboard) -> list[tuple[str, str]]:
    runs = [row.entry.run.facts for row in board.rows if row.entry.run]
    meters = [row.entry.meter for row in board.rows if row.entry.run and row.entry.meter]
    several = len({run.target for run in runs}) > 1
    values = {
        "Rules": [board.rules.name],
        "Dataset": [board.dataset.name] if board.dataset else [],
        "Device": [f"{without_user(run.target)}: " * several + device(run.machine) for run in runs],
        "Meter": [meter_words(meter) for meter in meters],
        "Isolation": [ISOLATION[run.isolation] for run in runs],
        "Dataset SHA-256": [board.dataset.sha256] if board.dataset else [],
    }
    return [(name, "; ".join(dict.fromkeys(texts))) for name, texts in values.items() if any(texts)]
