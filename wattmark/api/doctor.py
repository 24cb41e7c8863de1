"""The verb `doctor`: what a target offers."""

from contextlib import closing
from typing import Any

import msgspec

from wattmark.harness.targets import LOCAL, Connection, Target


def doctor(target: str = LOCAL, *, python: str | None = None) -> dict[str, Any]:
    """The target's `machine`, `isolation`, `meters` and `runtimes`, and the meter that `auto` picks."""
    with closing(Connection(Target(target, python))) as connection:
        found = msgspec.to_builtins(connection.survey())
    best = next(meter["name"] for meter in found["meters"] if meter["available"])
    return {"target": connection.target.name, **found, "auto": best}
