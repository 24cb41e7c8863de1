"""`rank`: the rules applied to a table of figures."""

import statistics
from dataclasses import replace
from os import PathLike
from pathlib import Path

from wattmark.contests.figure_tables import Field, read_field
from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Leaderboard, Row
from wattmark.core.rules import Rules
from wattmark.core.runs import Provenance
from wattmark.scorers.ranking import rank_entries
from wattmark.scorers.rules import find_rules

# No field's mean is this many times a typical entry's energy, but a test set's energy is, beside one frame's.
_SURELY_ANOTHER_UNIT = 1000


def rank(
    rules: str,
    table: str | PathLike[str],
    *,
    round: str | None = None,
    mean_energy_j: float | None = None,
) -> Leaderboard:
    """Rank a CSV table of self-reported figures. Where it gives only power, `mean_energy_j` is in joules a frame."""
    chosen, path = find_rules(rules), Path(table)
    field = read_field(chosen, path, round, Provenance("table", "self-reported"))
    title = f"{path.name} under {chosen.name}" + (f", round {field.round}" if field.round else "")
    return rank_field(chosen, field, title, mean_energy_j)


def rank_field(rules: Rules, field: Field, title: str, mean_energy_j: float | None = None) -> Leaderboard:
    board = rank_entries(rules, field.entries, title=title, mean_energy_j=mean_energy_j)
    energies = [energy_j for entry in field.entries if (energy_j := entry.metrics.get("energy_j"))]
    if mean_energy_j and energies:
        typical = statistics.median(energies)
        if max(mean_energy_j / typical, typical / mean_energy_j) > _SURELY_ANOTHER_UNIT:
            unit = "joules a frame (power / FPS)" if field.per_frame else "joules for the whole test set"
            raise InputError(
                f"a mean energy of {mean_energy_j:g} is out of all scale with the table's energies, which are about "
                f"{typical:.3g} {unit}; give it in that unit"
            )
    rows = tuple(map(_named_per_frame, board.rows)) if field.per_frame else board.rows
    return replace(board, rows=rows, warnings=(*field.warnings, *board.warnings))


def _named_per_frame(row: Row) -> Row:
    metrics = {**row.entry.metrics, "energy_j": None, "energy_per_frame_j": row.entry.metrics.get("energy_j")}
    return replace(row, entry=replace(row.entry, metrics=metrics))
