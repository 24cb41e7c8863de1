"""Greedy matching as COCO and Tsinghua-Daimler do it, under many settings at once.

A setting (an IoU level in a size range, say) is one bit of an integer. Under each, detections choose by falling score.
A detection takes the free, counted object that it overlaps most, the later one on a tie; failing that, an object that
is not counted absorbs it. Groups do not affect each other, so the n-th detections of all groups choose together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.detection import Outcome
from wattmark.scorers.detection.precision import (
    falling_order,
    places_in_runs,
    slices_by_value,
    stable_order,
    starts_run,
)

PAIRS_A_MATCH = 1 << 17

Settings = Indices
"""A set of settings for each row, as bits."""


class Pairs(NamedTuple):
    """Detections and objects that overlap enough under some setting: by group, falling score and the object's row."""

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
    for pairs in _joined(chunks):
        rows, turns = _in_turns(pairs)
        detection, truth, enough = pairs.detection[rows], pairs.truth[rows], pairs.enough[rows]
        choice, granted = places_in_runs(detection), np.empty_like(enough)
        for turn in turns:
            chooser, target = detection[turn], truth[turn]
            free = enough[turn] & ~taken[target]
            won = _first_choices(free & counted[target], choice[turn])
            np.bitwise_or.at(true, chooser, won)
            granted[turn] = won | _first_choices(free & ~true[chooser], choice[turn])
            taken[target] |= granted[turn] & ~reusable[target]
        np.bitwise_or.at(absorbed, detection, granted & ~counted[truth])
        for chosen in (_first_choices(enough, choice), granted):
            rows = np.flatnonzero(holds(chosen, shown))
            partner[detection[rows]] = truth[rows]
    return Matches(true, absorbed, shown, partner)


def _joined(chunks: Iterable[Pairs]) -> Iterator[Pairs]:
    """Few pairs of a chunk overlap enough, and a turn costs about the same however few it holds."""
    waiting: list[Pairs] = []
    for pairs in chain(chunks, [None]):
        if waiting and (pairs is None or sum(len(part.group) for part in waiting) >= PAIRS_A_MATCH):
            yield Pairs(*map(np.concatenate, zip(*waiting, strict=True)))
            waiting = []
        if pairs is not None and len(pairs.group):
            waiting.append(pairs)


def _in_turns(pairs: Pairs) -> tuple[Indices, list[slice]]:
    """The rows of the first detection of every group, then of the second, ..., and where each of these turns lies.

    A detection's best choice comes first.
    """
    is_first = starts_run(pairs.detection)
    serial = np.cumsum(is_first) - 1
    turn = places_in_runs(pairs.group[is_first])[serial]
    rows = len(serial) - 1 - falling_order(pairs.overlap[::-1])
    for key in (serial, turn):
        rows = rows[stable_order(key[rows])]
    return rows, slices_by_value(turn[rows], int(turn.max()) + 1)


def _first_choices(offered: Settings, choice: Indices) -> Settings:
    """Of each setting, only a detection's first offer: a running OR over its earlier choices, by doubling."""
    earlier = np.zeros_like(offered)
    earlier[1:] = offered[:-1] * (choice[1:] > 0)
    for step in 1 << np.arange(int(choice.max()).bit_length()):
        earlier[step:] |= earlier[:-step] * (choice[step:] >= step)
    return offered & ~earlier
