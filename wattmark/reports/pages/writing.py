"""The front page, and a page for each submission."""

import re
from collections.abc import Sequence
from pathlib import Path

from wattmark.reports.comparison import compared_with_baseline
from wattmark.reports.devices import device_table
from wattmark.reports.downloads import write_text
from wattmark.reports.pages.frames import Frames
from wattmark.reports.pages.rendering import render
from wattmark.reports.pages.standing import Standing
from wattmark.reports.pages.submission import HIDDEN_DATA, has_page, sections

SLUG_LENGTH = 40


def write_pages(standing: Standing, beside: Standing | None, folder: Path, links: Sequence[tuple[str, str]]) -> None:
    board = standing.board
    names = [_page_name(number, row.entry.name) for number, row in enumerate(board.rows, start=1)]
    pages = {id(row): name for row, name in zip(board.rows, names, strict=True) if has_page(row.entry)}
    shared = {"standing": standing, "links": links, "page_of": lambda row: pages.get(id(row))}
    write_text(
        folder / "index.html", render("index.html", **shared, root="", published=beside, devices=device_table(board))
    )
    for name in ("style.css", "sort.js"):
        write_text(folder / name, render(name))
    frames = Frames(folder) if board.public_data else None
    for row in (row for row in board.rows if id(row) in pages):
        page = render(
            "submission.html",
            **shared,
            root="../",
            row=row,
            comparison=compared_with_baseline(board, row.entry),
            sections=sections(row.entry, frames),
            hidden_data=None if frames else HIDDEN_DATA,
        )
        write_text(folder / pages[id(row)], page)


def _page_name(number: int, name: str) -> str:
    """The number keeps names apart that are the same, or become so as plain letters."""
    return f"submissions/{'-'.join([str(number), *re.findall('[a-z0-9]+', name.lower()[:SLUG_LENGTH])])}.html"
