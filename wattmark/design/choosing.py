"""Choosing among a team's own candidates: their ranks, the best of them, and whether it is surely the best."""

import math
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.rules import Rules
from wattmark.files.outputs import LISTING, check_report_place, check_site_place, site_draft
from wattmark.harness.judge import Judge
from wattmark.harness.machines import mixed_machines
from wattmark.ranking.ranks import Requirement, rank_entries
from wattmark.ranking.verdicts import with_verdicts
from wattmark.submissions.loading import Submission, write_submission


@dataclass(frozen=True)
class Choice(Leaderboard):
    verdict: str = ""
    """A few sentences that name the best, and say how sure that is."""
    options: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """What sets each candidate apart, by its name."""

    @property
    def best(self) -> Row | None:
        """None where no candidate ran and met the requirements."""
        return next((row for row in self.rows if row.rank == 1), None)


def rank_candidates(
    rules: Rules, entries: Iterable[Entry], requirements: Sequence[Requirement], title: str = ""
) -> Leaderboard:
    """Of those that share a rank, the one that takes the least energy comes first."""
    board = rank_entries(rules, entries, title=title, requirements=requirements, accuracy_floor=rules.accuracy_floor)

    def order(row: Row) -> tuple[float, float]:
        return (row.rank, row.entry.metrics.get("energy_per_frame_j") or math.inf) if row.rank else (math.inf, 0)

    return replace(board, rows=tuple(row for rows in board.groups().values() for row in sorted(rows, key=order)))


def choose(board: Leaderboard, judge: Judge) -> Choice:
    """From ranked candidates, with their intervals. The data is the team's own, so pages may show it."""
    entries = [row.entry for row in board.rows]
    board = replace(
        with_verdicts(board),
        dataset=judge.identity(next((entry.run.facts.frames_sha256 for entry in entries if entry.run), "")),
        public_data=True,
        warnings=(*judge.warnings, *board.warnings, *mixed_machines(entries)),
    )
    return Choice(**vars(board), verdict=_verdict(board))


def _verdict(board: Leaderboard) -> str:
    if not (ranked := [row for row in board.rows if row.rank]):
        ran = any(row.entry.status == "ok" for row in board.rows)
        return (
            "No entry meets the requirements, so there is no best."
            if ran
            else "No entry ran successfully, so there is no best."
        )
    best, *others = ranked
    merit = board.rules.formula.text if board.rules.formula else board.rules.accuracy
    words = (
        f"The best by {board.glossary[merit].label if merit in board.glossary else 'its total'} is {best.entry.name}."
    )
    if (runner_up := next((row for row in others if row.group == best.group), None)) is None:
        return words
    name = runner_up.entry.name
    if runner_up.rank == 1:
        return f"{words} It ties with {name}, and comes first because it used less energy in these runs."
    return (
        f"{words} It is clearly ahead of {name}."
        if best.separated
        else f"{words} We cannot tell whether it is ahead of {name}."
    )


def check_places(out: Path) -> None:
    """Before anything runs: `out` is to get `site/` and `best/`."""
    if out.is_file():
        raise InputError(f"{out}: is a file; choose a folder")
    check_report_place(out / "site")
    check_site_place(out / "best")


def write_best(submission: Submission | None, out: Path) -> None:
    """`out/best` takes the place of an earlier one, which goes even if there is no best now."""
    with site_draft(out / "best") as draft:
        if submission:
            write_submission(submission, draft)
    if [path.name for path in (out / "best").iterdir()] == [LISTING]:
        shutil.rmtree(out / "best")
