"""Accuracy, speed and energy of vision models on low-power devices, measured in one run and ranked.

The verbs are those of the command line; docs/api.md describes them. Each loads when first used, so that scoring does
not pay for plotting or running.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wattmark.core.errors import InputError, SetupError, WattmarkError, with_checked_keywords
from wattmark.core.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from wattmark.api.comparing import compare
    from wattmark.api.contests import contest, plan_contest
    from wattmark.api.demo import demo
    from wattmark.api.doctor import doctor
    from wattmark.api.packing import pack
    from wattmark.api.profiling import profile
    from wattmark.api.reporting import report
    from wattmark.api.running import check, export_submission, run
    from wattmark.api.scorer import Scorer
    from wattmark.api.scoring import open_record, rank, score
    from wattmark.api.searching import search
    from wattmark.api.sweeping import sweep
    from wattmark.api.verify.checking import verify
    from wattmark.core.leaderboard import Entry, Leaderboard
    from wattmark.core.runs import PowerLog
    from wattmark.core.season import Season

_HOMES = {
    "Entry": "core.leaderboard",
    "Leaderboard": "core.leaderboard",
    "PowerLog": "core.runs",
    "Scorer": "api.scorer",
    "Season": "core.season",
    "check": "api.running",
    "compare": "api.comparing",
    "contest": "api.contests",
    "demo": "api.demo",
    "doctor": "api.doctor",
    "export_submission": "api.running",
    "open_record": "api.scoring",
    "pack": "api.packing",
    "plan_contest": "api.contests",
    "profile": "api.profiling",
    "rank": "api.scoring",
    "report": "api.reporting",
    "run": "api.running",
    "score": "api.scoring",
    "search": "api.searching",
    "sweep": "api.sweeping",
    "verify": "api.verify.checking",
}
__all__ = [
    "Entry", "InputError", "Leaderboard", "PowerLog", "Scorer", "Season", "SetupError", "WattmarkError", "__version__",
    "check", "compare", "contest", "demo", "doctor", "export_submission", "open_record", "pack", "plan_contest",
    "profile", "rank", "report", "run", "score", "search", "sweep", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wattmark' has no attribute {name!r}")
    found = getattr(import_module(f"wattmark.{_HOMES[name]}"), name)
    return globals().setdefault(name, found if isinstance(found, type) else with_checked_keywords(found))


def __dir__() -> list[str]:
    return __all__
