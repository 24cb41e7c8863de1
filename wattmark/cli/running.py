"""The commands about submissions: `run`, `check` and `submissions`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import wattmark
from wattmark.cli import options
from wattmark.cli.output import console, print_json, printable, progress_display, warn
from wattmark.cli.tables import FAILED, conclude
from wattmark.ranking.ranks import parse_requirements
from wattmark.tasks.registry import choose_rules

if TYPE_CHECKING:
    from wattmark.submissions.settings import Setting

LOG_LINES_SHOWN = 20

Dataset = Annotated[
    Path,
    typer.Argument(
        help="The dataset as it was downloaded. A video or a folder of images without labels gives only speed and "
        "energy."
    ),
]
Limit = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Run only a sample of N images, or N sequences for a tracker. The sample is the same each time.",
    ),
]


def run(
    context: typer.Context,
    rules: options.RulesName,
    dataset: Dataset,
    submission: options.Submission,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="RECORD", help="Keep the record in this folder. If it holds an unfinished run, that run continues."
        ),
    ] = None,
    limit: Limit = None,
    split: options.Split = None,
    target: options.Target = "local",
    python: options.Python = None,
    env: options.Env = None,
    option: options.ReferenceOptions = None,
    wheels: options.Wheels = None,
    iou: options.Iou = None,
    mean_energy_j: options.MeanEnergy = None,
    require: options.Require = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the record that is already in the --out folder.")
    ] = False,
    as_json: options.AsJson = False,
    formula: options.Formula = None,
    lowest_wins: options.LowestWins = False,
    batch_frames: options.BatchFrames = None,
    decoding_timed: options.DecodingTimed = None,
    meter: options.Meter = "auto",
    repeats: options.Repeats = None,
    warm_up: options.WarmUp = 1,
    cool_down_s: options.CoolDown = 0,
    idle_s: options.Idle = 1,
    timeout_s: options.Timeout = None,
    memory_limit_mib: options.MemoryLimit = None,
    isolation: options.Isolation = "auto",
    expose: options.Expose = None,
    truth_format: options.TruthFormat = None,
    class_names: options.ClassNames = None,
    images: options.Images = None,
) -> None:
    """Run a submission on a dataset, and measure its accuracy, speed and energy.

    Example: wattmark run dac-sdc-2019-gpu data/drones skynet --out records/skynet
    """
    chosen = options.call(choose_rules, context)
    requirements = parse_requirements(require or (), chosen)
    with progress_display() as progress:
        entry = options.call(wattmark.run, context, options=options.key_values(option), progress=progress)
    conclude(entry, chosen, requirements, as_json)


def check(
    context: typer.Context,
    submission: options.Submission,
    rules: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Give the frames to the submission in the way that these rules do."),
    ] = None,
    target: options.Target = "local",
    python: options.Python = None,
    env: options.Env = None,
    option: options.ReferenceOptions = None,
    wheels: options.Wheels = None,
    timeout_s: options.Timeout = None,
    isolation: options.Isolation = "auto",
    expose: options.Expose = None,
    as_json: options.AsJson = False,
) -> None:
    """Try a submission on a few generated frames, and explain what is wrong with it.

    Example: wattmark check examples/minimal
    """
    with progress_display() as progress:
        checked = options.call(wattmark.check, context, options=options.key_values(option), progress=progress)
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
        typer.echo(printable("\n".join(filter(None, [*lines, "The end of its output:" if log else None, *log]))))
    else:
        manner = f"in batches of up to {facts.batch_frames}" if facts.batch_frames > 1 else "one at a time"
        summary = f"ok: it answered {facts.frames} frames {manner}, with isolation {facts.isolation}"
        typer.echo(printable(f"{facts.submission.name}: {summary}"))
    if failure:
        raise typer.Exit(FAILED)


def submissions(as_json: options.AsJson = False) -> None:
    """List the reference submissions that come with Wattmark, with their options, source, licence and needs.

    You can give one of these names in place of any submission.
    Set an option with `wattmark run ... --option bits=16`.
    In a contest file, write `options = { bits = 16 }`.
    "needs" lists the Python packages that the target must have, besides numpy and Pillow.

    Example: wattmark submissions --json
    """
    from wattmark.submissions.loading import all_references
    from wattmark.submissions.settings import describe_settings

    references = sorted(all_references().values(), key=lambda reference: (reference.task, reference.name))
    if as_json:
        facts = ("name", "task", "summary", "source", "licence", "needs")
        rows = [
            {fact: getattr(reference, fact) for fact in facts} | {"options": describe_settings(reference.options)}
            for reference in references
        ]
        print_json({"submissions": rows})
        return

    from rich.table import Column, Table
    from rich.text import Text

    table = Table.grid(Column(no_wrap=True), Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for reference in references:
        table.add_row(Text(reference.name, style="bold"), reference.task, reference.summary)
        table.add_row("", "source", reference.source)
        table.add_row("", "licence", reference.licence)
        table.add_row("", "needs", ", ".join(reference.needs) or "nothing more")
        for option in describe_settings(reference.options):
            table.add_row("", "option", _option_text(option))
        table.add_row()
    console().print(table)


def _option_text(option: "Setting") -> str:
    values = "|".join(map(str, option.choices)) or "..."
    default = str(option.default).lower() if isinstance(option.default, bool) else option.default
    return f"{option.name}={values}  {option.description}" + ("" if default is None else f" Default: {default}.")
