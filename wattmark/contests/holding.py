"""Holding a contest: open every round's data and inbox, so that faults show before any run, then hold each in turn."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from wattmark.contests.contest_file import Contest, RoundTable, inboxes_of
from wattmark.contests.decisions import about_nobody
from wattmark.contests.measuring import Run
from wattmark.contests.pools import Boards
from wattmark.contests.rounds import Stage, Venue
from wattmark.core.errors import InputError, Problems
from wattmark.core.progress import Progress
from wattmark.core.season import Season
from wattmark.harness.bench import Bench
from wattmark.records.store import Store, sole_writer


@contextmanager
def hold_contest(contest: Contest, out: Path, run: Run, progress: Progress, *, writes: bool = True) -> Iterator[Season]:
    """A file without rounds is a season of one, with no name. Datasets stay open, and `out` is ours, until the end."""
    with ExitStack() as stack:
        boards = [Boards(pool, out / "records" / "boards") for pool in contest.pools]
        venue = Venue(contest, out, [stack.enter_context(closing(one)) for one in boards], run, progress, writes)
        stages = []
        with Problems() as problems:
            for table in contest.file.round or (None,):
                with problems.noting():
                    stages.append(Stage(venue, table, stack.enter_context(_bench(venue, table))))
        if writes:
            stack.enter_context(sole_writer(out))
            venue.kept().mkdir(mode=0o700, exist_ok=True)
        for stage in stages:
            stage.take_uploads()
        entrants = [*contest.entrants, *(entrant for stage in stages for entrant in stage.uploads)]
        named = [(entrant, entrant.table.name or entrant.fallback_name) for entrant in entrants]
        # Without rounds the names come from manifests, which only the round itself opens.
        if contest.file.round and (faults := list(about_nobody(contest.file.decision, named))):
            raise InputError(*faults)
        rounds = []
        for stage in stages:
            earlier = next((other for other in stages if stage.table and other.name == stage.table.earlier), None)
            rounds.append(stage.hold(earlier.carried if earlier else []))
        yield Season(contest.file.title, tuple(rounds))


def _bench(venue: Venue, table: RoundTable | None) -> Bench:
    contest, pool = venue.contest, venue.contest.pools[0]
    other_data = (contest.dataset_of(round) for round in contest.file.round)
    return Bench(
        contest.rules,
        contest.dataset_of(table),
        pool.targets[0],
        pool.settings,
        Store(venue.kept(), writes=venue.writes),
        reading=contest.read_options(table),
        private=[venue.out, *other_data, *inboxes_of(contest.file, contest.folder)],
        rivals=[entrant.place for entrant in contest.entrants if entrant.place],
        wheels=contest.wheels,
        progress=venue.progress,
    )
