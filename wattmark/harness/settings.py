"""How a run is to be made, and the limits that every submission is held to."""

from typing import Annotated, Any, Literal, Self

import msgspec

from wattmark.core.errors import InputError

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
DETECTIONS_LIMIT = 10_000
TRACKER_REPETITIONS = 3

Wait = Annotated[float, msgspec.Meta(ge=0, le=86_400)]


class RunSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    meter: str = "auto"
    isolation: Literal["auto", "bubblewrap", "none"] = "auto"
    """`auto` isolates wherever it can; `bubblewrap` refuses to run without."""
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=1e9)] | None = None
    """For one repetition: set-up and all calls. It takes the place of the limits on each."""
    memory_limit_mib: Annotated[int, msgspec.Meta(gt=0)] | None = None
    repeats: Annotated[int, msgspec.Meta(ge=1, le=100)] | None = None
    warm_up: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 1
    cool_down_s: Wait = 0.0
    idle_s: Wait = 1.0
    expose: tuple[str, ...] = ()
    """Further paths or devices on the target that an isolated submission may see."""

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """Checked, with None standing for the default."""
        try:
            return msgspec.convert({key: value for key, value in settings.items() if value is not None}, cls)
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

    def recorded(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self) | {"expose": " ".join(self.expose)}
