"""`wattmark score`."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.verdict import conclude

_LOG = "An external meter"


def command(
    rules: options.RulesName,
    truth: Annotated[Path, typer.Argument(help="The dataset as it was downloaded, or the folder of its labels.")],
    results: Annotated[Path, typer.Argument(help="A record, or a file, folder or zip in the benchmark's format.")],
    split: options.Split = None,
    iou: options.Iou = None,
    mean_energy: options.MeanEnergy = None,
    require: options.Require = None,
    as_json: options.AsJson = False,
    truth_format: options.TruthFormat = None,
    results_format: options.ResultsFormat = None,
    class_names: options.ClassNames = None,
    results_class_names: options.ResultsClassNames = None,
    images: options.Images = None,
    image_size: options.ImageSize = None,
    power_log: Annotated[
        Path | None, typer.Option(metavar="LOG", help="Take a record's energy from this log.", rich_help_panel=_LOG)
    ] = None,
    power_offset: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Add this to the log's times.", rich_help_panel=_LOG)
    ] = None,
    power_interval: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For a log without times.", rich_help_panel=_LOG)
    ] = None,
    power_scope: Annotated[
        str | None, typer.Option(metavar="NAME", help="What the meter covers, such as wall.", rich_help_panel=_LOG)
    ] = None,
    power_total: Annotated[
        str | None, typer.Option(metavar="A+B", help="The log's rails to add up.", rich_help_panel=_LOG)
    ] = None,
) -> None:
    """Score result files, or a record, without running anything.

    Example: wattmark score voc2007 VOCdevkit/VOC2007 results --split test --require 'map>=0.7'
    """
    from wattmark.contests.entries import PowerLog
    from wattmark.contests.requirements import parse_requirements
    from wattmark.contests.scoring import score
    from wattmark.scorers.rules import find_rules

    about_log = (power_offset, power_interval, power_scope, power_total)
    if power_log is None and any(option is not None for option in about_log):
        raise typer.BadParameter("the other --power options describe a log: name it too", param_hint="--power-log")
    requirements = parse_requirements(require or (), find_rules(rules))
    entry = score(
        rules,
        truth,
        results,
        iou=iou,
        mean_energy_j=mean_energy,
        power_log=PowerLog(power_log, *about_log) if power_log else None,
        split=split,
        truth_format=truth_format,
        results_format=results_format,
        class_names=class_names,
        results_class_names=results_class_names,
        images=images,
        image_size=image_size,
    )
    conclude(entry, requirements, as_json)
