"""`report`: every page and plot for a team's own runs, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.rules import AnyPath, ReadOptions
from wattmark.core.runs import PowerLog, RunFacts
from wattmark.files.archives import unpacked
from wattmark.files.outputs import check_report_place, report_draft
from wattmark.harness.judge import Judge, open_judge
from wattmark.harness.machines import mixed_machines
from wattmark.ranking.ranks import rank_entries
from wattmark.ranking.verdicts import with_verdicts
from wattmark.records.record import is_record, open_record
from wattmark.reports.site import write_site
from wattmark.tasks.registry import choose_rules

if TYPE_CHECKING:
    from wattmark.reports.panels.parts import Section


def report(
    dataset: AnyPath,
    records: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    *,
    rules: str | None = None,
    title: str = "Report",
    iou: float | None = None,
    formula: str | None = None,
    lowest_wins: bool = False,
    batch_frames: int | None = None,
    decoding_timed: bool | None = None,
    mean_energy_j: float | None = None,
    power_log: PowerLog | Sequence[PowerLog] | None = None,
    split: str | None = None,
    truth_format: str | None = None,
    results_format: str | None = None,
    class_names: AnyPath | None = None,
    results_class_names: AnyPath | None = None,
    images: AnyPath | None = None,
    image_size: str | None = None,
    videos: AnyPath | None = None,
) -> Leaderboard:
    """Write a site that compares records or result files with the first. It shows the dataset's images and truth.

    `power_log` is one log that covers all the records, or a log for each.
    """
    records = [records] if isinstance(records, str | PathLike) else records
    paths = list({Path(record).resolve(): Path(record) for record in records}.values())
    if not paths:
        raise InputError("name at least one record")
    given = [power_log] if isinstance(power_log, PowerLog) else list(power_log or ())
    if len(given) not in (0, 1, len(records)):
        raise InputError(
            f"{len(given)} power logs for {counted(len(records), 'record')}; give one for all, or one each"
        )
    logs = dict(zip((Path(record).resolve() for record in records), cycle(given), strict=False))
    check_report_place(Path(out))
    with Problems() as problems:
        recorded = {}
        for path in paths:
            with problems.noting():
                recorded[path] = _facts(path)
    options = ReadOptions.of(
        split, truth_format, results_format, class_names, results_class_names, images, image_size, videos
    )
    options = next((options.as_recorded(facts) for facts in recorded.values() if facts), options)
    chosen = choose_rules(rules or _rules_of(recorded), iou, formula, lowest_wins, batch_frames, decoding_timed)
    with open_judge(chosen, Path(dataset), options) as judge:
        entries = []
        with Problems() as problems:
            for path in paths:
                with problems.noting():
                    entries.append(judge.entry(path, logs.get(path.resolve())))
        return write_report(judge, _named_apart(entries, paths), Path(out), title, mean_energy_j)


def write_report(
    judge: Judge,
    entries: Sequence[Entry],
    out: Path,
    title: str,
    mean_energy_j: float | None,
    callout: str = "",
    opening: Sequence["Section"] = (),
) -> Leaderboard:
    """The first entry is the baseline."""
    board = rank_entries(judge.rules, entries, title=title, mean_energy_j=mean_energy_j, baseline=entries[0].name)
    board = replace(
        with_verdicts(board),
        dataset=judge.identity(next((entry.run.facts.frames_sha256 for entry in entries if entry.run), "")),
        baseline=entries[0].name if len(entries) > 1 else None,
        public_data=True,
        warnings=(*judge.warnings, *board.warnings, *mixed_machines(list(entries))),
    )
    with report_draft(out) as draft:
        write_site(board, draft, own_runs=True, callout=callout, opening=opening)
    return board


def _facts(path: Path) -> RunFacts | None:
    """None for result files."""
    with unpacked(path) as content:
        return open_record(content).facts if is_record(content) else None


def _rules_of(recorded: Mapping[Path, RunFacts | None]) -> str:
    names = sorted({facts.rules for facts in recorded.values() if facts})
    if not names:
        raise InputError(f"{next(iter(recorded))}: is not a record; for result files, name the rules with --rules")
    if len(names) > 1:
        raise InputError(f"the records were run under {listed(names)}; choose one with --rules")
    return names[0]


def _named_apart(entries: list[Entry], paths: list[Path]) -> list[Entry]:
    """Checkpoints of one model share its name, so the parts in which their paths differ tell them apart."""
    named = []
    for entry, path in zip(entries, paths, strict=True):
        peers = [other.resolve().parts for peer, other in zip(entries, paths, strict=True) if peer.name == entry.name]
        parts = path.resolve().parts
        start, end = _shared_start(peers), _shared_start([peer[::-1] for peer in peers])
        own = "/".join(parts[start : max(len(parts) - end, start + 1)])
        named.append(replace(entry, name=f"{entry.name} ({own})") if own else entry)
    return named


def _shared_start(paths: list[tuple[str, ...]]) -> int:
    """How many leading parts all of them have in common."""
    places = enumerate(zip(*paths, strict=False))
    return next((place for place, parts in places if len(set(parts)) > 1), min(map(len, paths)))
