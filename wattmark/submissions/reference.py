"""What a reference submission is: a recipe that builds a plain folder, which then runs like anyone's."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from wattmark.core.workload import Task
from wattmark.submissions.manifest import Manifest


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of a reference's options, and the options of one that takes none."""


@dataclass(frozen=True)
class Reference:
    name: str
    task: Task
    summary: str
    source: str
    licence: str
    needs: tuple[str, ...]
    """Python packages on the target, beyond numpy and Pillow."""
    build: Callable[[Path, Any], Manifest]
    """Fills an empty folder, given an instance of `options`, with the same bytes every time."""
    options: type[Options] = Options


def copy_scripts(folder: Path, *modules: str) -> None:
    """Put modules of `submissions.scripts` into a package `scripts` in the folder: `entry = "scripts.x:Class"`."""
    (folder / "scripts").mkdir(exist_ok=True)
    for module in ("__init__", *modules):
        shutil.copyfile(Path(__file__).with_name("scripts") / f"{module}.py", folder / "scripts" / f"{module}.py")
