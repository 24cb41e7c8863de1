"""Who was at work at each moment of a run, and how a sensor would show that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.runs import Calls, Phase

PAUSE_S = 0.02
"""Calls that follow each other more closely than this make one burst."""

# The columns of `Timeline.seen`. Each draws its own power, on top of the first.
ALWAYS, OUTSIDE, HARNESS, COPYING, SCORED, STEADY, SCORED_TAIL, STEADY_TAIL = range(8)
LEVELS = 6
"""The columns before the tails, whose power is a share of their work's."""


class Habits(NamedTuple):
    """What is not known about a sensor and its board, other than levels of power."""

    delay_s: float
    averaged: float
    """How many intervals a reading is the mean of."""
    smoothing_s: float
    """The time constant of a filter."""
    tail_s: float
    """How long the board stays partly powered after its work."""
    queued_s: float
    """A frame's work on an accelerator that the submission does not wait for."""


@dataclass(frozen=True)
class Windows:
    """In time order, and apart."""

    start_s: Floats
    end_s: Floats

    def at(self, time_s: Floats, values: Floats | float = 1.0) -> Floats:
        """The value of the window that holds each time, and 0 between windows."""
        index = np.searchsorted(self.start_s, time_s, side="right")
        padded = np.zeros(len(self.start_s) + 1)
        padded[1:] = values
        return np.where(time_s < np.concatenate(([-np.inf], self.end_s))[index], padded[index], 0.0)

    @classmethod
    def of(cls, phases: Sequence[Phase], kind: str) -> "Windows":
        return cls(*np.array([(p.start_s, p.end_s) for p in phases if p.kind == kind]).reshape(-1, 2).T)


@dataclass(frozen=True)
class Timeline:
    spans: Windows
    """For each process, from the end of its loading to the end of its last call or rest."""
    rests: Windows
    bursts: Windows
    timed_s: Floats
    frames: Floats
    steady: Flags
    """These three have a row a burst."""
    shows_copying: bool
    """Whether putting frames in place has a power of its own. Otherwise it is taken to draw what decoding does."""

    @classmethod
    def of(cls, calls: Calls, phases: Sequence[Phase]) -> "Timeline":
        loads, rests = Windows.of(phases, "load"), Windows.of(phases, "rest")
        after_a_rest = np.searchsorted(calls.start_s, rests.start_s[rests.start_s < calls.start_s[-1]])
        first = np.union1d(burst_starts(calls), after_a_rest)
        sums = (np.add.reduceat(column, first) for column in (calls.seconds, calls.frames))
        scored = np.column_stack([calls.start_s[first], np.maximum.reduceat(calls.end_s, first), *sums, 0 * first])
        steady = [(s.start_s, s.end_s, s.timed_s, s.laps * p.frames, 1) for p in phases for s in p.stretches]
        rows = np.vstack([scored, *steady])
        start_s, end_s, timed_s, frames, is_steady = rows[np.argsort(rows[:, 0])].T

        ends_s = np.sort(np.concatenate([loads.end_s, rests.end_s, end_s]))
        last_s = ends_s[np.searchsorted(ends_s, np.append(loads.start_s[1:], np.inf), side="right") - 1]
        spans, bursts = Windows(loads.end_s, last_s), Windows(start_s, end_s)
        return cls(spans, rests, bursts, timed_s, frames, is_steady > 0, any(phase.copies > 1 for phase in phases))

    def work(self, queued_s: float) -> tuple[Windows, Floats]:
        """When each burst's work was done, and how long it took. Queued work outlasts its calls."""
        busy_s = np.maximum(self.timed_s, queued_s * self.frames)
        so_far_s = np.cumsum(busy_s)
        end_s = so_far_s + np.maximum.accumulate(np.maximum(self.bursts.end_s, self.bursts.start_s + busy_s) - so_far_s)
        return Windows(np.maximum(self.bursts.start_s, np.append(-np.inf, end_s[:-1])), end_s), busy_s

    def seen(self, habits: Habits, time_s: Floats, apart_s: Floats) -> Floats:
        """A row a reading: how much of each column's power it shows."""
        edges_s, shares = self._shares(habits)
        width_s = np.maximum(habits.averaged * apart_s, 0.002)
        until_s = time_s - habits.delay_s
        area = _smoothed_area(
            edges_s, shares, max(habits.smoothing_s, 0.001), np.concatenate([until_s, until_s - width_s])
        )
        return (area[: len(time_s)] - area[len(time_s) :]) / width_s[:, None]

    def _shares(self, habits: Habits) -> tuple[Floats, Floats]:
        """The times at which anything changes, and each column's share of the time from each to the next."""
        work, busy_s = self.work(habits.queued_s)
        # The warm-up leaves a tail too.
        ended_s = np.sort(np.concatenate([self.spans.start_s, work.end_s]))
        tails = Windows(ended_s, ended_s + habits.tail_s)
        all_windows = (self.spans, self.rests, self.bursts, work, tails)
        edges_s = np.unique(np.concatenate([edge for w in all_windows for edge in (w.start_s, w.end_s)]))
        edges_s = np.append(edges_s[0] - 1000, edges_s)

        working = work.at(edges_s, busy_s / (work.end_s - work.start_s))
        calling = self.bursts.at(edges_s, self.timed_s / (self.bursts.end_s - self.bursts.start_s))
        inside = self.spans.at(edges_s)
        steady = Windows(work.start_s, work.start_s + np.inf).at(edges_s, self.steady.astype(float))
        powered = np.maximum(tails.at(edges_s), work.at(edges_s))
        columns = {
            ALWAYS: np.ones_like(inside),
            OUTSIDE: 1 - inside,
            HARNESS: inside - self.rests.at(edges_s) - calling,
            COPYING: (self.bursts.at(edges_s) - calling) * self.shows_copying,
            SCORED: working * (1 - steady),
            STEADY: working * steady,
            SCORED_TAIL: (powered - working) * (1 - steady),
            STEADY_TAIL: (powered - working) * steady,
        }
        return edges_s, np.column_stack(list(columns.values())).clip(0, 1)


def burst_starts(calls: Calls) -> Indices:
    """The index of each burst's first call."""
    return np.flatnonzero(np.append(True, calls.start_s[1:] - calls.end_s[:-1] > PAUSE_S))


def _smoothed_area(edges_s: Floats, steps: Floats, smoothing_s: float, time_s: Floats) -> Floats:
    """The area up to each time under step functions that have passed through an exponential filter.

    Such a filter's output y obeys smoothing x dy/dt = input - y, so its area is the input's less smoothing x y.
    """
    lengths_s, scaled = np.diff(edges_s)[:, None], edges_s[1:, None] / smoothing_s
    none = np.zeros((1, steps.shape[1]))
    area = np.vstack([none, np.cumsum(steps[:-1] * lengths_s, axis=0)])
    # A sum of decaying terms, taken in logarithms so that a long run does not overflow.
    gained = np.log(steps[:-1] * -np.expm1(-lengths_s / smoothing_s) + 1e-300)
    level = np.vstack([none, np.exp(np.logaddexp.accumulate(gained + scaled, axis=0) - scaled)])
    edge = (np.searchsorted(edges_s, time_s, side="right") - 1).clip(0)
    since_s, step = (time_s - edges_s[edge]).clip(0)[:, None], steps[edge]
    output = step + (level[edge] - step) * np.exp(-since_s / smoothing_s)
    smoothed: Floats = area[edge] + step * since_s - smoothing_s * output
    return smoothed
