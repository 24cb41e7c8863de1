"""`report`: every page and plot for a team's own runs, side by side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wattmark.contests.benchmark import open_benchmark
from wattmark.contests.contest import mixed_machines
from wattmark.contests.entries import entry_for
from wattmark.contests.publishing import check_site_place, site_draft
from wattmark.contests.scoring import AnyPath, with_recorded_split
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.leaderboard import Leaderboard
from wattmark.datasets.family import ReadOptions
from wattmark.harness.record import is_record, open_record
from wattmark.reports.site import write_site
from wattmark.scorers.ranking import rank_entries
from wattmark.scorers.rules import find_rules


def report(
    dataset: AnyPath,
    records: Sequence[AnyPath],
    out: AnyPath,
    *,
    rules: str | None = None,
    title: str = "Report",
    iou: float | None = None,
    mean_energy_j: float | None = None,
    **reading: Any,
) -> Leaderboard:
    """Write a site that compares records or result files with the first. It shows the dataset's images and truth."""
    paths = [Path(record) for record in records]
    if not paths:
        raise InputError("name at least one record")
    check_site_place(Path(out))
    options = with_recorded_split(ReadOptions.of(**reading), paths[0])
    with open_benchmark(find_rules(rules or _rules_of(paths)), Path(dataset), options, iou) as benchmark:
        entries = []
        with Problems() as problems:
            for path in paths:
                with problems.noting():
                    entries.append(entry_for(benchmark, path))
        # Checkpoints of one model share its name, so their folders tell them apart.
        counts = Counter(entry.name for entry in entries)
        entries = [
            replace(entry, name=f"{entry.name} ({_distinct_name(path, paths)})") if counts[entry.name] > 1 else entry
            for entry, path in zip(entries, paths, strict=True)
        ]
        board = rank_entries(benchmark.rules, entries, title=title, mean_energy_j=mean_energy_j)
        board = replace(
            board,
            dataset=benchmark.identity(next((entry.run.facts.frames_sha256 for entry in entries if entry.run), "")),
            baseline=entries[0].name if len(entries) > 1 else None,
            public_data=True,
            warnings=(*benchmark.truth.warnings, *board.warnings, *mixed_machines(entries)),
        )
        with site_draft(Path(out)) as draft:
            write_site(board, draft)
    return board


def _rules_of(paths: list[Path]) -> str:
    for path in paths:
        if not is_record(path):
            cause = "is no record, so name its rules with --rules" if path.exists() else "no such file or folder"
            raise InputError(f"{path}: {cause}")
    names = sorted({open_record(path).facts.rules for path in paths})
    if len(names) > 1:
        raise InputError(f"the records were run under {listed(names)}; choose one with --rules")
    return names[0]


def _distinct_name(path: Path, paths: list[Path]) -> str:
    """The last part of the path that not all of them share."""
    everywhere = set.intersection(*(set(other.resolve().parts) for other in paths))
    return next((part for part in reversed(path.resolve().parts) if part not in everywhere), path.name)
