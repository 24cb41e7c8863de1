"""Arguments and options that several commands share, and handing them on to a verb."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer

T = TypeVar("T")

_FILES = "Reading files"
_TOTAL = "Your own total"
_METER = "Measuring"
_CONFINING = "Isolation and limits"

RulesName = Annotated[
    str,
    typer.Argument(
        metavar="RULES", help="The rules to use, such as coco, got10k or dac-sdc-2019-gpu. `wattmark rules` lists them."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON document.")]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="The part of the dataset to use, such as val.")]
TruthFormat = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The format of the labels. Give it if Wattmark cannot tell two formats apart.",
        rich_help_panel=_FILES,
    ),
]
ResultsFormat = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The format of the results. Give it if Wattmark cannot tell two formats apart.",
        rich_help_panel=_FILES,
    ),
]
ClassNames = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A file that names the numbered classes, with one name on each line.",
        rich_help_panel=_FILES,
    ),
]
ResultsClassNames = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A file of class names for the results, if they number their classes differently from the labels.",
        rich_help_panel=_FILES,
    ),
]
Images = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The folder of images, if they are not in the dataset's usual place.",
        rich_help_panel=_FILES,
    ),
]
ImageSize = Annotated[
    str | None,
    typer.Option(
        metavar="WxH",
        help="The size of the images in pixels. YOLO boxes need it if the images are missing.",
        rich_help_panel=_FILES,
    ),
]
Videos = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A table with the columns image and video. Give it if the frames of several videos are shuffled.",
        rich_help_panel=_FILES,
    ),
]
Iou = Annotated[
    float | None, typer.Option(help="The smallest overlap (IoU) that counts as a match under the VOC rules.")
]
MeanEnergy = Annotated[
    float | None,
    typer.Option(
        "--mean-energy", metavar="JOULES", help="Use this value for mean(energy_j), the mean energy of all entries."
    ),
]
Formula = Annotated[
    str | None,
    typer.Option(
        metavar="EXPR",
        help="A formula for the total, such as 'ap / energy_per_frame_j'. `wattmark rules RULES` lists the "
        "metrics that it can use.",
        rich_help_panel=_TOTAL,
    ),
]
LowestWins = Annotated[bool, typer.Option("--lowest-wins", help="Rank the lowest total first.", rich_help_panel=_TOTAL)]
BatchFrames = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="The largest number of frames that the model gets in one call.", rich_help_panel=_TOTAL
    ),
]
DecodingTimed = Annotated[
    bool | None,
    typer.Option(
        help="Whether to time the reading and decoding of the images too.", show_default=False, rich_help_panel=_TOTAL
    ),
]
Require = Annotated[
    list[str] | None,
    typer.Option(
        metavar="BOUND",
        help="Exit with 1 unless a metric meets this bound, such as 'map>=0.7'. You can repeat this option.",
    ),
]
Target = Annotated[
    str,
    typer.Option(
        metavar="T",
        help="The machine that runs the model: local, or ssh://USER@HOST:PORT. The user and the port are optional.",
    ),
]
Python = Annotated[str | None, typer.Option(metavar="PATH", help="The Python to use on the target.")]
Env = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE", help="An environment variable to set on the target. You can repeat this option."
    ),
]
Meter = Annotated[
    str,
    typer.Option(
        metavar="M",
        help="How to measure energy: auto, estimate, external, command:PROGRAM, or a sensor that `wattmark "
        "doctor` lists.",
        rich_help_panel=_METER,
    ),
]
Repeats = Annotated[
    int | None,
    typer.Option(metavar="N", help="Run N times, and show how much the figures vary.", rich_help_panel=_METER),
]
WarmUp = Annotated[
    int,
    typer.Option(
        metavar="N", help="Warm the model up with N generated frames, which are not timed.", rich_help_panel=_METER
    ),
]
CoolDown = Annotated[
    float,
    typer.Option(
        "--cool-down",
        metavar="SECONDS",
        help="Wait this long before each repetition, so that the target cools down.",
        rich_help_panel=_METER,
    ),
]
Idle = Annotated[
    float,
    typer.Option(
        "--idle", metavar="SECONDS", help="Measure the idle power for this long before the run.", rich_help_panel=_METER
    ),
]
MemoryLimit = Annotated[
    int | None,
    typer.Option(
        "--memory-limit",
        metavar="MIB",
        help="The most memory that all the submission's processes may use together.",
        rich_help_panel=_CONFINING,
    ),
]
Wheels = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A folder of wheels, for the packages in requirements.txt that the target lacks."),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        "--timeout",
        metavar="SECONDS",
        help="The time limit for loading the model and answering all the frames.",
        rich_help_panel=_CONFINING,
    ),
]
Isolation = Annotated[
    Literal["auto", "bubblewrap", "none"],
    typer.Option(
        help="The sandbox for the submission. auto uses the sandbox if the target supports it.",
        rich_help_panel=_CONFINING,
    ),
]
Expose = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATH",
        help="An extra folder or device that the submission may see in the sandbox.",
        rich_help_panel=_CONFINING,
    ),
]
Submission = Annotated[
    str,
    typer.Argument(
        help="An ONNX or TFLite file, a folder or zip with a submission.toml, or a name that `wattmark "
        "submissions` lists."
    ),
]
ReferenceOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--option",
        metavar="KEY=VALUE",
        help="Set an option of a model file or a reference submission, or an argument of your own class. You can "
        "repeat this option.",
    ),
]


def call(verb: Callable[..., T], context: typer.Context, **more: object) -> T:
    """Call a verb of the API with those of the command's arguments and options that it names."""
    taken = inspect.signature(verb).parameters
    given = {name: value for name, value in context.params.items() if name in taken}
    if "env" in given:
        given["env"] = key_values(given["env"], "--env")
    return verb(**given | more)


def key_values(pairs: list[str] | None, option: str = "--option") -> dict[str, str]:
    if bad := [pair for pair in pairs or () if "=" not in pair]:
        raise typer.BadParameter(f"{bad[0]!r} should read KEY=VALUE", param_hint=option)
    return dict(pair.split("=", 1) for pair in pairs or ())
