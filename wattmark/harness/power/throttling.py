"""Signs that the target did not stay the same through a run."""

from collections.abc import Iterator, Sequence

import numpy as np

from wattmark.core.errors import listed
from wattmark.core.runs import Calls, Conditions, Session

SLOWER_BY = 0.1
WARMER_BY_C = 5.0
FEWEST_CALLS = 8


def condition_warnings(sessions: Sequence[Session], calls: Calls) -> list[str]:
    warnings: list[str] = []
    session_of_call = np.searchsorted([session.start_s for session in sessions[1:]], calls.start_s, side="right")
    frame_seconds = calls.seconds / np.maximum(calls.frames, 1)
    first = next((session.before for session in sessions if session.before != Conditions()), Conditions())
    for index, session in enumerate(sessions):
        if changes := _changes(first, session.before):
            warnings.append(f"the run was resumed under other settings: {changes}")
        if session.after is not None:
            warnings += _during(session.before, session.after, frame_seconds[session_of_call == index].tolist())
    return list(dict.fromkeys(warnings))


def _during(before: Conditions, after: Conditions, frame_seconds: list[float]) -> Iterator[str]:
    if changes := _changes(before, after):
        yield f"the target's settings changed during the run: {changes}"
    if before.throttle_count is not None and (events := (after.throttle_count or 0) - before.throttle_count) > 0:
        yield f"the target was throttled during the run: its throttle counters rose by {events:,}"
    if before.temperature_c is None or after.temperature_c is None or len(frame_seconds) < FEWEST_CALLS:
        return
    quarter = len(frame_seconds) // 4
    first_s, last_s = np.median(frame_seconds[:quarter]), np.median(frame_seconds[-quarter:])
    if first_s < (1 - SLOWER_BY) * last_s and after.temperature_c - before.temperature_c >= WARMER_BY_C:
        yield (
            f"the frame rate fell by {1 - first_s / last_s:.0%} while the temperature rose from "
            f"{before.temperature_c:.0f} to {after.temperature_c:.0f} °C, which suggests throttling; "
            "improve the cooling or use --cool-down"
        )


def _changes(before: Conditions, after: Conditions) -> str:
    old, new = ({"power mode": state.power_mode, **state.settings} for state in (before, after))
    # What could not be read, as in a session that was killed before it began, has not been seen to change.
    known = (name for name in old if old[name] and new.get(name))
    return listed(f"{name} from {old[name]} to {new[name]}" for name in known if old[name] != new[name])
