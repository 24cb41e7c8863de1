"""`wattmark report`."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.boards import show_board
from wattmark.cli.output import say


def command(
    dataset: Annotated[Path, typer.Argument(help="The dataset that was run.")],
    records: Annotated[list[Path], typer.Argument(metavar="RECORD...", help="Records, or result files with --rules.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the pages go.")] = Path("wattmark-report"),
    rules: Annotated[str | None, typer.Option(metavar="NAME", help="By default, the records' own.")] = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The page's heading.")] = "Report",
    split: options.Split = None,
    iou: options.Iou = None,
    mean_energy: options.MeanEnergy = None,
    as_json: options.AsJson = False,
    truth_format: options.TruthFormat = None,
    results_format: options.ResultsFormat = None,
    class_names: options.ClassNames = None,
    results_class_names: options.ResultsClassNames = None,
    images: options.Images = None,
    image_size: options.ImageSize = None,
) -> None:
    """Compare your own runs, with every plot and the worst cases. The pages show the dataset's images and truth.

    Example: wattmark report data/drones records/epoch-10 records/epoch-20 --out report
    """
    from wattmark.contests.reporting import report

    board = report(
        dataset,
        records,
        out,
        rules=rules,
        title=title,
        iou=iou,
        mean_energy_j=mean_energy,
        split=split,
        truth_format=truth_format,
        results_format=results_format,
        class_names=class_names,
        results_class_names=results_class_names,
        images=images,
        image_size=image_size,
    )
    show_board(board, as_json)
    say(f"Wrote {out / 'index.html'}")
