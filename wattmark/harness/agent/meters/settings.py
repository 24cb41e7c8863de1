"""What `--meter` says: `NAME[,setting=value]...[:PROGRAM]`."""

import re
from typing import Dict, NamedTuple, Optional, Sequence, Tuple

from .meter import MeterUnavailableError

SHORTEST_INTERVAL_S = 0.001
LONGEST_INTERVAL_S = 10.0


class Settings(NamedTuple):
    scope: Optional[str] = None
    total: Tuple[str, ...] = ()
    interval_s: Optional[float] = None
    gpu: Optional[str] = None
    program: str = ""
    rails_edition: Optional[str] = None


def meter_name(spec: str) -> str:
    return re.split("[,:]", spec)[0].strip().lower()


def parse_settings(spec: str, accepted: Sequence[str], rails_edition: Optional[str]) -> Settings:
    """`accepted` names the settings that this meter takes, with `program` for the text after the colon."""
    name = meter_name(spec)
    head, colon, program = spec.partition(":")
    if colon and "program" not in accepted:
        raise MeterUnavailableError(f"{name} takes nothing after a colon; write settings as {name},interval=0.1")
    keys = [key for key in accepted if key != "program"]
    given: Dict[str, str] = {}
    for item in head.split(",")[1:]:
        key, _, value = (part.strip() for part in item.partition("="))
        if key not in keys or key in given or not value:
            offer = "each of {} once, as name=value".format(", ".join(keys)) if keys else "no settings"
            raise MeterUnavailableError(f"cannot use the setting {item!r}: {name} takes {offer}")
        given[key] = value
    return Settings(
        scope=given["scope"].lower() if "scope" in given else None,
        total=rail_names(given.get("total", "")),
        interval_s=_interval_s(given["interval"]) if "interval" in given else None,
        gpu=given.get("gpu"),
        program=program,
        rails_edition=rails_edition,
    )


def rail_names(total: str) -> Tuple[str, ...]:
    """The names in `A+B+C`, each once."""
    return tuple(dict.fromkeys(name.strip() for name in total.split("+") if name.strip()))


def _interval_s(text: str) -> float:
    if re.fullmatch(r"[0-9]*\.?[0-9]+", text) and SHORTEST_INTERVAL_S <= float(text) <= LONGEST_INTERVAL_S:
        return float(text)
    raise MeterUnavailableError(
        f"interval={text} is not a number of seconds from {SHORTEST_INTERVAL_S:g} to {LONGEST_INTERVAL_S:g}"
    )
