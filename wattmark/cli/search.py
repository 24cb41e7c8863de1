"""The `search` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import wattmark
from wattmark.cli import options
from wattmark.cli.output import progress_display, say
from wattmark.cli.sweep import show_choice
from wattmark.cli.train import Bfloat16, InputSize

if TYPE_CHECKING:
    from wattmark.models.candidates import Candidate

_METHOD = "The method"


def search(
    context: typer.Context,
    dataset: Annotated[
        Path, typer.Argument(help="A dataset of images with boxes, such as the drone data, VOC, COCO or YOLO.")
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR", help="The folder for site/ and best/. If it holds an earlier search, that search continues."
        ),
    ],
    minutes: Annotated[
        float,
        typer.Option(
            metavar="N", help="The time for the whole search. If you continue a search, the time already spent counts."
        ),
    ],
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BOUND",
            help="A bound that the network must meet on every target, such as 'fps>=200'. You can repeat this option.",
        ),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="T",
            help="A machine to measure on: local (the default), or ssh://USER@HOST:PORT. You can repeat this option.",
        ),
    ] = None,
    accelerator: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The accelerator that the network must fit, by estimate: ultra96 or gap8. --require can then use "
            "fps_ceiling.",
        ),
    ] = None,
    rules: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Search for the best score under these rules. The default is the best IoU or mAP."
        ),
    ] = None,
    python: options.Python = None,
    env: options.Env = None,
    split: options.Split = None,
    as_json: options.AsJson = False,
    sampler: Annotated[
        Literal["swarm", "random", "tpe"],
        typer.Option(case_sensitive=False, help="The method that proposes networks.", rich_help_panel=_METHOD),
    ] = "swarm",
    candidates: Annotated[
        int | None, typer.Option(metavar="N", help="Train at most N of the proposed networks.", rich_help_panel=_METHOD)
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The number of steps in the shortest training. The default depends on --minutes.",
            rich_help_panel=_METHOD,
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(help="The seed for dividing the data and for the random choices.", rich_help_panel=_METHOD)
    ] = 0,
    study: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="An Optuna journal file, through which several machines share one search.",
            rich_help_panel=_METHOD,
        ),
    ] = None,
    input_size: InputSize = None,
    bfloat16: Bfloat16 = None,
    formula: options.Formula = None,
    lowest_wins: options.LowestWins = False,
    batch_frames: options.BatchFrames = None,
    decoding_timed: options.DecodingTimed = None,
    meter: options.Meter = "auto",
    timeout_s: options.Timeout = None,
    memory_limit_mib: options.MemoryLimit = None,
    isolation: options.Isolation = "auto",
    expose: options.Expose = None,
    truth_format: options.TruthFormat = None,
    class_names: options.ClassNames = None,
    images: options.Images = None,
) -> None:
    """Design a detector for your device, as SkyNet was designed, and write it as a ready submission.

    This needs the torch extra. If no network meets the bounds, the command writes the nearest one and exits with 1.

    Example: wattmark search data_training --out found --minutes 20 --require 'fps>=200'
    """
    with progress_display() as progress:
        found = options.call(wattmark.search, context, progress=progress, on_candidate=_tell)
    show_choice(found, out, as_json)


def _tell(candidate: "Candidate") -> None:
    shown = ("iou", "map", "ap", "f1", "fps", "fps_ceiling")
    figures = [f"{key} {value:.4g}" for key in shown if (value := candidate.figure(key)) is not None]
    remark = f"; not trained: {candidate.remark}" if candidate.remark else ""
    say(f"{candidate.name}: {', '.join([f'{candidate.network.macs / 1e6:.1f} M MACs', *figures])}{remark}")
