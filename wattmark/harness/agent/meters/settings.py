"""What `--meter` says: `NAME[,setting=value]...[:PROGRAM]`."""

import re
from typing import Dict, NamedTuple, Optional, Sequence, Tuple

from .meter import MeterUnavailableError

RANGES_S = {"interval": (0.001, 10.0), "frozen": (0.1, 86400.0)}


class Settings(NamedTuple):
    scope: Optional[str] = None
    total: Tuple[str, ...] = ()
    interval_s: Optional[float] = None
    frozen_after_s: Optional[float] = None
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
        interval_s=_seconds(given, "interval"),
        frozen_after_s=_seconds(given, "frozen"),
        gpu=given.get("gpu"),
        program=program,
        rails_edition=rails_edition,
    )


def rail_names(total: str) -> Tuple[str, ...]:
    """The names in `A+B+C`, each once."""
    return tuple(dict.fromkeys(name.strip() for name in total.split("+") if name.strip()))


def _seconds(given: Dict[str, str], key: str) -> Optional[float]:
    if key not in given:
        return None
    text, (least_s, most_s) = given[key], RANGES_S[key]
    if re.fullmatch(r"[0-9]*\.?[0-9]+", text) and least_s <= float(text) <= most_s:
        return float(text)
    raise MeterUnavailableError(f"{key}={text} is not a number of seconds from {least_s:g} to {most_s:g}")
