"""Where commands write: results to standard output; progress, warnings and errors to standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from wattmark.core.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL_CHARACTERS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}")
_WIDTH_IN_A_PIPE = 200


def printable(text: str) -> str:
    """Users' text without the control characters that would steer a terminal."""
    return text.translate(_CONTROL_CHARACTERS)


@cache
def console(stderr: bool = False) -> "Console":
    """A console on which square brackets and colons are plain text. Style with `rich.text.Text`."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _WIDTH_IN_A_PIPE
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_json(document: object) -> None:
    """The one JSON document of a `--json` command. NaN becomes null."""
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def say(message: str) -> None:
    """A line for the person watching, which never mixes with the results."""
    sys.stderr.write(printable(message) + "\n")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal; elsewhere a line for each new step and now and then within one."""
    from wattmark.cli.progress import bar, lines

    with bar(console(stderr=True), printable) if sys.stderr.isatty() else lines(say) as progress:
        yield progress
