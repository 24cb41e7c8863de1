"""A table of text and figures, and its CSV, Markdown and LaTeX forms, in each of which users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wattmark.core.metrics import NO_FIGURE, Metric, format_number


@dataclass(frozen=True)
class Figure:
    """A metric's value: rounded and in its heading's unit for people, exact and in SI for CSV."""

    metric: Metric
    value: float | None


@dataclass(frozen=True)
class Rich:
    """Text to which a page adds a link, a second line, or a number to sort by."""

    text: str
    href: str = ""
    note: str = ""
    value: float | None = None


Cell = str | int | float | Figure | Rich | None

TIMES = "\N{MULTIPLICATION SIGN}"
LATEX_NEEDS = r"% Needs \usepackage{booktabs,longtable} and, for names in Chinese, XeLaTeX with \usepackage{ctex}."
_LATEX_ROWS_A_PAGE = 35
_LATEX_NAME_LENGTH = 22
_NUMERAL = re.compile(r"[+-]?[0-9][0-9,]*(\.[0-9]+)?(e[+-]?[0-9]+)?%?")
_FIGURES = re.compile(rf"{_NUMERAL.pattern}(( to | \(){_NUMERAL.pattern})*\)?")
_FORMULA_STARTS = ("=", "+", "-", "@", *"\uff1d\uff0b\uff0d\uff20")
# Control characters, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# The last three are what GitHub turns into mentions, emoji and links.
_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]|~$#!@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_HTML_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX_ESCAPES = str.maketrans(
    {
        **{special: "\\" + special for special in "&%$#_{}"},
        # After the line break of the row above, these would be read as its options.
        **{special: "{" + special + "}" for special in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        NO_FIGURE: "--",
        TIMES: r"$\times$",
        "\N{ALMOST EQUAL TO}": r"$\approx$",
    }
)


@dataclass(frozen=True)
class TextTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    key_columns: int = 1
    """How many columns at the left name a row. A terminal repeats them when it has to split the table."""

    def led_by(self, *headings: str) -> "TextTable":
        """With these columns next to the first, where a phone shows them."""
        order = sorted(range(len(self.columns)), key=lambda at: at > 0 and self.columns[at] not in headings)
        rows = [[row[at] for at in order] for row in self.rows]
        return replace(self, columns=[self.columns[at] for at in order], rows=rows)

    def texts(self) -> list[list[str]]:
        return [[cell_text(cell) for cell in row] for row in self.rows]

    def numeric_columns(self) -> list[bool]:
        """Which columns hold only numbers or intervals, and so stand to the right and are never broken."""
        texts = self.texts()
        return [
            all(row[column] in ("", NO_FIGURE) or _FIGURES.fullmatch(row[column]) for row in texts)
            for column in range(len(self.columns))
        ]


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Figure):
        return cell.metric.format(cell.value)
    if isinstance(cell, str | Rich):
        return one_line(cell if isinstance(cell, str) else cell.text)
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return NO_FIGURE if cell is None else f"{cell:,}" if isinstance(cell, int) else format_number(cell, 4, 0)


def to_csv(table: TextTable) -> str:
    """The header and the rows alone, with exact numbers."""
    text = io.StringIO()
    rows: list[Sequence[Cell]] = [table.columns, *table.rows]
    csv.writer(text, lineterminator="\n").writerows([_csv_cell(cell) for cell in row] for row in rows)
    return text.getvalue()


def for_excel(text: str) -> str:
    """Without the mark, Excel misreads anything but ASCII."""
    return text if text.isascii() else "\N{BYTE ORDER MARK}" + text


def _csv_cell(cell: Cell) -> str:
    value = cell.value if isinstance(cell, Figure) else cell.text if isinstance(cell, Rich) else cell
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return "" if value is None or not math.isfinite(value) else str(value)
    text = one_line(value)
    # A spreadsheet set to split at semicolons would start a new cell after one.
    pieces = [
        f"'{piece}" if piece.lstrip(' "').startswith(_FORMULA_STARTS) and not _NUMERAL.fullmatch(piece) else piece
        for piece in text.split(";")
    ]
    return ";".join(pieces)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", one_line(text)).translate(_HTML_ENTITIES)


def to_markdown(table: TextTable) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    rule = f"|{'|'.join('--:' if numeric else ':--' for numeric in table.numeric_columns())}|"
    blocks = [
        f"### {markdown_text(table.title)}" if table.title else "",
        "\n".join([line(table.columns), rule, *map(line, table.texts())]),
        "\n".join(f"- {markdown_text(note)}" for note in table.notes),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text)).translate(_LATEX_ESCAPES)


def to_latex(table: TextTable) -> str:
    """A `table` float or, where that would run off the page, a `longtable`. Units go under their headings."""

    def line(cells: Sequence[str]) -> str:
        return f"  {' & '.join(map(latex_text, cells))} \\\\"

    texts = table.texts()
    longest = [max((len(row[column]) for row in texts), default=0) for column in range(len(table.columns))]
    alignment = "".join(
        "r" if numeric else "l" if length <= _LATEX_NAME_LENGTH else r"p{0.22\linewidth}"
        for numeric, length in zip(table.numeric_columns(), longest, strict=True)
    )
    parts = [column.partition(" (") for column in table.columns]
    labels, units = [label for label, _, _ in parts], [unit and f"({unit}" for _, _, unit in parts]
    head = [r"  \toprule", line(labels), *([line(units)] if any(units) else []), r"  \midrule"]
    body = [*map(line, texts), r"  \bottomrule"]
    caption = [rf"\caption{{{latex_text(table.title)}}}"] if table.title else []
    notes = [rf"\par\noindent{{\footnotesize {latex_text(note)}}}" for note in table.notes]
    size = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    if len(texts) > _LATEX_ROWS_A_PAGE:
        opening = [rf"\begingroup{size}", rf"\begin{{longtable}}{{{alignment}}}", *(rf"{text} \\" for text in caption)]
        lines = [*opening, *head, r"\endfirsthead", *head, r"\endhead", *body, r"\end{longtable}", *notes, r"\endgroup"]
    else:
        opening = [r"\begin{table}", rf"\centering{size}", *caption, rf"\begin{{tabular}}{{{alignment}}}"]
        lines = [*opening, *head, *body, r"\end{tabular}", *notes, r"\end{table}"]
    return "\n".join(lines) + "\n"
