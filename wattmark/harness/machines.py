"""Noticing runs on one target that were not made alike."""

from collections.abc import Iterator

from wattmark.core.leaderboard import Entry
from wattmark.harness.agent.environment import comparable


def mixed_machines(entries: list[Entry]) -> Iterator[str]:
    """Warnings of runs whose speeds do not compare. Records travel, and `local` is another machine wherever they go."""
    kinds: dict[str | None, set[tuple[object, ...]]] = {}
    environments: dict[str | None, set[tuple[object, ...]]] = {}
    for entry in entries:
        if entry.run:
            machine = entry.run.facts.machine
            kinds.setdefault(entry.target, set()).add((machine.board, machine.cpu, machine.cores))
            variables = comparable(entry.run.facts.runtime.environment)
            environments.setdefault(entry.target, set()).add(tuple(variables.items()))
    for target, settings in environments.items():
        if len(settings) > 1:
            yield f"the runs on {target} had different thread or device variables, so their speeds are not comparable"
    for target, machines in kinds.items():
        if len(machines) > 1:
            yield f"the runs on {target} used {len(machines)} kinds of machine, so their speeds are not comparable"
