"""`contest`: hold the contest that a file describes, and write its site."""

from pathlib import Path

from wattmark.contests.contest_file import read_contest
from wattmark.contests.holding import hold_contest
from wattmark.core.leaderboard import Leaderboard
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import AnyPath
from wattmark.reports.site import check_site_place, site_draft, write_site, write_tables


def contest(
    file: AnyPath,
    out: AnyPath,
    *,
    dataset: AnyPath | None = None,
    scheduler: str | None = None,
    pages: bool = True,
    progress: Progress = silent,
) -> Leaderboard:
    """Hold the contest that a file describes. `out` gets `site/`, to publish, and `records/`, to keep private."""
    site = Path(out) / "site"
    described = read_contest(Path(file), Path(out), None if dataset is None else Path(dataset))
    check_site_place(site)
    with hold_contest(described, Path(out), scheduler, progress) as board, site_draft(site) as draft:
        progress("Writing the site", 0, 0)
        (write_site if pages else write_tables)(board, draft)
    return board
