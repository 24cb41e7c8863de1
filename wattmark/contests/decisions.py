"""The organiser's decisions: whom each is about, and what it does."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from wattmark.contests.contest_file import Decision
from wattmark.contests.entrants import Entrant
from wattmark.core.errors import did_you_mean
from wattmark.core.leaderboard import Entry

_DISQUALIFIED = "disqualified: "


def concerns(decision: Decision, entrant: Entrant, name: str) -> bool:
    upload = entrant.upload.name if entrant.upload else None
    named = decision.team.casefold() in (name.casefold(), entrant.fallback_name.casefold())
    return named and decision.upload in (None, upload)


def about_nobody(decisions: Sequence[Decision], named: Sequence[tuple[Entrant, str]]) -> Iterator[str]:
    """The faults. A misspelt name would leave a team ranked that the organiser takes to be out."""
    names = {name for _, name in named}
    for number, decision in enumerate(decisions, start=1):
        if not any(concerns(decision, entrant, name) for entrant, name in named):
            what = f"upload {decision.upload!r} of" if decision.team in names else "team"
            hint = did_you_mean(decision.team, names - {decision.team})
            yield f"[[decision]] {number}: there is no {what} {decision.team!r}{hint}"


def disqualification(decisions: Iterable[Decision]) -> str | None:
    """In the words of the board."""
    return next((_DISQUALIFIED + one.reason for one in decisions if one.action == "disqualify"), None)


def is_disqualified(entry: Entry) -> bool:
    return (entry.barred or "").startswith(_DISQUALIFIED)


def reruns_by_key(decisions: Sequence[Decision]) -> dict[str, Decision]:
    """Rewording a reason does not change its key."""
    reruns: dict[str, Decision] = {}
    for decision in (one for one in decisions if one.action == "rerun"):
        keys = (f"{decision.team.casefold()}/{decision.upload or ''}/{number}" for number in count(1))
        reruns[next(key for key in keys if key not in reruns)] = decision
    return reruns
