"""What a page adds to a table: each column's metric, the values that it sorts by, and its downloads."""

import math
from dataclasses import dataclass, replace
from urllib.parse import quote

from wattmark.core.metrics import Metric
from wattmark.reports.tables import LATEX_NEEDS, Cell, Figure, Rich, TextTable, for_excel, to_csv, to_latex, to_markdown


@dataclass(frozen=True)
class Column:
    heading: str
    numeric: bool
    metric: Metric | None
    """Where all its figures are of one."""


@dataclass(frozen=True)
class Download:
    name: str
    suffix: str
    href: str
    """It holds the content, since from file:// a browser shows a linked file in place of saving it."""
    first_line: int
    """Of the rows, which take a line each, so that the page's script can sort and filter them."""


def columns_of(table: TextTable) -> list[Column]:
    columns = []
    for place, (heading, numeric) in enumerate(zip(table.columns, table.numeric_columns(), strict=True)):
        cells = [row[place] for row in table.rows]
        metrics = {cell.metric for cell in cells if isinstance(cell, Figure)}
        numeric = numeric or any(isinstance(cell, Rich) and cell.value is not None for cell in cells)
        columns.append(Column(heading, numeric, metrics.pop() if len(metrics) == 1 else None))
    return columns


def sort_value(cell: Cell) -> float | None:
    """In the unit of its heading."""
    value = cell.value if isinstance(cell, Figure | Rich) else cell
    if not isinstance(value, int | float) or not math.isfinite(value):
        return None
    return float(f"{value * (cell.metric.scale if isinstance(cell, Figure) else 1):.12g}")


def downloads(table: TextTable, title: str) -> list[Download]:
    table = replace(table, title=table.title or title, rows=[list(map(_whole, row)) for row in table.rows])
    exact = [[sort_value(cell) if isinstance(cell, Figure) else cell for cell in row] for row in table.rows]
    latex = f"{LATEX_NEEDS}\n{to_latex(table)}"
    forms = [
        ("CSV", "csv", "csv", for_excel(to_csv(replace(table, rows=exact))), 1),
        ("Markdown", "md", "markdown", to_markdown(table), 4),
        ("LaTeX", "tex", "x-tex", latex, latex.split("\n").index(r"  \bottomrule") - len(table.rows)),
    ]
    return [Download(name, end, data_address(f"text/{kind}", text), first) for name, end, kind, text, first in forms]


def data_address(kind: str, text: str) -> str:
    return f"data:{kind};charset=utf-8,{quote(text, safe=',|:()/=', errors='replace')}"


def _whole(cell: Cell) -> Cell:
    return f"{cell.text} ({cell.note})" if isinstance(cell, Rich) and cell.note else cell
