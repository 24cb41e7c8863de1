"""`contest.toml`: a dataset, rules, and submissions or rounds. Its keys are named as the command line's options are."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from wattmark.contests.entrants import Entrant, Positive, SubmissionTable, entrants_of, from_file, without_repeats
from wattmark.core.errors import InputError, Problems, counted, did_you_mean
from wattmark.core.rules import ReadOptions, Rules
from wattmark.core.runs import PowerLog, public_name
from wattmark.files.folders import folder_name
from wattmark.files.toml import sound_part
from wattmark.harness.job import Mebibytes, Repeats, RunSettings, Timeout, Wait, WarmUp
from wattmark.harness.targets import LOCAL, Target
from wattmark.ranking.ranks import Requirement, check_field, parse_requirements
from wattmark.submissions.manifest import Name
from wattmark.tasks.registry import choose_rules

USUAL_WHEELS = "wheels"


class _TargetTable(Struct, frozen=True, forbid_unknown_fields=True):
    address: str | Annotated[list[str], Meta(min_length=1)] = LOCAL
    name: Name | None = None
    python: str | None = None
    env: dict[str, str | int] = {}
    meter: str | None = None
    power_log: str | None = None
    power_offset: float | None = None
    power_interval: Positive | None = None
    power_scope: str | None = None
    power_total: str | None = None
    power_unit: str | None = None
    power_time_column: str | None = None
    power_time_unit: str | None = None
    power_channel_column: str | None = None


class RoundTable(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    split: str | None = None
    dataset: str | None = None
    uploads: str | None = None
    earlier: str | None = field(default=None, name="from")
    deadline: Annotated[datetime, Meta(tz=True)] | None = None
    quota: Annotated[int, Meta(ge=1)] | None = None
    counts: Literal["best", "last"] = "best"
    publish: bool = True
    public_data: bool | None = None

    def __post_init__(self) -> None:
        if (self.uploads is None) == (self.earlier is None):
            raise ValueError(
                "Give either `uploads` (a folder with a subfolder for each team) or `from` (an earlier round)"
            )
        if self.earlier and (self.deadline or self.quota):
            raise ValueError("A round with `from` takes no uploads, and so has no `deadline` or `quota`")

    @property
    def terms(self) -> str:
        if self.earlier:
            return "Each team enters with the upload that counted in an earlier round, which is run again."
        quota = f" A team has {counted(self.quota, 'upload')}." if self.quota else ""
        deadline = f" The deadline is {self.deadline.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC." if self.deadline else ""
        return f"Each team's {self.counts} upload counts.{quota}{deadline}"


class Decision(Struct, frozen=True, forbid_unknown_fields=True):
    team: Name
    action: Literal["disqualify", "rerun"]
    reason: Annotated[str, Meta(min_length=1, max_length=1000)]
    round: str | None = None
    """None stands for every round."""
    upload: str | None = None
    """None stands for all of the team's."""


class ContestFile(Struct, frozen=True, forbid_unknown_fields=True):
    rules: str
    dataset: str
    submission: list[SubmissionTable] = []
    round: list[RoundTable] = []
    decision: list[Decision] = []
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
    env: dict[str, str | int] = {}
    meter: str = "auto"
    isolation: Literal["bubblewrap", "none"] = "bubblewrap"
    wheels: str | None = None
    timeout: Timeout | None = None
    memory_limit: Mebibytes | None = None
    repeats: Repeats | None = None
    warm_up: WarmUp | None = None
    cool_down: Wait | None = None
    idle: Wait | None = None
    expose: list[str] = []


@dataclass(frozen=True)
class Pool:
    """Boards of one kind, whose runs rank together. Without a cluster, the first that works is used."""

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
    """Those that the file names. A season enters them in every round."""
    pools: tuple[Pool, ...]
    warnings: tuple[str, ...]

    @property
    def wheels(self) -> Path | None:
        beside = self.folder / USUAL_WHEELS
        return from_file(self.folder, self.file.wheels) if self.file.wheels else beside if beside.is_dir() else None

    @property
    def accuracy_floor(self) -> float | None:
        return self.rules.accuracy_floor if self.file.accuracy_floor is None else self.file.accuracy_floor

    def dataset_of(self, round: RoundTable | None) -> Path:
        return from_file(self.folder, round.dataset) if round and round.dataset else self.dataset

    def read_options(self, round: RoundTable | None) -> ReadOptions:
        file, split = self.file, (round.split if round else None) or self.file.split
        names, images, videos = (
            name and from_file(self.folder, name) for name in (file.class_names, file.images, file.videos)
        )
        return ReadOptions.of(split, file.truth_format, None, names, None, images, file.image_size, videos)


def read_contest(path: Path, out: Path, dataset: Path | None = None) -> Contest:
    (file, faults), folder = sound_part(path, ContestFile), path.parent
    entrants: list[Entrant] = []
    pools: list[Pool] = []
    warnings: list[str] = []
    try:
        if file is None:
            raise InputError(*faults)
        with Problems() as problems:
            problems.add(*faults, *_faults_of_season(file, folder, whole=not faults))
            dataset = dataset or from_file(folder, file.dataset)
            used = [from_file(folder, round.dataset) if round.dataset else dataset for round in file.round] or [dataset]
            problems.add(*(f"{place}: no such file or folder" for place in dict.fromkeys(used) if not place.exists()))
            own = {os.path.realpath(place) for place in (path, out, dataset)}
            with problems.noting():
                rules = choose_rules(
                    file.rules, file.iou, file.formula, file.lowest_wins, file.batch_frames, file.decoding_timed
                )
                requirements = parse_requirements(file.require, rules)
                check_field(rules, file.mean_energy, has_baseline=file.baseline is not None)
            for table in file.submission:
                with problems.noting():
                    entrants += entrants_of(table, folder, own, warnings)
            for target in [file.target] if isinstance(file.target, str) else file.target:
                with problems.noting():
                    pools.append(_pool(_TargetTable(target) if isinstance(target, str) else target, file, folder))
            if len({pool.name for pool in pools}) < len(pools):
                problems.add("two targets have the same name; give each its own")
    except InputError as error:
        raise InputError(*(f"{path}: {problem}" for problem in error.problems)) from None
    return Contest(file, rules, requirements, folder, dataset, without_repeats(entrants), tuple(pools), tuple(warnings))


def inboxes_of(file: ContestFile, folder: Path) -> list[Path]:
    return [from_file(folder, round.uploads) for round in file.round if round.uploads]


def _faults_of_season(file: ContestFile, folder: Path, whole: bool) -> Iterator[str]:
    """Unless the file was read `whole`, what it seems to lack may be among its other faults."""
    names = [round.name for round in file.round]
    if whole and not names and not file.submission:
        yield "nobody is entered; add a [[submission]] or a [[round]]"
    if len({folder_name(name) for name in names}) < len(names):
        yield "two rounds have the same name, or one that differs only in case or punctuation"
    for at, round in enumerate(file.round):
        if whole and round.earlier and round.earlier not in names[:at]:
            yield f"[[round]] {at + 1}: `from` names no earlier round{did_you_mean(round.earlier, names[:at])}"
    for number, decision in enumerate(file.decision, start=1):
        if whole and decision.round is not None and decision.round not in names:
            yield f"[[decision]] {number}: there is no round {decision.round!r}{did_you_mean(decision.round, names)}"
        if decision.action == "rerun" and decision.round is None and len(names) > 1:
            yield f"[[decision]] {number}: say which `round` to rerun"
    if file.wheels and not from_file(folder, file.wheels).is_dir():
        yield f"`wheels`: there is no folder {file.wheels}"


def _meter(table: _TargetTable, file: ContestFile) -> str:
    """A log is read only afterwards, so its runs are paced for its meter."""
    meter = table.meter or file.meter
    if meter == "auto" and table.power_log:
        return f"external,interval={min(max(table.power_interval or 1, 0.001), 10):f}"
    return meter


def _pool(table: _TargetTable, file: ContestFile, folder: Path) -> Pool:
    addresses = [table.address] if isinstance(table.address, str) else table.address
    label = table.name or public_name(Target(addresses[0]).host)
    limits, pauses = (file.timeout, file.memory_limit), (file.cool_down, file.idle)
    settings = RunSettings.of(
        _meter(table, file), file.isolation, *limits, file.repeats, file.warm_up, *pauses, file.expose
    )
    log = table.power_log and PowerLog(
        from_file(folder, table.power_log),
        table.power_offset,
        table.power_interval,
        table.power_scope,
        table.power_total,
        table.power_unit,
        table.power_time_column,
        table.power_time_unit,
        table.power_channel_column,
    )
    targets = (Target.of(address, table.python or file.python, file.env | table.env) for address in addresses)
    return Pool(tuple(replace(one, label=label, folder=folder.absolute()) for one in targets), settings, log or None)
