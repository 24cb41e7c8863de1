"""Where commands write: results to standard output; progress, warnings and errors to standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from wattmark.core.progress import WARNING, Progress
from wattmark.files.folders import composed

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL_CHARACTERS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}")
_WIDTH_IN_A_PIPE = 200

SECONDS_BETWEEN_LINES = 10


def printable(text: str) -> str:
    """Users' text without the control characters that would steer a terminal."""
    return composed(text).translate(_CONTROL_CHARACTERS)


@cache
def console(stderr: bool = False) -> "Console":
    """A console on which square brackets and colons are plain text. Style with `rich.text.Text`."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _WIDTH_IN_A_PIPE
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_json(document: object) -> None:
    """The one JSON document of a `--json` command. NaN becomes null."""
    try:
        encoded = msgspec.json.encode(document)
    except UnicodeEncodeError:
        # A path that is not UTF-8.
        encoded = msgspec.json.encode(
            json.loads(composed(json.dumps(msgspec.to_builtins(document), ensure_ascii=False)))
        )
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(encoded) + b"\n")


def say(message: str) -> None:
    """A line for the person watching, which never mixes with the results."""
    sys.stderr.write(printable(message) + "\n")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal; elsewhere a line for each new step and now and then within one."""

    with _bar() if sys.stderr.isatty() else _lines() as progress:
        yield progress


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress as widgets

    columns = (
        widgets.TextColumn("{task.description}", markup=False),
        widgets.BarColumn(),
        widgets.MofNCompleteColumn(),
        widgets.TimeElapsedColumn(),
    )
    # Redrawn seldom: on a local run the terminal shares its processor with the submission.
    with widgets.Progress(*columns, console=console(stderr=True), transient=True, refresh_per_second=2) as display:
        current: dict[str, widgets.TaskID] = {}

        def show(step: str, done: int, total: int) -> None:
            if step.startswith(WARNING):
                display.console.print(printable(step))
                return
            if step not in current:
                for task in current.values():
                    display.remove_task(task)
                current.clear()
                current[step] = display.add_task(printable(step), total=total or None)
            display.update(current[step], completed=done, total=total or None)

        yield show


@contextmanager
def _lines() -> Iterator[Progress]:
    last_step, last_time = "", 0.0

    def show(step: str, done: int, total: int) -> None:
        nonlocal last_step, last_time
        if step != last_step or time.monotonic() - last_time > SECONDS_BETWEEN_LINES:
            last_step, last_time = step, time.monotonic()
            say(f"{step}: {done:,} of {total:,}" if total else step)

    yield show
