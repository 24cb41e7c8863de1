"""A leaderboard and its entries as tables: for people, and one flat table for programs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from wattmark.core.leaderboard import Entry, Interval, Leaderboard, Row
from wattmark.core.metrics import Glossary, Metric, Metrics
from wattmark.core.runs import Kind
from wattmark.ranking.formulas import formula_keys
from wattmark.ranking.verdicts import ENERGY_MEASURES
from wattmark.reports.certainty import interval_text, lead_heading, lead_text, mark, verdict, verdict_notes
from wattmark.reports.provenance import meters_of, ran_on_notes, source, source_note
from wattmark.reports.tables import Cell, Figure, TextTable

TOTALS = ("total", "published_total")
SIZES = ("parameters", "macs")

Addresses = Mapping[int, str]
"""Each row's page in the site, by the row's `id`."""

_SPREAD = {"stdev": "Standard deviation", "min": "Least", "max": "Most"}


def status_words(entry: Entry) -> str:
    return entry.status.replace("_", " ")


def reason(row: Row) -> str | None:
    """Why the row has no rank, in words that are safe to publish."""
    return row.unranked or entry_reason(row.entry)


def entry_reason(entry: Entry) -> str | None:
    return entry.failure.reason if entry.failure else entry.barred


def fullest_key(entries: Sequence[Entry], *keys: str) -> str:
    """Of several measures of one thing, the first among those that the most entries have."""
    return max(keys, key=lambda key: sum(entry.metrics.get(key) is not None for entry in entries))


def shown_keys(board: Leaderboard, entries: Sequence[Entry], costs: Iterable[str]) -> list[str]:
    """The leading accuracy metrics, these costs, what the formula names and the totals, less any that no entry has."""
    rules = board.rules
    leading = [metric.key for metric in rules.metrics if not metric.minor]
    keys = [rules.accuracy] if rules.metrics else []
    keys += [*leading, *costs, *(key for key in formula_keys(rules) if key != "frames"), *TOTALS]
    known = (key for key in keys if key == rules.ranked_by or any(e.metrics.get(key) is not None for e in entries))
    return list(dict.fromkeys(known))


def page_keys(board: Leaderboard, entries: Sequence[Entry]) -> list[str]:
    """The columns of a page and its downloads. What ranks comes first, then accuracy, energy and speed."""
    energy = fullest_key(entries, *ENERGY_MEASURES)
    keys = shown_keys(board, entries, (energy, "fps", "power_w", "latency_p50_s", "latency_p99_s", "peak_memory_bytes"))
    return sorted(keys, key=lambda key: key not in TOTALS)


@dataclass(frozen=True)
class Standings:
    """One group's table on a page."""

    board: Leaderboard
    rows: Sequence[Row]
    metrics: Sequence[Metric]
    pages: Addresses
    notes: Sequence[str]
    table: TextTable
    """The same rows and columns, for download."""
    stem: str
    """Of the files that hold the whole board."""

    def page_of(self, row: Row) -> str:
        return self.pages.get(id(row), "")

    @property
    def kind(self) -> Kind | None:
        """Where the whole group has one."""
        meters = meters_of(row.entry for row in self.rows)
        return meters[0].kind if len(meters) == 1 else None

    @property
    def several_sources(self) -> bool:
        return len(meters_of(row.entry for row in self.rows)) > 1

    @property
    def several_targets(self) -> bool:
        return len({row.entry.target for row in self.rows} - {None}) > 1

    @property
    def main_keys(self) -> list[str]:
        """The four columns that a phone always shows."""
        keys, rules = [metric.key for metric in self.metrics], self.board.rules
        energy = next((key for key in (*ENERGY_MEASURES, "power_w") if key in keys), "")
        return [key for key in dict.fromkeys((rules.ranked_by, rules.accuracy, energy, "fps", *keys)) if key in keys][
            :4
        ]


def standings_of(board: Leaderboard, group: str, pages: Addresses, stem: str, notes: Sequence[str] = ()) -> Standings:
    rows = board.groups()[group]
    keys = page_keys(board, [row.entry for row in rows])
    table = next(_group_tables(board, group, rows, keys, notes))
    shown = ["The small figures are 95% intervals."] * any(row.intervals for row in rows)
    shown += [*_notes(board, group, rows), *remarks_on(row.entry for row in rows), *notes]
    return Standings(board, rows, [board.glossary[key] for key in keys], pages, shown, table, stem)


def standings_tables(board: Leaderboard, *, in_full: bool = False, notes: Sequence[str] = ()) -> list[TextTable]:
    """With the few columns that suit a terminal or, `in_full`, with those of the page."""
    tables: list[TextTable] = []
    for group, rows in board.groups().items():
        entries = [row.entry for row in rows]
        few = shown_keys(board, entries, ("fps", "power_w", fullest_key(entries, "energy_j", "energy_per_frame_j")))
        tables += _group_tables(board, group, rows, page_keys(board, entries) if in_full else few, notes)
    return tables


def _notes(board: Leaderboard, group: str, rows: Sequence[Row]) -> list[str]:
    entries = [row.entry for row in rows]
    notes = [*map(source_note, meters_of(entries)), *ran_on_notes(entries), *field_notes(board, group)]
    return [*notes, *(f"Note: {note}." for note in board.notes.get(group, ())), *verdict_notes(board, rows)]


def _group_tables(
    board: Leaderboard, group: str, rows: Sequence[Row], keys: Sequence[str], last_notes: Sequence[str]
) -> Iterator[TextTable]:
    """The figures and then, where there are any, their intervals."""
    entries = [row.entry for row in rows]
    meters = meters_of(entries)
    kind = meters[0].kind if len(meters) == 1 else None
    labels = ["Rank", "Name", "Source"] if len(meters) > 1 else ["Rank", "Name"]
    cells: list[list[Cell]] = [
        [
            *(row.rank, row.entry.name, source(row.entry.meter))[: len(labels)],
            *(Figure(board.glossary[key], row.entry.metrics.get(key)) for key in keys),
        ]
        for row in rows
    ]
    headings = [*labels, *(board.glossary[key].heading(kind) for key in keys)]
    if any(map(mark, rows)):
        headings.append("")
        cells = [[*line, mark(row)] for line, row in zip(cells, rows, strict=True)]
    notes = _notes(board, group, rows)
    if answer := verdict(board, rows):
        notes.append(f"Is first really ahead of second? {answer}")
    if formula := board.rules.formula:
        notes.insert(0, str(formula))
    notes += remarks_on(entries)
    notes += [f"Not ranked: {row.entry.name}: {explained(row)}" for row in rows if row.rank is None]
    title = f"{board.title}: {group}" if len(board.groups()) > 1 else board.title
    yield TextTable(title, headings, cells, [*notes, *last_notes], len(labels))
    if metrics := [board.glossary[key] for key in keys if any(key in row.intervals for row in rows)]:
        yield _intervals_table(board, f"{title}: 95% intervals", metrics, [row for row in rows if row.intervals])


def _intervals_table(board: Leaderboard, title: str, metrics: Sequence[Metric], rows: Sequence[Row]) -> TextTable:
    ranked_by = board.glossary[board.rules.ranked_by]
    headings = ["Rank", "Name", *(metric.heading() for metric in metrics)]
    cells: list[list[Cell]] = [
        [
            row.rank,
            row.entry.name,
            *(interval_text(m, row.intervals[m.key]) if m.key in row.intervals else None for m in metrics),
        ]
        for row in rows
    ]
    if any(row.gap for row in rows):
        headings.append(lead_heading(ranked_by))
        cells = [
            [*line, lead_text(ranked_by, row.gap) if row.gap else None] for line, row in zip(cells, rows, strict=True)
        ]
    return TextTable(title, headings, cells, [board.sampling] if board.sampling else [], 2)


def explained(row: Row) -> str:
    """The reason, led by the status where that is a failure which the reason does not name."""
    words, status = reason(row) or "", status_words(row.entry)
    if row.entry.status == "ok" or status in words:
        return words
    return f"{status}: {words}" if words else status


def remarks_on(entries: Iterable[Entry]) -> list[str]:
    return [f"{entry.name}: {remark}." for entry in entries for remark in entry.remarks]


def field_notes(board: Leaderboard, group: str) -> list[str]:
    means = [(board.glossary[key], mean) for key, mean in board.means.get(group, {}).items()]
    # A published table of power and speed gives the formula each entry's energy for one frame.
    of_a_run = any(row.entry.metrics.get("energy_j") for row in board.rows if row.group == group)
    span = {"energy_j": " for all the frames" if of_a_run else " a frame"}
    figures = [f"{m.label.lower()} of {m.format(mean)} {m.unit}".strip() + span.get(m.key, "") for m, mean in means]
    return [f"Totals use a mean {figure}." for figure in figures]


def flat_table(board: Leaderboard) -> TextTable:
    """Every figure under its key, in SI."""
    keys = list(dict.fromkeys([*board.rules.accuracy_keys, *(key for row in board.rows for key in row.entry.metrics)]))
    columns = ["group", "rank", "name", "status", *keys, "kind", "scope", "target", "late", "reason", "ran_on"]
    bounded = [key for key in keys if any(key in row.intervals for row in board.rows)]
    columns += [*(f"{key}_{end}" for key in bounded for end in Interval._fields), "separated_from_next", "leaves_out"]
    rows: list[list[Cell]] = []
    for row in board.rows:
        entry, meter = row.entry, row.entry.meter
        rows.append(
            [
                *(row.group, row.rank, entry.name, entry.status),
                *(Figure(board.glossary[key], entry.metrics.get(key)) for key in keys),
                *((meter.kind, meter.scope) if meter else (None, None)),
                *(entry.target or "", entry.late, reason(row), entry.ran_on),
                *(end for key in bounded for end in row.intervals.get(key, (None, None))),
                *(row.separated, " and ".join(row.leaves_out)),
            ]
        )
    return TextTable(board.title, columns, rows)


def figures_table(entry: Entry, glossary: Glossary) -> TextTable:
    """A row a metric, with its spread where the run was repeated."""
    kind = entry.meter.kind if entry.meter else None
    statistics = _SPREAD if entry.spread else {}
    rows: list[list[Cell]] = [
        [
            glossary[key].heading(kind),
            Figure(glossary[key], value),
            *(Figure(glossary[key], entry.spread.get(key, {}).get(statistic)) for statistic in statistics),
        ]
        for key, value in entry.metrics.items()
    ]
    notes = [source_note(entry.meter)] if entry.meter else []
    return TextTable("", ["Metric", "Value", *statistics.values()], rows, notes + ran_on_notes([entry]))


def breakdown_table(what: str, metrics: Mapping[str, Metrics], glossary: Glossary) -> TextTable:
    """A row for each class or sequence."""
    named = dict.fromkeys(key for figures in metrics.values() for key in figures)
    keys = [key for key in named if any(figures.get(key) is not None for figures in metrics.values())]
    rows: list[list[Cell]] = [
        [name, *(Figure(glossary[key], figures.get(key)) for key in keys)] for name, figures in metrics.items()
    ]
    return TextTable("", [what, *(glossary[key].heading() for key in keys)], rows)


@dataclass(frozen=True)
class DeviceTable:
    targets: list[str]
    rows: list[tuple[str, list[Row | None]]]
    """A submission's name, and its row on each target."""


def device_table(board: Leaderboard) -> DeviceTable | None:
    placed = [(row.entry.target, row) for row in board.rows if row.entry.target is not None]
    targets = list(dict.fromkeys(target for target, _ in placed))
    if len(targets) < 2:
        return None
    on_one_target = Counter((target, row.entry.name) for target, row in placed)
    shared_names = {name for (_, name), count in on_one_target.items() if count > 1}
    seen: Counter[object] = Counter()
    lines: dict[tuple[str, str | None, int], dict[str, Row]] = {}
    for target, row in placed:
        name, run = row.entry.name, row.entry.run
        # Teams of one name are told apart by their files, since their order may differ from target to target.
        files = run.facts.submission.sha256 if run and name in shared_names else None
        seen[target, name, files] += 1
        lines.setdefault((name, files, seen[target, name, files]), {})[target] = row
    return DeviceTable(targets, [(name, [line.get(t) for t in targets]) for (name, _, _), line in lines.items()])
