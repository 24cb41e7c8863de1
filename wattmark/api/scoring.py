"""The verbs that run nothing: `score`, `rank` and `open_record`."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from wattmark.core.errors import InputError, did_you_mean, listed
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.rules import AnyPath, Ranking, ReadOptions, Rules
from wattmark.core.runs import PowerLog, Provenance
from wattmark.files.scratch import scratch_folder
from wattmark.harness.judge import open_judge, warnings_of
from wattmark.ranking.formulas import formula_keys, with_formula
from wattmark.ranking.ranks import check_field, with_total
from wattmark.records import record
from wattmark.records.record import Record
from wattmark.tasks.registry import choose_rules, find_rules, usual_rules


def score(
    rules: str | Rules,
    truth: AnyPath | Any,
    results: AnyPath | Any,
    *,
    iou: float | None = None,
    formula: str | None = None,
    lowest_wins: bool = False,
    batch_frames: int | None = None,
    decoding_timed: bool | None = None,
    mean_energy_j: float | None = None,
    power_log: PowerLog | None = None,
    split: str | None = None,
    truth_format: str | None = None,
    results_format: str | None = None,
    class_names: AnyPath | None = None,
    results_class_names: AnyPath | None = None,
    images: AnyPath | None = None,
    image_size: str | None = None,
) -> Entry:
    """Score a record, a file, folder or zip of results, or arrays in memory. The truth is files, or arrays too.

    Example: score("coco", "instances_val2017.json", "detections.json").metrics["ap"]
    """
    chosen = choose_rules(rules, iou, formula, lowest_wins, batch_frames, decoding_timed)
    check_field(chosen, mean_energy_j, has_baseline=False)
    reading = ReadOptions.of(
        split, truth_format, results_format, class_names, results_class_names, images, image_size, None
    )
    with ExitStack() as stack:
        truth, results = (_saved_if_coco(side, name, stack) for name, side in (("truth", truth), ("results", results)))
        if not isinstance(truth, str | PathLike):
            if isinstance(results, str | PathLike) or power_log or reading != ReadOptions():
                raise InputError(
                    "the truth is in memory, so give the results in memory too, and leave out the options for "
                    "reading files"
                )
            return with_total(chosen, _arrays_entry(chosen, truth, results), mean_energy_j)
        if isinstance(results, str | PathLike):
            judge = stack.enter_context(open_judge(chosen, Path(truth), as_recorded(reading, Path(results))))
            return judge.standing_alone(judge.entry(Path(results), power_log), mean_energy_j)
        if power_log or chosen.formats.results_from_arrays is None:
            raise InputError(f"under {chosen.name}, give a truth file with a record or result files")
        judge = stack.enter_context(open_judge(chosen, Path(truth), reading))
        predictions = chosen.formats.results_from_arrays(judge.truth, results)
        return judge.standing_alone(_scored_entry(chosen, judge.truth, predictions), mean_energy_j)


def _saved_if_coco(side: Any, name: str, stack: ExitStack) -> Any:
    """COCO's own dicts, and pycocotools' objects, go through the reader of its files and so keep all its rules."""
    content = getattr(side, "dataset", side) if hasattr(side, "getAnnIds") else side
    if not (_is_coco_results(content) or (isinstance(content, Mapping) and "annotations" in content)):
        return side
    file = stack.enter_context(scratch_folder()) / f"{name}.json"
    try:
        file.write_bytes(msgspec.json.encode(content, enc_hook=lambda values: values.tolist()))
    except (AttributeError, TypeError) as error:
        raise InputError(f"the {name}: holds a value that is not a number, text, list or dict: {error}") from None
    return file


def _is_coco_results(results: Any) -> bool:
    return isinstance(results, list) and any(isinstance(first, Mapping) and "bbox" in first for first in results[:1])


def _arrays_entry(rules: Rules, truth: Any, results: Any) -> Entry:
    if rules.formats.from_arrays is None:
        raise InputError(f"{rules.name} scores files and records, and not arrays")
    return _scored_entry(rules, *rules.formats.from_arrays(truth, results))


def _scored_entry(rules: Rules, truth: Any, predictions: Any) -> Entry:
    scored = rules.scorer(truth, predictions)
    warnings = (*warnings_of(predictions), *scored.warnings)
    return Entry("arrays", rules.name, metrics=scored.metrics, warnings=warnings, score=scored)


def rank(
    rules: str | None,
    table: AnyPath,
    *,
    formula: str | None = None,
    lowest_wins: bool = False,
    baseline: str | None = None,
    round: str | None = None,
    mean_energy_j: float | None = None,
) -> Leaderboard:
    """Rank a CSV table of self-reported figures. With a formula over its columns, `rules` may be None.

    Example: rank(None, "teams.csv", formula="map / energy_wh").rows[0].entry.name
    """
    from wattmark.ranking.tables import rank_table, read_figure_table

    if rules is None and formula is None:
        raise InputError("name the rules to rank by, or give --formula")
    plain = Ranking(name="formula", summary="A table of figures.", task=None, metrics=(), accuracy="total")
    chosen, path = with_formula(plain if rules is None else find_rules(rules), formula, lowest_wins), Path(table)
    figures = read_figure_table(chosen, path, round, Provenance("table", "self-reported"))
    names = [entry.name for entry in figures.entries]
    if baseline is None and formula_keys(chosen, "baseline"):
        baseline = next((name for name in names if name.casefold() == "baseline"), None)
    if baseline is not None and names.count(baseline) == 0:
        raise InputError(f"{path}: no row is named {baseline!r}{did_you_mean(baseline, names)}: {listed(names, 20)}")
    title = f"{path.name} under {chosen.name}" if formula is None else path.name
    title += f", round {figures.round}" if figures.round else ""
    return rank_table(chosen, figures, title, mean_energy_j, baseline)


def open_record(path: AnyPath) -> Record:
    """A finished record. The answers of a task that is not installed stay plain lists and dicts."""
    opened = record.open_record(Path(path))
    try:
        return replace(opened, answer=usual_rules(opened.facts.task).task.answer)
    except InputError:
        return opened


def as_recorded(reading: ReadOptions, results: Path) -> ReadOptions:
    return reading.as_recorded(record.open_record(results).facts) if (results / record.FACTS).is_file() else reading
