"""Reasons to doubt a run's figures: a frame's cost that changes, work that the meter cannot see, and throttling."""

from collections.abc import Iterator, Sequence

import numpy as np

from wattmark.core.errors import counted, listed
from wattmark.core.runs import Calls, Conditions, Load, Phase, Provenance, RunFacts, Runtime, Session
from wattmark.records.timeline import burst_starts

RAMP_MATTERS = 0.03
"""As a share of the time."""
RAMP_WITHIN_S = 0.5
COLD_CACHES_S = 0.005
"""What the first calls after a pause may lose without any clock being at fault."""
STANDARD_ERRORS = 4
FEWEST_SAMPLES = 4
LEAST_TIME, LEAST_CPU = 0.4, 0.6
"""A steady pass that takes less than these shares of what the same frames took when scored did other work."""
COLD_CALL_S = 0.0005

SURE_RISE, LEAST_RISE = 0.25, 0.05
"""Over its power at rest: a GPU that rises by the first was at work, and one that rises by under the second was not."""
BUSY_CORES = 0.5

_NVIDIA = ("/dev/nvidia", "/dev/dxg")
# What hangs on USB or PCIe draws from the board's supply, past these scopes' rails.
_ON_THE_MODULE = ("module", "pmic", "core-rails")
_PLUGGED_IN = ("/dev/apex", "/dev/bus/usb", "/dev/h1x", "/dev/hailo", "/dev/tty", "/dev/xdma")

SLOWER_BY = 0.1
WARMER_BY_C = 5.0
BUSY_FROM_CORES, BUSY_FROM_CPU_S, FULL_BELOW_IDLE = 0.5, 0.1, 0.25
FEWEST_CALLS = 8


def ramp_share(calls: Calls, passes: Sequence[Phase]) -> float:
    """The share of the time that is surely lost to clocks that ramp up after a pause, or 0 where that is little."""
    share = cold_share(calls, passes) if _lost_s(calls, passes, STANDARD_ERRORS) > COLD_CACHES_S else 0.0
    return share if share > RAMP_MATTERS else 0.0


def ramp_advice(share: float) -> str:
    return (
        f"the target is slow after each pause, which adds about {share:.0%} to the time; "
        "pin its clocks, with jetson_clocks or the performance governor, and run again"
    )


def cold_share(calls: Calls, passes: Sequence[Phase]) -> float:
    """The share of the time that seems lost after pauses."""
    share = max(0.0, _lost_s(calls, passes, 0)) * len(burst_starts(calls)) / float(calls.seconds.sum())
    return min(share, slower_share(passes) if passes else 1.0)


def slower_share(passes: Sequence[Phase]) -> float:
    """By how much the time of the passes' frames differed when they were scored."""
    lap_s = np.median([s.timed_s / s.laps for phase in passes for s in phase.stretches])
    return abs(passes[0].scored_s / float(lap_s) - 1)


def how_much_quicker(passes: Sequence[Phase]) -> str | None:
    """In what way the steady passes were too quick to stand for the scored calls."""
    stretches, first = [stretch for phase in passes for stretch in phase.stretches], passes[0]
    laps, slack_s = sum(s.laps for s in stretches), COLD_CACHES_S + COLD_CALL_S * first.calls
    if (lap_s := sum(s.timed_s for s in stretches) / laps) < LEAST_TIME * first.scored_s - slack_s:
        return f"took {lap_s / first.scored_s:.0%} of the time"
    if (cpu_s := sum(s.cpu_seconds for s in stretches) / laps) < LEAST_CPU * first.scored_cpu_seconds - slack_s:
        return f"took {cpu_s / first.scored_cpu_seconds:.0%} of the CPU time"
    return None


def _lost_s(calls: Calls, passes: Sequence[Phase], standard_errors: float) -> float:
    """What a pause costs, less so many standard errors. In passes, which repeat their frames, each must show it."""
    if not passes:
        lost_s = _lost_in_bursts_s(calls)
        if len(lost_s) < FEWEST_SAMPLES:
            return 0.0
        return float(np.mean(lost_s) - standard_errors * np.std(lost_s, ddof=1) / np.sqrt(len(lost_s)))
    lost_s = []
    for first, *later in (phase.stretches for phase in passes):
        laps_s = np.array([stretch.timed_s / stretch.laps for stretch in later])
        if len(later) > 1:
            lost_s.append(first.timed_s - first.laps * (np.median(laps_s) + standard_errors * laps_s.std(ddof=1)))
    return min(lost_s, default=0.0)


def _lost_in_bursts_s(calls: Calls) -> list[float]:
    """For each burst, how much longer its first calls took than they would have at the pace of the rest."""
    lost_s, cuts = [], burst_starts(calls)[1:]
    for seconds, frames in zip(np.split(calls.seconds, cuts), np.split(calls.frames, cuts), strict=True):
        if early := min(len(seconds) // 2, int(np.searchsorted(np.cumsum(seconds), RAMP_WITHIN_S)) + 1):
            lost_s.append(seconds[:early].sum() - frames[:early].sum() * seconds[early:].sum() / frames[early:].sum())
    return lost_s


def unseen_work(meter: Provenance, runtime: Runtime) -> str | None:
    """Why the meter gives no energy for this submission, as far as the devices that it opened tell."""
    if meter.kind == "estimated" and not runtime.all_cpu_counted:
        return (
            "the submission started processes, and this kernel does not let Wattmark count their CPU time; "
            "allow that with: sudo sysctl kernel.perf_event_paranoid=2"
        )
    unseen = [device for device, integrated in runtime.devices.items() if not _sees(meter, device, integrated)]
    if not unseen:
        return None
    what = "the estimate" if meter.kind == "estimated" else f"a meter of the scope {meter.scope}"
    return f"the submission had {listed(sorted(unseen))} open, and {what} cannot see work done there"


def idle_gpu(runtime: Runtime, rise: float, busy_cores: float) -> str | None:
    """Why a GPU's sensor gives no energy. A model can open a GPU and still compute on the CPU."""
    opened = any(device.startswith(_NVIDIA) for device in runtime.devices)
    if rise > SURE_RISE or (opened and (rise > LEAST_RISE or busy_cores < BUSY_CORES)):
        return None
    return "the meter covers the GPU alone, and the submission did not run on it; use a meter that covers the CPU"


def _sees(meter: Provenance, device: str, integrated: bool) -> bool:
    if meter.kind == "estimated":
        return False
    parts = set((meter.scope or "").split("+"))
    if parts <= {"cpu", "gpu"}:
        # An NVIDIA GPU has a node in /dev/dri too.
        return "cpu" in parts if integrated else "gpu" in parts and device.startswith((*_NVIDIA, "/dev/dri"))
    return meter.scope not in _ON_THE_MODULE or not device.startswith(_PLUGGED_IN)


def busy_warning(records: Sequence[RunFacts]) -> str | None:
    """Other programs slow a submission once they fill the cores, and a sensor sees them even before that."""
    load = sum((session.load for facts in records for session in facts.sessions), Load())
    if load.others_cpu_s < max(BUSY_FROM_CPU_S, BUSY_FROM_CORES * load.seconds):
        return None
    full = load.idle_cpu_s < FULL_BELOW_IDLE * load.seconds * records[0].machine.cores
    if not full and records[0].meter.provenance.kind != "measured":
        return None
    return (
        f"the target was busy: other programs used {load.others_cpu_s / load.seconds:.1f} of its "
        f"{counted(records[0].machine.cores, 'core')} during the calls; stop them for steady figures"
    )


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
