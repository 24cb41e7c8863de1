"""The published results that Wattmark ships, each row with its source."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec

from wattmark.contests.figure_tables import Field, read_field
from wattmark.contests.ranking import rank_field
from wattmark.core.errors import InputError, did_you_mean
from wattmark.core.files import read_toml
from wattmark.core.leaderboard import Leaderboard
from wattmark.core.runs import Provenance
from wattmark.core.tables import TableRow, read_table
from wattmark.scorers.rules import find_rules

EDITION_PREFIX = "dac-sdc-"

_FOLDER = Path(__file__).with_name("published_tables")
_PUBLISHED = Provenance("published table", "published")


class Publication(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    notes: tuple[str, ...] = ()
    complete: bool = True
    """Whether an edition's table holds the figures of all its entries."""
    known_as: dict[str, str] = {}
    """Better-known names for teams."""
    test_frames: int | None = None
    """How many images an edition's energy is for, where that is known."""
    implied_mean_energy_per_frame_j: float | None = None
    """Where the field is unknown: the mean that gives the winner its published total."""


@dataclass(frozen=True)
class PublishedRow:
    cells: dict[str, str]
    """As printed, to the same digits. Empty where a figure could not be sourced."""
    source: str
    second_hand: bool
    recomputed_total: float | None = None


@dataclass(frozen=True)
class PublishedTable:
    name: str
    title: str
    rows: tuple[PublishedRow, ...]
    notes: tuple[str, ...]


@cache
def catalogue() -> dict[str, Publication]:
    return read_toml(_FOLDER / "catalogue.toml", dict[str, Publication])


def find_publication(name: str) -> Publication:
    known = catalogue()
    if name not in known:
        raise InputError(
            f"no published table is named {name!r}{did_you_mean(name, known)}; there are {', '.join(known)}"
        )
    return known[name]


def edition_field(rules_name: str, round: str | None = None) -> tuple[Field, str]:
    """A round of an edition, and its title. Each entry's metrics hold its `published_total` and `published_rank`."""
    publication = find_publication(rules_name)
    if not rules_name.startswith(EDITION_PREFIX):
        raise InputError(f"{rules_name} is not an edition of DAC-SDC, so it has no rounds or standings")
    path = _FOLDER / f"{rules_name}.csv"
    try:
        field = read_field(find_rules(rules_name), path, round, _PUBLISHED)
    except InputError as error:
        raise InputError(str(error).replace(str(path), rules_name)) from None
    entries = tuple(
        replace(
            entry,
            name=publication.known_as.get(entry.name, entry.name),
            metrics={
                **entry.metrics,
                "published_total": float(total) if (total := row.cells["total_score"]) else None,
                "published_rank": int(rank) if (rank := row.cells["rank"]) else None,
            },
        )
        for entry, row in zip(field.entries, field.rows, strict=True)
    )
    return replace(field, entries=entries), publication.title + (f", {field.round} round" if field.round else "")


def standings(rules_name: str, round: str | None = None) -> Leaderboard:
    """An edition under Wattmark's rules: totals and ranks recomputed, with the published ones among the metrics."""
    field, title = edition_field(rules_name, round)
    return rank_field(find_rules(rules_name), field, title)


def published_table(name: str, round: str | None = None) -> PublishedTable:
    """A table in its published order. An edition's is one round, by default the final."""
    publication = find_publication(name)
    if round is None and not name.startswith(EDITION_PREFIX):
        rows = read_table(_FOLDER / f"{name}.csv", ["second_hand", "source"]).rows
        return PublishedTable(name, publication.title, tuple(map(_row, rows)), publication.notes)
    field, title = edition_field(name, round)
    totals = {row.entry.name: row.entry.metrics["total"] for row in rank_field(find_rules(name), field, title).rows}
    recomputed = (_row(row, totals[entry.name]) for entry, row in zip(field.entries, field.rows, strict=True))
    return PublishedTable(name, title, tuple(recomputed), publication.notes)


def _row(row: TableRow, recomputed_total: float | None = None) -> PublishedRow:
    cells = {column: cell for column, cell in row.cells.items() if column not in ("round", "second_hand", "source")}
    return PublishedRow(cells, row.cells["source"], row.cells["second_hand"] == "yes", recomputed_total)
