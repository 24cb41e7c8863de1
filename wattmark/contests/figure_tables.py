"""A CSV table of teams' figures, read as the entries of one round."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from wattmark.core.errors import InputError, Problems, did_you_mean, listed
from wattmark.core.leaderboard import Entry
from wattmark.core.rules import Rules
from wattmark.core.runs import Provenance
from wattmark.core.tables import NO_VALUE, Table, TableRow, read_table
from wattmark.scorers.dac_sdc.formulas import TEST_SET_FRAMES

FINAL = "final"

_ALIASES = {
    **dict.fromkeys(("name", "team_name"), "team"),
    **dict.fromkeys(("energy", "energy_joules"), "energy_j"),
    **dict.fromkeys(("power", "power_watts"), "power_w"),
    "frames_per_second": "fps",
    "f1_score": "f1",
    **dict.fromkeys(("is_late", "late_entry", "late_submission"), "late"),
}
_COSTS = ("frames", "fps", "energy_j", "power_w")
_NOT_FRACTIONS = ("eva", "rmse")
_LATE = {
    **dict.fromkeys(("yes", "y", "true", "1", "x", "late"), True),
    **dict.fromkeys(("no", "n", "false", "0", "on time", *NO_VALUE), False),
}
_SUMMARY_ROWS = frozenset({"total", "totals", "sum", "mean", "average"})
# A contest's own leaderboard.csv has these, and its groups must stay apart.
_LEADERBOARD_COLUMNS = frozenset({"group", "kind", "scope"})


@dataclass(frozen=True)
class Field:
    entries: tuple[Entry, ...]
    rows: tuple[TableRow, ...]
    """The row behind each entry."""
    round: str | None
    per_frame: bool
    """Whether `energy_j` stands for the energy of one frame, as it may where only ratios of energy count."""
    warnings: tuple[str, ...]


def read_field(rules: Rules, path: Path, round_name: str | None, meter: Provenance) -> Field:
    table = read_table(path, ("team", *_needed(rules)), _ALIASES)
    if rules.formula and rules.formula.uses_energy and not {"energy_j", "power_w"} & set(table.columns):
        raise InputError(f"{path}: no column named energy_j (joules) or power_w (watts); {rules.name} needs one")
    summaries = [row for row in table.rows if row.cells.get("team", "").casefold().rstrip(":") in _SUMMARY_ROWS]
    warnings = [f"line {row.line} ({row.cells['team']}) is taken as a summary, not a team" for row in summaries]
    summary_lines = {row.line for row in summaries}
    rows, round_name = _one_round(table, [row for row in table.rows if row.line not in summary_lines], round_name)
    entries = []
    with Problems() as problems:
        for row in rows:
            with problems.noting():
                entries.append(_entry(rules, table, row, meter))
    if twice := [name for name, count in Counter(entry.name for entry in entries).items() if count > 1]:
        warnings.append(f"more than one row is named {listed(twice)}; each is ranked by itself")
    per_frame = _lacks_joules(rules, table, entries)
    if per_frame:
        warnings.append("energy is taken as power / FPS, so the mean energy is in joules a frame")
    entries = [_with_energy(rules, entry, per_frame) for entry in entries]
    return Field(tuple(entries), tuple(rows), round_name, per_frame, tuple(warnings))


def check_figure(rules: Rules, key: str, value: float) -> None:
    """The caller adds the place to an error."""
    if key in rules.metrics and key not in _NOT_FRACTIONS and not 0 <= value <= 1:
        raise InputError(f"{key} {value:g} is not a fraction from 0 to 1; write 71.6% as 0.716")
    if key in _COSTS and value < 0:
        raise InputError(f"{key} {value:g} is negative")


def _needed(rules: Rules) -> tuple[str, ...]:
    return (rules.accuracy,) if rules.formula is None else rules.formula.needs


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


def _entry(rules: Rules, table: Table, row: TableRow, meter: Provenance) -> Entry:
    place, metrics = table.place(row), {}
    name, late = row.cells.get("team", ""), row.cells.get("late", "")
    with Problems() as problems:
        if not name:
            problems.add(f"{place}: the team has no name")
        if late.casefold() not in _LATE:
            problems.add(f"{place}: late is {late!r}; write yes or no")
        for key in (key for key in (*rules.metrics, *_COSTS) if key in table.columns):
            with problems.noting():
                metrics[key] = value = table.number(row, key)
                try:
                    check_figure(rules, key, value or 0.0)
                except InputError as error:
                    problems.add(f"{place}: {error}")
    target = row.cells.get("group") if _LEADERBOARD_COLUMNS.issubset(table.columns) else None
    return Entry(name, rules.name, metrics=metrics, meter=meter, target=target, late=_LATE[late.casefold()])


def _lacks_joules(rules: Rules, table: Table, entries: list[Entry]) -> bool:
    """Whether the field must be compared in joules a frame. It is never compared in two units."""
    if rules.formula is None or not rules.formula.uses_field:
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


def _with_energy(rules: Rules, entry: Entry, per_frame: bool) -> Entry:
    metrics = entry.metrics
    if not (rules.formula and rules.formula.uses_energy) or (metrics.get("energy_j") is not None and not per_frame):
        return entry
    power_w, fps = metrics.get("power_w"), metrics.get("fps")
    frames = 1 if per_frame else metrics.get("frames") or TEST_SET_FRAMES
    energy_j = power_w / fps * frames if power_w is not None and fps else None
    return replace(entry, metrics={**metrics, "energy_j": energy_j})
