"""`contest.toml`: a dataset, rules and submissions. Its keys are named as the command line's options are."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from wattmark.core.errors import InputError, Problems, did_you_mean
from wattmark.core.rules import ReadOptions, Rules
from wattmark.core.runs import PowerLog
from wattmark.files.folders import is_clutter, numeric_order
from wattmark.files.text import read_toml
from wattmark.harness.job import RunSettings
from wattmark.harness.targets import LOCAL, Target
from wattmark.ranking.ranks import Requirement, check_field, parse_requirements
from wattmark.submissions.loading import REFERENCES, name_or_path, place_of
from wattmark.submissions.manifest import MANIFEST_NAME, Name
from wattmark.tasks.registry import choose_rules

_Positive = Annotated[float, Meta(gt=0, le=1e15)]


class _SubmissionTable(Struct, frozen=True, forbid_unknown_fields=True):
    source: str | None = None
    options: dict[str, Any] = {}
    results: str | None = None
    results_format: str | None = None
    results_class_names: str | None = None
    seconds: _Positive | None = None
    energy_j: _Positive | None = None
    name: Name | None = None
    late: bool = False

    def __post_init__(self) -> None:
        if (self.source is None) == (self.results is None):
            raise ValueError("Give either `source` to run, or `results` to score")
        if self.source and (self.results_format or self.results_class_names or self.seconds or self.energy_j):
            raise ValueError("A `source` is run and measured: it takes no results format, `seconds` or `energy_j`")


class _TargetTable(Struct, frozen=True, forbid_unknown_fields=True):
    address: str | Annotated[list[str], Meta(min_length=1)] = LOCAL
    name: Name | None = None
    python: str | None = None
    meter: str | None = None
    power_log: str | None = None
    power_offset: float | None = None
    power_interval: _Positive | None = None
    power_scope: str | None = None
    power_total: str | None = None


class ContestFile(Struct, frozen=True, forbid_unknown_fields=True):
    rules: str
    dataset: str
    submission: Annotated[list[_SubmissionTable], Meta(min_length=1)]
    title: str = "Leaderboard"
    split: str | None = None
    truth_format: str | None = None
    class_names: str | None = None
    images: str | None = None
    image_size: str | None = None
    videos: str | None = None
    iou: float | None = None
    formula: str | None = None
    lowest_wins: bool = False
    batch_frames: int | None = None
    decoding_timed: bool | None = None
    mean_energy: float | None = None
    accuracy_floor: Annotated[float, Meta(ge=0, le=1)] | None = None
    require: list[str] = []
    baseline: str | None = None
    public_data: bool = False
    target: str | Annotated[list[str | _TargetTable], Meta(min_length=1)] = LOCAL
    python: str | None = None
    meter: str = "auto"
    isolation: Literal["bubblewrap", "none"] = "bubblewrap"
    timeout: float | None = None
    memory_limit: int | None = None
    repeats: int | None = None
    warm_up: int | None = None
    cool_down: float | None = None
    idle: float | None = None
    expose: list[str] = []


@dataclass(frozen=True)
class Entrant:
    """One line of the contest: a submission to run on every target, or result files to score."""

    source: str | Path
    """A reference's name, or a path."""
    table: _SubmissionTable
    fallback_name: str
    """For when the contest file gives no name and no manifest can be read."""
    options: dict[str, Any]
    matched_with: int = 0
    """How many entries its pattern matches; 0 where the file names it."""

    @cached_property
    def place(self) -> Path | None:
        return place_of(self.source)

    @property
    def is_run(self) -> bool:
        return self.table.source is not None

    @property
    def is_reference(self) -> bool:
        return isinstance(self.source, str)


@dataclass(frozen=True)
class Pool:
    """Boards of one kind, whose runs rank together. Without a cluster only the first is used."""

    targets: tuple[Target, ...]
    settings: RunSettings
    power_log: PowerLog | None

    @property
    def name(self) -> str:
        return self.targets[0].name


@dataclass(frozen=True)
class Contest:
    file: ContestFile
    rules: Rules
    requirements: list[Requirement]
    folder: Path
    dataset: Path
    entrants: tuple[Entrant, ...]
    pools: tuple[Pool, ...]
    warnings: tuple[str, ...]

    def read_options(self) -> ReadOptions:
        file = self.file
        names, images, videos = (
            name and _path(self.folder, name) for name in (file.class_names, file.images, file.videos)
        )
        return ReadOptions.of(file.split, file.truth_format, None, names, None, images, file.image_size, videos)


def read_contest(path: Path, out: Path, dataset: Path | None = None) -> Contest:
    file, folder = read_toml(path, ContestFile), path.parent
    dataset = dataset or _path(folder, file.dataset)
    own = {os.path.realpath(place) for place in (path, out, dataset)}
    entrants: list[Entrant] = []
    pools: list[Pool] = []
    warnings: list[str] = []
    try:
        with Problems() as problems:
            with problems.noting():
                rules = choose_rules(
                    file.rules, file.iou, file.formula, file.lowest_wins, file.batch_frames, file.decoding_timed
                )
                requirements = parse_requirements(file.require, rules)
                check_field(rules, file.mean_energy, has_baseline=file.baseline is not None)
            for table in file.submission:
                with problems.noting():
                    entrants += _entrants(table, folder, own, warnings)
            for target in [file.target] if isinstance(file.target, str) else file.target:
                with problems.noting():
                    pools.append(_pool(_TargetTable(target) if isinstance(target, str) else target, file, folder))
            if len({pool.name for pool in pools}) < len(pools):
                problems.add("two targets have the same name; give each its own")
    except InputError as error:
        raise InputError(*(f"{path}: {problem}" for problem in error.problems)) from None
    return Contest(
        file, rules, requirements, folder, dataset, _without_repeats(entrants), tuple(pools), tuple(warnings)
    )


def _path(folder: Path, name: str) -> Path:
    return folder / os.path.expanduser(name.replace("\\", "/"))


def _entrants(table: _SubmissionTable, folder: Path, own: set[str], warnings: list[str]) -> Iterator[Entrant]:
    """A pattern never matches the contest's `own` file, dataset or output."""
    pattern = table.source or table.results or ""
    if table.source and name_or_path(pattern, folder) == pattern:
        # The one option that is a path, and so relative to the contest file.
        calibration = {
            key: str(_path(folder, str(value))) for key, value in table.options.items() if key == "calibration"
        }
        yield Entrant(pattern, table, pattern, table.options | calibration)
        return
    if table.options:
        raise InputError(f"{pattern}: options are for reference submissions; a manifest takes `arguments`")
    if _path(folder, pattern).exists():
        path = _path(folder, pattern)
        named_by_folder = path.stem.lower() in ("results", "submission") and path.parent != folder
        yield Entrant(path, table, _stem(path.parent if named_by_folder else path), {})
        return
    parts = _path(Path(), pattern).parts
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
            if not (folder / name).is_dir() and not name.lower().endswith((".zip", MANIFEST_NAME))
        ]
        warnings += [f"{name} is neither a folder nor a zip, and was left out" for name in strays]
        found = [name for name in found if name not in strays]
    if not found:
        hint = did_you_mean(pattern, REFERENCES) if table.source else ""
        raise InputError(f"nothing is found at {pattern!r}{hint}; paths are relative to the contest file")
    if len(found) > 1 and (table.name or table.seconds or table.energy_j):
        raise InputError(f"{pattern!r} matches {len(found)} entries, which cannot share a name, time or energy")
    for name in found:
        yield Entrant(folder / name, table, _stem(folder.joinpath(*Path(name).parts[: wildcard + 1])), {}, len(found))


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


def _without_repeats(entrants: list[Entrant]) -> tuple[Entrant, ...]:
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


def _meter(table: _TargetTable, file: ContestFile) -> str:
    """A log is read only afterwards, so its runs are paced for its meter."""
    meter = table.meter or file.meter
    if meter == "auto" and table.power_log:
        return f"external,interval={min(max(table.power_interval or 1, 0.001), 10):f}"
    return meter


def _pool(table: _TargetTable, file: ContestFile, folder: Path) -> Pool:
    addresses = [table.address] if isinstance(table.address, str) else table.address
    label = table.name or Target(addresses[0]).public_name
    limits, pauses = (file.timeout, file.memory_limit), (file.cool_down, file.idle)
    settings = RunSettings.of(
        _meter(table, file), file.isolation, *limits, file.repeats, file.warm_up, *pauses, file.expose
    )
    log = table.power_log and PowerLog(
        _path(folder, table.power_log), table.power_offset, table.power_interval, table.power_scope, table.power_total
    )
    return Pool(
        tuple(Target(address, table.python or file.python, label, folder.absolute()) for address in addresses),
        settings,
        log or None,
    )
