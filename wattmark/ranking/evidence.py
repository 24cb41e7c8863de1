"""What a leaderboard's figures might have been: seeded draws over the choice of data, the runs and the meter.

An interval is the middle of a figure's draws. A total's draws are its formula applied to those of its metrics.
"""

import math
import statistics
import zlib
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.leaderboard import Difference, Interval, Leaderboard, Runs, Verdict
from wattmark.core.metrics import Metrics
from wattmark.core.scores import Resampler
from wattmark.ranking.formulas import UndefinedError, formula_keys, parse
from wattmark.ranking.sampling import Sample, errors, student_draws

CONFIDENCE = 0.95
SURE = 0.995
"""Repeating stops early only at this level. At 95%, looking after every few runs would find gaps that are not there."""
FEWEST_RUNS = 3
RUNS_MATTER_FROM = 0.3
"""The share of an interval's width below which further runs would hardly narrow it."""
ROUNDING = 1e-12
MOST_UNDEFINED = 0.02
"""The share of a total's draws that may have no value."""
BORROWED_FREEDOM = 4
Source = Literal["data", "runs", "meter"]
ALL_SOURCES: tuple[Source, ...] = ("data", "runs", "meter")
# How each figure moves with the time that the frames take.
_WITH_TIME = {"seconds": 1, "fps": -1, "energy_j": 1, "energy_per_frame_j": 1}
_METERED = ("energy_j", "energy_per_frame_j", "power_w")
_TIME = "the frames' time"


class Evidence:
    """Entries are named by their place in the board's rows. Each source of error is drawn when it is first needed."""

    def __init__(self, board: Leaderboard) -> None:
        self.board, self._entries = board, [row.entry for row in board.rows]
        self._samples: dict[str, tuple[Sample, int | None]] = {}
        self._data_errors, self._draws = cache(self._draw_data), cache(self._draw)
        self._field, self._run_errors = cache(self._draw_field), cache(self._draw_runs)

    def sampling_words(self) -> str:
        self._data_errors(key := self.board.rules.accuracy)
        return self._samples[key][0].words(self._samples[key][1]) if key in self._samples else ""

    def interval(self, at: int, key: str) -> Interval | None:
        """None where nothing is known of the figure's error."""
        value, (low, high) = self._entries[at].metrics.get(key), self.board.glossary[key].bounds
        if value is None or len(self._unknown(at, key)) == len(self._uncertain_parts(key)):
            return None
        found = middle([self._draws(at, key, ALL_SOURCES)], value, CONFIDENCE)
        return found and Interval(max(low, found.low), min(high, found.high))

    def difference(
        self, at: int, other: int, key: str, confidence: float = CONFIDENCE, sources: tuple[Source, ...] = ALL_SOURCES
    ) -> Difference:
        value = (self._entries[at].metrics[key] or 0.0) - (self._entries[other].metrics[key] or 0.0)
        readings = [ours - theirs for ours, theirs in self.pairs(at, other, key, sources)]
        slack = ROUNDING * max(1.0, abs(self._entries[other].metrics[key] or 0.0))
        interval, as_it_stands = middle(readings, value, confidence), middle(readings[:1], value, confidence)
        is_real, seems_real = (bool(one and max(one.low, -one.high) > slack) for one in (interval, as_it_stands))
        direction: Verdict = "better" if self.board.glossary[key].sign * value > 0 else "worse"
        untested = not is_real and (seems_real or interval is None)
        return Difference(
            value, interval, direction if is_real else "unclear", self.leaves_out(key, at, other), untested
        )

    def pairs(self, at: int, other: int, key: str, sources: tuple[Source, ...] = ALL_SOURCES) -> list[tuple[Any, Any]]:
        """Both entries' draws, under each reading that a verdict must hold for. Empty where nothing can be tested.

        A figure of unknown noise is read twice: as it stands, and as if the two were equal in it. So a gap is real
        only if the figures that were tested carry it.
        """
        unknown = self._unknown(at, key) | self._unknown(other, key)
        if unknown and len(unknown) == len(self._uncertain_parts(key)):
            return []
        pairs = [(self._draws(at, key, sources), self._draws(other, key, sources))]
        if unknown:
            equal = {part: self._entries[at].metrics.get(part) for part in unknown}
            pairs.append((self._total(at, sources, equal), self._total(other, sources, equal)))
        return pairs

    def is_tested(self, key: str, *places: int) -> bool:
        """Whether the error of everything behind this figure is known."""
        return not any(self._unknown(at, key) for at in places)

    def leaves_out(self, key: str, *places: int) -> tuple[str, ...]:
        gaps = (self._gap_in(at, part) for at in places for part in self._uncertain_parts(key))
        return tuple(dict.fromkeys(filter(None, gaps)))

    def _uncertain_parts(self, key: str) -> list[str]:
        """The entry's own figures behind this one, less those that are stated and so have no error."""
        parts = formula_keys(self.board.rules, "own") if key == "total" else [key]
        return [part for part in parts if self.board.glossary[part].source != "stated"]

    def _unknown(self, at: int, key: str) -> set[str]:
        def is_known(part: str) -> bool:
            if self.board.glossary[part].depends_on_device:
                return self._run_errors(at, part) is not None
            return at in self._data_errors(part)

        figures = self._entries[at].metrics
        return {part for part in self._uncertain_parts(key) if figures.get(part) is not None and not is_known(part)}

    def _gap_in(self, at: int, key: str) -> str | None:
        entry, runs = self._entries[at], self._entries[at].runs
        if not self.board.glossary[key].depends_on_device:
            return "the variation with the data, because there is too little data" if self._unknown(at, key) else None
        if runs is None:
            return f"the noise in {entry.meter.kind if entry.meter else 'stated'} speed and energy"
        if _own_noise(runs, key) is not None:
            return None
        if not self._unknown(at, key):
            return "the noise of an entry that ran once, which is assumed to equal that of the repeated entries"
        if len(runs.metrics) > 1 and runs.disturbed:
            return f"the noise from run to run, since the runs did not take turns on a {runs.disturbed[0]} target"
        return "the noise from run to run, which one run does not show"

    def _draw(self, at: int, key: str, sources: tuple[Source, ...]) -> Any:
        """An array, or the figure itself where nothing is known of its error."""
        entry, metric = self._entries[at], self.board.glossary[key]
        if key == "total":
            return self._total(at, sources, {})
        if (value := entry.metrics.get(key)) is None or metric.source == "stated":
            return np.nan if value is None else value
        error: Any = self._run_errors(at, key) if "runs" in sources else None
        error = 0.0 if error is None else error
        if not metric.depends_on_device:
            error = error + (self._data_errors(key).get(at, 0.0) if "data" in sources else 0.0)
            return np.clip(value + error, *metric.bounds) if np.ndim(error) else value
        if "data" in sources and key in _WITH_TIME:
            error = error + _WITH_TIME[key] * self._data_errors(_TIME).get(at, 0.0)
        if "meter" in sources and key in _METERED and entry.runs:
            half_width = math.log1p(entry.metrics.get("energy_uncertainty") or 0.0)
            normal = student_draws(np.ones(1), self._seed(at) + 1, 10**6)
            error = error + normal * half_width / statistics.NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
        # Speed and energy err by a factor.
        return value * np.exp(np.clip(error, -50, 50))

    def _draw_runs(self, at: int, key: str) -> Floats | None:
        """From the figure shown to the mean over endless runs: in its logarithm, for speed and energy."""
        entry, by_factor = self._entries[at], self.board.glossary[key].depends_on_device
        if entry.runs is None or not (value := entry.metrics.get(key)):
            return None
        if (values := _own_noise(entry.runs, key)) is not None:
            values = np.log(values / value) if by_factor else values - value
            deviations, count = values - values.mean(), len(values)
            draws = student_draws(deviations, self._seed(at), count - 1)
            return np.asarray(values.mean() + draws / math.sqrt(count - 1))
        # A long contest repeats only its closest entries. Their noise is the best evidence on that of the others.
        peers = (peer.runs for peer in self._entries if peer.runs and peer.footing == entry.footing)
        noises = [np.log(values).var(ddof=1) for runs in peers if (values := _own_noise(runs, key)) is not None]
        if not by_factor or entry.runs.disturbed or len(noises) < 2:
            return None
        sign = _WITH_TIME.get(key, 1)
        return sign * student_draws(np.ones(1), self._seed(at), BORROWED_FREEDOM) * math.sqrt(np.mean(noises))

    def _draw_data(self, key: str) -> dict[int, Floats]:
        """By place, for the entries that have enough data."""
        waves = {at: found for at in range(len(self._entries)) if (found := self._waves(at, key)) is not None}
        if not waves:
            return {}
        sample = self._samples[key][0]
        believed, shown = sample.believed(list(waves.values()))
        self._samples[key] = sample, believed
        return {at: errors(found, believed, shown) for at, found in waves.items()}

    def _waves(self, at: int, key: str) -> Floats | None:
        entry = self._entries[at]
        if key == _TIME:
            return self._time_waves(entry.runs) if entry.runs else None
        if entry.metrics.get(key) is None or not entry.score or not entry.score.resampler:
            return None
        if (resampler := entry.score.resampler(key)) is None:
            return None
        if key not in self._samples:
            self._samples[key] = Sample.of(resampler.units), None
        return self._samples[key][0].waves(resampler)

    def _time_waves(self, runs: Runs) -> Floats | None:
        """Of the logarithm of the time, as far as the runs agree on which frames are slow. The rest is their noise."""
        self._data_errors(key := self.board.rules.accuracy)
        if key not in self._samples or not runs.frames:
            return None
        sample = self._samples.setdefault(_TIME, self._samples[key])[0]
        frames, unit = self._units_of_frames
        counts = np.bincount(unit, minlength=len(sample.part)).astype(float)
        by_run = []
        for seconds in runs.frame_seconds[:, frames].astype(float):
            sums = np.bincount(unit, seconds / seconds.mean(), len(counts)).astype(float) if len(unit) else counts
            if (waves := sample.waves(Resampler.of_ratio(sample.units, sums, counts))) is None:
                return None
            by_run.append(waves)
        mean = np.mean(by_run, axis=0)
        noise = np.var(by_run, axis=0, ddof=1).sum() / len(by_run) if len(by_run) > 1 else 0.0
        return np.asarray(mean * math.sqrt(max(0.0, 1 - noise / max(mean @ mean, 1e-300))))

    @cached_property
    def _units_of_frames(self) -> tuple[Indices, Indices]:
        """The frames that belong to a unit, and that unit. A sequence's frames are named after it."""
        place = {name: unit for unit, name in enumerate(self._samples[_TIME][0].units.names)}
        frames = next(entry.runs.frames for entry in self._entries if entry.runs and entry.runs.frames)
        unit = np.array([place.get(frame, place.get(frame.rpartition("/")[0], -1)) for frame in frames], np.intp)
        return np.flatnonzero(unit >= 0), unit[unit >= 0]

    def _total(self, at: int, sources: tuple[Source, ...], instead: Metrics) -> Any:
        formula = self.board.rules.formula
        assert formula

        def lookup(whose: str, key: str) -> Any:
            if whose != "own":
                return self._field(self.board.rows[at].group, whose, key, sources)
            if key in formula.defaults and not self._entries[at].metrics.get(key):
                return formula.defaults[key]
            return instead[key] if instead.get(key) is not None else self._draws(at, key, sources)

        try:
            return parse(formula.text).value(lookup)
        except UndefinedError:
            return np.nan

    def _draw_field(self, group: str, whose: str, key: str, sources: tuple[Source, ...]) -> Any:
        if whose == "mean" and key == "energy_j" and self.board.pinned_mean_j:
            return self.board.pinned_mean_j
        members = [(at, row.entry) for at, row in enumerate(self.board.rows) if row.group == group]
        if whose == "baseline":
            places = [at for at, entry in members if entry.name == self.board.baseline and entry.status == "ok"][:1]
        else:
            having = ((at, entry) for at, entry in members if entry.metrics.get(key) is not None)
            places = [at for at, entry in having if not entry.late and entry.metrics.get("total") is not None]
        return sum(self._draws(at, key, sources) for at in places) / len(places) if places else np.nan

    def _seed(self, at: int) -> int:
        """By name, so that an entry's interval does not change with its rank."""
        names = [entry.name for entry in self._entries[: at + 1]]
        return zlib.crc32(f"{names[at]} {names.count(names[at])}".encode(errors="replace")) + 1


def _own_noise(runs: Runs, key: str) -> Floats | None:
    """The figure in each run, where those show its noise. Runs in a row do not, on a target that others disturb."""
    values = [value for run in runs.metrics if (value := run.get(key))]
    return np.array(values, float) if len(values) > 1 and (runs.records > 1 or not runs.disturbed) else None


def middle(readings: Sequence[Any], value: float, confidence: float) -> Interval | None:
    """The least interval that holds the figure, and the middle of the draws under each reading."""
    ends, shares = [value], [(1 - confidence) / 2, (1 + confidence) / 2]
    for draws in map(np.atleast_1d, readings):
        if np.isnan(draws).mean() > MOST_UNDEFINED:
            return None
        # As `np.quantile`, but without its slow import of `numpy.ma`.
        ordered = np.sort(draws[~np.isnan(draws)])
        ends += np.interp(shares, np.linspace(0, 1, len(ordered)), ordered).tolist()
    return Interval(float(min(ends)), float(max(ends))) if readings else None
