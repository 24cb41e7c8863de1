"""From entries to a leaderboard, under any rules: groups, totals and ranks."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.rules import Rules, Total
from wattmark.core.runs import Kind

ONE_GROUP = "all entries"
# Equal scores that were summed in another order differ in their last digits.
_DIGITS_COMPARED = 12


@dataclass(frozen=True)
class _Standing:
    entry: Entry
    score: float | None
    unranked: str | None
    note: str | None


def with_total(rules: Rules, entry: Entry, mean_energy_j: float | None = None) -> Entry:
    """An entry outside any field. Its warnings say why a total is missing, and what was done to reach one."""
    check_pinned_mean(rules, mean_energy_j)
    if rules.formula is None:
        return entry
    total = _total(rules, entry, mean_energy_j)
    reason = total.reason and f"no {'total' if total.value is None else 'rank'}: {total.reason}"
    warnings = (*entry.warnings, *filter(None, (reason, total.note)))
    return replace(entry, metrics={**entry.metrics, "total": total.value}, warnings=warnings)


def rank_entries(
    rules: Rules,
    entries: Iterable[Entry],
    *,
    title: str,
    mean_energy_j: float | None = None,
    accuracy_floor: float | None = None,
) -> Leaderboard:
    """Every entry gets a row. `mean_energy_j` takes the place of each group's own mean."""
    check_pinned_mean(rules, mean_energy_j)
    entries = list(entries)
    if rules.fallback_accuracy and all(entry.metrics.get(rules.accuracy) is None for entry in entries):
        rules = replace(rules, accuracy=rules.fallback_accuracy)
    rows: list[Row] = []
    means, notes = {}, []
    groups = _groups(rules, entries)
    for group, members in groups.items():
        mean = mean_energy_j or _field_mean(rules, members)
        if mean is not None:
            means[group] = mean
        standings = [_standing(rules, entry, mean) for entry in members]
        if accuracy_floor is not None:
            standings = _apply_floor(rules, standings, accuracy_floor)
        rows += _rows(group, standings)
        notes += [standing.note for standing in standings if standing.note]
    if mean_energy_j is not None and len(groups) > 1:
        notes.append(
            f"the pinned mean energy serves {len(groups)} groups that were not measured alike ({'; '.join(groups)}), "
            "and can be right for only one of them"
        )
    return Leaderboard(title, rules, tuple(rows), means, warnings=tuple(dict.fromkeys(notes)))


def check_pinned_mean(rules: Rules, mean_energy_j: float | None) -> None:
    if mean_energy_j is None:
        return
    if rules.formula is None or not rules.formula.uses_field:
        raise InputError(f"{rules.name} has no mean energy to pin; only DAC-SDC 2018 to 2020 score against the field")
    if not 0 < mean_energy_j < math.inf:
        raise InputError(f"the mean energy must be a number of joules above 0, and {mean_energy_j:g} is not")


def _groups(rules: Rules, entries: list[Entry]) -> dict[str, list[Entry]]:
    """Measured groups first. An entry with neither time nor energy is listed with the others on its target."""
    if rules.formula is None:
        return {ONE_GROUP: entries} if entries else {}
    timed = [entry for entry in entries if entry.meter or entry.metrics.get("fps")]
    groups: dict[str, list[Entry]] = {}
    for entry in sorted(timed, key=_group_order):
        groups.setdefault(_group_name(entry), []).append(entry)
    for entry in entries:
        if not (entry.meter or entry.metrics.get("fps")):
            on_its_target = (name for name, members in groups.items() if members[0].target == entry.target)
            fallback = entry.target or next(iter(groups), ONE_GROUP)
            groups.setdefault(next(on_its_target, fallback), []).append(entry)
    return groups


def _group_name(entry: Entry) -> str:
    measurement = entry.meter.footing if entry.meter else ()
    return ", ".join(filter(None, (entry.target, *measurement))) or ONE_GROUP


def _group_order(entry: Entry) -> tuple[int, str]:
    kinds = get_args(Kind)
    return kinds.index(entry.meter.kind) if entry.meter else len(kinds), _group_name(entry)


def _field_mean(rules: Rules, entries: Sequence[Entry]) -> float | None:
    """Over the entries that are on time and can have a total. One such entry is no field."""
    if rules.formula is None or not rules.formula.uses_field:
        return None
    field = [entry for entry in entries if not entry.late and _total(rules, entry, 1.0).value is not None]
    return statistics.mean(entry.metrics["energy_j"] or 0.0 for entry in field) if len(field) > 1 else None


def _total(rules: Rules, entry: Entry, mean_energy_j: float | None) -> Total:
    """The figure that an entry is ranked by."""
    if entry.status != "ok":
        return Total(None, entry.failure.reason if entry.failure else entry.status.replace("_", " "))
    if entry.barred:
        return Total(None, entry.barred)
    if rules.formula is not None:
        return rules.formula.total(entry.metrics, mean_energy_j)
    accuracy = entry.metrics.get(rules.accuracy)
    if accuracy is None or not math.isfinite(accuracy):
        return Total(None, f"its {rules.accuracy} is undefined")
    return Total(accuracy)


def _standing(rules: Rules, entry: Entry, mean_energy_j: float | None) -> _Standing:
    total = _total(rules, entry, mean_energy_j)
    if rules.formula is not None:
        entry = replace(entry, metrics={**entry.metrics, "total": total.value})
    score = None if total.value is None else float(f"{total.value:.{_DIGITS_COMPARED}g}")
    return _Standing(entry, score, total.reason or ("late" if entry.late else None), total.note)


def _apply_floor(rules: Rules, standings: list[_Standing], floor: float) -> list[_Standing]:
    """An entry under the floor loses its rank where it would stand above one that reaches the floor."""

    def reaches(standing: _Standing) -> bool:
        return (standing.entry.metrics.get(rules.accuracy) or 0.0) >= floor

    ranked = [standing for standing in standings if not standing.unranked]
    lowest = min((standing.score or 0.0 for standing in ranked if reaches(standing)), default=math.inf)
    reason = f"its {rules.accuracy} is under the floor of {floor:g}, so it may not outrank an entry that reaches it"
    return [
        replace(standing, unranked=reason)
        if not standing.unranked and not reaches(standing) and (standing.score or 0.0) > lowest
        else standing
        for standing in standings
    ]


def _rows(group: str, standings: list[_Standing]) -> list[Row]:
    """Equal scores share a rank, and the next rank is skipped: 1, 1, 3."""

    def order(standing: _Standing) -> tuple[bool, float, str, str]:
        score = -math.inf if standing.score is None else standing.score
        return standing.unranked is not None, -score, standing.entry.name.casefold(), standing.entry.name

    first_place: dict[float | None, int] = {}
    rows = []
    for place, standing in enumerate(sorted(standings, key=order), start=1):
        rank = None if standing.unranked else first_place.setdefault(standing.score, place)
        rows.append(Row(group, rank, standing.entry, standing.unranked))
    return rows
