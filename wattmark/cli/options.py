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
    typer.Argument(metavar="RULES", help="Such as coco, got10k or dac-sdc-2019-gpu. `wattmark rules` lists them."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="The part of the dataset to use, such as val.")]
TruthFormat = Annotated[
    str | None, typer.Option(metavar="NAME", help="The labels' format, where two look alike.", rich_help_panel=_FILES)
]
ResultsFormat = Annotated[
    str | None, typer.Option(metavar="NAME", help="The results' format, where two look alike.", rich_help_panel=_FILES)
]
ClassNames = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Names for numbered classes, one a line.", rich_help_panel=_FILES),
]
ResultsClassNames = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The same, where the results number them differently.", rich_help_panel=_FILES),
]
Images = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The images, where they are not in their usual place.", rich_help_panel=_FILES),
]
ImageSize = Annotated[
    str | None, typer.Option(metavar="WxH", help="For YOLO boxes whose images are not at hand.", rich_help_panel=_FILES)
]
Videos = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table of image,video, for frames that are shuffled.", rich_help_panel=_FILES),
]
Iou = Annotated[float | None, typer.Option(help="The overlap that counts as a match under the VOC rules.")]
MeanEnergy = Annotated[
    float | None,
    typer.Option("--mean-energy", metavar="JOULES", help="Pin the field's mean energy, as in mean(energy_j)."),
]
Formula = Annotated[
    str | None,
    typer.Option(
        metavar="EXPR",
        help="The total, such as 'ap / energy_per_frame_j'. `wattmark rules RULES` lists the keys.",
        rich_help_panel=_TOTAL,
    ),
]
LowestWins = Annotated[
    bool, typer.Option("--lowest-wins", help="The lowest total is the best.", rich_help_panel=_TOTAL)
]
BatchFrames = Annotated[
    int | None, typer.Option(metavar="N", help="The most frames that one call may carry.", rich_help_panel=_TOTAL)
]
DecodingTimed = Annotated[
    bool | None,
    typer.Option(help="Whether reading and decoding are on the clock.", show_default=False, rich_help_panel=_TOTAL),
]
Require = Annotated[
    list[str] | None,
    typer.Option(metavar="BOUND", help="Exit with 1 unless a metric meets a bound, such as 'map>=0.7'. Repeatable."),
]
Target = Annotated[str, typer.Option(metavar="T", help="local, or ssh://USER@HOST:PORT; user and port are optional.")]
Python = Annotated[str | None, typer.Option(metavar="PATH", help="The Python to use on the target.")]
Env = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="An environment variable to set on the target. Repeatable."),
]
Meter = Annotated[
    str,
    typer.Option(metavar="M", help="auto, estimate, external, command:PROGRAM or a sensor.", rich_help_panel=_METER),
]
Repeats = Annotated[
    int | None, typer.Option(metavar="N", help="Run N times, and show the spread.", rich_help_panel=_METER)
]
WarmUp = Annotated[
    int, typer.Option(metavar="N", help="Send N generated frames first, off the clock.", rich_help_panel=_METER)
]
CoolDown = Annotated[
    float, typer.Option("--cool-down", metavar="SECONDS", help="Wait before each repetition.", rich_help_panel=_METER)
]
Idle = Annotated[
    float, typer.Option("--idle", metavar="SECONDS", help="Sample idle power first.", rich_help_panel=_METER)
]
MemoryLimit = Annotated[
    int | None, typer.Option("--memory-limit", metavar="MIB", help="For all its processes.", rich_help_panel=_CONFINING)
]
Wheels = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Wheels for what requirements.txt needs and the target lacks.")
]
Timeout = Annotated[
    float | None,
    typer.Option(
        "--timeout", metavar="SECONDS", help="The time for set-up and all frames.", rich_help_panel=_CONFINING
    ),
]
Isolation = Annotated[
    Literal["auto", "bubblewrap", "none"],
    typer.Option(help="auto isolates wherever it can.", rich_help_panel=_CONFINING),
]
Expose = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="A further folder or device that it may see.", rich_help_panel=_CONFINING),
]
Submission = Annotated[
    str, typer.Argument(help="An ONNX file, a folder or zip with a manifest, or a reference's name.")
]
ReferenceOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--option", metavar="KEY=VALUE", help="A reference's or a model's option, or an argument. Repeatable."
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
