"""A published table as people and programs take it."""

import re

from wattmark.core.errors import listed
from wattmark.core.leaderboard import Leaderboard
from wattmark.core.metrics import NO_FIGURE, Glossary
from wattmark.ranking.formulas import TOTAL
from wattmark.ranking.published import EDITION_PREFIX, PublishedRow, PublishedTable, catalogue, published_round
from wattmark.reports.tables import Cell, Figure, TextTable

OTHER_DATA = (
    "These figures were published by others. They come from other data and other hardware, so they cannot be compared "
    "with the entries above: a higher figure there does not beat one here."
)
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_RECOMPUTED = "recomputed_total"
_HEADINGS = {
    "total_score": "Total",
    "carried_from_prelim": "Carried over",
    "ap_cyclist": "AP cyclist",
    "ap_person": "AP person",
    "iou_validation": "IoU (validation)",
    "params": "Parameters",
    "params_millions": "Parameters (M)",
    "size_mb": "Size (MB)",
    "power_mw": "Power (mW)",
    "mj_per_frame_derived": "Energy a frame (mJ)",
}


def catalogue_table() -> TextTable:
    return TextTable("Published results", ["Name", "Table"], [[name, p.title] for name, p in catalogue().items()])


def cited_table(table: PublishedTable, glossary: Glossary) -> TextTable:
    """For people: sources are numbered, and stand below."""
    sources = list(dict.fromkeys(map(_citation, table.rows)))
    figures = [_figures(row) for row in table.rows]
    columns = [*(_HEADINGS.get(key) or glossary[key].heading() for key in figures[0]), "Source"]
    rows: list[list[Cell]] = [
        [*(cell or NO_FIGURE for cell in cells.values()), f"[{sources.index(_citation(row)) + 1}]"]
        for cells, row in zip(figures, table.rows, strict=True)
    ]
    notes = [*table.notes, *(f"[{number}] {source}" for number, source in enumerate(sources, start=1))]
    return TextTable(table.title, columns, rows, notes, key_columns=2 if "rank" in figures[0] else 1)


def published_notes(board: Leaderboard) -> list[str]:
    """The sources of an edition's standings, each with its teams unless it is that of them all."""
    if not (board.rules.name.startswith(EDITION_PREFIX) and board.rules.name in catalogue()):
        return []
    table, known_as = published_round(board.rules), catalogue()[board.rules.name].known_as
    teams: dict[str, list[str]] = {}
    for row in table.rows:
        teams.setdefault(_citation(row), []).append(known_as.get(row.cells["team"], row.cells["team"]))
    whose = {source: f" for {listed(names, len(names))}" * (len(teams) > 1) for source, names in teams.items()}
    own_data = "The edition's figures come from its own board and its hidden test set."
    return [own_data, *table.notes, *(f"Source{names}: {source}" for source, names in whose.items())]


def sourced_table(table: PublishedTable) -> TextTable:
    """For CSV: keys as headings, and the source in every row."""
    rows: list[list[Cell]] = [
        [*_figures(row).values(), "yes" if row.second_hand else "no", row.source] for row in table.rows
    ]
    return TextTable(table.title, [*_figures(table.rows[0]), "second_hand", "source"], rows)


def published_document(table: PublishedTable) -> dict[str, object]:
    rows = [
        {
            **{key: _value(cell) for key, cell in _figures(row).items()},
            "second_hand": row.second_hand,
            "source": row.source,
        }
        for row in table.rows
    ]
    return {"name": table.name, "title": table.title, "kind": "published", "rows": rows, "notes": table.notes}


def _figures(row: PublishedRow) -> dict[str, str | Figure]:
    figures: dict[str, str | Figure] = {}
    for key, cell in row.cells.items():
        figures[key] = cell
        if key == "total_score":
            figures[_RECOMPUTED] = Figure(TOTAL, row.recomputed_total)
    return figures


def _citation(row: PublishedRow) -> str:
    return f"Second-hand: {row.source}" if row.second_hand else row.source


def _value(cell: str | Figure) -> str | float | bool | None:
    if isinstance(cell, Figure):
        return cell.value
    if _NUMBER.fullmatch(cell):
        return float(cell) if "." in cell else int(cell)
    return {"": None, "yes": True, "no": False}.get(cell, cell)
