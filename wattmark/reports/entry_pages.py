"""A page for each entry: why it stands where it does and, where the data is public, where it fails."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from wattmark.core.errors import counted
from wattmark.core.leaderboard import Entry, Leaderboard, Row
from wattmark.core.metrics import Metric
from wattmark.reports.certainty import interval_text
from wattmark.reports.comparison import compared_with_baseline
from wattmark.reports.pages import Page, Tile, lasting_name, write_page
from wattmark.reports.panels.parts import Breakdown, Facts, Panel, Section
from wattmark.reports.panels.pictures import Pictures
from wattmark.reports.panels.ranking import ranking_panels
from wattmark.reports.panels.running import output_panels, run_facts, speed_panels
from wattmark.reports.provenance import source
from wattmark.reports.standings import Addresses, breakdown_table, explained, figures_table
from wattmark.reports.tables import Rich

FOLDER = "submissions"
MOST_CLASS_PAGES = 1000
"""In a contest, where 110 entries of 80 classes would take a minute to write."""
_NO_CLASS_PAGES = (
    "In a contest of this size only the leaders' classes have pages. wattmark report makes them for any run."
)
HIDDEN_DATA = (
    "The data is hidden, so this page has only summary figures. A submission could use a chart or a log to reveal "
    "what it saw. Teams can get charts and logs for their own runs and data from wattmark report."
)


def _address(entry: Entry, *identity: object) -> str:
    return f"{FOLDER}/{lasting_name(entry.name, entry.target, *identity)}.html"


def addresses(board: Leaderboard) -> Addresses:
    """An address comes from the entry's name and target. Entries that share both are told apart by their files."""
    sharing, seen, found = Counter(_address(row.entry) for row in board.rows), Counter[str](), {}
    for row in board.rows:
        entry = row.entry
        found[id(row)] = address = _address(entry)
        if sharing[address] > 1:
            files = entry.run.facts.submission.sha256 if entry.run else entry.metrics.get(board.rules.accuracy)
            seen[address := _address(entry, str(files))] += 1
            found[id(row)] = _address(entry, str(files), seen[address])
    return found


def write_entry_pages(
    board: Leaderboard, pages: Addresses, site: Path, links: Sequence[tuple[str, str]], own_runs: bool
) -> None:
    pictures, namesakes = Pictures(site) if board.public_data else None, dict[str, list[Row]]()
    formats, class_pages = (".svg", ".png") if own_runs else (".svg",), 0
    for row in board.rows:
        class_pages += len(row.entry.per_class)
        address, with_views = pages[id(row)], own_runs or class_pages <= MOST_CLASS_PAGES
        page = replace(_entry_page(board, row, pages, pictures), links=links)
        write_page(site, _with_class_pages(page, address, board, site, with_views), address, formats)
        if address != _address(row.entry):
            namesakes.setdefault(_address(row.entry), []).append(row)
    # A link that was shared before a namesake came still leads somewhere.
    for address, rows in namesakes.items():
        choice = Facts((), links=[(_standing(board, row), pages[id(row)]) for row in rows])
        section = Section(f"{len(rows)} entries have this name", [Panel("", choice)])
        write_page(
            site, Page(rows[0].entry.name, "", [section], links=links, back=(board.title, "index.html")), address
        )


def _with_class_pages(page: Page, address: str, board: Leaderboard, site: Path, with_views: bool) -> Page:
    """With each breakdown as a table, whose rows lead to the pages that are written here."""

    def tabled(panel: Panel) -> Panel:
        if not isinstance(body := panel.body, Breakdown):
            return panel
        if body.views and not with_views:
            body, panel = replace(body, views={}), replace(panel, note=_NO_CLASS_PAGES)
        hrefs = {name: f"classes/{PurePosixPath(address).stem}-{lasting_name(name)}.html" for name in body.views}
        for name, view in body.views.items():
            figures = [(board.glossary[key], value) for key, value in body.metrics[name].items() if value is not None]
            tiles = [Tile(metric.heading(), metric.format(value), metric.meaning) for metric, value in figures]
            lead, sections = (
                f"How {page.title} does on this {body.what.lower()} alone.",
                [Section("Accuracy", list(view()))],
            )
            own = Page(name, lead, sections, tiles, links=page.links, back=(page.title, address))
            write_page(site, own, hrefs[name], (".svg",))
        table = breakdown_table(body.what, body.metrics, board.glossary)
        rows = [[Rich(name, hrefs.get(name, "")), *row[1:]] for name, row in zip(body.metrics, table.rows, strict=True)]
        return replace(panel, body=replace(table, rows=rows))

    return replace(page, sections=[replace(one, panels=list(map(tabled, one.panels))) for one in page.sections])


def _entry_page(board: Leaderboard, row: Row, pages: Addresses, pictures: Pictures | None) -> Page:
    """`pictures` is None where the data is hidden."""
    entry, why = row.entry, explained(row)
    sections = [Section("Why this rank" if row.rank else "Its total", list(ranking_panels(board, row, pages)))]
    sections += _against_baseline(board, row, pictures)
    if pictures and entry.status == "ok":
        sections.append(Section("Accuracy", list(_accuracy_panels(board, entry, pictures))))
        sections.append(
            Section("Speed and energy", list(speed_panels(entry, entry.run, board.glossary)) if entry.run else [])
        )
    sections.append(_details(board, entry, public=pictures is not None))
    lead = [
        _standing(board, row),
        *["A late entry."] * entry.late,
        *(f"{one[0].upper()}{one[1:]}." for one in entry.remarks),
    ]
    return Page(
        entry.name,
        " ".join(lead),
        sections,
        [_tile(row, board.glossary[key]) for key in _tile_keys(board, entry)],
        warning=f"Not ranked: {why}." if why and why != "late" else "",
        back=(board.title, f"index.html#{PurePosixPath(pages[id(row)]).stem}"),
    )


def _standing(board: Leaderboard, row: Row) -> str:
    ranked = sum(other.group == row.group and other.rank is not None for other in board.rows)
    group = f" ({row.group})" if any(other.group != row.group for other in board.rows) else ""
    return f"{f'Rank {row.rank} of {ranked}' if row.rank else 'Not ranked'} under {board.rules.name}{group}."


def _tile_keys(board: Leaderboard, entry: Entry) -> list[str]:
    energy = "energy_per_frame_j" if entry.metrics.get("energy_per_frame_j") is not None else "energy_j"
    keys = dict.fromkeys(("total", board.rules.accuracy, energy, "fps", "power_w"))
    return [key for key in keys if entry.metrics.get(key) is not None]


def _tile(row: Row, metric: Metric) -> Tile:
    meter, origin = row.entry.meter, ""
    if meter and metric.key == "total":
        origin = f"from {meter.kind} figures"
    elif meter and metric.depends_on_device:
        origin = "measured" if metric.source == "target" and meter.kind in ("measured", "estimated") else source(meter)
    interval = interval_text(metric, row.intervals[metric.key]) if metric.key in row.intervals else ""
    note = "\n".join(filter(None, (interval and f"95% interval: {interval}", origin)))
    return Tile(metric.heading(), metric.format(row.entry.metrics[metric.key]), note, metric.meaning)


def _accuracy_panels(board: Leaderboard, entry: Entry, pictures: Pictures) -> Iterator[Panel]:
    if (task := board.rules.task) and entry.score:
        yield from task.losses(entry.score, board.rules)
        yield from task.panels(entry.score, pictures)


def _against_baseline(board: Leaderboard, row: Row, pictures: Pictures | None) -> Iterator[Section]:
    if found := compared_with_baseline(board, row):
        task, ours, theirs = board.rules.task, found.entry, found.baseline
        panels: list[Panel] = []
        if pictures and task and ours.score and theirs.score:
            panels += task.against(ours.score, theirs.score, (ours.name, theirs.name), pictures)
        yield Section(f"Against {theirs.name}", panels, callout=found.sentence)


def _details(board: Leaderboard, entry: Entry, *, public: bool) -> Section:
    panels = []
    if any(value is not None for value in entry.metrics.values()):
        table = figures_table(entry if public else replace(entry, spread={}), board.glossary)
        rows = [[*row, board.glossary[key].definition] for key, row in zip(entry.metrics, table.rows, strict=True)]
        panels.append(Panel("All figures", replace(table, columns=[*table.columns, "Meaning"], rows=rows), wide=True))
    panels += [run_facts(entry, entry.run, in_full=public)] if entry.run else []
    if public:
        return Section("Details", [*panels, *output_panels(entry)])
    withheld = f" The organiser can see {counted(len(entry.warnings), 'warning')} about this entry."
    return Section("Details", panels, HIDDEN_DATA + withheld * bool(entry.warnings))
