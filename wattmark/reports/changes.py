"""What `compare` found, as tables for a terminal or a pull request."""

from collections.abc import Mapping

from wattmark.core.leaderboard import Interval
from wattmark.core.metrics import Metric
from wattmark.ranking.formulas import glossary_of
from wattmark.ranking.gates import Change, Comparison
from wattmark.reports.certainty import interval_text
from wattmark.reports.tables import Cell, Figure, TextTable


def comparison_tables(comparison: Comparison) -> list[TextTable]:
    """The metrics and then, where there are any, the gates."""
    glossary, meter = glossary_of(comparison.rules), comparison.candidate.meter
    gated = {result.gate.partition(":")[0] for result in comparison.gates}
    shown = {key: change for key, change in comparison.metrics.items() if key in gated or not glossary[key].minor}
    rows = [_row(glossary[key], change, meter.kind if meter else None) for key, change in shown.items()]
    notes = [
        *_grouped({glossary[key].label: change.advice for key, change in shown.items()}, "{}: {}."),
        *_grouped(
            {glossary[key].label: "; and ".join(change.leaves_out) for key, change in shown.items()},
            "{}: this leaves out {}.",
        ),
        *_grouped({glossary[key].label: why for key, why in comparison.refused.items()}, "{}: not compared, as {}."),
        *comparison.notes,
    ]
    title = f"{comparison.candidate.name} against {comparison.baseline.name}, under {comparison.rules.name}"
    tables = [
        TextTable(title, ["Metric", "Baseline", "Candidate", "Difference", "95% interval", "Verdict"], rows, notes)
    ]
    if gates := [(result.gate, result.outcome, result.advice or "") for result in comparison.gates]:
        tables.append(TextTable("", ["Gate", "Outcome", "What would decide it"], gates))
    return tables


def _row(metric: Metric, change: Change, kind: str | None) -> list[Cell]:
    tested = change.low is not None and change.high is not None
    return [
        metric.heading(kind),
        *(Figure(metric, change.baseline), Figure(metric, change.candidate)),
        "+" * (change.difference > 0) + metric.format(change.difference),
        interval_text(metric, Interval(change.low or 0.0, change.high or 0.0)) if tested else None,
        "the same"
        if change.low == change.high == 0
        else "cannot tell"
        if change.verdict == "unclear"
        else change.verdict,
    ]


def _grouped(words_by_label: Mapping[str, str | None], sentence: str) -> list[str]:
    """One sentence for all the metrics of which the same is to be said."""
    labels: dict[str, list[str]] = {}
    for label, words in words_by_label.items():
        if words:
            labels.setdefault(words, []).append(label)
    return [sentence.format(", ".join(theirs), words) for words, theirs in labels.items()]
