"""A contest of several rounds, and what became of each upload."""

from dataclasses import dataclass
from datetime import datetime

from wattmark.core.leaderboard import Entry, Leaderboard, Row


@dataclass(frozen=True)
class Outcome:
    team: str
    upload: str
    time: datetime | None = None
    sha256: str | None = None
    refused: str | None = None
    """Why it was not run."""
    entries: tuple[Entry, ...] = ()
    """One a target."""
    counts: bool = False
    check: str | None = None
    """All that happened on generated frames, or in opening it. It holds nothing of the dataset."""


@dataclass(frozen=True)
class Round:
    name: str
    board: Leaderboard
    publish: bool = True
    terms: str = ""
    """Its deadline, its quota and what counts, in words."""
    outcomes: tuple[Outcome, ...] = ()

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.board.rows


@dataclass(frozen=True)
class Season:
    title: str
    rounds: tuple[Round, ...]


@dataclass(frozen=True)
class PlannedRun:
    round: str | None
    team: str
    upload: str | None
    target: str
    why: str
    record: str


@dataclass(frozen=True)
class Plan:
    """What `contest --dry-run` finds."""

    runs: tuple[PlannedRun, ...]
    faults: tuple[str, ...]
