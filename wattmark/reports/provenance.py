"""Where a figure came from, in words, and without the user names and paths that a target or meter was given by."""

import re
from collections.abc import Iterable

from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Kind, Provenance

_SSH_USER = re.compile(r"[^\s/:(,]+@")
_FOLDERS = re.compile(r"""(?<![^\s"'(])(?:/|[A-Z]:\\)(?:[^\s/\\]+[/\\])+""")
_MEANINGS: dict[Kind, str] = {
    "measured": "Time and energy are measured",
    "estimated": "Time is measured; energy is only estimated, from CPU time",
    "self-reported": "Time and energy are self-reported, not measured here",
    "published": "Figures are published ones, not measured here",
}


def without_user(target: str) -> str:
    """`ssh://board` for `ssh://user@board`, in a target or in a group's name."""
    return _SSH_USER.sub("", target)


def without_folders(message: str) -> str:
    """`a.xml: is empty` for `/home/ann/a.xml: is empty`, so that a page is the same wherever its files lay."""
    return _FOLDERS.sub("", message)


def meter_name(meter: Provenance) -> str:
    """`command` for `command:/path/to/program`."""
    return meter.name.partition(":")[0]


def source(meter: Provenance | None) -> str:
    """`measured (board)`, `estimated`."""
    if meter is None:
        return ""
    return f"{meter.kind} ({meter.scope})" if meter.scope else meter.kind


def meter_words(meter: Provenance) -> str:
    return f"{meter_name(meter)} ({', '.join(filter(None, (meter.kind, meter.scope)))})"


def source_note(meter: Provenance) -> str:
    return _MEANINGS[meter.kind] + (f" (scope: {meter.scope})." if meter.scope else ".")


def meters_of(entries: Iterable[Entry]) -> list[Provenance]:
    """One meter for each kind and scope among the entries that have figures."""
    return list({source(entry.meter): entry.meter for entry in entries if entry.meter and entry.metrics}.values())
