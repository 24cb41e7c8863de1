"""Holding one round: take its uploads, run what is missing, choose what counts, and rank it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from msgspec import structs

from wattmark.contests.contest_file import Contest, Decision, RoundTable
from wattmark.contests.counting import LATE, Entered, counting, named_apart, refusals
from wattmark.contests.decisions import about_nobody, concerns, disqualification, is_disqualified, reruns_by_key
from wattmark.contests.entrants import Entrant, from_file
from wattmark.contests.first_runs import FirstRuns
from wattmark.contests.inbox import Inbox, Stray
from wattmark.contests.measuring import Run, repeated_fairly, with_energy
from wattmark.contests.pools import Boards
from wattmark.contests.results import result_entries
from wattmark.contests.schedule import Slot, plan
from wattmark.core.errors import InputError, Problems, did_you_mean, listed
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.progress import Progress
from wattmark.core.runs import Failure
from wattmark.core.season import Outcome, Round
from wattmark.files.folders import folder_name
from wattmark.harness.bench import Bench
from wattmark.harness.machines import mixed_machines
from wattmark.ranking.ranks import rank_entries
from wattmark.ranking.verdicts import with_verdicts
from wattmark.records.record import open_record
from wattmark.records.store import Store


@dataclass(frozen=True)
class Venue:
    """What the rounds of one contest share."""

    contest: Contest
    out: Path
    boards: Sequence[Boards]
    run: Run
    progress: Progress
    writes: bool
    teams: set[str] = field(default_factory=set)
    """Of every inbox, in small letters."""

    def kept(self, *parts: str) -> Path:
        return self.out.joinpath("records", *parts)


class Stage:
    """One round, while it is held."""

    def __init__(self, venue: Venue, table: RoundTable | None, bench: Bench) -> None:
        self._venue, self._contest, self._bench, self.table = venue, venue.contest, bench, table
        self.name = table.name if table else None
        self._decisions = [one for one in venue.contest.file.decision if one.round in (None, self.name)]
        self.uploads: dict[Entrant, str | None] = {}
        """Each with the reason why it is not run."""
        self._strays: list[Stray] = []
        self._spared: set[tuple[int, str]] = set()
        self.carried: list[Entrant] = []
        """The uploads that a later round may take."""

    def take_uploads(self) -> None:
        if self.table and self.table.uploads:
            self._venue.progress(f"Reading the inbox of {self.name}", 0, 0)
            kept = self._venue.kept("uploads", folder_name(self.table.name))
            reruns = reruns_by_key(self._decisions)
            inbox = Inbox(from_file(self._contest.folder, self.table.uploads), kept, reruns, writes=self._venue.writes)
            self._spared = {
                (id(decision), upload.sha256) for key, decision in reruns.items() for upload in inbox.came_after(key)
            }
            judged = sorted(refusals(self.table, inbox.uploads), key=lambda pair: pair[0].time)
            self.uploads = {Entrant.of(upload, inbox.path(upload)): why for upload, why in judged}
            self._strays = inbox.strays
            self._venue.teams.update(upload.team.casefold() for upload in inbox.uploads)

    def hold(self, carried: Sequence[Entrant]) -> Round:
        contest, venue, judge = self._contest, self._venue, self._bench.judge
        self.uploads |= dict.fromkeys(carried)
        results = [self._decided(*pair) for pair in result_entries(contest, judge, venue.kept(), venue.progress)]
        accepted = [entrant for entrant, refused in self.uploads.items() if not refused]
        planned = self._plan([*(entrant for entrant in contest.entrants if entrant.is_run), *accepted])
        slots = [runs[-1] for runs in planned]
        self._check_names([*results, *((slot.entrant, Entry(slot.name, "")) for slot in slots)], slots)
        checks = {} if carried else self._plan_checks(slots)
        # A check comes first, while the board has seen nothing of the dataset from this upload.
        venue.run([slot for slot in (*checks.values(), *chain(*planned)) if slot.pending])
        first = self._first_entries(slots)
        on_first = [(slot.entrant, entry) for slot, entry in first.items() if slot.boards is venue.boards[0]]
        chosen = counting(contest, [*results, *on_first], self.table.counts if self.table else "best")
        fixed = [*(_if_counting(pair, chosen) for pair in results), *self._never_run()]

        def ranked(entries: Mapping[Slot, Entry]) -> Leaderboard:
            return self._ranked(
                [*fixed, *(_if_counting((slot.entrant, entry), chosen) for slot, entry in entries.items())]
            )

        shown = {
            slot: slot.entry() if slot.entrant.upload else entry
            for slot, entry in first.items()
            if slot.entrant in chosen or not slot.entrant.upload
        }
        counted = repeated_fairly(contest, shown, ranked, venue.run, venue.progress)
        venue.progress("Working out intervals", 0, 0)
        board = self._described(with_verdicts(ranked(counted)), ran=bool(slots))
        self.carried = [
            *dict.fromkeys(s.entrant for s, entry in counted.items() if s.entrant.upload and not is_disqualified(entry))
        ]
        if self.table is None:
            return Round("", board)
        outcomes = self._outcomes(first | counted, chosen, checks)
        return Round(self.table.name, board, self.table.publish, self.table.terms, tuple(outcomes))

    def _decisions_on(self, entrant: Entrant) -> list[Decision]:
        """A rerun is not about what was uploaded after it, and a decision on a team not about its namesake."""
        if not entrant.upload:
            return [decision for decision in self._decisions if decision.team.casefold() not in self._venue.teams]
        sha256 = entrant.upload.sha256
        return [decision for decision in self._decisions if (id(decision), sha256) not in self._spared]

    def _decided(self, entrant: Entrant, entry: Entry) -> tuple[Entrant, Entry]:
        own = (decision for decision in self._decisions_on(entrant) if concerns(decision, entrant, entry.name))
        return entrant, replace(entry, barred=disqualification(own) or entry.barred)

    def _plan(self, entrants: Sequence[Entrant]) -> list[list[Slot]]:
        if entrants:
            # Here a bad frame stops the contest. Below it would be blamed on a submission.
            self._bench.frames()
        # Repeats take turns, as records of their own. Only those that make one score together share a record.
        once = {} if self._contest.rules.task.pools_repetitions else {"repeats": None}
        benches = {
            b: self._bench.on(b.pool.targets[0], structs.replace(b.pool.settings, **once)) for b in self._venue.boards
        }
        slots = []
        for number, entrant in enumerate(entrants):
            self._venue.progress("Opening submissions", number, len(entrants))
            slots += [
                plan(entrant, boards, bench, self.name, self._decisions_on(entrant))
                for boards, bench in benches.items()
            ]
        return slots

    def _plan_checks(self, slots: Sequence[Slot]) -> dict[Entrant, Slot]:
        """On the first target. A check tells the team what went wrong, and decides nothing."""
        trial, boards = (
            self._bench.trial(Store(self._venue.kept("checks"), writes=self._venue.writes)),
            self._venue.boards[0],
        )
        opened = (slot.entrant for slot in slots if slot.entrant.upload and slot.boards is boards and not slot.error)
        checks = {
            entrant: plan(entrant, boards, trial, self.name, self._decisions_on(entrant))[-1] for entrant in opened
        }
        return {entrant: replace(slot, why="a check on generated frames") for entrant, slot in checks.items()}

    def _check_names(self, entered: Entered, slots: Sequence[Slot]) -> None:
        """One that could not be opened has no name yet, and may be the one that is meant."""
        baseline, names = self._contest.file.baseline, [entry.name for _, entry in entered]
        if self.table or any(slot.error for slot in slots):
            return
        with Problems() as problems:
            if baseline is not None and baseline not in names:
                problems.add(
                    f"the baseline {baseline!r} is not entered{did_you_mean(baseline, names)}: {listed(names, 20)}. "
                    "Add a [[submission]] for it, or change or remove `baseline`"
                )
            problems.add(*about_nobody(self._decisions, [(entrant, entry.name) for entrant, entry in entered]))

    def _first_entries(self, slots: Sequence[Slot]) -> dict[Slot, Entry]:
        """An upload is chosen by its first run, so that repeating the chosen one cannot change the choice."""
        venue, file = self._venue, self._venue.kept("scores", f"{folder_name(self.name or '')}.json")
        remembered = FirstRuns(file, self._contest, self._bench.judge.identity().sha256)
        entries = with_energy(
            slots,
            lambda slot: remembered.entry(slot) if slot.entrant.upload else slot.entry(),
            venue.run,
            venue.progress,
        )
        if venue.writes and self.uploads:
            remembered.save()
        return entries

    def _never_run(self) -> Entered:
        """A row for each team whose uploads all came late."""
        on_time = {entrant.team for entrant, refused in self.uploads.items() if not refused}
        late = {entrant.team: entrant for entrant in self.uploads if entrant.team not in on_time}
        rules, failure = self._contest.rules.name, Failure(f"its upload {LATE}")
        return [
            self._decided(one, Entry(one.fallback_name, rules, "invalid", failure, late=True)) for one in late.values()
        ]

    def _ranked(self, entered: Entered) -> Leaderboard:
        contest, file = self._contest, self._contest.file
        return rank_entries(
            contest.rules,
            [
                replace(entry, late=entry.late or entrant.table.late)
                for entrant, entry in named_apart(file.baseline, entered)
            ],
            title=file.title if self.name is None else f"{file.title}: {self.name}",
            mean_energy_j=file.mean_energy,
            baseline=file.baseline,
            accuracy_floor=contest.accuracy_floor,
            requirements=contest.requirements,
        )

    def _described(self, board: Leaderboard, ran: bool) -> Leaderboard:
        file, judge, entries = self._contest.file, self._bench.judge, [row.entry for row in board.rows]
        notes = [*mixed_machines(entries), *(warning for boards in self._venue.boards for warning in boards.warnings)]
        notes += [
            f"{'/'.join(filter(None, (stray.team, stray.name)))} in the inbox {stray.fault}" for stray in self._strays
        ]
        if self.table and self.table.uploads and not from_file(self._contest.folder, self.table.uploads).is_dir():
            notes.append(f"there is no folder {self.table.uploads}, so {self.name} has no new upload")
        if file.baseline and not any(entry.name == file.baseline and entry.status == "ok" for entry in entries):
            notes.append(f"the baseline {file.baseline!r} has no result, so nothing is compared with it")
        elif not self.table and any(entry.name.startswith(f"{file.baseline} (") for entry in entries):
            notes.append(
                f"several entries are named {file.baseline!r}; give the baseline its own [[submission]] table with "
                "that `name`"
            )
        own_say = self.table.public_data if self.table else None
        return replace(
            board,
            dataset=judge.identity(self._bench.frames().sha256 if ran else ""),
            public_data=file.public_data if own_say is None else own_say,
            warnings=(*self._contest.warnings, *judge.warnings, *board.warnings, *notes),
        )

    def _outcomes(
        self, entries: Mapping[Slot, Entry], chosen: set[Entrant], checks: Mapping[Entrant, Slot]
    ) -> Iterator[Outcome]:
        by_entrant: dict[Entrant, list[tuple[Slot, Entry]]] = {}
        for slot, entry in entries.items():
            by_entrant.setdefault(slot.entrant, []).append((slot, entry))
        for entrant, refused in self.uploads.items():
            upload, own = entrant.upload, by_entrant.get(entrant, [])
            assert upload
            unopened = (
                entry.failure.detail for slot, entry in own if isinstance(slot.error, InputError) and entry.failure
            )
            check = _check_report(checks[entrant]) if entrant in checks else next(unopened, None)
            results = tuple(entry for _, entry in own)
            yield Outcome(
                upload.team, upload.name, upload.time, upload.sha256, refused, results, entrant in chosen, check
            )
        yield from (Outcome(stray.team, stray.name, refused=stray.fault) for stray in self._strays if stray.team)


def _if_counting(pair: tuple[Entrant, Entry], chosen: set[Entrant]) -> tuple[Entrant, Entry]:
    entrant, entry = pair
    if entrant in chosen:
        return pair
    return entrant, replace(entry, barred=entry.barred or f"another entry of {entrant.fallback_name} counts")


def _check_report(slot: Slot) -> str | None:
    if slot.pending or not slot.record:
        return None
    record = open_record(slot.record)
    failure = record.facts.failure
    outcome = (
        [f"It {failure.reason}.", failure.detail]
        if failure
        else [f"It answered {record.facts.frames} generated frames."]
    )
    return "\n".join(filter(None, [*outcome, *record.facts.warnings, "", record.log()]))
