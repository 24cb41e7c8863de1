"""The sections of one submission's page."""

from collections.abc import Iterator

from wattmark.core.errors import counted
from wattmark.core.leaderboard import Entry
from wattmark.core.scores import MatchDetail, OverlapDetail, Score, TrackDetail
from wattmark.reports.breakdowns import figures_table
from wattmark.reports.pages.detection import match_panels, overlap_panels
from wattmark.reports.pages.frames import Frames
from wattmark.reports.pages.navigation import navigation_panels
from wattmark.reports.pages.panels import Panel, Section
from wattmark.reports.pages.running import output_panels, run_facts, speed_panels
from wattmark.reports.pages.tracking import track_panels

HIDDEN_DATA = (
    "The data is hidden, so this page holds no image, truth, figure of a single image or sequence, or log. "
    "A team gets all of those for its own runs and data from wattmark report."
)


def has_page(entry: Entry) -> bool:
    """A row of figures alone has nothing more to show."""
    return bool(entry.score or entry.run or entry.failure)


def sections(entry: Entry, frames: Frames | None) -> list[Section]:
    """`frames` is None where the data is hidden."""
    record = [Panel("All figures", figures_table(entry))] if entry.metrics else []
    record += [run_facts(entry, entry.run)] if entry.run else []
    record += output_panels(entry) if frames else []
    withheld = f"The organiser can see {counted(len(entry.warnings), 'warning')} about this entry."
    found = [
        Section("Accuracy", list(_accuracy(entry.score, frames)) if entry.score else []),
        Section("Speed and energy", list(speed_panels(entry, entry.run)) if entry.run else []),
        Section("Details", record, withheld if entry.warnings and not frames else ""),
    ]
    return [section for section in found if section.panels]


def _accuracy(score: Score, frames: Frames | None) -> Iterator[Panel]:
    detail = score.explain() if score.explain else None
    if isinstance(detail, MatchDetail):
        yield from match_panels(score, detail, frames)
    elif isinstance(detail, OverlapDetail):
        yield from overlap_panels(detail, frames)
    elif isinstance(detail, TrackDetail):
        yield from track_panels(score, detail, frames)
    elif detail:
        yield from navigation_panels(score, detail, frames)
