"""One leaderboard as the front page shows it, with its plot files and its tables for download."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.runs import Kind
from wattmark.core.scores import TrackDetail
from wattmark.reports.certainty import Certainty
from wattmark.reports.charts.chart import COLOURS, Chart, Line
from wattmark.reports.comparison import ENERGY_MEASURES, Comparison, compared_with_baseline, footing, trade_offs
from wattmark.reports.metric_names import metric_name
from wattmark.reports.pages.running import ISOLATION, device
from wattmark.reports.pages.tracking import success_chart
from wattmark.reports.plots.front import NARROW_IN, save_front
from wattmark.reports.plots.lines import save_chart
from wattmark.reports.provenance import meter_words, meters_of, source_note, without_user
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
    comparisons: Sequence[Comparison]
    facts: Sequence[tuple[str, str]]


def build_standing(board: Leaderboard, site: Path, stem: str) -> Standing:
    """Also saves the plots."""
    stems = (f"{PLOTS}/{stem}-{number}" for number in count(1))
    found = [_group(board, name, rows, site, stems) for name, rows in groups(board).items()]
    comparisons = [comparison for row in board.rows if (comparison := compared_with_baseline(board, row.entry))]
    return Standing(board, stem, found, Certainty(board), comparisons, _facts(board))


def _group(board: Leaderboard, name: str, rows: Sequence[Row], site: Path, stems: Iterator[str]) -> Group:
    entries = [row.entry for row in rows]
    keys = shown_keys(board.rules, entries, (*COSTS, fullest_key(entries, *ENERGY_MEASURES), "peak_memory_bytes"))
    keys.sort(key=lambda key: key not in TOTALS)
    meters = meters_of(entries)
    notes = [*map(source_note, meters), *field_notes(board, name), *_formula_notes(board, name, entries)]
    several_targets = len({entry.target for entry in entries} - {None}) > 1
    plots = [*_fronts(board, rows, site, stems), *_success_plot(board, rows, site, stems)]
    kind = meters[0].kind if len(meters) == 1 else None
    return Group(without_user(name), rows, keys, kind, several_targets, notes, plots)


def _formula_notes(board: Leaderboard, group: str, entries: Sequence[Entry]) -> list[str]:
    """What was done beyond the official formula. The board's warnings say so too, but may not be published."""
    formula, mean = board.rules.formula, board.mean_energy_j.get(group)
    notes = [formula.total(entry.metrics, mean).note for entry in entries if formula and entry.metrics.get("total")]
    return [f"Note: {note}." for note in dict.fromkeys(notes) if note]


def _files(site: Path, stem: str, *endings: str) -> list[Path]:
    (site / PLOTS).mkdir(exist_ok=True)
    return [site / f"{stem}{ending}" for ending in endings or (".svg", ".png")]


def _fronts(board: Leaderboard, rows: Sequence[Row], site: Path, stems: Iterator[str]) -> Iterator[Plot]:
    for trade_off in trade_offs(board.rules.accuracy, rows):
        cost = {"fps": "speed", "power_w": "power"}.get(trade_off.cost_key, "energy")
        stem = f"{next(stems)}-{cost}"
        save_front(trade_off, *_files(site, stem))
        save_front(trade_off, *_files(site, stem, "-narrow.svg"), size_in=NARROW_IN)
        target, kind = footing(trade_off.points[0].row.entry)
        origin = [f"Target: {without_user(target)}." if target else "", f"Source: {kind}." if kind else ""]
        note = " ".join([f"Up and to the {'right' if cost == 'speed' else 'left'} is better; # is the rank.", *origin])
        yield Plot(stem, f"{metric_name(board.rules.accuracy).label} against {cost}", note)


def _success_plot(board: Leaderboard, rows: Sequence[Row], site: Path, stems: Iterator[str]) -> Iterator[Plot]:
    if board.rules.task != "track":
        return
    details = ((row, score.explain()) for row in rows if row.rank and (score := row.entry.score) and score.explain)
    lines = [
        Line(f"#{row.rank} {row.entry.name}", detail.thresholds, detail.success)
        for row, detail in islice(details, len(COLOURS))
        if isinstance(detail, TrackDetail)
    ]
    if lines:
        stem, chart = f"{next(stems)}-success", success_chart(lines)
        save_chart(chart, *_files(site, stem))
        yield Plot(stem, "Success plot", f"The first {len(lines)}." if len(lines) < len(rows) else "", chart)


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
