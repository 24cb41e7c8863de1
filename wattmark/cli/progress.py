"""The two ways to show progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as widgets
from rich.console import Console

from wattmark.core.progress import Progress

SECONDS_BETWEEN_LINES = 10


@contextmanager
def bar(console: Console, printable: Callable[[str], str]) -> Iterator[Progress]:
    columns = (
        widgets.TextColumn("{task.description}", markup=False),
        widgets.BarColumn(),
        widgets.MofNCompleteColumn(),
        widgets.TimeElapsedColumn(),
    )
    # Redrawn seldom: on a local run the terminal shares its processor with the submission.
    with widgets.Progress(*columns, console=console, transient=True, refresh_per_second=2) as display:
        current: dict[str, widgets.TaskID] = {}

        def show(step: str, done: int, total: int) -> None:
            if step not in current:
                for task in current.values():
                    display.remove_task(task)
                current.clear()
                current[step] = display.add_task(printable(step), total=total or None)
            display.update(current[step], completed=done, total=total or None)

        yield show


@contextmanager
def lines(say: Callable[[str], None]) -> Iterator[Progress]:
    last_step, last_time = "", 0.0

    def show(step: str, done: int, total: int) -> None:
        nonlocal last_step, last_time
        if step != last_step or time.monotonic() - last_time > SECONDS_BETWEEN_LINES:
            last_step, last_time = step, time.monotonic()
            say(f"{step}: {done:,} of {total:,}" if total else step)

    yield show
