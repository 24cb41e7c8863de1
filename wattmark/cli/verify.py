"""`wattmark verify`."""

from typing import TYPE_CHECKING, Annotated

import typer

from wattmark.cli import options
from wattmark.cli.output import print_json
from wattmark.cli.verdict import FAILED

if TYPE_CHECKING:
    from wattmark.contests.verify.checking import Verdict

_STATUSES = ("passed", "failed", "skipped")


def command(
    rules: Annotated[str | None, typer.Argument(metavar="[RULES]", help="Check only these rules.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Prove that this installation gives the official scorers' numbers.

    Scores the packaged edge cases from their files and compares every figure to 1e-9. Exits with 1 on a mismatch. A
    case that needs an extra which is not installed is skipped.

    Example: wattmark verify coco
    """
    from wattmark.contests.verify.checking import TOLERANCE, verify

    verdicts = verify(rules)
    totals = _totals(verdicts)
    if as_json:
        status = "failed" if totals["failed"] else "ok"
        print_json({"status": status, **totals, "tolerance": TOLERANCE, "cases": verdicts})
    else:
        _print(verdicts)
        typer.echo(", ".join(f"{count} {status}" for status, count in totals.items()))
    if totals["failed"]:
        raise typer.Exit(FAILED)


def _totals(verdicts: "list[Verdict]") -> dict[str, int]:
    return {status: sum(verdict.status == status for verdict in verdicts) for status in _STATUSES}


def _print(verdicts: "list[Verdict]") -> None:
    from wattmark.cli.leaderboard import print_table
    from wattmark.reports.tables import TextTable

    rows: list[list[str | int]] = []
    for rules in dict.fromkeys(verdict.rules for verdict in verdicts):
        own = [verdict for verdict in verdicts if verdict.rules == rules]
        rows.append([rules, *_totals(own).values(), sum(verdict.figures for verdict in own)])
    print_table(TextTable("Conformance cases", ["Rules", *map(str.title, _STATUSES), "Figures compared"], rows))
    for verdict in verdicts:
        for reason in verdict.reasons:
            typer.echo(f"{verdict.status}: {verdict.rules}, {verdict.case}: {reason}")
