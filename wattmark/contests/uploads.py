"""A contest's entries that come as result files. Whatever they say of time and energy is the team's own word."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from wattmark.contests.benchmark import Benchmark
from wattmark.contests.contest_file import Contest, Entrant
from wattmark.contests.entries import SELF_REPORTED, entry_for
from wattmark.contests.figures import RUN_METRICS, rates
from wattmark.core.errors import InputError, listed
from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress
from wattmark.core.runs import Failure

LARGEST_COST = 1e15


def uploaded_entries(contest: Contest, benchmark: Benchmark, progress: Progress) -> Iterator[tuple[Entrant, Entry]]:
    uploads = [entrant for entrant in contest.entrants if not entrant.is_run]
    for number, entrant in enumerate(uploads):
        progress("Scoring results", number, len(uploads))
        yield entrant, _entry(entrant, benchmark, contest.folder)


def _entry(entrant: Entrant, benchmark: Benchmark, folder: Path) -> Entry:
    table, name = entrant.table, entrant.table.name or entrant.fallback_name
    class_names = folder / table.results_class_names if table.results_class_names else None
    options = replace(benchmark.read_options, results_format=table.results_format, results_class_names=class_names)
    try:
        _refuse_links(Path(entrant.source))
        entry = entry_for(replace(benchmark, read_options=options), Path(entrant.source))
    except InputError as error:
        return Entry(name, benchmark.rules.name, "invalid", Failure("its results could not be read", str(error)))
    metrics = dict(entry.metrics)
    if table.seconds or table.energy_j:
        frames = int(metrics.get("frames") or len(benchmark.workload.ids))
        if table.energy_j:
            metrics.pop("energy_uncertainty", None)
        metrics |= rates(frames, table.seconds or metrics.get("seconds"), table.energy_j or metrics.get("energy_j"))
    warnings, costs = entry.warnings, [key for key in metrics if key in (*RUN_METRICS, "toolkit_fps")]
    if absurd := [key for key in costs if not 1 / LARGEST_COST < (metrics[key] or 1) < LARGEST_COST]:
        metrics |= dict.fromkeys(costs)
        warnings += (f"its {listed(absurd)} cannot be a measurement, so its time and energy are taken as missing",)
    # An uploaded record could have been written by hand, so it counts for no more than any other file.
    meter = SELF_REPORTED if metrics.get("fps") or metrics.get("energy_j") else None
    if meter and entry.meter and entry.meter.old_method:
        meter = structs.replace(meter, old_method=True)
    failure = entry.failure and Failure("uploaded the record of a failed run", entry.failure.reason)
    return replace(
        entry, name=name, metrics=metrics, meter=meter, target=None, run=None, failure=failure, warnings=warnings
    )


def _refuse_links(upload: Path) -> None:
    """An upload that came as a tar file or a repository could link to the truth, or to a rival's results."""
    own = Path(os.path.realpath(upload))
    inside = (Path(parent, name) for parent, folders, files in os.walk(upload) for name in (*folders, *files))
    links = [path for path in inside if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(own)]
    if links:
        raise InputError(f"{listed(links, 3)}: a link that leaves the upload; put the file itself there")
