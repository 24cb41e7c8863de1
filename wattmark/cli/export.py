"""`wattmark export`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.output import print_json, printable, warn

_PAGE = "The competition"

app = typer.Typer(
    no_args_is_help=True,
    help="Set up a competition on another platform.\n\nExample: wattmark export codabench coco val.json --out val.zip",
)


@app.command()
def codabench(
    rules: options.RulesName,
    truth: Annotated[Path, typer.Argument(help="The hidden dataset, or the folder of its labels.")],
    out: Annotated[Path, typer.Option(metavar="BUNDLE.zip", help="The zip to write. It must not exist yet.")],
    split: options.Split = None,
    iou: options.Iou = None,
    rank_self_reported: Annotated[
        bool, typer.Option("--rank-self-reported", help="Rank by DAC-SDC's total, trusting uploads' time and energy.")
    ] = False,
    mean_energy: options.MeanEnergy = None,
    as_json: options.AsJson = False,
    title: Annotated[str | None, typer.Option(help="Its name on the platform.", rich_help_panel=_PAGE)] = None,
    start: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="In UTC; today by default.", rich_help_panel=_PAGE)
    ] = None,
    end: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="In UTC; none by default.", rich_help_panel=_PAGE)
    ] = None,
    docker_image: Annotated[
        str | None, typer.Option(metavar="NAME", help="The image that scores uploads.", rich_help_panel=_PAGE)
    ] = None,
    truth_format: options.TruthFormat = None,
    results_format: options.ResultsFormat = None,
    class_names: options.ClassNames = None,
) -> None:
    """Write a complete Codabench competition that scores uploaded result files. The bundle holds the truth.

    Example: wattmark export codabench dac-sdc-2022-fpga data/hidden --out bundle.zip
    """
    from wattmark.contests.codabench.bundle import export_codabench
    from wattmark.datasets.family import ReadOptions

    bundle = export_codabench(
        rules,
        truth,
        out,
        title=title,
        start=start,
        end=end,
        docker_image=docker_image,
        iou=iou,
        rank_self_reported=rank_self_reported,
        mean_energy_j=mean_energy,
        options=ReadOptions(split, truth_format, results_format, class_names),
    )
    warn(bundle.warnings)
    if as_json:
        print_json(bundle)
    else:
        typer.echo(printable(f"{bundle.path}: ranks uploads by {bundle.columns[0]} under {bundle.rules}."))
        typer.echo("It holds the truth: upload it to Codabench, and give it to no participant.")
