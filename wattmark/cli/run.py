"""`wattmark run`."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.output import progress_display
from wattmark.cli.verdict import conclude

_MEASURING = "Measuring"


def command(
    rules: options.RulesName,
    dataset: Annotated[Path, typer.Argument(help="The dataset as it was downloaded, with its images.")],
    submission: options.Submission,
    out: Annotated[Path, typer.Option(metavar="RECORD", help="The folder to write. An unfinished run there resumes.")],
    split: options.Split = None,
    target: options.Target = "local",
    python: options.Python = None,
    option: options.ReferenceOptions = None,
    iou: options.Iou = None,
    mean_energy: options.MeanEnergy = None,
    require: options.Require = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the record that is there.")] = False,
    as_json: options.AsJson = False,
    meter: Annotated[
        str,
        typer.Option(
            metavar="M",
            help="auto, estimate, external, command:PROGRAM, or a sensor's name.",
            rich_help_panel=_MEASURING,
        ),
    ] = "auto",
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Run N times, and show the spread.", rich_help_panel=_MEASURING)
    ] = None,
    warm_up: Annotated[
        int, typer.Option(metavar="N", help="Send N generated frames first, off the clock.", rich_help_panel=_MEASURING)
    ] = 1,
    cool_down: Annotated[
        float, typer.Option(metavar="SECONDS", help="Wait before each repetition.", rich_help_panel=_MEASURING)
    ] = 0,
    idle: Annotated[
        float, typer.Option(metavar="SECONDS", help="Sample idle power first.", rich_help_panel=_MEASURING)
    ] = 1,
    timeout: options.Timeout = None,
    memory_limit: Annotated[
        int | None,
        typer.Option(metavar="MIB", help="For all its processes together.", rich_help_panel=options.CONFINING),
    ] = None,
    isolation: options.Isolation = "auto",
    expose: options.Expose = None,
    truth_format: options.TruthFormat = None,
    class_names: options.ClassNames = None,
    images: options.Images = None,
) -> None:
    """Run a submission while a meter samples, write the record, and score it.

    Example: wattmark run dac-sdc-2019-gpu data/drones skynet --out records/skynet
    """
    from wattmark.contests.requirements import parse_requirements
    from wattmark.contests.running import run
    from wattmark.scorers.rules import find_rules

    requirements = parse_requirements(require or (), find_rules(rules))
    with progress_display() as progress:
        entry = run(
            rules,
            dataset,
            submission,
            out,
            target=target,
            python=python,
            options=options.key_values(option),
            iou=iou,
            mean_energy_j=mean_energy,
            overwrite=overwrite,
            progress=progress,
            split=split,
            truth_format=truth_format,
            class_names=class_names,
            images=images,
            meter=meter,
            isolation=isolation,
            timeout_s=timeout,
            memory_limit_mib=memory_limit,
            repeats=repeats,
            warm_up=warm_up,
            cool_down_s=cool_down,
            idle_s=idle,
            expose=expose,
        )
    conclude(entry, requirements, as_json)
