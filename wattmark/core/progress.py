"""How long jobs tell a caller where they stand, since only the command line prints."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes the step's name, how much of it is done, and how much there is (0 where that is unknown)."""


def silent(step: str, done: int, total: int) -> None:
    """The progress callback of a caller who does not care."""


WARNING = "warning: "
"""Begins a step that is a warning which cannot wait for the end."""


def titled(progress: Progress, title: str) -> Progress:
    """One step for a whole run, since there may be hundreds."""
    return lambda step, done, total: progress(step if step.startswith(("Waiting", WARNING)) else title, done, total)
