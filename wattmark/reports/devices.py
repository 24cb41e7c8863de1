"""The submission-by-device table of a contest on several targets."""

from collections import Counter
from dataclasses import dataclass

from wattmark.core.leaderboard import Leaderboard, Row


@dataclass(frozen=True)
class DeviceTable:
    targets: list[str]
    rows: list[tuple[str, list[Row | None]]]
    """A submission's name, and its row on each target."""


def device_table(board: Leaderboard) -> DeviceTable | None:
    placed = [(row.entry.target, row) for row in board.rows if row.entry.target is not None]
    targets = list(dict.fromkeys(target for target, _ in placed))
    if len(targets) < 2:
        return None
    on_one_target = Counter((target, row.entry.name) for target, row in placed)
    shared_names = {name for (_, name), count in on_one_target.items() if count > 1}
    seen: Counter[object] = Counter()
    lines: dict[tuple[str, str | None, int], dict[str, Row]] = {}
    for target, row in placed:
        name, run = row.entry.name, row.entry.run
        # Teams of one name are told apart by their files, since their order may differ from target to target.
        files = run.facts.submission.sha256 if run and name in shared_names else None
        seen[target, name, files] += 1
        lines.setdefault((name, files, seen[target, name, files]), {})[target] = row
    return DeviceTable(targets, [(name, [line.get(t) for t in targets]) for (name, _, _), line in lines.items()])
