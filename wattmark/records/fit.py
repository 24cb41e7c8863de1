"""The submission's power, from readings in which it is mixed with the harness's.

For given habits of the sensor and the board, each reading is a known mix of a few levels of power, which least
squares then finds. The habits are unknown, so many are tried. All that explain the readings about equally well are
kept, and the range of their answers is the error.
"""

import hashlib
import pickle
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wattmark.core.columns import Floats
from wattmark.records.timeline import (
    ALWAYS,
    HARNESS,
    LEVELS,
    SCORED,
    SCORED_TAIL,
    STEADY,
    STEADY_TAIL,
    Habits,
    Timeline,
)

TAIL_SHARES = np.linspace(0, 0.9, 46)
"""Of the work's power above rest. Whatever draws more than that after a burst is work."""
LONGEST_TAIL_S = 20.0
LONGEST_SMOOTHING_S = 2.0
LATEST_S = 0.5
"""How much more than an interval a reading may lag."""
LEAST_NOISE = 0.004
"""Of a reading. Without it, a sensor that repeats itself would seem infinitely sure."""
STILL_S, STILL_READINGS = 0.5, 5
"""A sensor that does not move under this much work leaves nothing to tell apart."""
WITHIN_A_BURST = 0.6
"""The share of a reading that the scored calls make up there."""
STANDARD_ERRORS, UNKNOWNS = 3.0, 9
FIRST_TRIES, ROUNDS, TRIES_A_ROUND = 120, 10, 40
READINGS_SEARCHED, HABITS_KEPT = 1500, 25
# Holds a level that no reading shows to a finite, and very uncertain, value.
_RIDGE = 1e-6
_remembered: "dict[bytes, Fit]" = {}
# For each of TAIL_SHARES, how the columns that a sensor sees make up the levels.
_JOINED = np.tile(np.eye(STEADY_TAIL + 1, LEVELS), (len(TAIL_SHARES), 1, 1))
_JOINED[:, SCORED_TAIL, SCORED] = _JOINED[:, STEADY_TAIL, STEADY] = TAIL_SHARES


@dataclass(frozen=True)
class Readings:
    time_s: Floats
    apart_s: Floats
    """Each one's time since the one before."""
    power_w: Floats

    @cached_property
    def usual_w(self) -> float:
        return float(np.median(self.power_w))

    @cached_property
    def interval_s(self) -> float:
        return float(np.median(self.apart_s))

    def thinned(self) -> "Readings":
        """The rests and steady passes at the end say the most about the habits, so those are all kept."""
        count, half = len(self.time_s), READINGS_SEARCHED // 2
        if count <= READINGS_SEARCHED:
            return self
        kept = np.r_[np.linspace(0, count - half - 1, half).astype(int), count - half : count]
        return Readings(self.time_s[kept], self.apart_s[kept], self.power_w[kept])


@dataclass(frozen=True)
class Level:
    power_w: float
    error_w: float

    @property
    def error(self) -> float:
        """As a share."""
        return self.error_w / self.power_w if self.power_w > 0 else np.inf

    def up_to(self, other: "Level") -> "Level":
        return Level(self.power_w, max(self.error_w, other.power_w - self.power_w))


@dataclass(frozen=True)
class Fit:
    scored: Level
    steady: Level
    """These two are joules for each timed second, work that was left queued included."""
    harness_w: float
    excess_j: float
    """The least by which the scored calls, and their tails, cost more than they would at the steady passes' level."""
    habits: Habits
    misfit: float
    interval_s: float


@dataclass(frozen=True)
class _Try:
    """One set of habits. Each array has a row for each of TAIL_SHARES."""

    habits: Habits
    misfit: Floats
    """The sum of the squared residuals."""
    levels_w: Floats
    """As in `Fit`: scored, steady, harness and excess."""
    spreads: Floats
    """Each level's standard error, for readings whose own is 1."""
    noise_w2: float
    """The variance of a reading, were this try the right one."""


def fit_levels(timeline: Timeline, readings: Readings, clock_error_s: float) -> Fit:
    """`clock_error_s` is how far the readings' stamps may be off, either way.

    A fit takes about a second. A run asks for the same one after each steady pass, and again when it is scored.
    """
    case = hashlib.sha256(pickle.dumps((timeline, readings, clock_error_s))).digest()
    if case not in _remembered:
        _remembered[case] = _best_fit(timeline, readings, clock_error_s)
    return _remembered[case]


def _best_fit(timeline: Timeline, readings: Readings, clock_error_s: float) -> Fit:
    if not np.ptp(readings.power_w) and timeline.timed_s.sum() > max(STILL_S, STILL_READINGS * readings.interval_s):
        level = Level(readings.usual_w, 0.0)
        return Fit(level, level, 0.0, 0.0, Habits(0, 1, 0, 0, 0), 0.0, readings.interval_s)
    queued = _fit(timeline, readings, _search(timeline, readings.thinned(), clock_error_s, queued=True))
    # The other search's best habits are tried here too, so that it cannot win by luck.
    tries = _search(timeline, readings.thinned(), clock_error_s, queued=False)
    fit = _fit(timeline, readings, [_try(timeline, readings.thinned(), queued.habits._replace(queued_s=0)), *tries])
    # A tail is as long after any burst, while queued work grows with the frames. To count, that must fit far better.
    if queued.misfit < fit.misfit / 2:
        return queued
    if queued.misfit < fit.misfit * 0.9:
        return replace(fit, scored=fit.scored.up_to(queued.scored), steady=fit.steady.up_to(queued.steady))
    return fit


def _fit(timeline: Timeline, readings: Readings, tries: list[_Try]) -> Fit:
    if len(readings.time_s) > READINGS_SEARCHED:
        tries = [_try(timeline, readings, one.habits) for one in tries[:HABITS_KEPT]]
    best = min(tries, key=lambda one: one.misfit.min())
    misfit = np.concatenate([one.misfit for one in tries])
    room = STANDARD_ERRORS**2 * best.noise_w2 - (misfit - misfit.min())
    levels_w = np.vstack([one.levels_w for one in tries])[room > 0]
    reach_w = np.vstack([one.spreads for one in tries])[room > 0] * np.sqrt(room[room > 0])[:, None]
    power_w = best.levels_w[best.misfit.argmin()]
    error_w = (np.abs(levels_w - power_w) + reach_w).max(axis=0)
    scored, steady, harness, _ = map(Level, power_w.tolist(), error_w.tolist())
    excess_j = float((levels_w - reach_w)[:, 3].min())
    return Fit(scored, steady, harness.power_w, excess_j, best.habits, misfit.min(), readings.interval_s)


def _search(timeline: Timeline, readings: Readings, clock_error_s: float, *, queued: bool) -> list[_Try]:
    """Random habits, then variations on the best, ever smaller. Seeded, so that a record always scores the same."""
    random = np.random.default_rng(0)
    interval_s, frames = readings.interval_s, timeline.frames[~timeline.steady].sum()
    # Work that ends within its burst is in the burst's level already.
    frame_s = 1.1 * (timeline.bursts.end_s - timeline.bursts.start_s)[~timeline.steady].sum() / frames
    longest_frame_s = max(frame_s, (timeline.spans.end_s - timeline.spans.start_s).sum() / frames)

    def tried(point: Floats) -> tuple[Floats, _Try]:
        """Each habit is a number from 0 to 1. Its range is spaced so that the usual values are met most often."""
        delay, averaged, smoothing, tail, queue = point = point.clip(0, 1)
        habits = Habits(
            delay_s=(interval_s + LATEST_S) * delay**2 if not clock_error_s else clock_error_s * (2 * delay - 1) ** 3,
            averaged=float(np.interp(averaged, [0.1, 0.4, 0.6, 1], [0, 1, 1, 1 + 1.5 / interval_s])),
            smoothing_s=LONGEST_SMOOTHING_S * max(0, 1.25 * smoothing - 0.25) ** 2,
            tail_s=0.02 * (LONGEST_TAIL_S / 0.02) ** tail,
            queued_s=frame_s * (longest_frame_s / frame_s) ** queue if queued else 0.0,
        )
        return point, _try(timeline, readings, habits)

    points = random.random((FIRST_TRIES, 5))
    if queued:
        # Only a narrow range of queues fits at all, so those are scanned, with a common sensor and no tail.
        points[:, :4], points[:, 4] = (0.5, 0.5, 0.3, 0), np.linspace(0, 1, FIRST_TRIES)
    found = [tried(point) for point in points]
    for step in np.geomspace(0.2, 0.02, ROUNDS):
        found.sort(key=lambda pair: pair[1].misfit.min())
        points = np.array([point for point, _ in found[: TRIES_A_ROUND // 2]])
        parents = points[(random.random(TRIES_A_ROUND) ** 2 * len(points)).astype(int)]
        # Along the line between two good points too, since one habit can often make up for another.
        along = points[random.integers(len(points), size=TRIES_A_ROUND)] - parents
        across = random.normal(0, step, parents.shape) * random.choice([0, 0.1, 1, 1.5], parents.shape)
        found += map(tried, parents + along * random.normal(0, 0.7, (TRIES_A_ROUND, 1)) + across)
    return sorted((one for _, one in found), key=lambda one: one.misfit.min())


def _try(timeline: Timeline, readings: Readings, habits: Habits) -> _Try:
    seen = timeline.seen(habits, readings.time_s, readings.apart_s)
    above_w = readings.power_w - readings.usual_w
    inverse = np.linalg.inv(_JOINED.mT @ (seen.T @ seen) @ _JOINED + _RIDGE * np.eye(LEVELS))
    moments = (above_w @ seen) @ _JOINED
    added_w = (inverse @ moments[:, :, None])[:, :, 0]
    # Few readings can be fitted closely whatever their noise.
    spare = max(len(above_w) - UNKNOWNS, 1)
    least_noise_w2 = (LEAST_NOISE * readings.usual_w) ** 2 * (1 + 60 / spare) + 1e-12
    misfit = above_w @ above_w - (added_w * moments).sum(axis=1) + len(above_w) * least_noise_w2

    busy_s, scored = timeline.work(habits.queued_s)[1], ~timeline.steady
    stretch = busy_s[scored].sum() / timeline.timed_s[scored].sum()
    scored_s = (readings.apart_s @ seen) @ _JOINED[:, :, SCORED].T
    sums = np.zeros((len(TAIL_SHARES), LEVELS, 4))
    sums[:, [ALWAYS, SCORED], 0] = sums[:, [ALWAYS, STEADY], 1] = stretch
    sums[:, HARNESS, 2], sums[:, SCORED, 3], sums[:, STEADY, 3] = 1, scored_s, -scored_s
    levels_w = (added_w[:, :, None] * sums).sum(axis=1) + readings.usual_w * sums[:, ALWAYS]
    spreads = np.sqrt(np.abs((inverse @ sums * sums).sum(axis=1)))

    best = misfit.argmin()
    residuals_w = above_w - seen @ (_JOINED[best] @ added_w[best])
    return _Try(habits, misfit, levels_w, spreads, _noise_w2(residuals_w, seen) * len(above_w) / spare + least_noise_w2)


def _noise_w2(residuals_w: Floats, seen: Floats) -> float:
    """Raised where the readings of the work are noisier than the rest, and where neighbours err alike.

    Within a burst, a slow change is the submission's own and is measured, so only that from one reading to the next
    counts.
    """
    within = np.append(False, np.minimum(seen[1:, SCORED], seen[:-1, SCORED]) > WITHIN_A_BURST)
    residuals_w = np.where(within, np.diff(residuals_w, prepend=0) / np.sqrt(2), residuals_w)
    squares = residuals_w**2
    working = seen[:, SCORED] + seen[:, STEADY] + 1e-9
    variance = max(squares.mean(), squares @ working / working.sum())
    alike = np.clip(residuals_w[1:] @ residuals_w[:-1] / (squares.sum() + 1e-300), 0, 0.8)
    return float(variance * (1 + alike) / (1 - alike))
