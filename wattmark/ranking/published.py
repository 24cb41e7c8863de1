"""The published results that Wattmark ships, each row with its source, and where a team would have placed in them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec

from wattmark.core.errors import InputError, Problems, did_you_mean, listed
from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.metrics import Glossary, Metric
from wattmark.core.rules import Ranking
from wattmark.core.runs import Provenance
from wattmark.files.tables import TableRow, read_table
from wattmark.files.text import read_text
from wattmark.ranking.formulas import formula_keys, glossary_of
from wattmark.ranking.tables import FigureTable, check_figure, rank_table, read_figure_table

EDITION_PREFIX = "dac-sdc-"
PUBLISHED_TOTAL = Metric("published_total", "Published total", "The total that the organisers published.", decimals=3)

_FOLDER = Path(__file__).with_name("published_tables")
_PUBLISHED = Provenance("published table", "published")

OWN_NAME = "Your figures"

_SELF_REPORTED = Provenance("figures given", "self-reported")
_ENERGY_FIGURES = ("energy_j", "power_w", "frames")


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
    return msgspec.toml.decode(read_text(_FOLDER / "catalogue.toml"), type=dict[str, Publication])


def find_publication(name: str) -> Publication:
    known = catalogue()
    if name not in known:
        raise InputError(
            f"no published table is named {name!r}{did_you_mean(name, known)}; there are {', '.join(known)}"
        )
    return known[name]


def edition_table(rules: Ranking, round: str | None = None) -> tuple[FigureTable, str]:
    """A round of an edition, and its title. Each entry's metrics hold its `published_total` and `published_rank`."""
    publication, path = find_publication(rules.name), _FOLDER / f"{rules.name}.csv"
    try:
        field = read_figure_table(rules, path, round, _PUBLISHED)
    except InputError as error:
        raise InputError(str(error).replace(str(path), rules.name)) from None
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


def standings(rules: Ranking) -> Leaderboard:
    """An edition under Wattmark's rules: totals and ranks recomputed, with the published ones among the metrics."""
    return _ranked(rules, *edition_table(rules, None))


def published_table(name: str) -> PublishedTable:
    """A paper's table, in its published order."""
    publication = find_publication(name)
    rows = read_table(_FOLDER / f"{name}.csv", ["second_hand", "source"]).rows
    return PublishedTable(name, publication.title, tuple(map(_row, rows)), publication.notes)


def published_round(rules: Ranking, round: str | None = None) -> PublishedTable:
    """One round of an edition, by default the final, in its published order."""
    field, title = edition_table(rules, round)
    totals = {row.entry.name: row.entry.metrics["total"] for row in rank_table(rules, field, title).rows}
    recomputed = (_row(row, totals[entry.name]) for entry, row in zip(field.entries, field.rows, strict=True))
    return PublishedTable(rules.name, title, tuple(recomputed), find_publication(rules.name).notes)


def _ranked(rules: Ranking, table: FigureTable, title: str, mean_energy_j: float | None = None) -> Leaderboard:
    board = rank_table(rules, table, title, mean_energy_j)
    return replace(board, glossary=Glossary({**board.glossary, PUBLISHED_TOTAL.key: PUBLISHED_TOTAL}))


def _row(row: TableRow, recomputed_total: float | None = None) -> PublishedRow:
    cells = {column: cell for column, cell in row.cells.items() if column not in ("round", "second_hand", "source")}
    return PublishedRow(cells, row.cells["source"], row.cells["second_hand"] == "yes", recomputed_total)


@dataclass(frozen=True)
class Placing:
    board: Leaderboard
    """The edition as if these figures had been entered. It is a what-if, and so the one place where kinds mix."""
    row: Row
    at_best: bool
    """Whether entries whose figures are unknown may stand higher."""
    notes: tuple[str, ...]


def place(rules: Ranking, figures: Mapping[str, float], *, round: str | None = None) -> Placing:
    """`figures` holds what the formula needs, with `power_w`, or `energy_j` and the `frames` that it is for."""
    (field, title), publication = edition_table(rules, round), find_publication(rules.name)
    known = sum(entry.metrics["published_total"] is not None for entry in field.entries)
    if not known:
        raise InputError(f"we found no published figures of {rules.name}, so there is nothing to compare with")
    _check(rules, figures)
    metrics = {key: value for key, value in figures.items() if key != "frames"}
    notes = ["The edition's figures come from its hidden test set and its own board; yours do not."]
    if "energy_j" in formula_keys(rules):
        per_frame_j = _energy_per_frame_j(rules, publication, figures, notes)
        metrics["energy_j"] = per_frame_j * (1 if field.per_frame else publication.test_frames or 1)
    mean = publication.implied_mean_energy_per_frame_j
    if mean:
        notes.append(
            f"The mean energy of all entries is taken as {mean:.3f} J a frame, which the winner's total implies."
        )
    elif formula_keys(rules, "mean"):
        notes.append(
            "Your energy is included in the mean of all entries, as it would have been, and that changes every total."
        )

    own = Entry(OWN_NAME, rules.name, metrics=metrics, meter=field.entries[0].meter)
    board = _ranked(rules, replace(field, entries=(*field.entries, own)), title, mean)
    ranked = next(row for row in board.rows if row.entry.name == OWN_NAME)
    row = replace(ranked, entry=replace(ranked.entry, meter=_SELF_REPORTED))
    board = replace(board, rows=tuple(row if other is ranked else other for other in board.rows))
    return Placing(board, row, not publication.complete and (row.rank or 0) > known, tuple(notes))


def _option(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _check(rules: Ranking, figures: Mapping[str, float]) -> None:
    needs = [key for key in formula_keys(rules) if key not in _ENERGY_FIGURES]
    uses_energy, glossary = "energy_j" in formula_keys(rules), glossary_of(rules)
    used = (*needs, *_ENERGY_FIGURES) if uses_energy else needs
    with Problems() as problems:
        if missing := [_option(key) for key in needs if key not in figures]:
            problems.add(f"{rules.name} also needs {listed(missing)}")
        if unused := [_option(key) for key in figures if key not in used]:
            problems.add(f"{rules.name} does not use {listed(unused)}")
        if uses_energy and ("energy_j" in figures) == ("power_w" in figures):
            problems.add(f"{rules.name} needs one of --energy-j and --power-w")
        for key, value in figures.items():
            with problems.noting():
                if key not in rules.accuracy_keys and not 0 < value < math.inf:
                    raise InputError(f"{_option(key)} must be a number above 0, not {value:g}")
                check_figure(glossary[key], value)


def _energy_per_frame_j(
    rules: Ranking, publication: Publication, figures: Mapping[str, float], notes: list[str]
) -> float:
    if "power_w" in figures:
        return figures["power_w"] / figures["fps"]
    frames = figures.get("frames", publication.test_frames)
    if frames is None:
        raise InputError(f"the size of {rules.name}'s test set is unknown; add --frames, or give --power-w")
    per_frame_j = figures["energy_j"] / frames
    if "frames" not in figures:
        notes.append(
            f"Your energy is taken to be for the edition's {frames:,} images, which makes "
            f"{per_frame_j * figures['fps']:.3g} W; if it is for another number, add --frames."
        )
    return per_frame_j
