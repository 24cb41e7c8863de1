"""Everything that decides one run: its settings, the limits that a submission is held to, and the job."""

import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec

from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions, Rules, Timing
from wattmark.core.runs import Identity
from wattmark.harness.agent.environment import bearing_on_speed, host_variables
from wattmark.harness.frames import Frames
from wattmark.harness.targets import Target
from wattmark.submissions.loading import Submission
from wattmark.submissions.manifest import PackedFile

METHOD = 2
"""Of measuring. A run by an earlier one ranks apart, and so is made again."""
SETUP_LIMIT_S = 300
CALL_LIMIT_S = 60
"""For one call, plus FRAME_LIMIT_S for each of its frames."""
FRAME_LIMIT_S = 2
MEMORY_LIMIT_BYTES = 8 << 30
MEMORY_LIMIT_SHARE = 0.9
OUTPUT_LIMIT_BYTES = 1 << 30
REPLY_LIMIT_BYTES = 64 << 20
SCRATCH_LIMIT_BYTES = 4 << 30
PROCESS_LIMIT = 256

Timeout = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Mebibytes = Annotated[int, msgspec.Meta(gt=0)]
Repeats = Annotated[int, msgspec.Meta(ge=1, le=100)]
WarmUp = Annotated[int, msgspec.Meta(ge=0, le=100_000)]
Wait = Annotated[float, msgspec.Meta(ge=0, le=86_400)]


class RunSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    meter: str = "auto"
    isolation: Literal["auto", "bubblewrap", "none"] = "auto"
    """`auto` isolates wherever it can; `bubblewrap` refuses to run without."""
    timeout_s: Timeout | None = None
    """For one repetition: set-up and all calls. It takes the place of the limits on each."""
    memory_limit_mib: Mebibytes | None = None
    repeats: Repeats | None = None
    warm_up: WarmUp = 1
    cool_down_s: Wait = 0.0
    idle_s: Wait = 1.0
    expose: tuple[str, ...] = ()
    """Further paths or devices on the target that an isolated submission may see."""

    @classmethod
    def of(cls, *values: object) -> Self:
        """Checked, from values in the order of the fields. None stands for the default."""
        settings = zip(cls.__struct_fields__, values, strict=True)
        try:
            return msgspec.convert({key: value for key, value in settings if value is not None}, cls)
        except msgspec.ValidationError as error:
            raise InputError(f"a run setting is wrong: {error}") from None

    def limits(self, target_memory_bytes: int) -> dict[str, float | None]:
        memory_bytes = min(MEMORY_LIMIT_BYTES, int(MEMORY_LIMIT_SHARE * target_memory_bytes))
        return {
            "total_s": self.timeout_s,
            "setup_s": self.timeout_s or SETUP_LIMIT_S,
            "call_s": self.timeout_s or CALL_LIMIT_S,
            "frame_s": FRAME_LIMIT_S,
            "memory_bytes": self.memory_limit_mib << 20 if self.memory_limit_mib else memory_bytes,
            "output_bytes": OUTPUT_LIMIT_BYTES,
            "reply_bytes": REPLY_LIMIT_BYTES,
            "scratch_bytes": SCRATCH_LIMIT_BYTES,
            "processes": PROCESS_LIMIT,
        }


@dataclass(frozen=True)
class Job:
    rules: Rules
    frames: Frames
    dataset: Identity
    submission: Submission
    target: Target
    settings: RunSettings
    reading: ReadOptions = field(default_factory=ReadOptions)
    """Which part of the dataset the frames are."""
    hidden: tuple[Path, ...] = ()
    """What the submission must not see even where it lies inside a folder that the sandbox shows."""
    variables: dict[str, str] = field(default_factory=host_variables)
    """Thread counts and the like, from where the job was made, whichever machine or worker runs it."""
    wheels: tuple[PackedFile, ...] = ()
    """Those of the organiser's that the submission's requirements could need."""
    board: str | None = None
    """Its name, where the target is a pool."""
    auto_meter: str = "auto"
    """What the meter `auto` stands for, once a contest has used one."""

    @property
    def split(self) -> str | None:
        return self.reading.split

    def __post_init__(self) -> None:
        manifest, rules = self.submission.manifest, self.rules
        if manifest.task != rules.task.name:
            raise InputError(
                f'{manifest.name} has task = "{manifest.task}", and {rules.name} needs "{rules.task.name}"'
            )

    def recorded_settings(self) -> dict[str, Any]:
        settings = msgspec.structs.asdict(self.settings) | {"expose": " ".join(self.settings.expose)}
        part = {key: value for key in ("limit", "unlabelled") if (value := getattr(self.reading, key))}
        untrained = {"untrained": True} if self.submission.manifest.untrained else {}
        return settings | vars(self.rules.timing) | part | untrained

    def record_name(self, *whose: str) -> str:
        """The submission's name, and a hash of all that decides the run. The truth and the formula do not.

        A setting at its default stays out of the hash, so that a later version's new option reruns nothing.
        """
        identity, target = self.submission.identity, self.target
        defaults = replace(self, settings=RunSettings(), rules=replace(self.rules, timing=Timing())).recorded_settings()
        settings = {key: value for key, value in self.recorded_settings().items() if value != defaults[key]}
        if self.settings.repeats == self.rules.task.repetitions == 1:
            del settings["repeats"]
        variables = bearing_on_speed(os.environ) if target.is_local else self.variables
        where = (target.name, target.python, variables, *target.env)
        files = (self.frames.sha256, identity.sha256, *(wheel.sha256 for wheel in self.wheels))
        deciding = (METHOD, self.rules.name, files, where, sorted(settings.items()), whose)
        words = re.findall("[a-z0-9]+", (" ".join(whose) or identity.name).lower()[:40])
        return "-".join([*words, hashlib.sha256(repr(deciding).encode()).hexdigest()[:12]])
