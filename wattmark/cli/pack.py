"""`wattmark pack`."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.output import print_json, printable, warn
from wattmark.core.errors import counted


def command(
    rules: Annotated[str, typer.Argument(metavar="RULES", help="got10k.")],
    dataset: Annotated[Path, typer.Argument(help="The dataset as it was downloaded.")],
    results: Annotated[Path, typer.Argument(help="A record, or one tracker's folder or zip of results.")],
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The zip to write. It must not exist yet.")],
    split: options.Split = None,
    as_json: options.AsJson = False,
) -> None:
    """Check a tracker's results and write the zip that the GOT-10k server takes.

    Example: wattmark pack got10k data/GOT-10k records/mine --split test --out mine.zip
    """
    from wattmark.contests.packing import pack

    packed = pack(rules, dataset, results, out, split=split)
    warn(packed.warnings)
    if as_json:
        print_json(packed)
    else:
        counts = (packed.sequences, "sequence"), (packed.frames, "frame"), (packed.repetitions, "repetition")
        typer.echo(printable(f"{packed.path}: {', '.join(counted(*count) for count in counts)}"))
