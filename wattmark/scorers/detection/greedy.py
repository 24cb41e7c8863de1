"""Greedy matching as COCO and Tsinghua-Daimler do it, under many settings at once.

A setting (an IoU level in a size range, say) is one bit of an integer. Under each, detections choose by falling score.
A detection takes the free, counted object that it overlaps most, the later one on a tie; failing that, an object that
is not counted absorbs it. Groups do not affect each other, so the n-th detections of all groups choose together.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.scores import Outcome
from wattmark.scorers.detection.order import places_in_runs, stable_order

Settings = Indices
"""A set of settings for each row, as bits."""


@dataclass(frozen=True)
class Pairs:
    """Detections and objects that overlap enough under some setting, group by group and by falling score."""

    group: Indices
    detection: Indices
    truth: Indices
    overlap: Floats
    enough: Settings


@dataclass(frozen=True)
class Matches:
    """Every array has a row a detection."""

    true: Settings
    absorbed: Settings
    shown: int
    """The one setting for which `partner` is kept."""
    partner: Indices
    """The object taken or, failing that, the best one that was taken already; -1 for none."""

    def outcome(self) -> Indices:
        return np.select(
            [holds(self.true, self.shown), holds(self.absorbed, self.shown), self.partner >= 0],
            [Outcome.MATCHED, Outcome.IGNORED, Outcome.DUPLICATE],
            Outcome.UNMATCHED,
        )


def holds(settings: Settings, bit: int | Indices) -> Flags:
    held: Flags = settings & (1 << bit) != 0
    return held


def match_greedily(
    chunks: Iterable[Pairs], detections: int, *, counted: Settings, reusable: Settings, shown: int
) -> Matches:
    """`counted` and `reusable` have a row an object. A reusable object absorbs any number of detections."""
    true, absorbed = np.zeros((2, detections), np.intp)
    partner = np.full(detections, -1)
    taken = np.zeros_like(counted)
    for pairs in chunks:
        for turn in _turns(pairs):
            detection, truth, enough = pairs.detection[turn], pairs.truth[turn], pairs.enough[turn]
            choice = places_in_runs(detection)
            free = enough & ~taken[truth]
            won = _first_choices(free & counted[truth], choice)
            np.bitwise_or.at(true, detection, won)
            fallen_back = _first_choices(free & ~true[detection], choice)
            np.bitwise_or.at(absorbed, detection, fallen_back)
            taken[truth] |= (won | fallen_back) & ~reusable[truth]
            for chosen in (_first_choices(enough, choice), won | fallen_back):
                rows = holds(chosen, shown)
                partner[detection[rows]] = truth[rows]
    return Matches(true, absorbed, shown, partner)


def _turns(pairs: Pairs) -> list[Indices]:
    """The rows of the first detection of every group, then of the second, ...; a detection's best choice first."""
    is_first = np.diff(pairs.detection, prepend=-1) != 0
    serial = np.cumsum(is_first) - 1
    turn = places_in_runs(pairs.group[is_first])[serial]
    rows = np.lexsort((-pairs.truth, -pairs.overlap, serial))
    return np.split(rows[stable_order(turn)], np.cumsum(np.bincount(turn)))[:-1]


def _first_choices(offered: Settings, choice: Indices) -> Settings:
    """Of each setting, only a detection's first offer: a running OR over its earlier choices, by doubling."""
    earlier = np.zeros_like(offered)
    earlier[1:] = offered[:-1] * (choice[1:] > 0)
    for step in 1 << np.arange(int(choice.max()).bit_length()):
        earlier[step:] |= earlier[:-step] * (choice[step:] >= step)
    return offered & ~earlier
