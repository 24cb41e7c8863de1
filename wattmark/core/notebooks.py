"""Rows of figures as a pandas frame, and as the table that a notebook shows."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from wattmark.core.errors import missing_extra
from wattmark.core.metrics import NO_FIGURE, format_number

Rows = Sequence[Mapping[str, object]]


def data_frame(rows: Rows) -> Any:
    try:
        import pandas
    except ImportError:
        raise missing_extra("pandas", "A data frame") from None
    return pandas.DataFrame(rows)


def html_table(caption: str, rows: Rows) -> str:
    """It needs no pandas. Columns with nothing in them are left out."""
    columns = dict.fromkeys(key for row in rows for key, value in row.items() if value is not None)
    head = "".join(f"<th>{escape(key)}</th>" for key in columns)
    body = "".join(f"<tr>{''.join(f'<td>{_text(row.get(key))}</td>' for key in columns)}</tr>" for row in rows)
    return f"<table><caption>{escape(caption)}</caption><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _text(value: object) -> str:
    if isinstance(value, float):
        return format_number(value, digits=4) if math.isfinite(value) else NO_FIGURE
    return NO_FIGURE if value is None else escape(str(value))
