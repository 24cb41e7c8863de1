"""How far an accuracy depends on which images happened to be in the dataset: a seeded, paired bootstrap.

An interval is the score plus and minus its bootstrap standard error times Student's t. The percentiles of the draws
would be too narrow for a few sequences, and off centre for mean AP, which resampling biases upwards.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from wattmark.core.columns import Floats
from wattmark.core.errors import counted
from wattmark.core.scores import Resampler

CONFIDENCE = 0.95
DRAWS = 400
MIN_UNITS = 5
ROUGH_BELOW_UNITS = 30
# A draw misses all of k units about e^-k of the time, so more undefined draws mean that under five units matter.
MAX_UNDEFINED_SHARE = 0.02
CELLS_A_CALL = 1 << 20
ROUNDING = 1e-12


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


@dataclass(frozen=True)
class Bootstrap:
    """Entries are numbered in the order in which their resamplers were given."""

    unit: str
    units: int
    scores: Floats
    drawn: Floats
    """Entries x draws. Every entry met the same draws."""

    @property
    def draws(self) -> int:
        return int(self.drawn.shape[1])

    def interval(self, entry: int, bounds: tuple[float, float] = (0, 1)) -> Interval | None:
        """None where the data are too few. `bounds` are the metric's."""
        around = self._around(self.scores[entry], self.drawn[entry])
        return around and Interval(max(around.low, bounds[0]), min(around.high, bounds[1]))

    def difference(self, first: int, second: int) -> Interval | None:
        """The first entry's accuracy less the second's. What is hard for both cancels, so this is often narrow."""
        return self._around(self.scores[first] - self.scores[second], self.drawn[first] - self.drawn[second])

    def separates(self, first: int, second: int) -> bool:
        """Whether the data show that one of the two is the more accurate."""
        difference = self.difference(first, second)
        return difference is not None and (difference.low > ROUNDING or difference.high < -ROUNDING)

    @property
    def note(self) -> str:
        """The method and its limits, for the readers of a leaderboard."""
        units = counted(self.units, self.unit)
        if self.units < MIN_UNITS:
            return (
                f"An interval needs at least {MIN_UNITS} {self.unit}s and this dataset has {self.units}, so it cannot "
                "show that one entry is more accurate than another."
            )
        rough = f" With only {units} they are rough, and may be too narrow." if self.units < ROUGH_BELOW_UNITS else ""
        return (
            f"{CONFIDENCE:.0%} intervals come from {self.draws:,} seeded draws of the {units}, the same for every "
            f"entry.{rough} They cover the choice of {self.unit}s alone, taken to be independent: not errors in the "
            "labels, other scenes, retraining, tuning on this dataset, or noise in time and energy. Each pair is "
            "judged on its own, so of pairs that are really equal about one in twenty will seem to differ."
        )

    def _around(self, score: float, drawn: Floats) -> Interval | None:
        undefined = np.isnan(drawn)
        if self.units < MIN_UNITS or np.isnan(score) or undefined.mean() > MAX_UNDEFINED_SHARE:
            return None
        # The bootstrap divides a variance by n where n - 1 is due.
        error = np.std(drawn[~undefined], ddof=1) * sqrt(self.units / (self.units - 1))
        margin = student_t(self.units - 1) * error
        return Interval(float(score - margin), float(score + margin))


def bootstrap(resamplers: Iterable[Resampler], *, draws: int = DRAWS, seed: int = 0) -> Bootstrap:
    """Resample entries that were scored on one dataset. Given a generator, it holds one resampler at a time."""
    unit, times = "image", np.zeros((draws, 0), np.uint8)
    scores: list[float] = []
    drawn: list[Floats] = []
    for resampler in resamplers:
        if not scores:
            unit, times = resampler.unit, _draw(resampler.count, draws, seed)
        elif (resampler.unit, resampler.count) != (unit, times.shape[1]):
            raise ValueError("a paired bootstrap needs entries that were scored on the same units")
        scores.append(resampler.accuracy(np.ones((1, resampler.count)))[0])
        step = max(1, CELLS_A_CALL // max(1, resampler.count))
        parts = (times[first : first + step].astype(np.float64) for first in range(0, draws, step))
        drawn.append(np.concatenate([resampler.accuracy(weights) for weights in parts]))
    return Bootstrap(unit, times.shape[1], np.array(scores), np.reshape(drawn, (len(scores), draws)))


def student_t(freedom: int) -> float:
    """The two-sided critical value, by its series in the normal one: within 0.001 from 4 degrees of freedom."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))


def _draw(units: int, draws: int, seed: int) -> NDArray[np.uint8]:
    """How often each draw picks each unit. A byte is plenty: the chance of 256 picks is below 1e-500."""
    rng = np.random.default_rng(seed)
    times = np.empty((draws, units), np.uint8)
    for row in times:
        row[:] = np.bincount(rng.integers(units, size=units), minlength=units)
    return times
