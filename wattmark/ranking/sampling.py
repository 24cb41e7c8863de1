"""How far a figure depends on which images happened to be in the dataset: a jackknife, paired between entries.

The data is cut into parts, and each is left out in turn. A bootstrap would be too sure of a class with one or two
objects. Frames of unnamed videos are not independent: there the parts are stretches of the dataset, and only the slow
waves among them are believed. docs/verdicts.md gives the method and its measured coverage.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.errors import counted
from wattmark.core.metrics import format_number
from wattmark.core.scores import Resampler, Units
from wattmark.files.number_rows import NameIndex

DRAWS = 4000
MOST_PARTS = 200
FEWEST_PARTS = 5
ROUGH_BELOW_PARTS = 30
# A dependent series must fit this much better than an independent one, as twice the logarithm of the likelihood ratio.
DEPENDENT_FROM = 3.0
# Waves are used while their mean power is at least this share of that of the slowest.
POWER_KEPT = 0.6
_BENDS, _LOWEST_BEND = 16, 4
_NOISE_SHARES = np.array([0, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5])


@dataclass(frozen=True)
class Sample:
    """A dataset's units, cut into parts."""

    units: Units
    part: Indices
    in_order: bool

    @classmethod
    def of(cls, units: Units) -> Self:
        member = np.arange(len(units.names)) if units.videos is None else NameIndex[str]()(units.videos)
        members = int(member.max(initial=0)) + 1
        return cls(units, member * min(members, MOST_PARTS) // members, units.in_order and units.videos is None)

    def waves(self, resampler: Resampler) -> Floats | None:
        """The metric's change from part to part, as cosine waves, slowest first. Each one's square is an estimate
        of the metric's variance. None where the data are too few."""
        counted = self.part if resampler.counted is None else self.part[resampler.counted]
        if np.count_nonzero(np.bincount(counted)) < FEWEST_PARTS:
            return None
        without = resampler.without_each(self.part)
        if not np.isfinite(without).all():
            return None
        parts = len(without)
        return np.asarray(_cosines(parts) @ (without.mean() - without) * (parts - 1) / math.sqrt(parts))

    def believed(self, waves: Sequence[Floats]) -> tuple[int, float]:
        """How many waves stand for the variance, and the share of it that they show.

        `waves` are the entries', in their order. Neighbours' differences count too, since a verdict is about those.
        """
        if not self.in_order:
            return len(waves[0]), 1.0
        return min(_slow_waves(waves), _slow_waves([first - second for first, second in pairwise(waves)] or waves))

    def words(self, believed: int | None) -> str:
        """For the readers of a leaderboard. `believed` is None where there is no interval."""
        kind = self.units.kind if self.units.videos is None else "video"
        members = len(set(self.units.videos or self.units.names))
        if believed is None:
            return f"An interval needs at least {FEWEST_PARTS} {kind}s that count, and this dataset has {members:,}."
        words = f"The dataset is taken as a sample of {counted(members, kind)}"
        if believed < self.part.max():
            words += (
                f". Neighbours among them seem alike, as frames of a video are, so they count as {believed + 1} "
                f"samples of about {format_number(members / (believed + 1), digits=2)} each"
            )
        return words + (". With so few, the intervals are rough." if believed + 1 < ROUGH_BELOW_PARTS else ".")


def errors(waves: Floats, believed: int, shown: float) -> Floats:
    """Draws of the metric's error, by Student's t. All entries meet the same draws, so what is hard for all cancels."""
    return student_draws(waves[:believed] / math.sqrt(shown), 0)


def student_draws(values: Floats, seed: int, freedom: int | None = None) -> Floats:
    """Draws of Student's t, scaled by the root of the mean square of `values`. Each draw comes with its opposite."""
    half = values @ _multipliers(len(values), seed, freedom or len(values))
    return np.concatenate([half, -half])


@lru_cache(maxsize=16)
def _multipliers(count: int, seed: int, freedom: int) -> Floats:
    normal = np.random.default_rng([seed, 0]).standard_normal((count, DRAWS // 2))
    normal *= np.sqrt(freedom / count / np.random.default_rng([seed, 1]).chisquare(freedom, DRAWS // 2))
    return normal


@lru_cache(maxsize=4)
def _cosines(parts: int) -> Floats:
    phases = np.pi * np.arange(1, parts)[:, None] * (np.arange(parts) + 0.5) / parts
    return np.asarray(np.cos(phases) * math.sqrt(2 / parts))


def _slow_waves(waves: Sequence[Floats]) -> tuple[int, float]:
    """Fits the spectrum of a series that forgets its past, plus noise, by Whittle's likelihood."""
    count, powers = len(waves[0]), [one**2 / np.mean(one**2) for one in waves if np.abs(one).max() > 1e-13]
    if not powers:
        return count, 1.0
    power, number = np.mean(powers, axis=0), np.arange(1, count + 1)
    slow = 1 / (1 + (number / np.geomspace(_LOWEST_BEND, count, _BENDS)[:, None]) ** 2)
    shapes = np.concatenate([noise + (1 - noise) * slow for noise in _NOISE_SHARES])
    misfits = count * np.log((power / shapes).mean(axis=1)) + np.log(shapes).sum(axis=1)
    if -misfits.min() < DEPENDENT_FROM:
        return count, 1.0
    shown = np.cumsum(shapes[misfits.argmin()]) / number
    believed = min(count, max(FEWEST_PARTS, int(np.count_nonzero(shown >= POWER_KEPT))))
    return believed, float(shown[believed - 1])
