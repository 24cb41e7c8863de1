"""A leaderboard as CSV, JSON, Markdown and LaTeX files."""

import json
from collections.abc import Iterator
from pathlib import Path

from wattmark.core.leaderboard import Leaderboard
from wattmark.reports.certainty import Certainty
from wattmark.reports.comparison import compared_with_baseline
from wattmark.reports.documents import leaderboard_document
from wattmark.reports.standings import flat_table, groups, standings_tables
from wattmark.reports.tables import LATEX_NEEDS, markdown_text, to_csv, to_latex, to_markdown


def write_downloads(board: Leaderboard, certainty: Certainty, stem: Path) -> None:
    tables, flat = standings_tables(board), to_csv(flat_table(board))
    contents = {
        # Without the mark, Excel misreads anything but ASCII.
        ".csv": flat if flat.isascii() else "\N{BYTE ORDER MARK}" + flat,
        ".json": _json(board, certainty),
        ".md": "\n".join([*map(to_markdown, tables), *(f"{markdown_text(p)}\n" for p in _summary(board, certainty))]),
        ".tex": "\n".join([LATEX_NEEDS, *map(to_latex, tables)]),
    }
    for suffix, content in contents.items():
        write_text(stem.with_suffix(suffix), content)


def _summary(board: Leaderboard, certainty: Certainty) -> Iterator[str]:
    """What a CI job's summary says below the tables."""
    for rows in groups(board).values():
        if verdict := certainty.verdict(rows):
            yield f"Is first really ahead of second? {verdict}"
    if comparison := next(filter(None, (compared_with_baseline(board, row.entry) for row in board.rows)), None):
        yield f"Against the baseline: {comparison.sentence}"
    dataset = f" Dataset: {board.dataset.name}, SHA-256 {board.dataset.sha256}." if board.dataset else ""
    yield f"Rules: {board.rules.name}.{dataset}"


def write_text(path: Path, content: str) -> None:
    """The same bytes on every system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(errors="replace"))


def _json(board: Leaderboard, certainty: Certainty) -> str:
    """The command line's document, the intervals and the comparison with the baseline."""
    document = leaderboard_document(board, private=False)
    for row, fields in zip(board.rows, document["rows"], strict=True):
        interval, gap = certainty.interval(row), certainty.gap_below(row)
        fields["accuracy_interval"] = interval and [interval.low, interval.high]
        fields["separated_from_next"] = gap and gap.separated
        comparison = compared_with_baseline(board, row.entry)
        fields["against_baseline"] = comparison and {
            "points": comparison.points,
            "speed_ratio": comparison.speed_ratio,
            "energy_ratio": comparison.energy_ratio,
        }
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"
