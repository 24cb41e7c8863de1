"""The `sweep` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import wattmark
from wattmark.cli import options
from wattmark.cli.output import print_json, printable, progress_display, say
from wattmark.cli.running import Dataset, Limit
from wattmark.cli.tables import FAILED, print_leaderboard, warn_of_board
from wattmark.reports.documents import leaderboard_document

if TYPE_CHECKING:
    from wattmark.design.choosing import Choice


def sweep(
    context: typer.Context,
    rules: options.RulesName,
    dataset: Dataset,
    submission: options.Submission,
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            help="The folder for site/, best/ and records/. If it holds an earlier sweep, that sweep continues.",
        ),
    ],
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="KEY=A,B",
            help="An option and the values to try. KEY is threads, precision, runtime, provider, input_size, batch, "
            "or any other option or argument. You can repeat this option.",
        ),
    ],
    option: options.ReferenceOptions = None,
    calibration: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A folder of images to calibrate INT8 on. By default, a few of the dataset's images are set aside "
            "for that.",
        ),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BOUND",
            help="A bound that the best combination must meet, such as 'fps>=30'. You can repeat this option.",
        ),
    ] = None,
    limit: Limit = None,
    split: options.Split = None,
    target: options.Target = "local",
    python: options.Python = None,
    env: options.Env = None,
    wheels: options.Wheels = None,
    iou: options.Iou = None,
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
    """Measure every combination of the given options, and say which is best.

    Example: wattmark sweep coco data/coco model.onnx --vary threads=1,2 --vary precision=fp32,int8 --out tuned
    """
    axes: dict[str, str] = {}
    for key, _, values in (text.partition("=") for text in vary):
        axes[key.strip()] = f"{axes.get(key.strip(), '')},{values}"
    with progress_display() as progress:
        choice = options.call(wattmark.sweep, context, vary=axes, options=options.key_values(option), progress=progress)
    show_choice(choice, out, as_json)


def show_choice(choice: "Choice", out: Path, as_json: bool) -> None:
    """How `sweep` and `search` end. The exit status says whether there is a best."""
    warn_of_board(choice)
    if as_json:
        document = leaderboard_document(choice, private=True)
        for row in document["rows"]:
            row["options"] = choice.options.get(row["name"], {})
        print_json(document | {"best": choice.best and choice.best.entry.name, "verdict": choice.verdict})
    else:
        print_leaderboard(choice)
        typer.echo(printable(choice.verdict))
    say(
        f"Wrote {out / 'site' / 'index.html'}"
        + (f", and the best as a submission in {out / 'best'}" * bool(choice.best))
    )
    if not choice.best:
        raise typer.Exit(FAILED)
