"""The static site of a leaderboard. It needs no server, and unless the data is public it is safe to publish."""

import re
from collections.abc import Sequence
from pathlib import Path

from wattmark.core.leaderboard import Leaderboard
from wattmark.reports.comparison import compared_with_baseline
from wattmark.reports.devices import device_table
from wattmark.reports.pages.frames import Frames
from wattmark.reports.pages.rendering import render
from wattmark.reports.pages.standing import Standing, build_standing, standing_json
from wattmark.reports.pages.submission import HIDDEN_DATA, has_page, sections
from wattmark.reports.standings import flat_table, standings_tables
from wattmark.reports.tables import to_csv, to_latex, to_markdown

SLUG_LENGTH = 40


def write_site(
    board: Leaderboard, folder: Path, *, published: Leaderboard | None = None, links: Sequence[tuple[str, str]] = ()
) -> None:
    """Fill an empty folder. `published` is shown below `board`; `links` are titles and hrefs relative to the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    standing = build_standing(board, folder, "leaderboard")
    beside = build_standing(published, folder, "published") if published else None
    for shown in filter(None, (standing, beside)):
        _write_tables(shown, folder)
    names = [_page_name(number, row.entry.name) for number, row in enumerate(board.rows, start=1)]
    pages = {id(row): name for row, name in zip(board.rows, names, strict=True) if has_page(row.entry)}
    shared = {"standing": standing, "links": links, "page_of": lambda row: pages.get(id(row))}
    _write(
        folder / "index.html", render("index.html", **shared, root="", published=beside, devices=device_table(board))
    )
    for name in ("style.css", "sort.js"):
        _write(folder / name, render(name))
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
        _write(folder / pages[id(row)], page)


def _write_tables(standing: Standing, folder: Path) -> None:
    tables, flat = standings_tables(standing.board), to_csv(flat_table(standing.board))
    contents = {
        # Without the mark, Excel misreads anything but ASCII.
        "csv": flat if flat.isascii() else "\N{BYTE ORDER MARK}" + flat,
        "json": standing_json(standing),
        "md": "\n".join(map(to_markdown, tables)),
        "tex": "\n".join(["% Needs \\usepackage{booktabs}.", *map(to_latex, tables)]),
    }
    for suffix, content in contents.items():
        _write(folder / f"{standing.stem}.{suffix}", content)


def _page_name(number: int, name: str) -> str:
    """The number keeps names apart that are the same, or become so as plain letters."""
    return f"submissions/{'-'.join([str(number), *re.findall('[a-z0-9]+', name.lower()[:SLUG_LENGTH])])}.html"


def _write(path: Path, content: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode(errors="replace"))
