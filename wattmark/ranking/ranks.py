"""From entries to a leaderboard, under any rules: requirements such as `map>=0.7`, groups, totals and ranks."""

import math
import operator
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from wattmark.core.errors import InputError, Problems, did_you_mean, listed
from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.metrics import Glossary, Metric, Metrics
from wattmark.core.rules import Ranking
from wattmark.core.runs import Kind
from wattmark.ranking.formulas import (
    Field,
    Total,
    entry_keys,
    formula_keys,
    glossary_of,
    is_figure,
    ranks_by_device,
    work_out,
)

_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_SPELLING = re.compile(r"\s*(\w+)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", re.ASCII)

ONE_GROUP = "all entries"
# Equal scores that were summed in another order differ in their last digits.
_DIGITS_COMPARED = 12


@dataclass(frozen=True)
class Requirement:
    metric: str
    comparison: str
    bound: float

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.bound:.12g}"

    def holds(self, value: float) -> bool:
        # A perfect 11-point AP is 1.0000000000000002: rounding error must not decide.
        level = math.isclose(value, self.bound, rel_tol=1e-12)
        return _COMPARISONS[self.comparison](self.bound if level else value, self.bound)


def parse_requirements(texts: Iterable[str], rules: Ranking) -> list[Requirement]:
    known = [*entry_keys(rules), "total"] if rules.formula else entry_keys(rules)
    requirements = []
    with Problems() as problems:
        for text in texts:
            with problems.noting():
                requirements.append(_parse(text, rules, known))
    return requirements


def _parse(text: str, rules: Ranking, known: list[str]) -> Requirement:
    match = _SPELLING.fullmatch(text.lower())
    if match is None:
        raise InputError(f"the requirement {text!r} should read like '{rules.accuracy}>=0.7', in quotes")
    if match[1] not in known:
        hint = did_you_mean(match[1], known)
        raise InputError(f"{rules.name} has no metric {match[1]!r}{hint}; it has {', '.join(known)}")
    return Requirement(match[1], match[2], float(match[3]))


def unmet(requirements: Iterable[Requirement], metrics: Metrics) -> list[str]:
    """A sentence for each requirement that is missed. An undefined metric meets none."""
    return [
        f"{requirement} is not met: {requirement.metric} is {'undefined' if value is None else f'{value:.6g}'}"
        for requirement in requirements
        if (value := metrics.get(requirement.metric)) is None or not requirement.holds(value)
    ]


@dataclass(frozen=True)
class _Standing:
    entry: Entry
    merit: float | None
    """The figure that ranks, with the sign that makes the higher one the better."""
    unranked: str | None
    notes: tuple[str, ...]


def with_total(rules: Ranking, entry: Entry, mean_energy_j: float | None = None) -> Entry:
    """An entry outside any field. Its warnings say why a total is missing, and what was done to reach one."""
    check_field(rules, mean_energy_j, has_baseline=False)
    if rules.formula is None:
        return entry
    total = _total(rules, glossary_of(rules), entry, Field({"energy_j": mean_energy_j} if mean_energy_j else {}))
    reasons = [f"no {'total' if total.value is None else 'rank'}: {total.reason}"] if total.reason else []
    warnings = (*entry.warnings, *reasons, *total.notes)
    return replace(entry, metrics={**entry.metrics, "total": total.value}, warnings=warnings)


def rank_entries(
    rules: Ranking,
    entries: Iterable[Entry],
    *,
    title: str,
    mean_energy_j: float | None = None,
    baseline: str | None = None,
    accuracy_floor: float | None = None,
    requirements: Sequence[Requirement] = (),
) -> Leaderboard:
    """Every entry gets a row. `mean_energy_j` takes the place of each group's own mean."""
    check_field(rules, mean_energy_j, has_baseline=baseline is not None)
    # A bound on the total can be checked only once the field has given everyone theirs.
    on_total = [requirement for requirement in requirements if requirement.metric == "total"]
    on_figures = [requirement for requirement in requirements if requirement not in on_total]
    entries = list(entries)
    any_run = any(entry.meter and entry.meter.kind in ("measured", "estimated") for entry in entries)
    entries = [_barred_unless(rules, on_figures, entry, any_run) for entry in entries]
    if rules.fallback_accuracy and all(entry.metrics.get(rules.accuracy) is None for entry in entries):
        rules = replace(rules, accuracy=rules.fallback_accuracy)
    glossary, groups = glossary_of(rules), _groups(rules, entries)
    rows: list[Row] = []
    means, notes = {}, {}
    for group, members in groups.items():
        field = _field(rules, glossary, members, mean_energy_j, baseline)
        standings = [_standing(rules, glossary, entry, field, on_total) for entry in members]
        if accuracy_floor:
            standings = _apply_floor(glossary[rules.accuracy], standings, accuracy_floor)
        rows += _rows(group, standings)
        means[group] = field.means
        of_totals = dict.fromkeys(note for standing in standings for note in standing.notes)
        notes[group] = (*of_totals, *_borderline(rules, on_figures, members))
    warnings = list(dict.fromkeys(note for of_group in notes.values() for note in of_group))
    if mean_energy_j is not None and len(groups) > 1:
        warnings.append(
            f"the one mean energy that you gave is used for {len(groups)} groups that were measured differently "
            f"({'; '.join(groups)}), and can be right for only one of them"
        )
    return Leaderboard(
        title,
        replace(rules, accuracy_floor=accuracy_floor),
        glossary,
        tuple(rows),
        means,
        notes,
        baseline=baseline,
        warnings=tuple(warnings),
        pinned_mean_j=mean_energy_j,
    )


def check_field(rules: Ranking, mean_energy_j: float | None, *, has_baseline: bool) -> None:
    """Called before anything runs too, so that a wrong choice does not show only afterwards."""
    if formula_keys(rules, "baseline") and not has_baseline:
        raise InputError(
            "the formula uses baseline(), and no entry is named as the baseline: that is `baseline` in a contest file, "
            "--baseline for `rank`, or the first record of a `report`"
        )
    if mean_energy_j is None:
        return
    if "energy_j" not in formula_keys(rules, "mean"):
        raise InputError(
            f"{rules.name} does not use a mean energy, so leave it out; it is for a formula with mean(energy_j)"
        )
    if not 0 < mean_energy_j < math.inf:
        raise InputError(f"the mean energy must be a number of joules above 0, not {mean_energy_j:g}")


def _barred_unless(rules: Ranking, requirements: Sequence[Requirement], entry: Entry, among_runs: bool) -> Entry:
    on_device = [
        requirement for requirement in requirements if glossary_of(rules)[requirement.metric].depends_on_device
    ]
    if among_runs and on_device and entry.meter and entry.meter.kind == "self-reported":
        return replace(entry, barred=entry.barred or f"self-reported figures cannot meet {listed(on_device)}")
    clear = [requirement for requirement in requirements if not _met_in_some_runs(rules, requirement, entry)]
    missed = unmet(clear, entry.metrics) if entry.status == "ok" else []
    return replace(entry, barred=entry.barred or "; ".join(missed), over_budget=not entry.barred) if missed else entry


def _met_in_some_runs(rules: Ranking, requirement: Requirement, entry: Entry) -> bool:
    """Whether noise decides a bound on speed or energy. A run that gave up accuracy to meet it does not count."""
    glossary, runs = glossary_of(rules), entry.runs.metrics if entry.runs else ()
    if not glossary[requirement.metric].depends_on_device:
        return False
    sign, accuracy = glossary[rules.accuracy].sign, entry.metrics.get(rules.accuracy) or 0.0
    met = [
        run for run in runs if not unmet([requirement], run) and sign * ((run.get(rules.accuracy) or 0) - accuracy) >= 0
    ]
    return bool(met) and any(run.get(requirement.metric) and unmet([requirement], run) for run in runs)


def _borderline(rules: Ranking, requirements: Sequence[Requirement], entries: Sequence[Entry]) -> Iterator[str]:
    for requirement in requirements:
        if names := [entry.name for entry in entries if _met_in_some_runs(rules, requirement, entry)]:
            doubt = f"we cannot tell whether {requirement} holds for {listed(names, 10)}"
            yield f"{doubt}: it held in some runs, so it counts as met"


def _groups(rules: Ranking, entries: list[Entry]) -> dict[str, list[Entry]]:
    """Measured groups first. An entry with neither time nor energy is listed with the others on its target."""
    if not ranks_by_device(rules):
        # One entry on several targets must not rank against itself.
        placed = {(entry.name, entry.target) for entry in entries if entry.target}
        apart, by_target = len(placed) > len({name for name, _ in placed}), dict[str, list[Entry]]()
        for entry in entries:
            by_target.setdefault(entry.target or "result files" if apart else ONE_GROUP, []).append(entry)
        return by_target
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


def _field(
    rules: Ranking, glossary: Glossary, entries: Sequence[Entry], mean_energy_j: float | None, baseline: str | None
) -> Field:
    """Means are over the entries that are on time and can have a total. One such entry is no field."""
    keys = formula_keys(rules, "mean")
    of_baseline = next((entry.metrics for entry in entries if entry.name == baseline and entry.status == "ok"), {})

    def field_of(members: list[Entry]) -> Field:
        columns = {key: [entry.metrics[key] or 0.0 for entry in members] for key in keys if len(members) > 1}
        means = {key: float(statistics.mean(values)) for key, values in columns.items()}
        return Field(means | ({"energy_j": mean_energy_j} if mean_energy_j else {}), of_baseline)

    punctual = [entry for entry in entries if keys and entry.status == "ok" and not entry.late and not entry.barred]
    complete = [entry for entry in punctual if all(is_figure(entry.metrics.get(key), glossary[key]) for key in keys)]
    trial = field_of(complete)
    return field_of([entry for entry in complete if _total(rules, glossary, entry, trial).value is not None])


def _total(rules: Ranking, glossary: Glossary, entry: Entry, field: Field) -> Total:
    """The figure that an entry is ranked by."""
    if entry.status != "ok":
        failed = entry.failure.reason if entry.failure else entry.status.replace("_", " ")
        return Total(None, f"{failed}; {entry.barred}" if entry.barred else failed)
    if entry.barred:
        return Total(None, entry.barred)
    if rules.formula is not None:
        return work_out(rules.formula, entry.metrics, field, glossary)
    accuracy = entry.metrics.get(rules.accuracy)
    if accuracy is None or not math.isfinite(accuracy):
        return Total(None, f"its {rules.accuracy} is undefined")
    return Total(accuracy)


def _standing(
    rules: Ranking, glossary: Glossary, entry: Entry, field: Field, on_total: Sequence[Requirement]
) -> _Standing:
    total = _total(rules, glossary, entry, field)
    if rules.formula is not None:
        entry = replace(entry, metrics={**entry.metrics, "total": total.value})
    sign = glossary[rules.ranked_by].sign
    merit = None if total.value is None else sign * float(f"{total.value:.{_DIGITS_COMPARED}g}")
    unranked = total.reason or "; ".join(unmet(on_total, entry.metrics)) or ("late" if entry.late else None)
    return _Standing(entry, merit, unranked, total.notes)


def _apply_floor(accuracy: Metric, standings: list[_Standing], floor: float) -> list[_Standing]:
    """An entry that misses the floor loses its rank where it would stand above one that reaches the floor."""

    def reaches(standing: _Standing) -> bool:
        value = standing.entry.metrics.get(accuracy.key)
        return value is not None and accuracy.sign * (value - floor) >= 0

    ranked = [standing for standing in standings if not standing.unranked]
    lowest = min((standing.merit or 0.0 for standing in ranked if reaches(standing)), default=math.inf)
    reason = f"its {accuracy.key} is under the floor of {floor:g}, so it may not outrank an entry that reaches it"
    return [
        replace(standing, unranked=reason)
        if not standing.unranked and not reaches(standing) and (standing.merit or 0.0) > lowest
        else standing
        for standing in standings
    ]


def _rows(group: str, standings: list[_Standing]) -> list[Row]:
    """Equal scores share a rank, and the next rank is skipped: 1, 1, 3."""

    def order(standing: _Standing) -> tuple[bool, float, str, str]:
        merit = -math.inf if standing.merit is None else standing.merit
        return standing.unranked is not None, -merit, standing.entry.name.casefold(), standing.entry.name

    first_place: dict[float | None, int] = {}
    rows = []
    for place, standing in enumerate(sorted(standings, key=order), start=1):
        rank = None if standing.unranked else first_place.setdefault(standing.merit, place)
        rows.append(Row(group, rank, standing.entry, standing.unranked))
    return rows
