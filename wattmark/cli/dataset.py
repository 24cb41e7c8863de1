"""`wattmark dataset`."""

import typer

from wattmark.cli import scenes

app = typer.Typer(
    no_args_is_help=True,
    help="Describe, join, convert and generate datasets.\n\nExample: wattmark dataset stats VOC2007",
)
app.command("scenes")(scenes.command)
