"""Where a figure came from, in words, and without the paths that a meter was given by."""

import re
from collections.abc import Iterable, Sequence

from wattmark.core.errors import listed
from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Kind, Provenance

_FOLDERS = re.compile(r"""(?<![^\s"'(])(?:/|[A-Z]:\\)(?:[^\s/\\]+[/\\])+""")
_MEANINGS: dict[Kind, str] = {
    "measured": "Time and energy are measured",
    "estimated": "Time is measured; energy is only estimated, from CPU time",
    "self-reported": "Time and energy are self-reported, not measured here",
    "published": "Figures are published ones, not measured here",
}
_SCOPES = {
    "cpu": "the processor alone",
    "gpu": "the graphics card alone",
    "cpu+gpu": "the processor and the graphics card",
    "module": "the computing module, without the board that carries it",
    "board": "the whole board",
    "core-rails": "only the supplies of the chip's cores",
    "pmic": "what the board's power chip supplies",
    "platform": "the whole platform, as the processor reports it",
    "wall": "all that is drawn from the socket",
}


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
    kind, *details = meter.footing
    return f"{kind} ({', '.join(details)})" if details else kind


def meter_words(meter: Provenance) -> str:
    return f"{meter_name(meter)} ({', '.join(meter.footing)})"


def source_note(meter: Provenance) -> str:
    note = _MEANINGS[meter.kind] + (f" (scope: {meter.scope})." if meter.scope else ".")
    return f"{note} The method of 0.1.0 counted some of the harness's work in both." if meter.old_method else note


def energy_meaning(meter: Provenance) -> str:
    """For a reader who has not met kinds and scopes."""
    covered = _SCOPES.get(meter.scope or "", meter.scope and f"what the organiser calls {meter.scope}")
    return f"{_MEANINGS[meter.kind]}." + (f" Energy and power cover {covered}." if covered else "")


def ran_on_notes(entries: Sequence[Entry]) -> list[str]:
    """A sentence for each provider or device, which names its entries unless it is that of them all."""
    names: dict[str, list[str]] = {}
    for entry in entries:
        names.setdefault(entry.ran_on, []).append(entry.name)
    if len(names) == 1:
        return [f"Ran on {place}." for place in names if place]
    return [f"Ran on {place}: {listed(theirs, 10)}." for place, theirs in names.items() if place]


def meters_of(entries: Iterable[Entry]) -> list[Provenance]:
    """One meter for each kind and scope among the entries that have figures."""
    return list({source(entry.meter): entry.meter for entry in entries if entry.meter and entry.metrics}.values())
