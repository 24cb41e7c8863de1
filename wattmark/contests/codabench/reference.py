"""The files that one split's truth is read from, and no others: a dataset's folder may hold a hidden split too.

Readers know many layouts, so the files are found by trial: what can be left out while the truth reads the same.
"""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, combinations
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.files.folders import IMAGE_SUFFIXES, is_clutter
from wattmark.files.scratch import scratch_folder
from wattmark.harness.judge import Judge

Group = list[Path]


def copy_truth(judge: Judge, copy: Path, options: ReadOptions) -> None:
    def is_enough(groups: list[Group]) -> bool:
        with scratch_folder() as trial:
            _lay_out(judge.path, groups, trial / copy.name, os.symlink)
            try:
                truth = judge.rules.formats.read_truth(trial / copy.name, options)
            except InputError:
                return False
            return replace(judge, truth=truth).identity() == judge.identity()

    def needed(kept: list[Group], doubtful: list[Group]) -> list[Group]:
        if not doubtful or is_enough(kept):
            return []
        if len(doubtful) == 1:
            return doubtful
        first, second = doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]
        first = needed(kept + second, first)
        return first + needed(kept + first, second)

    groups = needed([], _groups(judge))
    if not is_enough(groups):
        raise InputError(f"{judge.path}: this truth needs files from outside it; name the dataset's top folder")
    _lay_out(judge.path, groups, copy, shutil.copyfile)


def _groups(judge: Judge) -> list[Group]:
    """Files that are named after the split's images or sequences stand or fall together, by folder and kind."""
    if not judge.path.is_dir():
        return [[Path()]]
    names, groups = set(judge.truth.units.names), dict[object, Group]()
    for parent, folders, files in os.walk(judge.path, followlinks=True):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for file in (Path(parent, name).relative_to(judge.path) for name in sorted(files) if not is_clutter(name)):
            parts = (*file.parent.parts, file.stem)
            runs = ((start, "/".join(parts[start:stop])) for start, stop in combinations(range(len(parts) + 1), 2))
            above = next((parts[:start] for start, run in runs if run in names), None)
            # A folder of images that is itself the one sequence bears no such name.
            is_image = file.suffix.lower() in IMAGE_SUFFIXES
            key = (above, is_image) if above is not None else file.parent if is_image else file
            groups.setdefault(key, []).append(file)
    # Images are tried without first, since labels seldom need them.
    return sorted(groups.values(), key=lambda group: group[0].suffix.lower() not in IMAGE_SUFFIXES)


def _lay_out(source: Path, groups: list[Group], copy: Path, place: Callable[[Path, Path], object]) -> None:
    for file in chain.from_iterable(groups):
        (copy / file).parent.mkdir(parents=True, exist_ok=True)
        place((source / file).absolute(), copy / file)
