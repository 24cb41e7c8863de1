"""Accuracy, speed and energy of vision models on low-power devices, measured in one run and ranked.

The verbs are those of the command line; docs/api.md describes them. Each loads when first used, so that scoring does
not pay for plotting or running.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wattmark.core.errors import InputError, SetupError, WattmarkError
from wattmark.core.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from wattmark.contests.checking import check
    from wattmark.contests.contest import contest
    from wattmark.contests.demo import demo
    from wattmark.contests.doctor import doctor
    from wattmark.contests.entries import PowerLog
    from wattmark.contests.packing import pack
    from wattmark.contests.ranking import rank
    from wattmark.contests.reporting import report
    from wattmark.contests.running import run
    from wattmark.contests.scoring import score
    from wattmark.contests.verify.checking import verify
    from wattmark.core.leaderboard import Entry, Leaderboard
    from wattmark.harness.record import open_record

_HOMES = {
    "Entry": "core.leaderboard",
    "Leaderboard": "core.leaderboard",
    "PowerLog": "contests.entries",
    "check": "contests.checking",
    "contest": "contests.contest",
    "demo": "contests.demo",
    "doctor": "contests.doctor",
    "open_record": "harness.record",
    "pack": "contests.packing",
    "rank": "contests.ranking",
    "report": "contests.reporting",
    "run": "contests.running",
    "score": "contests.scoring",
    "verify": "contests.verify.checking",
}

__all__ = [
    "Entry",
    "InputError",
    "Leaderboard",
    "PowerLog",
    "SetupError",
    "WattmarkError",
    "__version__",
    "check",
    "contest",
    "demo",
    "doctor",
    "open_record",
    "pack",
    "rank",
    "report",
    "run",
    "score",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wattmark' has no attribute {name!r}")
    return getattr(import_module(f"wattmark.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
