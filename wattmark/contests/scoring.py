"""`score`: the metrics of one record, or one team's result files."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from wattmark.contests.benchmark import Benchmark, open_benchmark
from wattmark.contests.entries import PowerLog, checked_answers, entry_for
from wattmark.core.archives import unpacked
from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry
from wattmark.core.rules import Rules, ScoreOptions
from wattmark.datasets.family import ReadOptions, reader_for
from wattmark.harness.record import FACTS, is_record, open_record
from wattmark.scorers.ranking import with_total
from wattmark.scorers.rules import find_rules

AnyPath = str | PathLike[str]


def score(
    rules: str,
    truth: AnyPath | Any,
    results: AnyPath | Any,
    *,
    iou: float | None = None,
    mean_energy_j: float | None = None,
    power_log: PowerLog | None = None,
    **reading: Any,
) -> Entry:
    """Score a record, a file, folder or zip of results, or arrays in memory.

    `reading` takes the fields of `ReadOptions`.
    """
    in_memory = [not isinstance(side, str | PathLike) for side in (truth, results)]
    if any(in_memory):
        if not all(in_memory) or power_log or any(reading.values()):
            raise InputError("give truth and results both as paths, or both as arrays and with no options for files")
        return _array_entry(find_rules(rules), truth, results, iou, mean_energy_j)
    options = with_recorded_split(ReadOptions.of(**reading), Path(results))
    with open_benchmark(find_rules(rules), Path(truth), options, iou) as benchmark:
        return alone(benchmark, entry_for(benchmark, Path(results), power_log), mean_energy_j)


def _array_entry(rules: Rules, truth: Any, results: Any, iou: float | None, mean_energy_j: float | None) -> Entry:
    from wattmark.contests.arrays import score_arrays

    scored = score_arrays(rules.name, truth, results, iou=iou)
    entry = Entry("arrays", rules.name, metrics=scored.metrics, warnings=scored.warnings, score=scored)
    return with_total(rules, entry, mean_energy_j)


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
