"""A leaderboard's front page: who leads, what that costs, whether the lead is real, and how to read it all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wattmark.core.leaderboard import Leaderboard, Row
from wattmark.core.rules import Rules
from wattmark.reports.certainty import CLOSE, format_points, interval_text, lead_heading, lead_text, mark, verdict
from wattmark.reports.charts import Dot, axis, progress_chart
from wattmark.reports.comparison import compared_with_baseline, format_ratio, trade_offs
from wattmark.reports.pages import Page
from wattmark.reports.panels.parts import Bar, Bars, Definitions, Facts, Panel, Section, Verbatim
from wattmark.reports.panels.running import ISOLATION, device
from wattmark.reports.pareto import better_corner, front_chart
from wattmark.reports.provenance import energy_meaning, meter_words, meters_of, source, without_folders
from wattmark.reports.published import OTHER_DATA, published_notes
from wattmark.reports.standings import SIZES, Addresses, Standings, device_table, standings_of, status_words
from wattmark.reports.tables import Cell, Rich, TextTable

LEADERS = 8
CURVES = 10
_INTERVAL = (
    "95% interval",
    (
        "The small range under a figure. It says how much the figure might change on other data of this kind and in "
        "other runs."
    ),
)
_FRONT = ("Pareto front", "The ranked entries that no other ranked entry beats on both axes of a plot.")


def front_page(
    board: Leaderboard,
    pages: Addresses,
    published: Leaderboard | None,
    own_runs: bool,
    more: Sequence[Section],
) -> Page:
    groups, sections, tables = board.groups(), [], []
    for name, rows in groups.items():
        tables.append(table := standings_of(board, name, pages, "leaderboard"))
        plots = [*_progress(board, rows, own_runs), *_fronts(board, rows, pages), *_curves(board, rows, own_runs)]
        plots += _lead(board, rows)
        if len(groups) == 1:
            sections += [Section("Standings", [Panel("", table, wide=True)]), Section("Plots", plots)]
        else:
            apart = (
                "This group is ranked separately: figures of different targets, kinds or scopes never share a ranking."
            )
            named = [replace(plot, subject=f"{board.title}: {name}") for plot in plots]
            sections.append(Section(name, [Panel("", table, wide=True), *named], apart))
    sections += [*more, *_against_baseline(board, pages), *_devices(board, pages)]
    if published:
        theirs = [
            standings_of(published, name, {}, "published", published_notes(published)) for name in published.groups()
        ]
        panels = [Panel(published.title, table, wide=True) for table in theirs]
        plots = [
            replace(one, title=f"{one.title}, as published", subject=published.title)
            for table in theirs
            for one in _fronts(published, table.rows, {})
        ]
        sections.append(Section("Published results", [*panels, *plots], callout=OTHER_DATA))
        tables += theirs
    if tables:
        sections.append(Section("How to read this page", [Panel("", _definitions(board, tables), wide=True)]))
    if board.public_data and board.warnings:
        warnings = Verbatim(without_folders("\n".join(board.warnings)))
        sections.append(Section("Warnings", [Panel("", warnings, wide=True)]))
    ranks = board.glossary[board.rules.ranked_by]
    lead = f"{board.rules.summary} The {'highest' if ranks.sign > 0 else 'lowest'} "
    lead += "total wins; each entry's page works it out." if board.rules.formula else f"{ranks.label} wins."
    return Page(board.title, lead, sections, callout="" if groups else "There are no entries yet.", facts=_facts(board))


def _fronts(board: Leaderboard, rows: Sequence[Row], pages: Addresses) -> Iterator[Panel]:
    for trade_off in trade_offs(board, rows):
        cost = {"fps": "speed", "power_w": "power"}.get(trade_off.cost.key, "energy")
        dots = [
            Dot(row.entry.name, x, y, pages.get(id(row), ""), eligible=row.rank is not None, rank=row.rank)
            for row, x, y in trade_off.points
        ]
        first = trade_off.points[0].row.entry
        note = f"{better_corner(trade_off.cost, board.accuracy)} # is the rank."
        if len({row.entry.footing for row in rows if row.entry.metrics}) > 1:
            note += (
                f" Figures: {', '.join(filter(None, (first.target and f'on {first.target}', source(first.meter))))}."
            )
        chart = front_chart(trade_off.cost, board.accuracy, dots, first.meter.kind if first.meter else None)
        yield Panel(f"{board.accuracy.label} against {cost}", chart, note)


def _curves(board: Leaderboard, rows: Sequence[Row], own_runs: bool) -> Iterator[Panel]:
    scored = [(row, row.entry.score) for row in rows if (row.rank or own_runs) and row.entry.score]
    shown = [
        one for place, one in enumerate(scored) if own_runs or place < CURVES or one[0].entry.name == board.baseline
    ]
    if board.public_data and board.rules.task and shown:
        scores = [(f"#{row.rank} {row.entry.name}" if row.rank else row.entry.name, score) for row, score in shown]
        some = f" It shows {len(shown)} of the {len(scored)} ranked entries." if len(shown) < len(scored) else ""
        yield from (replace(one, note=one.note + some) for one in board.rules.task.together(scores, board.accuracy))


def _progress(board: Leaderboard, rows: Sequence[Row], own_runs: bool) -> Iterator[Panel]:
    if own_runs and (chart := progress_chart([row.entry for row in rows], board.accuracy)):
        yield Panel(f"{chart.y.label} by {chart.x.label.lower()}", chart, "The numbers are those in the names.")


def _lead(board: Leaderboard, rows: Sequence[Row]) -> Iterator[Panel]:
    if (answer := verdict(board, rows)) is None:
        return
    metric, question = board.glossary[board.rules.ranked_by], "Is first really ahead of second?"
    leaders = [row for row in rows if row.rank and metric.key in row.intervals][:LEADERS]
    if not leaders:
        yield Panel(question, Facts((), [answer]), board.sampling)
        return
    figures = [
        [metric.scale * x for x in (row.entry.metrics[metric.key] or 0, *row.intervals[metric.key])] for row in leaders
    ]
    scale, bars = axis(f"{metric.heading()}, with its 95% interval", min(map(min, figures)), max(map(max, figures))), []
    for row, (value, low, high) in zip(leaders, scale.share(figures).tolist(), strict=True):
        lead = f"{lead_heading(metric)}: {lead_text(metric, row.gap)} {mark(row)}" if row.gap else ""
        text = interval_text(metric, row.intervals[metric.key])
        bars.append(Bar(f"#{row.rank} {row.entry.name}", value, text, lead, (low, high)))
    yield Panel(question, Bars(bars, scale), board.sampling, answer=answer)


def _against_baseline(board: Leaderboard, pages: Addresses) -> Iterator[Section]:
    compared = [(row, found) for row in board.rows if (found := compared_with_baseline(board, row))]
    if not compared:
        return
    accuracy, sourced = board.accuracy, any(row.entry.meter for row in board.rows)
    several_targets = len({row.entry.target for row, _ in compared}) > 1
    several_sources = len(meters := meters_of(row.entry for row, _ in compared)) > 1
    rows: list[list[Cell]] = []
    for row, found in compared:
        doubt = {what: f"{CLOSE} " * (what in found.unclear) for what in (accuracy.label, "speed", "energy")}
        gain = f"{doubt[accuracy.label]}{'+' * (found.points > 0)}{format_points(found.points)}"
        where = f"on {row.entry.target}" if several_targets and row.entry.target else ""
        where = ", ".join(filter(None, (where, source(row.entry.meter) * several_sources)))
        rows.append([Rich(row.entry.name, pages[id(row)], where), Rich(gain, value=found.points)])
        for what, ratio in (("speed", found.speed_ratio), ("energy", found.energy_ratio)) if sourced else ():
            rows[-1].append(None if ratio is None else Rich(doubt[what] + format_ratio(ratio), value=ratio))
    unit = "points" if accuracy.in_points else accuracy.unit
    columns = [
        "Submission",
        f"Gain in {accuracy.label}" + f" ({unit})" * bool(unit),
        *["Speed", f"Energy ({meters[0].kind})" if len(meters) == 1 else "Energy"] * sourced,
    ]
    notes = [f"{CLOSE} marks a difference that may be chance." + " A point is 0.01." * accuracy.in_points]
    notes += ["Speed and energy are compared only where both entries have the same target, kind and scope."] * sourced
    frames = "An entry's page shows the frames on which the two differ most." * board.public_data
    table = Panel("", TextTable("", columns, rows, notes), wide=True)
    yield Section(f"Against {board.baseline}", [table], frames, compared[0][1].sentence)


def _devices(board: Leaderboard, pages: Addresses) -> Iterator[Section]:
    def cell(row: Row | None) -> Cell:
        if row is None:
            return "not run"
        entry, keys = (
            row.entry,
            dict.fromkeys((board.rules.ranked_by, board.rules.accuracy, "fps", "energy_per_frame_j")),
        )
        metrics = [board.glossary[key] for key in keys if entry.metrics.get(key) is not None]
        figures = [
            f"{one.heading(entry.meter.kind if entry.meter else None)} {one.format(entry.metrics[one.key])}"
            for one in metrics
        ]
        place = f"Rank {row.rank}" if row.rank else "Not ranked" if entry.status == "ok" else status_words(entry)
        return Rich(place, pages[id(row)], " · ".join(figures))

    if devices := device_table(board):
        table = TextTable(
            "", ["Submission", *devices.targets], [[name, *map(cell, rows)] for name, rows in devices.rows]
        )
        yield Section("Submissions by device", [Panel("", table, wide=True)])


def _definitions(board: Leaderboard, tables: Sequence[Standings]) -> Definitions:
    rows = [row for table in tables for row in table.rows]
    metrics = {metric.key: metric for table in tables for metric in table.metrics}
    metrics |= {key: board.glossary[key] for key in SIZES if any(row.entry.metrics.get(key) for row in rows)}
    if formula := board.rules.formula:
        meaning = f"{formula} Each entry's page works it out."
        metrics["total"] = replace(board.glossary["total"], meaning=meaning)
    terms = [(source(meter).capitalize(), energy_meaning(meter)) for meter in meters_of(row.entry for row in rows)]
    terms += [_INTERVAL] * any(row.intervals for row in rows) + [_FRONT] * bool(trade_offs(board, board.rows))
    return Definitions(list(metrics.values()), terms, board.rules.ranked_by)


def _facts(board: Leaderboard) -> list[tuple[str, str]]:
    runs = [row.entry.run.facts for row in board.rows if row.entry.run]
    meters = [row.entry.meter for row in board.rows if row.entry.run and row.entry.meter]
    several = len({run.target for run in runs}) > 1
    values = {
        "Rules": [board.rules.name],
        "Timing": [str(board.rules.timing)] if runs and isinstance(board.rules, Rules) else [],
        "Target": [run.target for run in runs] if not several else [],
        "Dataset": [board.dataset.name] if board.dataset else [],
        "Device": [(f"{run.target}: " if several else "") + device(run.machine) for run in runs],
        "Meter": [meter_words(meter) for meter in meters],
        "Isolation": [ISOLATION[run.isolation] for run in runs],
        "Dataset SHA-256": [board.dataset.sha256] if board.dataset else [],
    }
    return [(name, "; ".join(dict.fromkeys(texts))) for name, texts in values.items() if any(texts)]
