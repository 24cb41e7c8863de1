"""The command `profile`."""

from pathlib import Path
from typing import Annotated

import typer

import wattmark
from wattmark.cli import options
from wattmark.cli.output import console, print_json, progress_display, say, warn
from wattmark.cli.tables import FAILED, print_table
from wattmark.reports.tables import one_line


def profile(
    context: typer.Context,
    submission: options.Submission,
    target: options.Target = "local",
    accelerator: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Run nothing, and estimate the tiles and cycles on this accelerator: ultra96 or gap8."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write a page, its charts and a CSV file to this folder.")
    ] = None,
    option: options.ReferenceOptions = None,
    input_shape: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]1x3x640x640",
            help="The shape of an input whose size the model file does not fix. You can repeat this option.",
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="S", help="How long to keep calling each model to time it.")] = 2.0,
    python: options.Python = None,
    env: options.Env = None,
    wheels: options.Wheels = None,
    as_json: options.AsJson = False,
    timeout_s: options.Timeout = None,
    memory_limit_mib: options.MemoryLimit = None,
    isolation: options.Isolation = "auto",
    expose: options.Expose = None,
) -> None:
    """Show each layer's MACs, parameters, output and time on the target, and name the layers that cost most.

    Example: wattmark profile skynet --target ssh://jetson
    """
    from wattmark.reports import layers

    shapes = {name: shape for name, _, shape in (pair.rpartition("=") for pair in input_shape or ())}
    with progress_display() as progress:
        found = options.call(
            wattmark.profile, context, options=options.key_values(option), input_shapes=shapes, progress=progress
        )
    warn(found.warnings)
    if as_json:
        print_json(layers.profile_document(found))
    else:
        print_table(layers.layer_table(found, bar="#" if console().options.ascii_only else "\N{FULL BLOCK}"))
        for sentence in layers.findings(found):
            console().print(one_line(sentence), soft_wrap=True)
    if out:
        say(f"The page is {out / 'index.html'}")
    if found.failure:
        say(f"{found.name}: the profiler {found.failure.reason}: {found.failure.detail or 'no more is known'}")
        raise typer.Exit(FAILED)
