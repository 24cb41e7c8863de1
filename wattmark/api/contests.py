"""`contest`: hold the contest that a file describes, and write its site and its teams' feedback."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from wattmark.contests.contest_file import ContestFile, inboxes_of, read_contest
from wattmark.contests.holding import hold_contest
from wattmark.contests.inbox import scan_inbox
from wattmark.contests.schedule import Slot, run_here
from wattmark.core.errors import InputError, SetupError, WattmarkError
from wattmark.core.leaderboard import Leaderboard
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import AnyPath
from wattmark.core.season import Plan, PlannedRun, Round, Season
from wattmark.files.folders import folder_name
from wattmark.files.outputs import check_site_place, site_draft
from wattmark.files.toml import sound_part
from wattmark.reports.season import write_feedback, write_rounds
from wattmark.reports.site import write_site, write_tables
from wattmark.submissions.loading import open_submission


def contest(
    file: AnyPath,
    out: AnyPath,
    *,
    dataset: AnyPath | None = None,
    scheduler: str | None = None,
    allow_unencrypted: bool = False,
    pages: bool = True,
    progress: Progress = silent,
) -> Leaderboard | Season:
    """Hold the contest that a file describes. `out` gets `site/`, to publish, and `records/`, to keep private.

    A file with rounds gives a Season, and adds `feedback/TEAM/` to send and `unpublished/` to keep.
    """
    out, run = Path(out), partial(run_here, progress=progress)
    described = read_contest(Path(file), out, None if dataset is None else Path(dataset))
    for name in ("site", "feedback", "unpublished") if described.file.round else ("site",):
        check_site_place(out / name)
    if scheduler is not None:
        from wattmark.contests.cluster.dispatch import require_private, run_on_cluster

        if not allow_unencrypted:
            require_private(scheduler)
        run = partial(run_on_cluster, scheduler=scheduler, progress=progress, allow_unencrypted=allow_unencrypted)
    with hold_contest(described, out, run, progress) as season:
        progress("Writing the site", 0, 0)
        if not described.file.round:
            with site_draft(out / "site", keep=not pages) as draft:
                (write_site if pages else write_tables)(season.rounds[0].board, draft)
            return season.rounds[0].board
        for name, publish in (("site", True), ("unpublished", False)):
            rounds = tuple(round for round in season.rounds if round.publish == publish)
            if rounds or publish or (out / name).exists():
                # Pages are kept where none are asked for, but not those of a round that has been withdrawn.
                withdrawn = any(
                    (out / name / folder_name(r.name)).exists() for r in season.rounds if r.publish != publish
                )
                with site_draft(out / name, keep=not pages and not withdrawn) as draft:
                    write_rounds(replace(season, rounds=rounds), draft, pages=pages)
        with site_draft(out / "feedback") as draft:
            write_feedback([round for round in season.rounds if round.publish], draft)
    return season


def plan_contest(file: AnyPath, out: AnyPath, *, dataset: AnyPath | None = None, progress: Progress = silent) -> Plan:
    """What `contest` would run first, and why, and every fault of the file and its inboxes. It writes nothing."""
    path, runs = Path(file), list[PlannedRun]()
    readable = sound_part(path, ContestFile)[0]
    faults = [fault for inbox in (inboxes_of(readable, path.parent) if readable else ()) for fault in _faults_in(inbox)]

    def note(slots: list[Slot]) -> None:
        for slot in slots:
            upload, why = slot.entrant.upload, "it was cut short" if slot.record and slot.record.exists() else slot.why
            round_name = slot.whose[0] if slot.whose else None
            runs.append(
                PlannedRun(
                    round_name, slot.name, upload.name if upload else None, slot.pool.name, why, str(slot.record)
                )
            )
            slot.error = SetupError("it has not been run yet")

    try:
        described = read_contest(path, Path(out), None if dataset is None else Path(dataset))
        with hold_contest(described, Path(out), note, progress, writes=False) as season:
            faults += [*described.warnings, *(fault for round in season.rounds for fault in _refused_in(round, faults))]
    except InputError as error:
        raise InputError(*error.problems, *faults) from None
    return Plan(tuple(dict.fromkeys(runs)), tuple(dict.fromkeys(faults)))


def _faults_in(inbox: Path) -> Iterator[str]:
    found, strays = scan_inbox(inbox)
    if not inbox.exists():
        yield f"{inbox}: there is no such folder"
    yield from (f"{inbox / (stray.team or '') / stray.name}: {stray.fault}" for stray in strays)
    for _, path, _ in found:
        try:
            with open_submission(path):
                pass
        except WattmarkError as error:
            yield from error.problems


def _refused_in(round: Round, known: Sequence[str]) -> Iterator[str]:
    """What only the rules show: a late upload, one over the quota, one for another task."""
    for outcome in (outcome for outcome in round.outcomes if outcome.time):
        failures = (entry.failure for entry in outcome.entries if entry.failure and entry.status == "invalid")
        unopened = next(
            (failure.detail for failure in failures if failure.detail and failure.detail == outcome.check), None
        )
        if outcome.refused or (unopened and not any(f"{outcome.team}/{outcome.upload}" in fault for fault in known)):
            yield f"{round.name}: {outcome.team}/{outcome.upload}: {outcome.refused or unopened}"
    for row in round.rows if not round.name else ():
        if row.entry.status == "invalid" and row.entry.failure and not row.entry.run:
            yield f"{row.entry.name}: {row.entry.failure.detail}"
