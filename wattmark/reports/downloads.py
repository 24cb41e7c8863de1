"""A leaderboard as CSV, JSON, Markdown and LaTeX files."""

import json
from pathlib import Path

from wattmark.core.leaderboard import Leaderboard
from wattmark.reports.certainty import Certainty
from wattmark.reports.documents import leaderboard_document
from wattmark.reports.standings import flat_table, standings_tables
from wattmark.reports.tables import to_csv, to_latex, to_markdown


def write_downloads(board: Leaderboard, certainty: Certainty, stem: Path) -> None:
    tables, flat = standings_tables(board), to_csv(flat_table(board))
    contents = {
        # Without the mark, Excel misreads anything but ASCII.
        ".csv": flat if flat.isascii() else "\N{BYTE ORDER MARK}" + flat,
        ".json": _json(board, certainty),
        ".md": "\n".join(map(to_markdown, tables)),
        ".tex": "\n".join(["% Needs \\usepackage{booktabs}.", *map(to_latex, tables)]),
    }
    for suffix, content in contents.items():
        write_text(stem.with_suffix(suffix), content)


def write_text(path: Path, content: str) -> None:
    """The same bytes on every system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(errors="replace"))


def _json(board: Leaderboard, certainty: Certainty) -> str:
    """The command line's document, and the intervals."""
    document = leaderboard_document(board, private=False)
    for row, fields in zip(board.rows, document["rows"], strict=True):
        interval, gap = certainty.interval(row), certainty.gap_below(row)
        fields["accuracy_interval"] = interval and [interval.low, interval.high]
        fields["separated_from_next"] = gap and gap.separated
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"
