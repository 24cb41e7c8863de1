"""A leaderboard as tables: one a group for people, and one flat table for programs."""

from collections.abc import Iterable, Sequence

from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.rules import Rules
from wattmark.reports.metric_names import format_metric, heading
from wattmark.reports.provenance import meters_of, ran_on_notes, source, source_note, without_user
from wattmark.reports.tables import Cell, Figure, TextTable

MOST_ACCURACY_COLUMNS = 4
# What stands beside the headline under rules with more metrics than that.
_TELLING = ("ap50", "ap75", "ap_easy_ignore", "ap_hard_ignore", "rmse", "f1")
TOTALS = ("total", "published_total")


def groups(board: Leaderboard) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for row in board.rows:
        found.setdefault(row.group, []).append(row)
    return found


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


def shown_keys(rules: Rules, entries: Sequence[Entry], costs: Iterable[str]) -> list[str]:
    """The leading accuracy metrics, these costs and the totals, less any that no entry has."""
    others = [key for key in rules.metrics if key != rules.accuracy]
    if len(others) >= MOST_ACCURACY_COLUMNS:
        others = [key for key in others if key in _TELLING]
    known = [key for key in (*others, *costs, *TOTALS) if any(entry.metrics.get(key) is not None for entry in entries)]
    return list(dict.fromkeys([rules.accuracy, *known]))


def standings_tables(board: Leaderboard) -> list[TextTable]:
    return [_group_table(board, group, rows) for group, rows in groups(board).items()]


def _group_table(board: Leaderboard, group: str, rows: Sequence[Row]) -> TextTable:
    entries = [row.entry for row in rows]
    keys = shown_keys(board.rules, entries, ("fps", "power_w", fullest_key(entries, "energy_j", "energy_per_frame_j")))
    meters = meters_of(entries)
    kind = meters[0].kind if len(meters) == 1 else None
    labels = ["Rank", "Name", "Source"] if len(meters) > 1 else ["Rank", "Name"]
    cells: list[list[Cell]] = [
        [
            *(row.rank, row.entry.name, source(row.entry.meter))[: len(labels)],
            *(Figure(key, row.entry.metrics.get(key)) for key in keys),
        ]
        for row in rows
    ]
    notes = [*map(source_note, meters), *ran_on_notes(entries), *field_notes(board, group)]
    notes += [f"Not ranked: {row.entry.name}: {explained(row)}" for row in rows if row.rank is None]
    title = f"{board.title}: {without_user(group)}" if len(groups(board)) > 1 else board.title
    return TextTable(title, [*labels, *(heading(key, kind) for key in keys)], cells, notes, len(labels))


def explained(row: Row) -> str:
    """The reason, led by the status where that is a failure which the reason does not name."""
    words, status = reason(row) or "", status_words(row.entry)
    if row.entry.status == "ok" or status in words:
        return words
    return f"{status}: {words}" if words else status


def field_notes(board: Leaderboard, group: str) -> list[str]:
    mean = board.mean_energy_j.get(group)
    return [] if mean is None else [f"Totals use a mean energy of {format_metric('energy_j', mean)} J."]


def flat_table(board: Leaderboard) -> TextTable:
    """Every figure under its key, in SI."""
    keys = list(dict.fromkeys([*board.rules.metrics, *(key for row in board.rows for key in row.entry.metrics)]))
    columns = ["group", "rank", "name", "status", *keys, "kind", "scope", "target", "late", "reason", "ran_on"]
    rows: list[list[Cell]] = []
    for row in board.rows:
        entry, meter = row.entry, row.entry.meter
        rows.append(
            [
                *(without_user(row.group), row.rank, entry.name, entry.status),
                *(Figure(key, entry.metrics.get(key)) for key in keys),
                *((meter.kind, meter.scope) if meter else (None, None)),
                *(without_user(entry.target or ""), entry.late, reason(row), entry.ran_on),
            ]
        )
    return TextTable(board.title, columns, rows)
