"""The `compare` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import wattmark
from wattmark.cli import options
from wattmark.cli.output import print_json, progress_display, say, warn
from wattmark.cli.tables import FAILED, print_table
from wattmark.reports.changes import comparison_tables
from wattmark.reports.documents import comparison_document
from wattmark.reports.tables import to_markdown

_EITHER = "A submission, the name of a reference submission, a record, or result files."
_Options = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUE",
        help="Set an option of only this submission, as --option does for `run`. You can repeat this option.",
    ),
]


def compare(
    context: typer.Context,
    rules: options.RulesName,
    dataset: Annotated[Path, typer.Argument(help="The dataset. To run a submission, it must include the images.")],
    baseline: Annotated[str, typer.Argument(help=_EITHER)],
    candidate: Annotated[str, typer.Argument(help=_EITHER)],
    gates: Annotated[
        list[str] | None,
        typer.Option(
            "--gate",
            metavar="METRIC:TOLERANCE",
            help="Exit with 1 if the candidate is clearly worse by more than this tolerance, such as 'fps:5%' or "
            "'iou:0.01'. You can repeat this option.",
        ),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Also exit with 1 if a gate's result is unclear.")] = False,
    seconds: Annotated[
        float, typer.Option(help="The time limit for extra runs, after each submission has run three times.")
    ] = 60,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the submissions' records here.")] = None,
    site: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a report to this folder. It shows the dataset's images and labels."),
    ] = None,
    split: options.Split = None,
    target: options.Target = "local",
    python: options.Python = None,
    env: options.Env = None,
    baseline_option: _Options = None,
    candidate_option: _Options = None,
    wheels: options.Wheels = None,
    iou: options.Iou = None,
    mean_energy_j: options.MeanEnergy = None,
    form: Annotated[
        Literal["table", "markdown"],
        typer.Option("--format", help="How to print the result. Use markdown for a pull request."),
    ] = "table",
    as_json: options.AsJson = False,
    formula: options.Formula = None,
    lowest_wins: options.LowestWins = False,
    batch_frames: options.BatchFrames = None,
    decoding_timed: options.DecodingTimed = None,
    meter: options.Meter = "auto",
    warm_up: options.WarmUp = 1,
    cool_down_s: options.CoolDown = 0,
    idle_s: options.Idle = 1,
    timeout_s: options.Timeout = None,
    memory_limit_mib: options.MemoryLimit = None,
    isolation: options.Isolation = "auto",
    expose: options.Expose = None,
    truth_format: options.TruthFormat = None,
    results_format: options.ResultsFormat = None,
    class_names: options.ClassNames = None,
    results_class_names: options.ResultsClassNames = None,
    images: options.Images = None,
    image_size: options.ImageSize = None,
    videos: options.Videos = None,
) -> None:
    """Say whether a candidate is really better or worse than a baseline, in accuracy, speed and energy.

    Example: wattmark compare dac-sdc-2019-gpu data/drones old new --gate 'fps:5%' --gate 'iou:0.01'
    """
    given = {
        "baseline_options": options.key_values(baseline_option),
        "candidate_options": options.key_values(candidate_option),
    }
    with progress_display() as progress:
        comparison = options.call(wattmark.compare, context, progress=progress, **given)
    warn(comparison.warnings)
    if site:
        say(f"Wrote {site / 'index.html'}")
    if as_json:
        print_json(comparison_document(comparison))
    elif comparison.metrics and form == "markdown":
        typer.echo("\n".join(map(to_markdown, comparison_tables(comparison))), nl=False)
    elif comparison.metrics:
        for table in comparison_tables(comparison):
            print_table(table)
    if failure := comparison.candidate.failure:
        say("\n".join(filter(None, (f"the candidate has no result: it {failure.reason}", failure.detail))))
    if not comparison.passed:
        # A CI job's log shows this even where the tables go to a file.
        for gate in comparison.gates:
            if gate.outcome == "failed" or (strict and gate.outcome == "unclear"):
                say(f"the gate {gate.gate} {'failed' if gate.outcome == 'failed' else 'is unclear'}")
        raise typer.Exit(FAILED)
