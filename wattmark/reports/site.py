"""The static site of a leaderboard. It needs no server, and unless the data is public it is safe to publish."""

from collections.abc import Sequence
from pathlib import Path

from wattmark.core.leaderboard import Leaderboard
from wattmark.reports.certainty import Certainty
from wattmark.reports.downloads import write_downloads


def write_tables(board: Leaderboard, folder: Path) -> None:
    """The site's CSV, JSON, Markdown and LaTeX files alone."""
    write_downloads(board, Certainty(board), folder / "leaderboard")


def write_site(
    board: Leaderboard,
    folder: Path,
    *,
    published: Leaderboard | None = None,
    links: Sequence[tuple[str, str]] = (),
    own_runs: bool = False,
) -> None:
    """Fill an empty folder. `published` is shown below `board`; `links` are titles and hrefs relative to the folder.

    `own_runs` marks one team's few runs: numbered names are checkpoints, and every chart also gets its files.
    """
    # The libraries that draw take longer to load than the tables take to write.
    from wattmark.reports.pages.standing import build_standing
    from wattmark.reports.pages.writing import write_pages

    folder.mkdir(parents=True, exist_ok=True)
    standing = build_standing(board, folder, "leaderboard", own_runs=own_runs)
    beside = build_standing(published, folder, "published") if published else None
    for shown in filter(None, (standing, beside)):
        write_downloads(shown.board, shown.certainty, folder / shown.stem)
    write_pages(standing, beside, folder, links, chart_files=own_runs)
