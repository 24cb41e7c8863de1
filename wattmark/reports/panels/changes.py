"""What `compare` found, as the opening of a page."""

from dataclasses import replace

from wattmark.ranking.gates import Comparison
from wattmark.reports.changes import comparison_tables
from wattmark.reports.panels.parts import Panel, Section

_VERDICTS = (
    "A difference is the candidate's figure minus the baseline's. It counts as real only if its interval excludes 0."
)
_GATES = "A gate fails if the candidate is clearly worse by more than the gate's tolerance."


def comparison_answer(comparison: Comparison) -> str:
    if comparison.candidate.failure:
        return f"The candidate has no result: it {comparison.candidate.failure.reason}."
    if not comparison.gates:
        return ""
    outcomes = "; ".join(f"{one.gate} {'is ' * (one.outcome == 'unclear')}{one.outcome}" for one in comparison.gates)
    return f"The candidate {'passes' if comparison.passed else 'does not pass'}: {outcomes}."


def comparison_sections(comparison: Comparison) -> list[Section]:
    if not comparison.metrics:
        return []
    metrics, *gates = comparison_tables(comparison)
    table = replace(metrics.led_by("Verdict"), title="")
    panels = [Panel("Gates", one, wide=True, answer=_GATES) for one in gates]
    return [Section("What changed", [*panels, Panel("Each metric", table, wide=True, answer=_VERDICTS)])]
