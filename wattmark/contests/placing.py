"""Where a team's own figures would have placed in an edition of DAC-SDC."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from wattmark.contests.figure_tables import check_figure
from wattmark.contests.published import Publication, edition_field, find_publication
from wattmark.contests.ranking import rank_field
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.rules import Rules
from wattmark.core.runs import Provenance
from wattmark.scorers.rules import find_rules

OWN_NAME = "Your figures"

_SELF_REPORTED = Provenance("figures given", "self-reported")
_ENERGY_FIGURES = ("energy_j", "power_w", "frames")


@dataclass(frozen=True)
class Placing:
    board: Leaderboard
    """The edition as if these figures had been entered. It is a what-if, and so the one place where kinds mix."""
    row: Row
    at_best: bool
    """Whether entries whose figures are unknown may stand higher."""
    notes: tuple[str, ...]


def place(rules_name: str, figures: Mapping[str, float], *, round: str | None = None) -> Placing:
    """`figures` holds what the formula needs, with `power_w`, or `energy_j` and the `frames` that it is for."""
    field, title = edition_field(rules_name, round)
    rules, publication = find_rules(rules_name), find_publication(rules_name)
    known = sum(entry.metrics["published_total"] is not None for entry in field.entries)
    if not known:
        raise InputError(f"no figures of {rules_name} could be sourced, so there is nothing to compare with")
    _check(rules, figures)
    metrics = {key: value for key, value in figures.items() if key != "frames"}
    notes = ["The edition's figures come from its hidden test set and its own board; yours do not."]
    if rules.formula and rules.formula.uses_energy:
        per_frame_j = _energy_per_frame_j(rules, publication, figures, notes)
        metrics["energy_j"] = per_frame_j * (1 if field.per_frame else publication.test_frames or 1)
    mean = publication.implied_mean_energy_per_frame_j
    if mean:
        notes.append(f"The field's mean energy is taken as {mean:.3f} J a frame, which the winner's total implies.")
    elif rules.formula and rules.formula.uses_field:
        notes.append("Your energy joins the field's mean, as it would have, which moves every total.")

    own = Entry(OWN_NAME, rules.name, metrics=metrics, meter=field.entries[0].meter)
    board = rank_field(rules, replace(field, entries=(*field.entries, own)), title, mean)
    ranked = next(row for row in board.rows if row.entry.name == OWN_NAME)
    row = replace(ranked, entry=replace(ranked.entry, meter=_SELF_REPORTED))
    board = replace(board, rows=tuple(row if other is ranked else other for other in board.rows))
    return Placing(board, row, not publication.complete and (row.rank or 0) > known, tuple(notes))


def _option(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _check(rules: Rules, figures: Mapping[str, float]) -> None:
    needs = rules.formula.needs if rules.formula else ()
    uses_energy = rules.formula is not None and rules.formula.uses_energy
    with Problems() as problems:
        if missing := [_option(key) for key in needs if key not in figures]:
            problems.add(f"{rules.name} also needs {listed(missing)}")
        if unused := [_option(key) for key in figures if key not in (*needs, *(_ENERGY_FIGURES * uses_energy))]:
            problems.add(f"{rules.name} does not use {listed(unused)}")
        if uses_energy and ("energy_j" in figures) == ("power_w" in figures):
            problems.add(f"{rules.name} needs one of --energy-j and --power-w")
        for key, value in figures.items():
            with problems.noting():
                if key not in rules.metrics and not 0 < value < math.inf:
                    raise InputError(f"{_option(key)} must be a number above 0, and {value:g} is not")
                check_figure(rules, key, value)


def _energy_per_frame_j(
    rules: Rules, publication: Publication, figures: Mapping[str, float], notes: list[str]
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
