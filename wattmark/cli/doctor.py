"""The command `doctor`."""

from typing import Any

import typer

import wattmark
from wattmark.cli import options
from wattmark.cli.output import print_json, printable, progress_display, warn
from wattmark.cli.tables import FAILED, print_table
from wattmark.reports.tables import TextTable


def doctor(
    context: typer.Context,
    target: options.Target = "local",
    python: options.Python = None,
    env: options.Env = None,
    meter: options.Meter = "auto",
    isolation: options.Isolation = "auto",
    expose: options.Expose = None,
    as_json: options.AsJson = False,
) -> None:
    """Test a target with a tiny run, list its meters and runtimes, and say how to fix what does not work.

    Example: wattmark doctor --target ssh://jetson
    """
    with progress_display() as progress:
        found = options.call(wattmark.doctor, context, progress=progress)
    if as_json:
        print_json(found)
    else:
        _print_tables(found)
        warn(found["warnings"])
        verdict = [f"problem: {problem}" for problem in found["problems"]] or [f"{found['target']} is ready."]
        typer.echo(printable("\n".join(verdict)))
    if not found["ready"]:
        raise typer.Exit(FAILED)


def _print_tables(found: dict[str, Any]) -> None:
    machine, isolation = found["machine"], found["isolation"]
    about = [
        ("Machine", machine["board"] or machine["cpu"] or machine["architecture"]),
        ("System", f"{machine['system']}, {machine['architecture']}"),
        ("Size", f"{machine['cores']} cores, {machine['memory_bytes'] / 2**30:.1f} GiB"),
        ("Python", machine["python"]),
        ("Isolation", f"{isolation['level']} ({isolation['detail']})"),
        ("Meter that auto picks", found["auto"]),
    ]
    print_table(TextTable(f"Target {found['target']}", ("Fact", "Value"), about))
    for title, key in (("Meter", "meters"), ("Runtime", "runtimes")):
        rows = [(row["name"], "yes" if row["available"] else "no", row["detail"]) for row in found[key]]
        print_table(TextTable("", (title, "Available", "Detail"), rows))
    print_table(TextTable("", ("Tiny run", "Status", "Isolation", "Meter", "Idle"), [*map(_row, found["trials"])]))


def _row(trial: dict[str, Any]) -> tuple[str, ...]:
    idle = trial["idle_power_w"] and f"{trial['idle_power_w']:.2f} W"
    return tuple(
        cell or "-" for cell in (trial["submission"], trial["status"], trial["isolation"], trial["meter"], idle)
    )
