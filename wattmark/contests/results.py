"""A contest's entries that come as result files. Whatever they say of time and energy is the team's own word."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from wattmark.contests.contest_file import Contest
from wattmark.contests.entrants import Entrant
from wattmark.core.errors import InputError, NumberingError, WattmarkError, listed
from wattmark.core.leaderboard import Entry
from wattmark.core.progress import Progress
from wattmark.core.runs import Failure
from wattmark.core.two_cores import on_two_cores
from wattmark.files.archives import unpacked
from wattmark.harness.judge import SELF_REPORTED, Judge
from wattmark.ranking.formulas import entry_keys
from wattmark.records.figures import rates
from wattmark.records.record import is_record
from wattmark.records.store import is_finished
from wattmark.tasks.registry import PlugInError, naming_plug_ins

LARGEST_COST = 1e15


def result_entries(
    contest: Contest, judge: Judge, own_records: Path, progress: Progress
) -> Iterator[tuple[Entrant, Entry]]:
    uploads = [entrant for entrant in contest.entrants if not entrant.is_run]
    read = partial(_read, judge=judge, folder=contest.folder)
    for number, (entrant, predictions) in enumerate(zip(uploads, on_two_cores(read, uploads), strict=True)):
        progress("Scoring results", number, len(uploads))
        if not (entrant.place and entrant.place.parent == own_records.resolve()):
            yield entrant, _entry(entrant, _judge_of(entrant, judge, contest.folder), predictions)
        elif is_finished(entrant.place):
            # No team writes here, so these are the contest's own measurements.
            entry = judge.entry(entrant.place)
            yield entrant, replace(entry, name=entrant.table.name or entry.name)


def _judge_of(entrant: Entrant, judge: Judge, folder: Path) -> Judge:
    table = entrant.table
    names = folder / table.results_class_names if table.results_class_names else None
    return replace(
        judge, reading=replace(judge.reading, results_format=table.results_format, results_class_names=names)
    )


def _read(entrant: Entrant, judge: Judge, folder: Path) -> Any:
    """The predictions in its result files, the error that they give, or None for a record."""
    try:
        _refuse_links(upload := Path(entrant.source))
        with naming_plug_ins(), unpacked(upload) as content:
            return None if is_record(content) else _judge_of(entrant, judge, folder).predictions(content)
    except (InputError, PlugInError) as error:
        return error


def _entry(entrant: Entrant, judge: Judge, predictions: Any) -> Entry:
    table, name, upload = entrant.table, entrant.table.name or entrant.fallback_name, Path(entrant.source)
    try:
        if isinstance(predictions, WattmarkError):
            raise predictions
        with naming_plug_ins():
            entry = judge.entry(upload) if predictions is None else judge.results_entry(upload, predictions)
    except (InputError, PlugInError) as error:
        detail = NumberingError.FOR_A_TEAM if isinstance(error, NumberingError) else str(error)
        return Entry(name, judge.rules.name, "invalid", Failure("its results could not be read", detail))
    metrics = dict(entry.metrics)
    if table.seconds or table.energy_j:
        frames = int(metrics.get("frames") or len(judge.workload.ids))
        if table.energy_j:
            metrics.pop("energy_uncertainty", None)
        metrics |= rates(frames, table.seconds or metrics.get("seconds"), table.energy_j or metrics.get("energy_j"))
    warnings, claimed = entry.warnings, set(entry_keys(judge.rules)) - set(judge.rules.accuracy_keys)
    costs = [key for key in metrics if key in claimed]
    if absurd := [key for key in costs if not 1 / LARGEST_COST < (metrics[key] or 1) < LARGEST_COST]:
        metrics |= dict.fromkeys(costs)
        warnings += (
            f"its {listed(absurd)} is not a plausible measurement, so its time and energy are taken as missing",
        )
    # An uploaded record could have been written by hand, so it counts for no more than any other file.
    meter = SELF_REPORTED if metrics.get("fps") or metrics.get("energy_j") else None
    if meter and entry.meter and entry.meter.old_method:
        meter = structs.replace(meter, old_method=True)
    failure = entry.failure and Failure("uploaded the record of a failed run", entry.failure.reason)
    return replace(
        entry,
        name=name,
        metrics=metrics,
        meter=meter,
        target=None,
        run=None,
        runs=None,
        failure=failure,
        warnings=warnings,
    )


def _refuse_links(upload: Path) -> None:
    """An upload that came as a tar file or a repository could link to the truth, or to a rival's results."""
    own = Path(os.path.realpath(upload))
    links = [path for path in _links_under(str(upload)) if not Path(os.path.realpath(path)).is_relative_to(own)]
    if links:
        raise InputError(f"{listed(links, 3)}: is a link that points outside the upload; put the file itself there")


def _links_under(top: str) -> Iterator[str]:
    folders = [top]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield entry.path
                elif entry.is_dir():
                    folders.append(entry.path)
