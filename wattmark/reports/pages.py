"""Any page of a site: sections of panels, through a template engine that escapes everything."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path, PurePosixPath

import jinja2
from markupsafe import Markup

from wattmark.core.version import VERSION
from wattmark.files.writing import write_text
from wattmark.reports import canvas, certainty, page_tables, provenance, standings
from wattmark.reports.charts import Chart
from wattmark.reports.drawing import NARROW, WIDE, Drawable, draw, save_chart
from wattmark.reports.panels.parts import Panel, Section
from wattmark.reports.tables import cell_text, one_line
from wattmark.reports.theme import PALETTE

PLOTS = "plots"
ASSETS = ("style.css", "site.js")
ALL_FORMATS = (".svg", ".png", ".pdf")
SLUG_LENGTH = 48


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    note: str = ""
    meaning: str = ""


@dataclass(frozen=True)
class Page:
    """Every href is relative to the site's folder."""

    title: str
    lead: str = ""
    sections: Sequence[Section] = ()
    tiles: Sequence[Tile] = ()
    callout: str = ""
    """The answer that the reader came for."""
    warning: str = ""
    facts: Sequence[tuple[str, str]] = ()
    """How it was measured. They close the page."""
    links: Sequence[tuple[str, str]] = ()
    """The site's parts, by title and href."""
    back: tuple[str, str] | None = None
    """The title and href of the page that this is a part of."""


def slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()[:SLUG_LENGTH]))


def lasting_name(name: str, *identity: object) -> str:
    """A file's name that depends on nothing else, and differs for names that are the same as plain letters."""
    return f"{slug(name)}-{hashlib.sha256(ascii((name, *identity)).encode()).hexdigest()[:8]}".lstrip("-")


class _Files:
    """The charts and tables of one page, which the templates ask for as they come to them."""

    def __init__(self, site: Path, name: str, page: Page, formats: Sequence[str]) -> None:
        path = PurePosixPath(name)
        self.root = "../" * len(path.parent.parts)
        self._site, self._formats, self._taken = site, formats, set[str]()
        self._prefix = "" if name == "index.html" else f"{path.stem}-"
        self._subtitle = f"{page.title} · {page.back[0]}" if page.back else page.title

    def unique(self, title: str) -> str:
        stem = slug(title) or "part"
        name = next(name for n in count(1) if (name := stem + f"-{n}" * (n > 1)) not in self._taken)
        self._taken.add(name)
        return name

    def saved(self, panel: Panel) -> list[str]:
        if not isinstance(panel.body, Drawable):
            return []
        stem = f"{PLOTS}/{self._prefix}{self.unique(panel.title)}"
        files = [stem + suffix for suffix in self._formats]
        save_chart(
            panel.body,
            *(self._site / file for file in files),
            title=panel.title,
            subtitle=panel.subject or self._subtitle,
        )
        return files

    def content(self, file: str) -> str:
        return page_tables.data_address("image/svg+xml", (self._site / file).read_text("utf-8"))

    def inline(self, chart: Chart, title: str) -> dict[str, Markup]:
        """Drawn twice, so that its text is as large on a phone."""
        words = f"{title}: {chart.y.label} against {chart.x.label}"
        sizes = {"roomy": WIDE, "compact": NARROW}
        return {name: Markup(canvas.svg(draw(chart, width), words, root=self.root)) for name, width in sizes.items()}

    def table_title(self, title: str) -> str:
        return f"{title}: {self._subtitle}" if title else self._subtitle


def write_page(site: Path, page: Page, name: str = "index.html", formats: Sequence[str] = ALL_FORMATS) -> None:
    """Also saves the style, the script, and each of its charts in these formats, of which SVG is the first."""
    files, here = _Files(site, name, page, formats), (site / name).resolve()
    links = [
        (title, href, (site / href).resolve() in (here, here.parent.parent / "index.html"))
        for title, href in page.links
    ]
    current = next((href for _, href, _ in links if (site / href).resolve() == here), None)
    links = [(title, href, href == current if current else inside) for title, href, inside in links]
    sections = [(files.unique(one.title), one) for one in page.sections if one.panels or one.callout]
    context = {"page": page, "sections": sections, "links": links, "files": files, "root": files.root}
    write_text(site / name, _engine().get_template("page.html").render(context))
    for asset in ASSETS if not files.root or not (site / ASSETS[0]).exists() else ():
        write_text(site / asset, _engine().get_template(asset).render())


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
        auto_reload=False,
    )
    functions = [certainty.interval_text, certainty.mark, provenance.source, standings.reason, standings.status_words]
    functions += [page_tables.columns_of, page_tables.downloads, page_tables.sort_value, cell_text, slug]
    engine.globals.update({function.__name__: function for function in functions})
    engine.globals.update(version=VERSION, palette=PALETTE, mark_meanings=certainty.MARK_MEANINGS)
    engine.filters["percent"] = lambda share: f"{100 * share:z.2f}%"
    return engine
