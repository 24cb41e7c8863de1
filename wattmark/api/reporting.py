"""`report`: every page and plot for a team's own runs, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.rules import AnyPath, ReadOptions
from wattmark.core.runs import RunFacts
from wattmark.files.archives import unpacked
from wattmark.files.outputs import LISTING, check_site_place, site_draft
from wattmark.harness.judge import mixed_machines, open_judge
from wattmark.ranking.ranks import rank_entries
from wattmark.ranking.verdicts import with_verdicts
from wattmark.records.record import is_record, open_record
from wattmark.reports.site import write_site
from wattmark.tasks.registry import choose_rules

_REPORT_MARK = ".wattmark-report"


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
    split: str | None = None,
    truth_format: str | None = None,
    results_format: str | None = None,
    class_names: AnyPath | None = None,
    results_class_names: AnyPath | None = None,
    images: AnyPath | None = None,
    image_size: str | None = None,
    videos: AnyPath | None = None,
) -> Leaderboard:
    """Write a site that compares records or result files with the first. It shows the dataset's images and truth."""
    records = [records] if isinstance(records, str | PathLike) else records
    paths = list({Path(record).resolve(): Path(record) for record in records}.values())
    if not paths:
        raise InputError("name at least one record")
    check_site_place(Path(out))
    if Path(out, LISTING).exists() and not Path(out, _REPORT_MARK).exists():
        raise InputError(f"{out}: is a contest's site, to be published, and a report shows the truth; choose another")
    with Problems() as problems:
        recorded = {}
        for path in paths:
            with problems.noting():
                recorded[path] = _facts(path)
    options = ReadOptions.of(
        split, truth_format, results_format, class_names, results_class_names, images, image_size, videos
    )
    if options.split is None:
        options = replace(options, split=next((facts.split for facts in recorded.values() if facts), None))
    chosen = choose_rules(rules or _rules_of(recorded), iou, formula, lowest_wins, batch_frames, decoding_timed)
    with open_judge(chosen, Path(dataset), options) as judge:
        entries = []
        with Problems() as problems:
            for path in paths:
                with problems.noting():
                    entries.append(judge.entry(path))
        entries = _named_apart(entries, paths)
        board = rank_entries(chosen, entries, title=title, mean_energy_j=mean_energy_j, baseline=entries[0].name)
        board = replace(
            with_verdicts(board),
            dataset=judge.identity(next((entry.run.facts.frames_sha256 for entry in entries if entry.run), "")),
            baseline=entries[0].name if len(entries) > 1 else None,
            public_data=True,
            warnings=(*judge.warnings, *board.warnings, *mixed_machines(entries)),
        )
        with site_draft(Path(out)) as draft:
            write_site(board, draft, own_runs=True)
            (draft / _REPORT_MARK).touch()
    return board


def _facts(path: Path) -> RunFacts | None:
    """None for result files."""
    with unpacked(path) as content:
        return open_record(content).facts if is_record(content) else None


def _rules_of(recorded: Mapping[Path, RunFacts | None]) -> str:
    names = sorted({facts.rules for facts in recorded.values() if facts})
    if not names:
        raise InputError(f"{next(iter(recorded))}: is no record, so name its rules with --rules")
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
