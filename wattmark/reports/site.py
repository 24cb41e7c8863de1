"""The static site of a leaderboard: its tables as files, and its pages.

It needs no server, and unless the data is public it is safe to publish.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from wattmark.core.leaderboard import Leaderboard
from wattmark.core.version import VERSION
from wattmark.files.writing import write_text
from wattmark.reports.comparison import compared_with_baseline
from wattmark.reports.documents import leaderboard_document
from wattmark.reports.standings import flat_table, standings_tables
from wattmark.reports.tables import LATEX_NEEDS, markdown_text, to_csv, to_latex, to_markdown


def write_downloads(board: Leaderboard, stem: Path) -> None:
    tables, flat = standings_tables(board), to_csv(flat_table(board))
    contents = {
        # Without the mark, Excel misreads anything but ASCII.
        ".csv": flat if flat.isascii() else "\N{BYTE ORDER MARK}" + flat,
        ".json": json.dumps(leaderboard_document(board, private=False), ensure_ascii=False, indent=2) + "\n",
        ".md": "\n".join([*map(to_markdown, tables), *(f"{markdown_text(p)}\n" for p in _summary(board))]),
        ".tex": "\n".join([LATEX_NEEDS, *map(to_latex, tables)]),
    }
    for suffix, content in contents.items():
        write_text(stem.with_suffix(suffix), content)


def _summary(board: Leaderboard) -> Iterator[str]:
    """What a CI job's summary says below the tables."""
    if comparison := next(filter(None, (compared_with_baseline(board, row) for row in board.rows)), None):
        yield f"Against the baseline: {comparison.sentence}"
    dataset = f" Dataset: {board.dataset.name}, SHA-256 {board.dataset.sha256}." if board.dataset else ""
    yield f"Rules: {board.rules.name}.{dataset} Wattmark {VERSION}."


def write_tables(board: Leaderboard, folder: Path) -> None:
    """The site's CSV, JSON, Markdown and LaTeX files alone."""
    write_downloads(board, folder / "leaderboard")


def write_site(
    board: Leaderboard,
    folder: Path,
    *,
    published: Leaderboard | None = None,
    links: Sequence[tuple[str, str]] = (),
    own_runs: bool = False,
) -> None:
    """Fill an empty folder. `published` is shown below `board`; `links` are titles and hrefs relative to the folder.

    `own_runs` marks one team's few runs: numbered names are checkpoints, and every chart is also saved as PNG.
    """
    # The libraries that draw take longer to load than the tables take to write.
    from wattmark.reports.front_page import build_standing
    from wattmark.reports.pages import write_pages

    folder.mkdir(parents=True, exist_ok=True)
    standing = build_standing(board, folder, "leaderboard", own_runs=own_runs)
    beside = build_standing(published, folder, "published") if published else None
    for shown in filter(None, (standing, beside)):
        write_downloads(shown.board, folder / shown.stem)
    write_pages(standing, beside, folder, links, with_png=own_runs)
