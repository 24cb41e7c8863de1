"""The front page and a page for each entry, through a template engine that escapes everything."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

import jinja2

from wattmark.core.errors import counted
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.version import VERSION
from wattmark.files.writing import write_text
from wattmark.reports.certainty import (
    MARK_MEANINGS,
    format_points,
    interval_text,
    lead_heading,
    lead_text,
    mark,
    verdict,
)
from wattmark.reports.charts import COLOURS, Chart
from wattmark.reports.comparison import compared_with_baseline, format_ratio
from wattmark.reports.drawing import PAGE_IN, save_chart, thumbnail
from wattmark.reports.front_page import PLOTS, Standing, plot_files
from wattmark.reports.panels.parts import Breakdown, Panel, Pictures, Section
from wattmark.reports.panels.running import output_panels, run_facts, speed_panels
from wattmark.reports.provenance import source, without_folders
from wattmark.reports.standings import breakdown_table, device_table, figures_table, reason, status_words
from wattmark.reports.tables import one_line

SLUG_LENGTH = 40

HIDDEN_DATA = (
    "The data is hidden, so this page holds summary figures alone: a submission could spell out what it saw in a "
    "chart or a log. A team gets those for its own runs and data from wattmark report."
)


def write_pages(
    standing: Standing, beside: Standing | None, folder: Path, links: Sequence[tuple[str, str]], *, with_png: bool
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
    pictures = Pictures(folder) if board.public_data else None
    for row in (row for row in board.rows if id(row) in pages):
        parts = _drawn(sections(board, row.entry, pictures), board, folder, Path(pages[id(row)]).stem, with_png)
        page = render(
            "submission.html",
            **shared,
            root="../",
            row=row,
            comparison=compared_with_baseline(board, row),
            sections=parts,
            with_png=with_png,
            hidden_data=None if pictures else HIDDEN_DATA,
        )
        write_text(folder / pages[id(row)], page)


def _drawn(parts: Sequence[Section], board: Leaderboard, site: Path, page: str, with_png: bool) -> list[Section]:
    """With each chart saved as a picture, and each breakdown as a table."""
    numbers, endings = count(1), (".svg", ".png") if with_png else (".svg",)

    def drawn(panel: Panel) -> Panel:
        if isinstance(panel.body, Breakdown):
            return replace(panel, body=breakdown_table(panel.body.what, panel.body.metrics, board.glossary))
        if not isinstance(panel.body, Chart):
            return panel
        stem = f"{PLOTS}/{page}-{next(numbers)}-{_slug(panel.title)}"
        save_chart(panel.body, *plot_files(site, stem, *endings), size_in=PAGE_IN)
        return replace(panel, stem=stem)

    return [replace(part, panels=list(map(drawn, part.panels))) for part in parts]


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()[:SLUG_LENGTH]))


def _page_name(number: int, name: str) -> str:
    """The number keeps names apart that are the same, or become so as plain letters."""
    return f"submissions/{number}-{_slug(name)}".rstrip("-") + ".html"


def has_page(entry: Entry) -> bool:
    """A row of figures alone has nothing more to show."""
    return bool(entry.score or entry.run or entry.failure)


def sections(board: Leaderboard, entry: Entry, pictures: Pictures | None) -> list[Section]:
    """`pictures` is None where the data is hidden."""
    shown = entry if pictures else replace(entry, spread={})
    record = [Panel("All figures", figures_table(shown, board.glossary))] if entry.metrics else []
    record += [run_facts(entry, entry.run, in_full=bool(pictures))] if entry.run else []
    if pictures is None:
        withheld = f"The organiser can see {counted(len(entry.warnings), 'warning')} about this entry."
        return [Section("Details", record, withheld if entry.warnings else "")] if record else []
    task = board.rules.task
    found = [
        Section("Accuracy", list(task.panels(entry.score, pictures)) if task and entry.score else []),
        Section("Speed and energy", list(speed_panels(entry, entry.run, board.glossary)) if entry.run else []),
        Section("Details", [*record, *output_panels(entry)]),
    ]
    return [section for section in found if section.panels]


def render(template: str, **context: object) -> str:
    return _engine().get_template(template).render(context)


@cache
def _engine() -> jinja2.Environment:
    engine = jinja2.Environment(
        loader=jinja2.PackageLoader("wattmark.reports"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: one_line(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    functions = (format_points, format_ratio, reason, source, status_words, thumbnail, without_folders)
    of_verdicts = (interval_text, lead_heading, lead_text, mark, verdict)
    engine.globals.update({function.__name__: function for function in (*functions, *of_verdicts)})
    engine.globals.update(version=VERSION, colours=COLOURS, mark_meanings=MARK_MEANINGS)
    engine.filters["percent"] = lambda share: f"{100 * share:z.2f}%"
    return engine
