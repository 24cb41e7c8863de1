"""The `wattmark` command: the table of subcommands, and the one place where errors become exit statuses."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from wattmark.cli.output import say, warn
from wattmark.core.errors import WattmarkError
from wattmark.core.version import VERSION
from wattmark.files.scratch import sweep
from wattmark.tasks.registry import loaded_plug_ins, naming_plug_ins

BAD_INPUT, INTERRUPTED = 2, 130

# By command: the module here that has its function, or its typer group of subcommands.
COMMANDS = {
    **dict.fromkeys(("demo", "contest", "report", "export"), "contests"),
    **dict.fromkeys(("score", "rank", "rules", "pack", "verify"), "scoring"),
    **dict.fromkeys(("run", "check", "submissions"), "running"),
    "dataset": "datasets",
    **{name: name for name in ("train", "compare", "sweep", "search", "doctor", "power", "profile", "published")},
}


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"wattmark {VERSION}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Measure the accuracy, speed and energy of vision models in one run, and rank them.

    Example: wattmark demo
    """


def build_app(arguments: list[str]) -> typer.Typer:
    """The application, with only the command that is asked for, so that it starts quickly."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        command = getattr(import_module(f"wattmark.cli.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    sweep()
    try:
        with naming_plug_ins():
            build_app(arguments)(arguments, prog_name="wattmark")
    except SystemExit as ending:
        has_out = any(word.partition("=")[0] == "--out" for word in arguments)
        if ending.code == INTERRUPTED and arguments[0] in ("run", "contest") and has_out:
            say("Stopped. Give the same command again to go on from here.")
        warn(loaded_plug_ins().faults)
        raise
    except WattmarkError as error:
        say(f"error: {error}")
        sys.exit(BAD_INPUT)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        sys.exit(BAD_INPUT)
