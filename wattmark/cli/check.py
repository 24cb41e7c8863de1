"""`wattmark check`."""

from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.output import print_json, printable, progress_display, warn
from wattmark.cli.verdict import FAILED

LOG_LINES_SHOWN = 20


def command(
    submission: options.Submission,
    rules: Annotated[str | None, typer.Option(metavar="NAME", help="Hand frames over as these rules do.")] = None,
    target: options.Target = "local",
    python: options.Python = None,
    option: options.ReferenceOptions = None,
    timeout: options.Timeout = None,
    isolation: options.Isolation = "auto",
    expose: options.Expose = None,
    as_json: options.AsJson = False,
) -> None:
    """Try a submission on a few generated frames, a short last batch among them, and explain what is wrong.

    Example: wattmark check examples/minimal
    """
    from wattmark.contests.checking import check

    with progress_display() as progress:
        checked = check(
            submission,
            rules=rules,
            target=target,
            python=python,
            options=options.key_values(option),
            progress=progress,
            timeout_s=timeout,
            isolation=isolation,
            expose=expose,
        )
    facts, failure = checked.facts, checked.facts.failure
    warn(checked.warnings)
    if as_json:
        print_json(
            {
                "name": facts.submission.name,
                "task": facts.task,
                "status": facts.status,
                "reason": failure and failure.reason,
                "detail": failure and failure.detail,
                "isolation": facts.isolation,
                "batch_frames": facts.batch_frames,
                "log": checked.log,
                "warnings": checked.warnings,
            }
        )
    elif failure:
        log = [f"  {line}" for line in checked.log.splitlines()[-LOG_LINES_SHOWN:]]
        lines = [f"{facts.submission.name}: {facts.status}: it {failure.reason}", failure.detail]
        typer.echo(printable("\n".join(filter(None, [*lines, *["The end of its output:"] * bool(log), *log]))))
    else:
        manner = f"in batches of up to {facts.batch_frames}" if facts.batch_frames > 1 else "one at a time"
        summary = f"ok: it answered {facts.frames} frames {manner}, with isolation {facts.isolation}"
        typer.echo(printable(f"{facts.submission.name}: {summary}"))
    if failure:
        raise typer.Exit(FAILED)
