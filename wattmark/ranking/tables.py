"""A CSV table of teams' figures, read as the entries of one round, and ranked."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wattmark.core.errors import InputError, Problems, did_you_mean, listed
from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.metrics import Metric
from wattmark.core.rules import Formula, Ranking
from wattmark.core.runs import Provenance
from wattmark.files.tables import NO_VALUE, Table, TableRow, read_table
from wattmark.ranking.formulas import formula_keys, glossary_of
from wattmark.ranking.ranks import rank_entries

FINAL = "final"
_NAME_COLUMNS = ("team", "team_name", "name")

_ALIASES = {
    **dict.fromkeys(("energy", "energy_joules"), "energy_j"),
    **dict.fromkeys(("power", "power_watts"), "power_w"),
    "frames_per_second": "fps",
    "f1_score": "f1",
    **dict.fromkeys(("is_late", "late_entry", "late_submission"), "late"),
}
_COSTS = ("frames", "fps", "energy_j", "power_w")
_LATE = {
    **dict.fromkeys(("yes", "y", "true", "1", "x", "late"), True),
    **dict.fromkeys(("no", "n", "false", "0", "on time", *NO_VALUE), False),
}
_SUMMARY_ROWS = frozenset({"total", "totals", "sum", "mean", "average"})
_SUMMARY = "a summary, not a team; if it is a team, move it above another team's row"
# A contest's own leaderboard.csv has these, and its groups must stay apart.
_LEADERBOARD_COLUMNS = frozenset({"group", "kind", "scope"})

# No field's mean is this many times a typical entry's energy, but a test set's energy is, beside one frame's.
_SURELY_ANOTHER_UNIT = 1000


@dataclass(frozen=True)
class FigureTable:
    entries: tuple[Entry, ...]
    rows: tuple[TableRow, ...]
    """The row behind each entry."""
    round: str | None
    per_frame: bool
    """Whether `energy_j` stands for the energy of one frame, as it may where only ratios of energy count."""
    warnings: tuple[str, ...]


def read_figure_table(rules: Ranking, path: Path, round_name: str | None, meter: Provenance) -> FigureTable:
    """Under a user's own formula, any table will do that has the columns which the formula names."""
    formula, named = rules.formula, formula_keys(rules) or [rules.accuracy]
    from_power = formula is not None and formula.energy_from_power
    optional = {"energy_j", *formula.defaults} if formula and from_power else set()
    aliases = {other: key for other, key in _ALIASES.items() if other not in named}
    table = read_table(
        path, [key for key in named if key not in optional], aliases, optional=[*rules.accuracy_keys, *_COSTS]
    )
    if from_power and not {"energy_j", "power_w"} & set(table.columns):
        raise InputError(f"{path}: no column named energy_j (joules) or power_w (watts); {rules.name} needs one")
    # A column that the formula does not name is shown if it can be read, and is no reason to refuse the table.
    glossary, shown = glossary_of(rules), [*rules.accuracy_keys, *_COSTS]
    needed = [*named, *shown] if from_power or formula is None else named
    keys = [
        key
        for key in dict.fromkeys([*shown, *named])
        if key in table.columns and (key in needed or _is_readable(table, glossary[key]))
    ]
    others = [column for column in table.columns if column not in (*keys, "round", "late", "rank")]
    team = next((column for column in (*_NAME_COLUMNS, *others) if column in others), None)
    if team is None:
        raise InputError(f"{path}: no column named team; each row needs a name")

    alike = [row for row in table.rows if row.cells.get(team, "").casefold().rstrip(":") in _SUMMARY_ROWS]
    teams = [row for row in table.rows if row not in alike]
    below = (row for row in alike if teams and row.line > teams[-1].line)
    summaries = [row for row in below if all(_sums_up(table, row, teams, key) for key in keys)]
    warnings = [
        f"line {row.line} ({row.cells[team]}) is taken as {_SUMMARY if row in summaries else 'a team'}" for row in alike
    ]
    summary_lines = {row.line for row in summaries}
    rows, round_name = _one_round(table, [row for row in table.rows if row.line not in summary_lines], round_name)
    entries = []
    with Problems() as problems:
        for row in rows:
            with problems.noting():
                entries.append(_entry(rules, table, row, team, [glossary[key] for key in keys], meter))
    if twice := [name for name, count in Counter(entry.name for entry in entries).items() if count > 1]:
        warnings.append(f"more than one row is named {listed(twice)}; each is ranked separately")
    per_frame = from_power and _lacks_joules(rules, table, entries)
    if per_frame:
        warnings.append("energy is taken as power / FPS, so the mean energy is in joules a frame")
    if formula and from_power:
        entries = [_with_energy(entry, formula, per_frame) for entry in entries]
    return FigureTable(tuple(entries), tuple(rows), round_name, per_frame, tuple(warnings))


def _sums_up(table: Table, row: TableRow, teams: Sequence[TableRow], key: str) -> bool:
    """Whether the cell is empty, or about the mean or sum of its column. A team may be named Average."""
    if (value := table.number(row, key)) is None:
        return True
    column = [figure for team in teams if (figure := table.number(team, key)) is not None]
    return bool(column) and any(math.isclose(value, sum(column) / n, rel_tol=0.1) for n in (1, len(column)))


def check_figure(metric: Metric, value: float) -> None:
    """The caller adds the place to an error."""
    low, high = metric.bounds
    if (low, high) == (0, 1) and not 0 <= value <= 1:
        raise InputError(f"{metric.key} {value:g} is not a fraction from 0 to 1; write 71.6% as 0.716")
    if value < low:
        raise InputError(f"{metric.key} {value:g} is {f'below {low:g}' if low else 'negative'}")
    if value > high:
        raise InputError(f"{metric.key} {value:g} is above {high:g}")


def _is_readable(table: Table, metric: Metric) -> bool:
    try:
        for row in table.rows:
            check_figure(metric, table.number(row, metric.key) or 0.0)
    except InputError:
        return False
    return True


def _one_round(table: Table, rows: list[TableRow], wanted: str | None) -> tuple[list[TableRow], str | None]:
    if not rows:
        raise InputError(f"{table.path}: has a header and no teams")
    rounds = list(dict.fromkeys(row.cells.get("round", "").casefold() for row in rows))
    if rounds == [""]:
        if wanted is not None and wanted.casefold() != FINAL:
            raise InputError(f"{table.path}: names no rounds; leave out --round")
        return rows, None
    if blank := [row.line for row in rows if not row.cells.get("round")]:
        raise InputError(f"{table.path}, line {listed(blank)}: no round; name it in every row")
    chosen = (wanted or (rounds[0] if len(rounds) == 1 else FINAL)).casefold()
    if chosen not in rounds:
        raise InputError(
            f"{table.path}: has no round {chosen!r}{did_you_mean(chosen, rounds)}; "
            f"pick one of {listed(rounds, 20)} with --round"
        )
    return [row for row in rows if row.cells["round"].casefold() == chosen], chosen


def _entry(rules: Ranking, table: Table, row: TableRow, team: str, columns: list[Metric], meter: Provenance) -> Entry:
    place, metrics = table.place(row), {}
    name, late = row.cells.get(team, ""), row.cells.get("late", "")
    with Problems() as problems:
        if not name:
            problems.add(f"{place}: the team has no name")
        if late.casefold() not in _LATE:
            problems.add(f"{place}: late is {late!r}; write yes or no")
        for metric in columns:
            with problems.noting():
                metrics[metric.key] = value = table.number(row, metric.key)
                try:
                    check_figure(metric, value or 0.0)
                except InputError as error:
                    problems.add(f"{place}: {error}")
    target = row.cells.get("group") if _LEADERBOARD_COLUMNS.issubset(table.columns) else None
    return Entry(name, rules.name, metrics=metrics, meter=meter, target=target, late=_LATE[late.casefold()])


def _lacks_joules(rules: Ranking, table: Table, entries: list[Entry]) -> bool:
    """Whether the field must be compared in joules a frame. It is never compared in two units."""
    if "energy_j" not in formula_keys(rules, "mean"):
        return False
    only_power, only_energy = (
        [entry.name for entry in entries if entry.metrics.get(has) and entry.metrics.get(lacks) is None]
        for has, lacks in (("power_w", "energy_j"), ("energy_j", "power_w"))
    )
    if only_power and only_energy:
        raise InputError(
            f"{table.path}: gives only power_w for {listed(only_power)} and only energy_j for {listed(only_energy)}, "
            "which cannot be compared; fill one of the two columns for every team"
        )
    return bool(only_power)


def _with_energy(entry: Entry, formula: Formula, per_frame: bool) -> Entry:
    metrics = entry.metrics
    if metrics.get("energy_j") is not None and not per_frame:
        return entry
    power_w, fps = metrics.get("power_w"), metrics.get("fps")
    frames = 1 if per_frame else metrics.get("frames") or formula.defaults.get("frames", 1)
    energy_j = power_w / fps * frames if power_w is not None and fps else None
    return replace(entry, metrics={**metrics, "energy_j": energy_j})


def rank_table(
    rules: Ranking, table: FigureTable, title: str, mean_energy_j: float | None = None, baseline: str | None = None
) -> Leaderboard:
    board = rank_entries(rules, table.entries, title=title, mean_energy_j=mean_energy_j, baseline=baseline)
    energies = [energy_j for entry in table.entries if (energy_j := entry.metrics.get("energy_j"))]
    if mean_energy_j and energies:
        typical = statistics.median(energies)
        if max(mean_energy_j / typical, typical / mean_energy_j) > _SURELY_ANOTHER_UNIT:
            unit = "joules a frame (power / FPS)" if table.per_frame else "joules for the whole test set"
            raise InputError(
                f"a mean energy of {mean_energy_j:g} is far from the table's energies, which are about "
                f"{typical:.3g} {unit}; give it in that unit"
            )
    rows = tuple(map(_named_per_frame, board.rows)) if table.per_frame else board.rows
    return replace(board, rows=rows, warnings=(*table.warnings, *board.warnings))


def _named_per_frame(row: Row) -> Row:
    metrics = {**row.entry.metrics, "energy_j": None, "energy_per_frame_j": row.entry.metrics.get("energy_j")}
    return replace(row, entry=replace(row.entry, metrics=metrics))
