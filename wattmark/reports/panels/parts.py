"""The parts that a page is made of. The templates have a macro for each kind of body."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from wattmark.core.metrics import Metric, Metrics
from wattmark.reports.charts import Axis, Chart
from wattmark.reports.panels.pictures import Gallery
from wattmark.reports.standings import Standings
from wattmark.reports.tables import TextTable


@dataclass(frozen=True)
class Bar:
    label: str
    share: float
    """Of the full length, from 0 to 1."""
    text: str
    note: str = ""
    span: tuple[float, float] | None = None
    """An interval, in shares too. It is drawn in place of the bar, with a dot at `share`."""


@dataclass(frozen=True)
class Bars:
    bars: Sequence[Bar]
    axis: Axis | None = None


@dataclass(frozen=True)
class Matrix:
    names: Sequence[str]
    counts: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Breakdown:
    """A table with a row for each class or sequence. Its headings come from the rules' metrics."""

    what: str
    metrics: Mapping[str, Metrics]
    views: Mapping[str, Callable[[], Iterable["Panel"]]] = field(default_factory=dict)
    """For the rows that have a page of their own."""


@dataclass(frozen=True)
class Facts:
    facts: Sequence[tuple[str, str]]
    before: Sequence[str] = ()
    """Paragraphs that lead up to them."""
    links: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class Definitions:
    metrics: Sequence[Metric]
    terms: Sequence[tuple[str, str]] = ()
    """Other words that the page uses."""
    ranked_by: str = ""


@dataclass(frozen=True)
class Working:
    figures: Sequence[tuple[str, str, str]]
    """Each one's name in the formula, its value, and what it is."""
    steps: Sequence[tuple[str, str, str]]
    """A part of the formula, the same with numbers, and its value."""


@dataclass(frozen=True)
class Verbatim:
    text: str


Body = Chart | Bars | Matrix | Gallery | Breakdown | Facts | Definitions | Working | Verbatim | TextTable | Standings


@dataclass(frozen=True)
class Panel:
    title: str
    body: Body
    note: str = ""
    wide: bool = False
    answer: str = ""
    """Stands before the body, where the title is a question."""
    subject: str = ""
    """What its files say that it is about, where that is not the page's title."""


@dataclass(frozen=True)
class Section:
    title: str
    panels: Sequence[Panel]
    note: str = ""
    callout: str = ""
    """What a reader must not miss."""
