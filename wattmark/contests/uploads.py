"""A contest's entries that come as result files. Whatever they say of time and energy is the team's own word."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wattmark.contests.benchmark import Benchmark
from wattmark.contests.contest_file import Contest, Entrant
from wattmark.contests.entries import SELF_REPORTED, entry_for
from wattmark.contests.figures import rates
from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress
from wattmark.core.runs import Failure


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
        entry = entry_for(replace(benchmark, read_options=options), Path(entrant.source))
    except InputError as error:
        return Entry(name, benchmark.rules.name, "invalid", Failure("its results could not be read", str(error)))
    metrics = dict(entry.metrics)
    if table.seconds or table.energy_j:
        frames = int(metrics.get("frames") or len(benchmark.workload.ids))
        metrics |= rates(frames, table.seconds or metrics.get("seconds"), table.energy_j or metrics.get("energy_j"))
    # An uploaded record could have been written by hand, so it counts for no more than any other file.
    meter = SELF_REPORTED if metrics.get("fps") or metrics.get("energy_j") else None
    failure = entry.failure and Failure("uploaded the record of a failed run", entry.failure.reason)
    return replace(entry, name=name, metrics=metrics, meter=meter, target=None, run=None, failure=failure)
