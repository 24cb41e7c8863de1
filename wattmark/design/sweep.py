"""Measuring the variants of one submission on one bench, as often as it takes to rank them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from wattmark.core.errors import InputError, SetupError
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.progress import Progress, titled
from wattmark.core.rules import Rules
from wattmark.core.runs import Failure
from wattmark.design.choosing import rank_candidates
from wattmark.harness.bench import Bench
from wattmark.harness.job import Job
from wattmark.harness.judge import SPARE_FRAMES
from wattmark.harness.session import RunInterruptedError
from wattmark.ranking.ranks import Requirement
from wattmark.ranking.repeating import next_count, worth_repeating
from wattmark.records.record import open_record, repeat_place
from wattmark.records.store import is_finished, set_aside
from wattmark.submissions.loading import takes_batch

SPARE_SHARE = 0.1


@dataclass(eq=False)
class Variant:
    name: str
    bench: Bench
    source: str | Path
    options: Mapping[str, object]
    record: Path | None = None
    refusal: InputError | SetupError | None = None
    """Why it could not be opened."""

    @contextmanager
    def job(self) -> Iterator[Job]:
        """`batch` is how many frames a call hands over, and also an option of a submission that has one so named."""
        bench, options = self.bench, dict(self.options)
        if "batch" in options:
            bench = bench.in_batches(int(str(options["batch"])))
            if not takes_batch(self.source):
                del options["batch"]
        with bench.job(self.source, options) as job:
            yield job


def set_calibration_aside(bench: Bench, limit: int | None) -> list[str]:
    """Leave some frames unscored, for every variant alike, and give their files."""
    whole = bench.judge
    if whole.size < 2:
        raise InputError("the dataset is too small to set frames aside for calibrating INT8; give --calibration DIR")
    most = whole.size - min(SPARE_FRAMES, max(1, int(SPARE_SHARE * whole.size)))
    limit = most if limit is None else min(limit, most)
    spare = whole.sample(limit, rest=True).workload.files
    bench.judge = whole.sample(limit)
    note = "INT8 is calibrated on the frames outside that sample; give --calibration DIR to use other images"
    bench.judge = replace(bench.judge, notes=(*bench.judge.notes, note))
    return list(map(os.fspath, spare))


def measure_variants(
    variants: Sequence[Variant], rules: Rules, requirements: Sequence[Requirement], title: str, progress: Progress
) -> Leaderboard:
    entries = {
        variant: _first_run(variant, titled(progress, f"[{number}/{len(variants)}] {variant.name}"))
        for number, variant in enumerate(variants, start=1)
    }
    if all(variant.refusal for variant in variants):
        raise InputError(*dict.fromkeys(problem for one in variants if one.refusal for problem in one.refusal.problems))
    spent = {variant for variant in variants if variant.bench.settings.repeats}
    while True:
        board = rank_candidates(rules, entries.values(), requirements, title)
        fit = {
            entry.runs: one for one, entry in entries.items() if entry.runs and one not in spent and not entry.barred
        }
        if not fit or not (due := worth_repeating(board, requirements, fit)):
            return board
        # The second round goes backwards, so that drift and heat fall on all alike.
        for runs, turn in (*((runs, 1) for runs in due), *((runs, 2) for runs in due[::-1])):
            variant, number = fit[runs], runs.records + turn
            is_due = number <= next_count(runs.records) and variant not in spent
            if is_due and not _further_run(variant, number, titled(progress, f"{variant.name}, run {number}")):
                spent.add(variant)
        entries |= {fit[runs]: _entry(fit[runs]) for runs in due}


def _first_run(variant: Variant, progress: Progress) -> Entry:
    bench = variant.bench
    progress("Preparing", 0, 0)
    with ExitStack() as stack:
        try:
            job = stack.enter_context(variant.job())
        except (InputError, SetupError) as error:
            variant.refusal, failure = error, Failure(f"could not be prepared: {error}")
            return Entry(variant.name, bench.rules.name, "invalid", failure, target=bench.target.name)
        variant.record = bench.place(job.record_name())
        # What was missing on the target may have been installed since.
        if is_finished(variant.record) and open_record(variant.record).facts.status != "ok":
            set_aside(variant.record)
        try:
            bench.run(job, variant.record, progress)
        except RunInterruptedError as error:
            return bench.cut_short(variant.name, error)
    return _entry(variant)


def _further_run(variant: Variant, number: int, progress: Progress) -> bool:
    """Whether it went well."""
    assert variant.record
    record = repeat_place(variant.record, number)
    with variant.job() as job, suppress(RunInterruptedError):
        variant.bench.run(job, record, progress)
    return is_finished(record) and open_record(record).facts.status == "ok"


def _entry(variant: Variant) -> Entry:
    assert variant.record
    entry = replace(variant.bench.judge.record_entry(open_record(variant.record)), name=variant.name)
    if failure := entry.failure:
        # The submission is the user's own, so its words are the best reason.
        return replace(entry, failure=Failure(": ".join(filter(None, (failure.reason, failure.detail)))))
    if entry.run and entry.run.facts.batch_frames == 1 < int(str(variant.options.get("batch", 1))):
        return replace(entry, barred="it takes one frame at a time, so this batch was not tried")
    return entry
