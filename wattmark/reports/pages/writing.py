"""The front page, and a page for each submission."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from wattmark.reports.charts.chart import Chart
from wattmark.reports.comparison import compared_with_baseline
from wattmark.reports.devices import device_table
from wattmark.reports.downloads import write_text
from wattmark.reports.pages.frames import Frames
from wattmark.reports.pages.panels import Panel, Section
from wattmark.reports.pages.rendering import render
from wattmark.reports.pages.standing import PLOTS, Standing, plot_files
from wattmark.reports.pages.submission import HIDDEN_DATA, has_page, sections
from wattmark.reports.plots.lines import save_chart

SLUG_LENGTH = 40


def write_pages(
    standing: Standing, beside: Standing | None, folder: Path, links: Sequence[tuple[str, str]], *, chart_files: bool
) -> None:
    board = standing.board
    names = [_page_name(number, row.entry.name) for number, row in enumerate(board.rows, start=1)]
    pages = {id(row): name for row, name in zip(board.rows, names, strict=True) if has_page(row.entry)}
    home = (folder / "index.html").resolve()
    shared = {
        "standing": standing,
        "links": [(title, href, (folder / href).resolve() == home) for title, href in links],
        "page_of": lambda row: pages.get(id(row)),
    }
    write_text(
        folder / "index.html", render("index.html", **shared, root="", published=beside, devices=device_table(board))
    )
    for name in ("style.css", "site.js"):
        write_text(folder / name, render(name))
    frames = Frames(folder) if board.public_data else None
    for row in (row for row in board.rows if id(row) in pages):
        parts = sections(row.entry, frames)
        if chart_files:
            parts = _with_chart_files(parts, folder, Path(pages[id(row)]).stem)
        page = render(
            "submission.html",
            **shared,
            root="../",
            row=row,
            comparison=compared_with_baseline(board, row.entry),
            sections=parts,
            hidden_data=None if frames else HIDDEN_DATA,
        )
        write_text(folder / pages[id(row)], page)


def _with_chart_files(parts: Sequence[Section], site: Path, page: str) -> list[Section]:
    numbers = count(1)

    def saved(panel: Panel) -> Panel:
        if not isinstance(panel.body, Chart):
            return panel
        stem = f"{PLOTS}/{page}-{next(numbers)}-{_slug(panel.title)}"
        save_chart(panel.body, *plot_files(site, stem))
        return replace(panel, stem=stem)

    return [replace(part, panels=list(map(saved, part.panels))) for part in parts]


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()[:SLUG_LENGTH]))


def _page_name(number: int, name: str) -> str:
    """The number keeps names apart that are the same, or become so as plain letters."""
    return f"submissions/{number}-{_slug(name)}".rstrip("-") + ".html"
