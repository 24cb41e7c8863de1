"""`doctor`: what a target offers."""

from typing import Any

import msgspec

from wattmark.harness.run import survey
from wattmark.harness.targets import LOCAL, Target


def doctor(target: str = LOCAL, *, python: str | None = None) -> dict[str, Any]:
    """The target's `machine`, `isolation`, `meters` and `runtimes`, and the meter that `auto` picks."""
    where = Target(target, python)
    found = msgspec.to_builtins(survey(where))
    best = next(meter["name"] for meter in found["meters"] if meter["available"])
    return {"target": where.name, **found, "auto": best}
