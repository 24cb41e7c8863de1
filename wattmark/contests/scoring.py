"""`score`: the metrics of one record, or one team's result files."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from wattmark.contests.benchmark import Benchmark, open_benchmark
from wattmark.contests.entries import PowerLog, checked_answers, entry_for
from wattmark.core.archives import unpacked
from wattmark.core.leaderboard import Entry
from wattmark.core.rules import Rules, ScoreOptions
from wattmark.datasets.family import ReadOptions, reader_for
from wattmark.harness.record import FACTS, is_record, open_record
from wattmark.scorers.ranking import with_total
from wattmark.scorers.rules import find_rules

AnyPath = str | PathLike[str]


def score(
    rules: str,
    truth: AnyPath,
    results: AnyPath,
    *,
    iou: float | None = None,
    mean_energy_j: float | None = None,
    power_log: PowerLog | None = None,
    **reading: Any,
) -> Entry:
    """Score a record, or a file, folder or zip of results. `reading` takes the fields of `ReadOptions`."""
    options = with_recorded_split(ReadOptions.of(**reading), Path(results))
    with open_benchmark(find_rules(rules), Path(truth), options, iou) as benchmark:
        return alone(benchmark, entry_for(benchmark, Path(results), power_log), mean_energy_j)


def with_recorded_split(options: ReadOptions, results: Path) -> ReadOptions:
    """A record knows which split it was run on."""
    if options.split is None and (results / FACTS).is_file():
        return replace(options, split=open_record(results).facts.split)
    return options


def alone(benchmark: Benchmark, entry: Entry, mean_energy_j: float | None) -> Entry:
    """An entry outside any contest: with its total, and with the dataset's warnings among its own."""
    entry = replace(entry, warnings=(*benchmark.truth.warnings, *entry.warnings))
    return with_total(benchmark.rules, entry, mean_energy_j)


def read_predictions(rules: Rules, truth: Any, results: Path, options: ReadOptions) -> Any:
    """A family's predictions, from result files or from a record."""
    reader = reader_for(rules.family)
    with unpacked(results) as content:
        if not is_record(content):
            return reader.read_results(content, truth, options)
        benchmark = Benchmark(rules, "", Path(), truth, options, ScoreOptions())
        return reader.from_answers(truth, checked_answers(benchmark, open_record(content)))
