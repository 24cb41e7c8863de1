"""The JSON documents of `score`, `run`, `contest`, `rank` and `compare`.

A private document is for whoever holds the truth. Any other is safe to publish: it leaves out what could quote hidden
data or a submission's own words, what a submission could signal through, and a meter's arguments.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from wattmark.core.leaderboard import Difference, Entry, Leaderboard, Row
from wattmark.core.metrics import Metrics
from wattmark.core.runs import public_name
from wattmark.core.version import VERSION
from wattmark.reports.comparison import compared_with_baseline
from wattmark.reports.provenance import meter_name
from wattmark.reports.standings import entry_reason, reason

if TYPE_CHECKING:
    from wattmark.core.season import Outcome, Season
    from wattmark.ranking.gates import Comparison

Document = dict[str, Any]

_NOT_PUBLISHED = ("environment", "threads")


def leaderboard_document(board: Leaderboard, *, private: bool) -> Document:
    return {
        "title": board.title,
        "wattmark": VERSION,
        "rules": board.rules.name,
        "ranked_by": board.rules.ranked_by,
        "formula": board.rules.formula and board.rules.formula.text,
        "lowest_wins": board.glossary[board.rules.ranked_by].better == "lower",
        "dataset": board.dataset and {"name": board.dataset.name, "sha256": board.dataset.sha256},
        "baseline": board.baseline,
        "mean_energy_j": board.mean_energy_j,
        "rows": [{"group": row.group, **_row(board, row, private)} for row in board.rows],
        "warnings": list(board.warnings) if private else [],
    }


def season_document(season: "Season") -> Document:
    """For the organiser: every round, published or not, with what became of each upload."""
    rounds = [
        {
            "name": round.name,
            "publish": round.publish,
            **leaderboard_document(round.board, private=True),
            "uploads": list(map(_outcome, round.outcomes)),
        }
        for round in season.rounds
    ]
    return {"title": season.title, "rounds": rounds}


def _outcome(outcome: "Outcome") -> Document:
    facts = {key: getattr(outcome, key) for key in ("team", "upload", "time", "sha256", "refused", "counts")}
    return facts | {
        "results": [
            {"target": one.target, "status": one.status, "metrics": _defined(one.metrics)} for one in outcome.entries
        ]
    }


def comparison_document(comparison: "Comparison") -> Document:
    return {
        "rules": comparison.rules.name,
        "passed": comparison.passed,
        "gates": msgspec.to_builtins(comparison.gates),
        "metrics": msgspec.to_builtins(dict(comparison.metrics)),
        "refused": dict(comparison.refused),
        "baseline": entry_document(comparison.baseline, private=True),
        "candidate": entry_document(comparison.candidate, private=True),
        "notes": comparison.notes,
        "warnings": comparison.warnings,
    }


def entry_document(entry: Entry, *, private: bool) -> Document:
    score = entry.score if private else None
    where_they_apply = {
        "reason": entry_reason(entry),
        **_origin(entry, private),
        "per_sequence": score and _by_name(score.per_sequence),
        "curves": score and dict(score.curves),
    }
    return {
        "rules": entry.rules,
        "name": entry.name,
        "status": entry.status,
        "metrics": _defined(entry.metrics),
        "per_class": _by_name(score.per_class) if score else {},
        **{key: value for key, value in where_they_apply.items() if value},
        "warnings": list(entry.warnings) if private else [],
    }


def _row(board: Leaderboard, row: Row, private: bool) -> Document:
    entry, comparison = row.entry, compared_with_baseline(board, row)
    return {
        "rank": row.rank,
        "name": entry.name,
        "status": entry.status,
        "metrics": _defined(entry.metrics),
        "reason": reason(row),
        "late": entry.late,
        "upload": entry.upload,
        "remarks": entry.remarks,
        **_origin(entry, private),
        "intervals": dict(row.intervals),
        "accuracy_interval": row.intervals.get(board.rules.accuracy),
        "leaves_out": row.leaves_out,
        "separated_from_next": row.separated,
        "lead_over_next": row.gap and _difference(row.gap),
        "against_baseline": comparison
        and {
            "points": comparison.points,
            "speed_ratio": comparison.speed_ratio,
            "energy_ratio": comparison.energy_ratio,
        },
        "baseline_verdicts": {key: _difference(found) for key, found in row.against_baseline.items()},
        "warnings": list(entry.warnings) if private else [],
    }


def _difference(found: Difference) -> Document:
    low, high = found.interval or (None, None)
    figures = _defined({"difference": found.value, "low": low, "high": high})
    return {**figures, "verdict": found.verdict, "leaves_out": found.leaves_out}


def _origin(entry: Entry, private: bool) -> Document:
    meter, target = entry.meter, entry.target
    origin: Document = {
        "meter": meter
        and {"name": meter.name if private else meter_name(meter), "kind": meter.kind, "scope": meter.scope},
        "target": target,
        "isolation": entry.run and entry.run.facts.isolation,
    }
    if entry.run and entry.run.facts.format > 1:
        runtime = msgspec.to_builtins(entry.run.facts.runtime)
        origin["runtime"] = {key: value for key, value in runtime.items() if private or key not in _NOT_PUBLISHED}
    if entry.run and (board := entry.run.facts.board):
        origin["board"] = board if private else public_name(board)
    if entry.runs:
        origin |= {"runs": len(entry.runs.metrics), "disturbed": entry.runs.disturbed}
    if entry.spread and private:
        origin["spread"] = _by_name(entry.spread)
    if private and entry.failure and entry.failure.detail:
        origin["detail"] = entry.failure.detail
    return origin


def _by_name(metrics: Mapping[str, Metrics]) -> Document:
    return {name: _defined(figures) for name, figures in metrics.items()}


def _defined(metrics: Metrics) -> Document:
    """Plain numbers, since the encoder refuses numpy's."""
    return {
        key: None if value is None or not math.isfinite(value) else value if isinstance(value, int) else float(value)
        for key, value in metrics.items()
    }
