"""The static site of a leaderboard: its tables as files, and its pages.

It needs no server, and unless the data is public it is safe to publish.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from wattmark.core.leaderboard import Leaderboard
from wattmark.core.version import VERSION
from wattmark.files.writing import write_text
from wattmark.reports.comparison import compared_with_baseline
from wattmark.reports.documents import leaderboard_document
from wattmark.reports.standings import flat_table, standings_tables
from wattmark.reports.tables import LATEX_NEEDS, for_excel, markdown_text, to_csv, to_latex, to_markdown

if TYPE_CHECKING:
    from wattmark.reports.panels.parts import Section


def write_downloads(board: Leaderboard, stem: Path, notes: Sequence[str] = ()) -> None:
    tables = standings_tables(board, in_full=True, notes=notes)
    contents = {
        ".csv": for_excel(to_csv(flat_table(board))),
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
    callout: str = "",
    opening: Sequence["Section"] = (),
    sections: Sequence["Section"] = (),
) -> None:
    """Fill an empty folder. `published` is shown below `board`; `links` are titles and hrefs relative to the folder.

    `own_runs` marks one team's few runs: numbered names are checkpoints, and entries' charts are also saved as PNG.
    `callout` and `opening` stand above the table, and `sections` after its plots.
    """
    # The libraries that draw take longer to load than the tables take to write.
    from wattmark.reports.entry_pages import addresses, write_entry_pages
    from wattmark.reports.front_page import front_page
    from wattmark.reports.pages import write_page
    from wattmark.reports.published import published_notes

    write_tables(board, folder)
    if published:
        write_downloads(published, folder / "published", published_notes(published))
    pages = addresses(board)
    front = front_page(board, pages, published, own_runs, sections)
    write_page(
        folder, replace(front, callout=callout or front.callout, sections=[*opening, *front.sections], links=links)
    )
    write_entry_pages(board, pages, folder, links, own_runs)
