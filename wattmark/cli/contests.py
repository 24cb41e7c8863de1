"""The commands that write a site or a competition: `contest`, `demo`, `report` and `export`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

import wattmark
from wattmark.cli import options
from wattmark.cli.output import print_json, printable, progress_display, say, warn
from wattmark.cli.tables import show_board
from wattmark.core.rules import ReadOptions
from wattmark.reports.documents import leaderboard_document

_PAGE = "The competition"

export = typer.Typer(
    no_args_is_help=True,
    help="Set up a competition on another platform.\n\nExample: wattmark export codabench coco val.json --out val.zip",
)


def contest(
    file: Annotated[Path, typer.Argument(metavar="CONTEST.toml", help="The dataset, the rules and the submissions.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets site/, to publish, and records/, to keep private.")],
    dataset: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Use this in place of the file's dataset.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the runs over a Dask cluster.")
    ] = None,
    pages: Annotated[bool, typer.Option(help="Without them, only the tables and their intervals are written.")] = True,
    as_json: options.AsJson = False,
) -> None:
    """Run every submission that has no record yet, rank them all, and write the site.

    Example: wattmark contest contest.toml --out spring
    """

    with progress_display() as progress:
        board = wattmark.contest(file, out, dataset=dataset, scheduler=scheduler, pages=pages, progress=progress)
    show_board(board, as_json)
    say(f"Wrote {out / 'site' / ('index.html' if pages else 'leaderboard.csv')}")


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the data, records and site.")] = Path("wattmark-demo"),
    as_json: options.AsJson = False,
) -> None:
    """Hold a small contest for each task, on generated data and with no network.

    Example: wattmark demo --out wattmark-demo
    """

    with progress_display() as progress:
        result = wattmark.demo(out, progress=progress)
    boards = {"detection": result.boards["detection"], "published": result.published, **result.boards}
    if as_json:
        documents = {name: leaderboard_document(board, private=True) for name, board in boards.items()}
        print_json(documents.pop("detection") | documents)
    else:
        for board in boards.values():
            show_board(board, as_json=False)
            typer.echo()
    say(f"Open {result.page.resolve().as_uri()}")


def report(
    context: typer.Context,
    dataset: Annotated[Path, typer.Argument(help="The dataset that was run.")],
    records: Annotated[list[Path], typer.Argument(metavar="RECORD...", help="Records, or result files with --rules.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the pages go.")] = Path("wattmark-report"),
    rules: Annotated[str | None, typer.Option(metavar="NAME", help="By default, the records' own.")] = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The page's heading.")] = "Report",
    split: options.Split = None,
    iou: options.Iou = None,
    mean_energy_j: options.MeanEnergy = None,
    as_json: options.AsJson = False,
    formula: options.Formula = None,
    lowest_wins: options.LowestWins = False,
    batch_frames: options.BatchFrames = None,
    decoding_timed: options.DecodingTimed = None,
    truth_format: options.TruthFormat = None,
    results_format: options.ResultsFormat = None,
    class_names: options.ClassNames = None,
    results_class_names: options.ResultsClassNames = None,
    images: options.Images = None,
    image_size: options.ImageSize = None,
    videos: options.Videos = None,
) -> None:
    """Compare your own runs, with every plot and the worst cases. The pages show the dataset's images and truth.

    Example: wattmark report data/drones records/epoch-10 records/epoch-20 --out report
    """

    show_board(options.call(wattmark.report, context), as_json)
    say(f"Wrote {out / 'index.html'}")


@export.command()
def codabench(
    context: typer.Context,
    rules: options.RulesName,
    truth: Annotated[Path, typer.Argument(help="The hidden dataset, or the folder of its labels.")],
    out: Annotated[Path, typer.Option(metavar="BUNDLE.zip", help="The zip to write. It must not exist yet.")],
    split: options.Split = None,
    iou: options.Iou = None,
    rank_self_reported: Annotated[
        bool, typer.Option("--rank-self-reported", help="Rank by DAC-SDC's total, trusting uploads' time and energy.")
    ] = False,
    mean_energy_j: options.MeanEnergy = None,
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

    reading = ReadOptions(split, truth_format, results_format, class_names)
    bundle = options.call(export_codabench, context, options=reading)
    warn(bundle.warnings)
    if as_json:
        print_json(bundle)
    else:
        typer.echo(printable(f"{bundle.path}: ranks uploads by {bundle.columns[0]} under {bundle.rules}."))
        typer.echo("It holds the truth: upload it to Codabench, and give it to no participant.")
