"""Who is entered by a contest file's `[[submission]]` tables, whose patterns may match many folders."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from wattmark.contests.inbox import Upload
from wattmark.core.errors import InputError, did_you_mean
from wattmark.files.folders import is_clutter, numeric_order
from wattmark.submissions.loading import all_references, name_or_path, place_of
from wattmark.submissions.manifest import MANIFEST_NAME, Name

Positive = Annotated[float, Meta(gt=0, le=1e15)]


class SubmissionTable(Struct, frozen=True, forbid_unknown_fields=True):
    source: str | None = None
    options: dict[str, Any] = {}
    results: str | None = None
    results_format: str | None = None
    results_class_names: str | None = None
    seconds: Positive | None = None
    energy_j: Positive | None = None
    name: Name | None = None
    late: bool = False

    def __post_init__(self) -> None:
        if (self.source is None) == (self.results is None):
            raise ValueError("Give either `source` to run, or `results` to score")
        if self.source and (self.results_format or self.results_class_names or self.seconds or self.energy_j):
            raise ValueError("A `source` is run and measured: it takes no results format, `seconds` or `energy_j`")


@dataclass(frozen=True, eq=False)
class Entrant:
    """One line of the contest: a submission to run on every target, or result files to score."""

    source: str | Path
    """A reference's name, or a path."""
    table: SubmissionTable
    fallback_name: str
    """For when the contest file gives no name and no manifest can be read."""
    options: dict[str, Any]
    matched_with: int = 0
    """How many entries its pattern matches; 0 where the file names it."""
    team: str | None = None
    """Whom it is from, by the organiser's folders. Only one entry of a team counts."""
    upload: Upload | None = None

    @classmethod
    def of(cls, upload: Upload, path: Path) -> Self:
        table = SubmissionTable(source=upload.name, name=upload.team)
        return cls(path, table, upload.team, {}, team=upload.team, upload=upload)

    @cached_property
    def place(self) -> Path | None:
        return place_of(self.source)

    @property
    def is_run(self) -> bool:
        return self.table.source is not None

    @property
    def is_reference(self) -> bool:
        return isinstance(self.source, str)


def from_file(folder: Path, name: str) -> Path:
    """A path as the contest file in that folder gives it."""
    return folder / os.path.expanduser(name.replace("\\", "/"))


def entrants_of(table: SubmissionTable, folder: Path, own: set[str], warnings: list[str]) -> Iterator[Entrant]:
    """A pattern never matches the contest's `own` file, dataset or output."""
    pattern = table.source or table.results or ""
    if table.source and name_or_path(pattern, folder) == pattern:
        # The one option that is a path, and so relative to the contest file.
        calibration = {
            key: str(from_file(folder, str(value))) for key, value in table.options.items() if key == "calibration"
        }
        yield Entrant(pattern, table, pattern, table.options | calibration)
        return
    if table.options and table.results:
        raise InputError(
            f"{pattern}: `options` work only with `source`, because `results` are not run; remove `options`"
        )
    if from_file(folder, pattern).exists():
        path = from_file(folder, pattern)
        named_by_folder = path.stem.lower() in ("results", "submission") and path.parent != folder
        yield Entrant(path, table, _stem(path.parent if named_by_folder else path), table.options)
        return
    parts = from_file(Path(), pattern).parts
    found = sorted(glob.glob(str(Path(*parts)), root_dir=folder), key=numeric_order) if parts else []
    wildcard = next((index for index, part in enumerate(parts) if glob.escape(part) != part), 0)
    found = [name for name in found if not is_clutter(Path(name).name) and os.path.realpath(folder / name) not in own]
    links = [name for name in found if _borrows(folder, Path(name).parts, wildcard, own)]
    warnings += [f"{name} is a link to the dataset or to another entry, and was left out" for name in links]
    found = [name for name in found if name not in links]
    if table.source:
        strays = [
            name
            for name in found
            if not (folder / name).is_dir() and not name.lower().endswith((".zip", ".onnx", MANIFEST_NAME))
        ]
        warnings += [f"{name} is neither a folder nor a zip, and was left out" for name in strays]
        found = [name for name in found if name not in strays]
    if not found:
        hint = did_you_mean(pattern, all_references()) if table.source else ""
        raise InputError(f"nothing is found at {pattern!r}{hint}; paths are relative to the contest file")
    if len(found) > 1 and (table.name or table.seconds or table.energy_j):
        raise InputError(f"{pattern!r} matches {len(found)} entries, which cannot share a name, time or energy")
    for name in found:
        own_place = folder.joinpath(*Path(name).parts[: wildcard + 1])
        yield Entrant(folder / name, table, _stem(own_place), table.options, len(found), team=os.fspath(own_place))


def _borrows(folder: Path, parts: tuple[str, ...], wildcard: int, own: set[str]) -> bool:
    """Whether a match is, by way of a link, something else that the pattern covers or that the contest owns."""
    among, real = (Path(os.path.realpath(folder.joinpath(*some))) for some in (parts[:wildcard], parts))
    return not real.is_relative_to(among / parts[wildcard]) and any(
        real.is_relative_to(place) for place in (among, *map(Path, own))
    )


def _stem(path: Path) -> str:
    name = path.resolve().name if path.is_dir() else path.stem
    return name.encode(errors="replace").decode()


def _precedence(entrant: Entrant) -> tuple[bool, bool, int]:
    """A sort key that says which table enters a submission that several match.

    A table that names it comes first, then one that marks it late, then the pattern with the fewest matches.
    """
    return entrant.matched_with > 0, not entrant.table.late, entrant.matched_with


def without_repeats(entrants: list[Entrant]) -> tuple[Entrant, ...]:
    """What several tables match is entered once."""
    kept: set[int] = set()
    taken: set[tuple[bool, Path]] = set()
    holding: set[tuple[bool, Path]] = set()
    for number, entrant in sorted(enumerate(entrants), key=lambda pair: _precedence(pair[1])):
        if entrant.place:
            own, above = (entrant.is_run, entrant.place), {(entrant.is_run, path) for path in entrant.place.parents}
            if entrant.matched_with and (own in taken or own in holding or above & taken):
                continue
            taken.add(own)
            holding |= above
        kept.add(number)
    return tuple(entrants[number] for number in sorted(kept))
