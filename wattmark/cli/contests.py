"""The commands that write a site or a competition: `contest`, `demo`, `report` and `export`."""

from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

import typer

import wattmark
from wattmark.cli import options, power_options
from wattmark.cli.output import print_json, printable, progress_display, say, warn
from wattmark.cli.tables import print_leaderboard, print_table, show_board, warn_of_board
from wattmark.core.errors import counted
from wattmark.core.rules import ReadOptions
from wattmark.core.season import Plan, Season
from wattmark.reports.documents import leaderboard_document, season_document
from wattmark.reports.tables import TextTable

_PAGE = "The competition"

export = typer.Typer(
    no_args_is_help=True,
    help="Write a submission, a starter kit for teams, or a competition for another platform.\n\n"
    "Example: wattmark export kit contest.toml --out kit.zip",
)


def contest(
    context: typer.Context,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="CONTEST.toml", help="The contest file, which names the dataset, the rules and the submissions."
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="The output folder. You can publish its site/. Keep its records/ private."),
    ],
    dataset: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Use this dataset in place of the one in the contest file.")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Spread the runs over the Dask cluster that has this scheduler."),
    ] = None,
    allow_unencrypted: Annotated[
        bool,
        typer.Option(
            "--allow-unencrypted", help="Allow a cluster without TLS. The frames then cross the network unencrypted."
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Run nothing. List what would run and why, and every fault that is found.")
    ] = False,
    pages: Annotated[
        bool, typer.Option(help="Write the HTML pages. With --no-pages, only the tables are written.")
    ] = True,
    as_json: options.AsJson = False,
) -> None:
    """Run every submission that has no record yet, rank them all, and write the site.

    Example: wattmark contest contest.toml --out spring
    """
    with progress_display() as progress:
        held = options.call(wattmark.plan_contest if dry_run else wattmark.contest, context, progress=progress)
    if isinstance(held, Plan):
        _show_plan(held, as_json)
        return
    if isinstance(held, Season):
        for round in held.rounds:
            warn_of_board(round.board)
            if not as_json:
                print_leaderboard(round.board)
        if as_json:
            print_json(season_document(held))
    else:
        show_board(held, as_json)
    say(f"Wrote {out / 'site' / 'index.html'}" if pages else f"Wrote the tables in {out / 'site'}, and no page")


def _show_plan(plan: Plan, as_json: bool) -> None:
    if as_json:
        print_json(plan)
        return
    rows = [
        {"Round": run.round, "Team": run.team, "Upload": run.upload, "Target": run.target, "Why": run.why}
        for run in plan.runs
    ]
    if rows:
        headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
        cells = [[row[heading] or "" for heading in headings] for row in rows]
        print_table(TextTable(f"{counted(len(rows), 'run')} to make", headings, cells))
    typer.echo(
        printable("\n".join([*([] if rows else ["Nothing to run."]), *(f"Fault: {fault}" for fault in plan.faults)]))
    )


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the data, the records and the site.")] = Path(
        "wattmark-demo"
    ),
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
    dataset: Annotated[Path, typer.Argument(help="The dataset that the records were run on.")],
    records: Annotated[
        list[Path],
        typer.Argument(
            metavar="RECORD...", help="The records to compare. With --rules, you can also give result files."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the pages to.")] = Path(
        "wattmark-report"
    ),
    rules: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The rules to score by. The default is the rules that the records were run under."
        ),
    ] = None,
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
    power_log: power_options.Logs = None,
    power_offset: power_options.Offset = None,
    power_interval: power_options.Interval = None,
    power_scope: power_options.Scope = None,
    power_total: power_options.Total = None,
    power_unit: power_options.Unit = None,
    power_time_column: power_options.TimeColumn = None,
    power_time_unit: power_options.TimeUnit = None,
    power_channel_column: power_options.ChannelColumn = None,
) -> None:
    """Compare your own runs, with every plot and the worst cases. The pages show the dataset's images and truth.

    Example: wattmark report data/drones records/epoch-10 records/epoch-20 --out report
    """
    logs = power_options.power_logs(context, power_log or [])
    show_board(options.call(wattmark.report, context, power_log=logs), as_json)
    say(f"Wrote {out / 'index.html'}")


@export.command()
def kit(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="CONTEST.toml")],
    out: Annotated[Path, typer.Option(metavar="KIT.zip", help="The zip to write. It must not exist yet.")],
    submission: Annotated[
        str | None, typer.Option(metavar="DIR", help="The example submission to put in the kit.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a starter kit for teams: the rules in words, a working submission, and the commands that score it.

    Example: wattmark export kit contest.toml --out kit.zip
    """
    from wattmark.contests.kit import export_kit

    options.call(export_kit, context)
    if as_json:
        print_json({"path": str(out)})
    else:
        typer.echo(printable(f"{out}: holds nothing of the dataset, and is safe to publish."))


@export.command()
def submission(
    source: options.Submission,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write. It must be new or empty.")],
    option: options.ReferenceOptions = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a model file or a reference submission, with its options, as a folder that is ready for a contest.

    Example: wattmark export submission model.onnx --out entry --option nms_iou=0.6
    """
    wattmark.export_submission(source, out, options=options.key_values(option))
    if as_json:
        print_json({"path": str(out)})
    else:
        typer.echo(printable(f"Wrote {out}"))


def _moment(text: str) -> date:
    """A day, or a time in UTC."""
    with suppress(ValueError):
        return date.fromisoformat(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} should read 2027-01-31 or 2027-01-31T18:00:00", param_hint="--end"
        ) from None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


@export.command()
def codabench(
    context: typer.Context,
    rules: options.RulesName,
    truth: Annotated[Path, typer.Argument(help="The hidden dataset, or the folder of its labels.")],
    out: Annotated[Path, typer.Option(metavar="BUNDLE.zip", help="The zip to write. It must not exist yet.")],
    split: options.Split = None,
    iou: options.Iou = None,
    rank_self_reported: Annotated[
        bool,
        typer.Option(
            "--rank-self-reported", help="Rank by DAC-SDC's total. This trusts the time and energy that teams report."
        ),
    ] = False,
    mean_energy_j: options.MeanEnergy = None,
    as_json: options.AsJson = False,
    title: Annotated[
        str | None, typer.Option(help="The competition's name on Codabench.", rich_help_panel=_PAGE)
    ] = None,
    start: Annotated[
        datetime | None,
        typer.Option(
            metavar="DATE", help="When the competition starts, in UTC. The default is today.", rich_help_panel=_PAGE
        ),
    ] = None,
    end: Annotated[
        str | None,
        typer.Option(
            metavar="DATE",
            help="When the competition ends, in UTC. A date without a time includes that whole day.",
            rich_help_panel=_PAGE,
        ),
    ] = None,
    docker_image: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The Docker image that scores the uploads.", rich_help_panel=_PAGE),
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
    bundle = options.call(export_codabench, context, options=reading, end=end and _moment(end))
    warn(bundle.warnings)
    if as_json:
        print_json(bundle)
    else:
        typer.echo(printable(f"{bundle.path}: ranks uploads by {bundle.columns[0]} under {bundle.rules}."))
        typer.echo("It holds the truth: upload it to Codabench, and give it to no participant.")
