"""A trace's total as a curve that can be integrated between any two times."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wattmark.core.columns import Flags, Floats
from wattmark.core.runs import MeterFacts, Trace


def is_counter(rail: str) -> bool:
    return rail.endswith("_j")


@dataclass(frozen=True)
class Curve:
    """Power as a straight line over each segment, the stretch between two samples. NaN marks an unusable one."""

    time_s: Floats
    from_w: Floats
    to_w: Floats

    @classmethod
    def of(cls, trace: Trace, rails: tuple[str, ...]) -> "Curve":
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
        return float(np.sum(self._area_until(end_s) - self._area_until(start_s)))

    @cached_property
    def _bridged_w(self) -> tuple[Floats, Floats]:
        usable = ~self.unusable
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
