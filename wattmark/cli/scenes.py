"""`wattmark dataset scenes`."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli.output import printable, progress_display
from wattmark.core.errors import counted

MAX_SCENES = 1_000_000


def command(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write. Never overwritten.")],
    count: Annotated[int, typer.Option(min=1, max=MAX_SCENES, help="How many. Each takes about 50 kB.")] = 100,
    seed: Annotated[int, typer.Option(help="The demo uses 0, and skynet-mini was trained on 1.")] = 0,
) -> None:
    """Draw labelled aerial scenes with one small target each, in the layout of the DAC-SDC drone data.

    Example: wattmark dataset scenes my-scenes --count 500 --seed 2
    """
    from wattmark.datasets.scenes import write_drone_scenes

    with progress_display() as progress:
        write_drone_scenes(out, count, seed, progress)
    typer.echo(printable(f"Wrote {counted(count, 'scene')} to {out}"))
