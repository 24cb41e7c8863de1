"""The facts of a run, as `record.json` stores them and reports show them."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import astuple

from wattmark.core.columns import Floats, Indices

Status = Literal["ok", "crashed", "timeout", "out_of_memory", "invalid", "harness_error"]
Kind = Literal["measured", "estimated", "self-reported", "published"]
Isolation = Literal["bubblewrap", "none"]

_Word = Annotated[str, msgspec.Meta(pattern=r"^[\w.:-]{1,40}\Z")]
_Positive = Annotated[float, msgspec.Meta(gt=0)]
# Earlier records do not say whether decoding was timed. Their rules alone decided that, and these ones did time it.
_ONCE_TIMED_DECODING = ("dac-sdc-2018", "dac-sdc-2019", "dac-sdc-2020", "dac-sdc-2021")


class Provenance(msgspec.Struct, frozen=True):
    """Where a figure for energy, and the time beside it, came from."""

    name: str
    kind: Kind
    scope: str | None = None
    """What the meter covers: `wall`, `board`, `module`, `gpu`, `cpu` and so on."""
    old_method: bool = False
    """From a record of format 1, whose time and energy hold some of the harness's, and so compare with no others."""

    @property
    def footing(self) -> tuple[str, ...]:
        """What must be the same for two figures to be ranked together."""
        return tuple(filter(None, (self.kind, self.scope, "method of 0.1.0" if self.old_method else None)))


class MeterFacts(msgspec.Struct, frozen=True):
    provenance: Provenance
    rails: tuple[str, ...]
    """Everything sampled. A name that ends in `_j` is a counter of joules; any other is in watts."""
    total: tuple[str, ...]
    """The rails whose sum is the figure."""
    interval_s: float | None = None
    """How often a sample is due, where that is known."""
    min_run_s: float = 0.0
    """The shortest run that the sensor can resolve."""
    frozen_after_s: float | None = None
    """How long a live sensor can give the very same reading; None where a constant reading is no sign of a fault."""


class Conditions(msgspec.Struct, frozen=True):
    """The state of the target at one moment."""

    temperature_c: float | None = None
    power_mode: str | None = None
    settings: dict[str, str] = {}
    """Governors, clock limits and sensor intervals: what must be the same after a run as before it."""
    throttle_count: int | None = None


class Machine(msgspec.Struct, frozen=True):
    hostname: str
    system: str
    architecture: str
    cpu: str | None
    cores: int
    memory_bytes: int
    board: str | None
    python: str


def public_name(host: str) -> str:
    """A plain host's name. An address that could be reached from outside is cut short, and told apart by a hash."""
    if re.fullmatch(r"[\w-]+", host):
        return host
    start = re.match(r"[^\W\d][\w-]*", host)
    return f"{start[0] if start else 'board'}-{hashlib.sha256(host.encode()).hexdigest()[:4]}"


class Identity(msgspec.Struct, frozen=True):
    name: str
    sha256: str


class Failure(msgspec.Struct, frozen=True):
    reason: str
    """In the harness's own words, so safe to publish."""
    detail: str | None = None
    """In the submission's words, which could carry hidden data."""


class Load(msgspec.Struct, frozen=True):
    """What the target's cores did while the scored calls went on."""

    seconds: float = 0.0
    others_cpu_s: float = 0.0
    """Of other programs, and of other machines that share the processor."""
    idle_cpu_s: float = 0.0

    def __add__(self, other: "Load") -> "Load":
        return Load(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class Session(msgspec.Struct, frozen=True):
    """One unbroken stretch of a run. A run that was resumed has several, on one time base."""

    started_at: float
    """The host's Unix time at `start_s`, by which an external meter's log is aligned."""
    start_s: float
    idle_power_w: float | None = None
    before: Conditions = Conditions()
    after: Conditions | None = None
    meter_fault: str | None = None
    round_trip_s: float = 0.0
    """Of a line between two of the harness's own processes: about what handing a frame over adds to a call."""
    load: Load = Load()


class Library(msgspec.Struct, frozen=True):
    """As the submission's process reports it, before it has seen a frame of the dataset."""

    name: _Word
    provider: _Word | None = None
    threads: Annotated[int, msgspec.Meta(ge=1, le=100_000)] | None = None


class Runtime(msgspec.Struct, frozen=True):
    """What really ran a submission."""

    libraries: tuple[Library, ...] = ()
    threads: int = 0
    """The most that its processes had at once."""
    devices: dict[str, bool] = {}
    """Each that it had open, and whether that is part of the processor."""
    environment: dict[str, str] = {}
    all_cpu_counted: bool = True

    @property
    def ran_on(self) -> str:
        providers = (f"{library.provider} ({library.name})" for library in self.libraries if library.provider)
        return ", ".join(dict.fromkeys(providers) or sorted(self.devices))


class Stretch(msgspec.Struct, frozen=True):
    """Whole laps of a steady pass, back to back."""

    start_s: float
    end_s: float
    timed_s: _Positive
    cpu_seconds: float
    laps: Annotated[int, msgspec.Meta(ge=1, le=10**9)]

    def __post_init__(self) -> None:
        if not self.timed_s <= (self.end_s - self.start_s) * 1.001:
            raise ValueError("a stretch is timed for longer than it lasts")


class Phase(msgspec.Struct, frozen=True, omit_defaults=True):
    """What went on besides the scored calls. At any other time the harness was at work."""

    kind: Literal["load", "rest", "steady"]
    repetition: int
    start_s: float
    end_s: float
    stretches: tuple[Stretch, ...] = ()
    copies: int = 1
    """How many times each frame was put in place: more than once, to learn what that draws."""
    calls: int = 0
    frames: int = 0
    scored_s: float = 0.0
    scored_cpu_seconds: float = 0.0
    """The last four are of one lap of a steady pass, which repeats the repetition's first calls."""

    def __post_init__(self) -> None:
        lap_is_known = self.stretches and 0 < self.frames < 1e9 and self.scored_s > 0
        if not (lap_is_known if self.kind == "steady" else not self.stretches):
            raise ValueError("a steady pass, and nothing else, has stretches and a lap")


class RunFacts(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    wattmark: str
    rules: str
    task: str
    status: Status
    failure: Failure | None = None
    submission: Identity
    dataset: Identity
    """The hash covers the frames and the truth."""
    frames_sha256: str = ""
    """Of the frames alone: corrected labels call for scoring again, not for running again."""
    split: str | None = None
    frames: int
    """In one repetition."""
    repetitions: int = 1
    target: str
    board: str | None = None
    """Which one it was, where the target is a pool of like boards."""
    machine: Machine
    isolation: Isolation
    meter: MeterFacts
    settings: dict[str, float | int | str | bool | None]
    """Limits, warm-up, repeats, what is timed and the like, as they were asked for."""
    order_seed: int
    batch_frames: int
    """The largest batch that was used."""
    peak_memory_bytes: int
    cpu_seconds: float
    """Of the submission's whole process tree, set-up included."""
    model: dict[Literal["parameters", "macs"], int] = {}
    """As the manifest states them."""
    runtime: Runtime = Runtime()
    sessions: tuple[Session, ...]
    warnings: tuple[str, ...] = ()
    files: dict[str, str] = {}
    """The SHA-256 of each file beside `record.json`."""

    @property
    def decoding_timed(self) -> bool:
        return bool(self.settings.get("decoding_timed", self.rules.startswith(_ONCE_TIMED_DECODING)))


@dataclass(frozen=True)
class Calls:
    """The timed windows, one row a call, in time order."""

    start_s: Floats
    end_s: Floats
    frames: Indices
    repetition: Indices

    @property
    def seconds(self) -> Floats:
        return self.end_s - self.start_s

    def of_repetition(self, repetition: int | None) -> "Calls":
        """None stands for all of them."""
        rows = slice(None) if repetition is None else self.repetition == repetition
        return Calls(self.start_s[rows], self.end_s[rows], self.frames[rows], self.repetition[rows])


@dataclass(frozen=True)
class Trace:
    """Raw samples on the calls' time base. NaN marks a rail that could not be read."""

    time_s: Floats
    rails: Mapping[str, Floats]


@dataclass(frozen=True)
class PowerLog:
    """An external meter's log, which takes the place of a record's own trace."""

    path: Path
    offset_s: float | None = None
    interval_s: float | None = None
    scope: str | None = None
    total: str | None = None
    """The rails, columns or channels to add up, as `A+B`, where they are not a known board's."""
    unit: str | None = None
    time_column: str | None = None
    time_unit: str | None = None
    channel_column: str | None = None
    """The column that says which channel a row is about, or `none` where all the rows are one meter's."""


@dataclass(frozen=True)
class RunView:
    """A record, as reports need it."""

    facts: RunFacts
    calls: Calls
    power_time_s: Floats
    power_w: Floats
    """The total, in watts whatever the sensor counts in."""
    log: str
