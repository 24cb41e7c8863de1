"""A candidate against a baseline: each metric's difference, and gates such as `fps:5%` that fail a worse candidate."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from wattmark.core.errors import Problems, did_you_mean
from wattmark.core.leaderboard import Entry, Interval, Verdict
from wattmark.core.rules import Ranking
from wattmark.ranking.evidence import (
    ALL_SOURCES,
    CONFIDENCE,
    ROUNDING,
    RUNS_MATTER_FROM,
    SURE,
    Evidence,
    Source,
    middle,
)
from wattmark.ranking.formulas import entry_keys, formula_keys, glossary_of
from wattmark.ranking.ranks import rank_entries
from wattmark.ranking.sampling import FEWEST_PARTS

Outcome = Literal["passed", "failed", "unclear"]
_SPELLING = re.compile(r"\s*(\w+)\s*(?::\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(%?))?\s*", re.ASCII)
_SELF_EVIDENT = ("frames", "energy_uncertainty", "timed_share", "idle_power_w")


@dataclass(frozen=True)
class Gate:
    metric: str
    tolerance: float
    relative: bool
    """Whether the tolerance is a share of the baseline's figure."""

    def __str__(self) -> str:
        return (
            f"{self.metric}:{100 * self.tolerance:.12g}%" if self.relative else f"{self.metric}:{self.tolerance:.12g}"
        )


@dataclass(frozen=True)
class GateResult:
    gate: str
    outcome: Outcome
    advice: str | None = None
    """For an unclear one: what would settle it."""


@dataclass(frozen=True)
class Change:
    """The candidate's figure less the baseline's, with its 95% interval where that could be tested."""

    baseline: float
    candidate: float
    difference: float
    low: float | None
    high: float | None
    verdict: Verdict
    leaves_out: tuple[str, ...]
    advice: str | None


@dataclass(frozen=True)
class Comparison:
    rules: Ranking
    baseline: Entry
    candidate: Entry
    metrics: Mapping[str, Change] = field(default_factory=dict)
    refused: Mapping[str, str] = field(default_factory=dict)
    """The metrics that the two cannot share, each with the cause."""
    gates: tuple[GateResult, ...] = ()
    passed: bool = False
    """False if a gate failed, or stayed unclear under `strict`, or the candidate did not run."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def parse_gates(texts: Iterable[str], rules: Ranking) -> list[Gate]:
    glossary, gates = glossary_of(rules), []
    known = [key for key in (*entry_keys(rules), rules.ranked_by) if key not in _SELF_EVIDENT and glossary[key].better]
    with Problems() as problems:
        for text in texts:
            if (match := _SPELLING.fullmatch(text.lower())) is None:
                problems.add(f"the gate {text!r} should read like 'fps:5%' or '{rules.accuracy}:0.01'")
            elif match[1] not in known:
                hint = did_you_mean(match[1], known)
                problems.add(
                    f"{rules.name} has no metric {match[1]!r} to gate{hint}; it has {', '.join(dict.fromkeys(known))}"
                )
            else:
                gates.append(Gate(match[1], float(match[2] or 0) / (100 if match[3] else 1), bool(match[3])))
    return gates


class Pair:
    """The two entries, ranked as a field of two so that a formula's means and baseline have a value."""

    def __init__(self, rules: Ranking, baseline: Entry, candidate: Entry, mean_energy_j: float | None) -> None:
        named = [replace(baseline, name="baseline"), replace(candidate, name="candidate")]
        board = rank_entries(rules, named, title="", mean_energy_j=mean_energy_j, baseline="baseline")
        self.evidence, self._glossary, self._rules = Evidence(board), board.glossary, board.rules
        self._places = ours, theirs = [[row.entry.name for row in board.rows].index(one.name) for one in named[::-1]]
        self._candidate, self._baseline = board.rows[ours].entry, board.rows[theirs].entry
        keys = dict.fromkeys([rules.ranked_by, *self._baseline.metrics, *self._candidate.metrics])
        self._keys = [key for key in keys if key not in _SELF_EVIDENT and self._glossary[key].better]
        self._unranked = {row.entry.name: row.unranked for row in board.rows}

    def refusal(self, key: str) -> str | None:
        """Why the two cannot be compared on this metric."""
        parts = [self._glossary[part] for part in (formula_keys(self._rules) if key == "total" else [key])]
        if any(part.depends_on_device for part in parts):
            metered = any(part.source == "meter" for part in parts) or key == "total"
            if cause := _unlike(self._baseline, self._candidate, metered):
                return cause
        for entry in (self._baseline, self._candidate):
            if entry.metrics.get(key) is None:
                return f"the {entry.name} has no {key}" + (f": {self._unranked[entry.name]}" if key == "total" else "")
        return None

    def refusals(self) -> dict[str, str]:
        having = (key for key in self._keys if any(e.metrics.get(key) for e in (self._baseline, self._candidate)))
        return {key: cause for key in having if (cause := self.refusal(key))}

    def changes(self) -> dict[str, Change]:
        return {key: self._change(key) for key in self._keys if not self.refusal(key)}

    def require_testable(self, gates: Iterable[Gate]) -> None:
        """A gate that cannot be tested must not pass in silence."""
        with Problems() as problems:
            for gate in gates:
                if cause := self.refusal(gate.metric):
                    problems.add(f"the gate {gate} cannot be tested: {cause}")
                elif not self.evidence.is_tested(gate.metric, *self._places) or not self._margin(gate):
                    unknown = " and ".join(self.evidence.leaves_out(gate.metric, *self._places)) or "its error"
                    problems.add(f"the gate {gate} cannot be tested without knowing {unknown}; {self._advice(gate)}")

    def judge(self, gate: Gate, confidence: float = CONFIDENCE) -> GateResult:
        margin = self._margin(gate, confidence)
        slack = ROUNDING * max(1.0, abs(self._baseline.metrics[gate.metric] or 0))
        if margin and margin.high < -slack:
            return GateResult(str(gate), "failed")
        if margin and margin.low >= -slack:
            return GateResult(str(gate), "passed")
        return GateResult(str(gate), "unclear", self._advice(gate))

    def further_runs(self, gates: Iterable[Gate], made: int) -> int:
        """How many more of each to make before looking again: none, unless they could close a gate that is open.

        Every look is a chance to stop on a fluke, so the looks grow rarer.
        """
        widths = (self._widths(gate) for gate in gates if self.judge(gate, SURE).outcome == "unclear")
        return max(2, made // 2) if any(one["runs"] > RUNS_MATTER_FROM * one["all"] for one in widths) else 0

    def _change(self, key: str) -> Change:
        found = self.evidence.difference(self._places[0], self._places[1], key)
        figures = [entry.metrics[key] or 0.0 for entry in (self._baseline, self._candidate)]
        low, high = found.interval or (None, None)
        is_open = found.verdict == "unclear" and (found.interval is None or low != high)
        advice = self._advice(Gate(key, 0, False)) if is_open else None
        return Change(figures[0], figures[1], found.value, low, high, found.verdict, found.leaves_out, advice)

    def _margin(
        self, gate: Gate, confidence: float = CONFIDENCE, sources: tuple[Source, ...] = ALL_SOURCES
    ) -> Interval | None:
        """By how much the candidate is better than the worst that the gate allows."""
        pairs = self.evidence.pairs(self._places[0], self._places[1], gate.metric, sources)
        margins = [self._beyond(gate, ours, theirs) for ours, theirs in pairs]
        return middle(margins, self._shown_margin(gate), confidence)

    def _shown_margin(self, gate: Gate) -> float:
        return float(self._beyond(gate, self._candidate.metrics[gate.metric], self._baseline.metrics[gate.metric]))

    def _beyond(self, gate: Gate, ours: Any, theirs: Any) -> Any:
        allowed = gate.tolerance * abs(theirs) if gate.relative else gate.tolerance
        return self._glossary[gate.metric].sign * (ours - theirs) + allowed

    def _widths(self, gate: Gate) -> dict[str, float]:
        """Of the margin's interval: in all, and from each source alone."""
        choices: dict[str, tuple[Source, ...]] = {"all": ALL_SOURCES, **{source: (source,) for source in ALL_SOURCES}}
        found = {name: self._margin(gate, sources=sources) for name, sources in choices.items()}
        return {name: margin.high - margin.low if margin else 0.0 for name, margin in found.items()}

    def _advice(self, gate: Gate) -> str:
        """What would settle it, supposing that the figures stay where they are."""
        if not self.evidence.is_tested(gate.metric, *self._places):
            if any("data" in words for words in self.evidence.leaves_out(gate.metric, *self._places)):
                return f"use a dataset of at least {FEWEST_PARTS} images or sequences that affect this metric"
            return "give both as submissions, so that they are run in turn"
        widths = self._widths(gate)
        # An interval narrows with the root of the evidence.
        times = max(2.0, (widths["all"] / 2 / max(abs(self._shown_margin(gate)), 1e-100)) ** 2)
        if times > 100:
            return "the figures are too close to decide" + (" at this tolerance" if gate.tolerance else "")
        runs = min((len(entry.runs.metrics) for entry in (self._baseline, self._candidate) if entry.runs), default=1)
        return {
            "runs": f"about {math.ceil(runs * times)} runs of each, or a quieter machine, would decide it",
            "data": f"about {math.ceil(times)} times as much data would decide it",
            "meter": "a more exact meter, or longer calls, would decide it",
        }[max(ALL_SOURCES, key=widths.__getitem__)]


def _unlike(baseline: Entry, candidate: Entry, metered: bool) -> str | None:
    """Why the two entries' speeds, or with `metered` their energies, do not compare."""
    if not baseline.meter or not candidate.meter:
        return None
    facts: list[dict[str, object]] = []
    for entry in (baseline, candidate):
        assert entry.meter
        facts.append({"ways of getting the figures": entry.meter.kind if entry.run is None else "a run"})
        facts[-1] |= {"targets": entry.target, "methods": "0.1.0" if entry.meter.old_method else "today's"}
        if entry.run:
            run = entry.run.facts
            facts[-1] |= {
                "machines": f"{run.machine.board or run.machine.cpu} with {run.machine.cores} cores",
                "timings": f"decoding {'on' if run.decoding_timed else 'off'} the clock",
                "limits on a batch": run.settings.get("batch_frames"),
            }
        if metered:
            facts[-1] |= {"kinds of meter": " ".join(entry.meter.footing)}
    for what, theirs in facts[0].items():
        if None not in (theirs, ours := facts[1].get(what)) and ours != theirs:
            return f"they come from different {what} ({theirs}, and {ours})"
    return None
