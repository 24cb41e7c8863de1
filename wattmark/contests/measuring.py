"""The further runs of a round: those that a failed meter calls for, and the repetitions that the ranking needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from wattmark.contests.contest_file import Contest
from wattmark.contests.schedule import Slot
from wattmark.core.errors import WattmarkError
from wattmark.core.leaderboard import Entry, Leaderboard
from wattmark.core.progress import Progress
from wattmark.ranking.repeating import MOST_RUNS, next_count, worth_repeating

METER_RETRIES = 2
"""In one command. The next tries again, until the entry has had its most runs."""

Run = Callable[[list[Slot]], None]


def with_energy(
    slots: Sequence[Slot], score: Callable[[Slot], Entry], run: Run, progress: Progress
) -> dict[Slot, Entry]:
    """Each slot's entry. A gap in the meter is the harness's fault, so such a run is made again."""
    entries = _scored(slots, score, progress)
    for _ in range(METER_RETRIES):
        counts = {slot: slot.runs_made() or MOST_RUNS for slot in slots if entries[slot].meter_failed}
        again = {slot: slot.repeat(made + 1, "its meter failed") for slot, made in counts.items() if made < MOST_RUNS}
        run(list(again.values()))
        entries |= _scored(list(again), score, progress)
    return entries


def repeated_fairly(
    contest: Contest,
    first: Mapping[Slot, Entry],
    rank: Callable[[Mapping[Slot, Entry]], Leaderboard],
    run: Run,
    progress: Progress,
) -> dict[Slot, Entry]:
    """Repeats what the contest file asks for or, where it does not say, what the ranking needs."""
    entries, lost, asked = dict(first), set[Slot](), contest.file.repeats

    def repeat(goals: Mapping[Slot, int]) -> None:
        wanted = [(slot, made, goals[slot]) for slot in entries if slot in goals and (made := slot.runs_made())]
        owners, errors = {slot.record: slot for slot in goals}, dict[Slot, WattmarkError]()
        for turn in in_turns(wanted):
            run([further for further in turn if owners[further.repeat_of] not in errors])
            errors |= {owners[further.repeat_of]: further.error for further in turn if further.error}
        entries.update(_scored([slot for slot, made, goal in wanted if made < goal], Slot.entry, progress))
        for slot, error in errors.items():
            entries[slot] = replace(
                entries[slot], warnings=(*entries[slot].warnings, f"a repeated run could not be completed: {error}")
            )
        lost.update(errors)

    if asked and not contest.rules.task.pools_repetitions:
        repeat(dict.fromkeys(entries, asked))
    while not asked:
        fit = {
            entry.runs: slot for slot, entry in entries.items() if entry.runs and slot not in lost and not entry.barred
        }
        # An entry that has had a run fail, or refused, has fewer to show than were made.
        fit = {runs: slot for runs, slot in fit.items() if slot.runs_made() == runs.records}
        if not fit or not (chosen := worth_repeating(rank(entries), contest.requirements, fit)):
            break
        repeat({fit[runs]: next_count(runs.records) for runs in chosen})
    return entries


def in_turns(wanted: Sequence[tuple[Slot, int, int]]) -> Iterator[list[Slot]]:
    """Rounds of further runs, from each slot, the runs that it has and those that it is to have.

    Every other round goes backwards, so that drift and heat fall on all alike.
    """
    for turn in range(1, max((goal - made for _, made, goal in wanted), default=0) + 1):
        due = [slot.repeat(made + turn) for slot, made, goal in wanted if made + turn <= goal and slot.runs_made()]
        yield due[::-1] if turn % 2 else due


def _scored(slots: Sequence[Slot], score: Callable[[Slot], Entry], progress: Progress) -> dict[Slot, Entry]:
    entries = {}
    for done, slot in enumerate(slots):
        progress("Scoring", done, len(slots))
        entries[slot] = score(slot)
    return entries
