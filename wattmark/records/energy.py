"""Whether a trace can be trusted, and the plain area under it: the energy of a log, an estimate or format 1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wattmark.core.columns import Flags, Floats
from wattmark.core.errors import counted, listed
from wattmark.core.runs import Calls, MeterFacts, Session, Trace
from wattmark.harness.agent.meters.meter import LAGS_IN_A_RUN

MIN_RUN_INTERVALS = 2
SUSPECT_REST_S = 30.0
"""Where a meter states no limit, a reading that rests for longer than this only draws a warning."""
GAP_INTERVALS = 5
SHORTEST_GAP_S = 0.5
BRIDGED_SHARE = 0.001
"""Gaps or bad readings up to this share of the timed seconds are bridged: one hiccup should not void hours."""
METHODS_AGREE_WITHIN = 0.1
LIVELY_READINGS, LIVELY_SHARE = 6, 0.6
"""A sensor that has changed so many times, and with this share of its readings, is too fine to rest by itself."""
STUCK_ODDS, STUCK_S = 1e-9, 0.7
_ROUNDING_S = 1e-6
_CLOCKS_DIFFER_S = 60.0


def is_counter(rail: str) -> bool:
    return rail.endswith("_j")


@dataclass(frozen=True)
class PowerCurve:
    """Power as a straight line over each segment, the stretch between two samples. NaN marks an unusable one."""

    time_s: Floats
    from_w: Floats
    to_w: Floats

    @classmethod
    def of(cls, trace: Trace, rails: tuple[str, ...]) -> "PowerCurve":
        """The sum of these rails. A counter's difference over a segment becomes a level line of the same area."""
        lengths_s = np.diff(trace.time_s)
        from_w, to_w = np.zeros((2, len(lengths_s)))
        for rail in rails:
            values = trace.rails[rail]
            values = np.where(np.isfinite(values) & (values >= 0), values, np.nan)
            if is_counter(rail):
                gained_j = np.diff(values)
                level_w = np.where(gained_j >= 0, gained_j, np.nan) / np.where(lengths_s > 0, lengths_s, np.inf)
                from_w, to_w = from_w + level_w, to_w + level_w
            else:
                from_w, to_w = from_w + values[:-1], to_w + values[1:]
        return cls(trace.time_s, from_w, to_w)

    @cached_property
    def lengths_s(self) -> Floats:
        return np.diff(self.time_s)

    @cached_property
    def unusable(self) -> Flags:
        return np.isnan(self.from_w + self.to_w)

    def usual_interval_s(self, meter: MeterFacts) -> float:
        """The spacing of the samples: as stated, or as found where that is longer."""
        apart_s = np.sort(self.lengths_s[self.lengths_s > 0])
        # The lower median, so that one long silence among few samples does not pass for the usual pace.
        found_s = float(apart_s[(len(apart_s) - 1) // 2]) if len(apart_s) else 0.0
        return max(meter.interval_s or 0.0, found_s)

    def touched(self, start_s: Floats, end_s: Floats) -> Flags:
        """Which segments overlap any of the windows."""
        count = len(self.time_s)
        first = (np.searchsorted(self.time_s, start_s, side="right") - 1).clip(0, count - 1)
        beyond = np.searchsorted(self.time_s, end_s, side="left").clip(first, count - 1)
        return np.cumsum(np.bincount(first, minlength=count) - np.bincount(beyond, minlength=count))[:-1] > 0

    def energy_j(self, start_s: Floats, end_s: Floats) -> float:
        """The area over the windows, with unusable segments bridged from their neighbours."""
        if self.unusable.all():
            return 0.0
        until_start_j, until_end_j = self._area_until(np.array([start_s, end_s]))
        return float(np.sum(until_end_j - until_start_j))

    @cached_property
    def _bridged_w(self) -> tuple[Floats, Floats]:
        if (usable := ~self.unusable).all():
            return self.from_w, self.to_w
        known_s = np.column_stack([self.time_s[:-1], self.time_s[1:]])[usable].ravel()
        known_w = np.column_stack([self.from_w, self.to_w])[usable].ravel()
        line_w = np.interp(self.time_s, known_s, known_w)
        return np.where(usable, self.from_w, line_w[:-1]), np.where(usable, self.to_w, line_w[1:])

    def _area_until(self, when_s: Floats) -> Floats:
        from_w, to_w = self._bridged_w
        before_j = np.concatenate([[0.0], np.cumsum((from_w + to_w) / 2 * self.lengths_s)])
        segment = (np.searchsorted(self.time_s, when_s, side="right") - 1).clip(0, len(self.lengths_s) - 1)
        length_s = self.lengths_s[segment]
        into_s = (when_s - self.time_s[segment]).clip(0, length_s)
        rise_w = (to_w - from_w)[segment] * into_s / np.where(length_s > 0, length_s, np.inf)
        area_j: Floats = before_j[segment] + (from_w[segment] + rise_w / 2) * into_s
        return area_j


@dataclass(frozen=True)
class Energy:
    energy_j: float | None
    reason: str | None = None
    """Why there is no figure."""
    warnings: tuple[str, ...] = ()
    uncertainty: float | None = None
    """As a share."""


class UnmeasurableError(Exception):
    pass


def measure_energy(trace: Trace, meter_facts: MeterFacts, calls: Calls, sessions: Sequence[Session]) -> Energy:
    """The area over these calls' windows."""
    energy = energy_over(trace, meter_facts, calls.start_s, calls.end_s, run_seconds(calls, sessions))
    return with_notes(energy, meter_facts, sessions)


def with_notes(energy: Energy, meter: MeterFacts, sessions: Sequence[Session]) -> Energy:
    """A meter's fault voids nothing by itself: the trace shows whether the calls suffered."""
    faults = [f"the meter failed: {fault}" for fault in dict.fromkeys(s.meter_fault for s in sessions) if fault]
    if energy.energy_j is None:
        return Energy(None, "; ".join([str(energy.reason), *faults]))
    warnings = [*energy.warnings, *(f"outside the timed calls, {fault}" for fault in faults)]
    if meter.provenance.scope == "gpu":
        warnings.append("the meter covers the GPU alone: work done on the CPU is not in the energy")
    return replace(energy, warnings=tuple(warnings))


def energy_over(trace: Trace, meter: MeterFacts, start_s: Floats, end_s: Floats, run_s: float) -> Energy:
    """The area over any windows in time order, within a run that lasted `run_s`."""
    try:
        warnings = check_trace(trace, meter, start_s, end_s, run_s)
    except UnmeasurableError as error:
        return Energy(None, str(error))
    if not 0 < (energy_j := PowerCurve.of(trace, meter.total).energy_j(start_s, end_s)) < np.inf:
        return Energy(None, f"the meter shows {energy_j:g} J, which is impossible for a running machine")
    return Energy(energy_j, None, tuple(warnings))


def check_trace(trace: Trace, meter: MeterFacts, start_s: Floats, end_s: Floats, run_s: float = np.inf) -> list[str]:
    """The warnings about the readings in these windows. Raises UnmeasurableError where they give no figure."""
    _require_cover(trace, meter, start_s, end_s)
    curve = PowerCurve.of(trace, meter.total)
    touched, timed_s = curve.touched(start_s, end_s), float(np.sum(end_s - start_s))
    warnings = _check_values(trace, meter, curve, touched, start_s[0], timed_s)
    if meter.provenance.kind != "estimated":
        warnings += _check_length(meter, curve, run_s)
        warnings += _check_gaps(meter, curve, touched, start_s[0], timed_s)
        warnings += _check_life(trace, meter, touched)
    return warnings + _check_other_rails(trace, meter, touched, start_s, end_s)


def require_life(trace: Trace, meter: MeterFacts, start_s: Floats, end_s: Floats) -> None:
    """Raises UnmeasurableError if the sensor shows 0 W in these windows, or has frozen.

    A sensor that changed with most readings, and then holds one value both in the windows and between them, is known
    to be frozen long before its meter's own limit, which has to allow for a coarse sensor.
    """
    curve = PowerCurve.of(trace, meter.total)
    touched = curve.touched(start_s, end_s)
    _check_life(trace, meter, touched)
    if not any(map(is_counter, meter.total)) and np.mean(curve.to_w[touched] == 0) > BRIDGED_SHARE:
        raise UnmeasurableError("the meter shows 0 J, which is impossible for a running machine")
    moved = np.any([np.diff(values) != 0 for values in trace.rails.values()], axis=0)
    moves = np.flatnonzero(np.append(moved, True))
    # For each change of value: how often the sensor had changed until then, and the odds of the rest that follows.
    changes = np.arange(1, len(moves))
    rate = np.minimum(changes / (moves[:-1] + 1), 0.9)
    unlikely = (changes >= LIVELY_READINGS) & (rate >= LIVELY_SHARE) & ((1 - rate) ** np.diff(moves) < STUCK_ODDS)
    for number in np.flatnonzero(unlikely):
        held = slice(moves[number] + 1, moves[number + 1])
        still_s, working_s = curve.lengths_s[held].sum(), curve.lengths_s[held] @ touched[held]
        if min(working_s, still_s - working_s) > STUCK_S:
            raise UnmeasurableError(
                f"the sensor is frozen: it held one value for {still_s:,.1f} s, both while the submission worked "
                "and while it did not"
            )


def total_power(trace: Trace, meter_facts: MeterFacts) -> tuple[Floats, Floats]:
    """Times and the total in watts, NaN where it is unknown. A counter gives its mean since the sample before."""
    if len(trace.time_s) < 2 or not _has_total(trace, meter_facts):
        return np.empty(0), np.empty(0)
    curve = PowerCurve.of(trace, meter_facts.total)
    return trace.time_s, np.concatenate([curve.from_w[:1], curve.to_w])


def mean_power_w(trace: Trace, meter_facts: MeterFacts, start_s: float, end_s: float) -> float | None:
    """The mean over the part of a stretch that the trace covers, such as the idle time before a run."""
    if not len(trace.time_s) or meter_facts.provenance.kind == "estimated":
        return None
    start_s, end_s = float(max(start_s, trace.time_s[0])), float(min(end_s, trace.time_s[-1]))
    if len(trace.time_s) == 1 and start_s == end_s and not any(map(is_counter, meter_facts.total)):
        # All that a meter at 1 Hz gives in a second of idling.
        reading_w = float(sum(trace.rails[rail][0] for rail in meter_facts.total))
        return reading_w if reading_w > 0 else None
    if end_s <= start_s:
        return None
    # Idle power is shown but never scored, so a stretch shorter than the sensor's minimum still serves.
    energy_j = energy_over(trace, meter_facts, np.array([start_s]), np.array([end_s]), np.inf).energy_j
    return None if energy_j is None else energy_j / (end_s - start_s)


def run_seconds(calls: Calls, sessions: Sequence[Session]) -> float:
    """From each process's first call to its last, so without the breaks between repetitions and sessions."""
    session = np.searchsorted([session.start_s for session in sessions], calls.start_s, side="right")
    same_process = (np.diff(session) == 0) & (np.diff(calls.repetition) == 0)
    between_s = (calls.start_s[1:] - calls.end_s[:-1])[same_process]
    return float(calls.seconds.sum() + between_s.sum())


def _has_total(trace: Trace, meter: MeterFacts) -> bool:
    return bool(meter.total) and all(rail in trace.rails for rail in meter.total)


def _require_cover(trace: Trace, meter: MeterFacts, start_s: Floats, end_s: Floats) -> None:
    if not len(start_s):
        raise UnmeasurableError("nothing was timed")
    if len(trace.time_s) < 2:
        raise UnmeasurableError(f"the meter gave {counted(len(trace.time_s), 'reading')}, too few to integrate")
    if not _has_total(trace, meter):
        raise UnmeasurableError(f"the trace has the rails {listed(trace.rails)}, not {listed(meter.total)}")
    if not np.all(np.diff(trace.time_s) >= 0):
        raise UnmeasurableError("the readings' times are out of order")
    if (apart_s := max(trace.time_s[0] - end_s[-1], start_s[0] - trace.time_s[-1])) > _CLOCKS_DIFFER_S:
        side = "after" if trace.time_s[0] > end_s[-1] else "before"
        raise UnmeasurableError(
            f"all the readings are {apart_s:,.0f} s or more {side} the timed calls; if they are from a log with "
            "another clock or time zone, correct it with --power-offset"
        )
    if (late_s := trace.time_s[0] - start_s[0]) > _ROUNDING_S:
        raise UnmeasurableError(f"the readings begin {late_s:,.3f} s after the first timed call")
    if (early_s := end_s[-1] - trace.time_s[-1]) > _ROUNDING_S:
        raise UnmeasurableError(f"the readings stop {early_s:,.3f} s before the last timed call ends")


def _check_values(
    trace: Trace, meter: MeterFacts, curve: PowerCurve, touched: Flags, origin_s: float, timed_s: float
) -> list[str]:
    if not (spoiled := np.flatnonzero(curve.unusable & touched)).size:
        return []
    found = f"{_flaw(trace, meter, spoiled[0])}, from {max(trace.time_s[spoiled[0]] - origin_s, 0):,.1f} s in"
    return _bridge(found, curve.lengths_s[spoiled].sum(), timed_s)


def _flaw(trace: Trace, meter: MeterFacts, segment: int) -> str:
    for rail in meter.total:
        values = trace.rails[rail][segment : segment + 2]
        if not np.isfinite(values).all():
            return f"the rail {rail} was missing or not a finite number"
        if values.min() < 0:
            return f"the rail {rail} was negative ({values.min():g})"
    return "the energy counter ran backwards"


def _check_length(meter: MeterFacts, curve: PowerCurve, run_s: float) -> list[str]:
    interval_s = curve.usual_interval_s(meter)
    if run_s < (needed_s := max(meter.min_run_s, MIN_RUN_INTERVALS * interval_s)):
        raise UnmeasurableError(
            f"the run of {run_s:.3g} s is too short for this meter, which needs {needed_s:.3g} s; use more frames"
        )
    if run_s < LAGS_IN_A_RUN * interval_s:
        return [f"the energy is rough: the run of {run_s:.3g} s has a reading only every {interval_s:.3g} s"]
    return []


def _check_gaps(meter: MeterFacts, curve: PowerCurve, touched: Flags, origin_s: float, timed_s: float) -> list[str]:
    longest_s = max(SHORTEST_GAP_S, GAP_INTERVALS * curve.usual_interval_s(meter))
    if not (gaps := np.flatnonzero(touched & (curve.lengths_s > longest_s))).size:
        return []
    silent_s = curve.lengths_s[gaps].sum()
    first_s = max(curve.time_s[gaps[0]] - origin_s, 0)
    found = f"the readings have {counted(len(gaps), 'gap')} of {silent_s:,.1f} s in all, starting at {first_s:,.1f} s"
    return _bridge(found, silent_s, timed_s)


def _bridge(found: str, lost_s: float, timed_s: float) -> list[str]:
    if lost_s > BRIDGED_SHARE * timed_s:
        raise UnmeasurableError(found)
    return [f"{found}; that is under {BRIDGED_SHARE:.1%} of the time and was bridged with a straight line"]


def _check_life(trace: Trace, meter: MeterFacts, touched: Flags) -> list[str]:
    """A counter must advance by itself; a coarse power rail may rest as long as some other rail moves."""
    warnings = []
    for rails in [[rail] for rail in meter.total if is_counter(rail)] or [list(trace.rails)]:
        resting = ~np.any([np.abs(np.diff(trace.rails[rail])) > 0 for rail in rails], axis=0)
        rest = np.cumsum(~resting)
        # Only timed segments count: a board that idles between stages may well hold one value.
        rest_s = np.bincount(rest, weights=np.diff(trace.time_s) * (resting & touched)).max()
        found = f"{listed(rails)} did not change for {rest_s:,.1f} s"
        if meter.frozen_after_s is None:
            warnings += [f"{found}, so the sensor may be frozen"] if rest_s > SUSPECT_REST_S else []
        elif rest_s > meter.frozen_after_s:
            raise UnmeasurableError(f"the sensor is frozen: {found}")
        elif resting.all():
            warnings.append(f"{listed(rails)} never changed, so the sensor may be frozen; a longer run would tell")
    return warnings


def _check_other_rails(trace: Trace, meter: MeterFacts, touched: Flags, start_s: Floats, end_s: Floats) -> list[str]:
    """Rails outside the total cannot void it. Where `x_j` has a twin `x` in watts, the two methods should agree."""
    others = {rail: PowerCurve.of(trace, (rail,)) for rail in trace.rails if rail not in meter.total}
    lost = [rail for rail, curve in others.items() if (curve.unusable & touched).any()]
    warnings = [f"{listed(lost)} could not always be read; the total does not depend on that"] if lost else []
    for rail, curve in others.items():
        if f"{rail}_j" in meter.total and rail not in lost:
            counted_j = PowerCurve.of(trace, (f"{rail}_j",)).energy_j(start_s, end_s)
            integrated_j = curve.energy_j(start_s, end_s)
            if abs(integrated_j - counted_j) > METHODS_AGREE_WITHIN * counted_j:
                warnings.append(
                    f"{rail}: the energy counter gives {counted_j:,.1f} J, which is used, "
                    f"but the power readings integrate to {integrated_j:,.1f} J"
                )
    return warnings
