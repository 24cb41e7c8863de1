"""The table of meters, and the choice among them."""

from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from .command import CommandMeter
from .estimate import EstimateMeter
from .meter import Meter, MeterUnavailableError
from .settings import Settings, meter_name, parse_settings


class Row(NamedTuple):
    build: Callable[[Settings], Meter]
    settings: Tuple[str, ...]


METERS = {
    "estimate": Row(EstimateMeter, ()),
    "command": Row(CommandMeter, ("scope", "interval", "program")),
}


def choose_meter(spec: str, rails_edition: Optional[str]) -> Meter:
    """The meter that `spec` names, probed but not started. Raises MeterUnavailableError."""
    name = meter_name(spec)
    if name == "auto":
        return EstimateMeter(parse_settings(spec, (), rails_edition))
    if name not in METERS:
        raise MeterUnavailableError("no meter is named {!r}; choose auto, {}".format(name, ", ".join(METERS)))
    return METERS[name].build(parse_settings(spec, METERS[name].settings, rails_edition))


def survey_meters() -> List[Dict[str, Any]]:
    """Each meter's `name`, whether it is `available`, and a `detail`: what it measures, or why it cannot."""
    return [{"name": "estimate", "available": True, "detail": "estimated from CPU time"}]
