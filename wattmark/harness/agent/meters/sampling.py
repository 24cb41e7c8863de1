"""What every real meter shares: a thread of the agent that stamps readings as they come."""

import math
import threading
import time
from contextlib import closing
from typing import Any, Callable, Dict, Generator, Iterator, List, Optional, Sequence

from .meter import Meter, MeterUnavailableError, Sample
from .settings import Settings

Reading = Dict[str, Optional[float]]
"""Watts by rail, or joules where the name ends in `_j`; None where a rail could not be read."""
Readings = Generator[Reading, None, None]

FIRST_READING_WITHIN_S = 10.0
LAST_READING_WITHIN_S = 3.0
# A sensor lags by about an interval, and a run must be many times that lag.
LAGS_IN_A_RUN = 10
# A reading in watts can rest under a steady load, but a count of joules cannot.
COUNTER_FROZEN_AFTER_S = 2.0


class SampledMeter(Meter):
    """A subclass gives `readings`, a generator that holds the sensor only while it runs."""

    interval_s: Optional[float] = 0.05

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.interval_s = settings.interval_s or self.interval_s
        self.stopping = threading.Event()
        self._news = threading.Condition()
        self._samples: List[Sample] = []
        self._latest_s = -math.inf
        self._spacing_s = 0.0
        self._thread: Optional[threading.Thread] = None

    def readings(self) -> Readings:
        """Yield each reading as it is made, until `stopping` is set. Raise MeterUnavailableError if the sensor dies."""
        raise NotImplementedError

    def probe(self) -> Reading:
        """One reading, whose names become the rails."""
        timer = threading.Timer(self._patience_s(FIRST_READING_WITHIN_S), self.stopping.set)
        timer.start()
        try:
            with closing(self.readings()) as readings:
                reading = next(readings, None)
        finally:
            timer.cancel()
        if reading is None:
            raise MeterUnavailableError(f"no reading came within {timer.interval:g} s")
        self.rails = tuple(reading)
        return reading

    def choose_total(self, rule: Callable[[Sequence[str]], Optional[Sequence[str]]]) -> None:
        """Probe, then settle the total: the user's rails, else those of the rule, which gives None if it knows none."""
        reading = self.probe()
        usual = rule(self.rails)
        self.total = self.settings.total or usual or ()
        if not self.total or not set(self.total) <= set(self.rails):
            problem = "no such rail" if self.total else "which rails make the total is unknown"
            raise MeterUnavailableError(
                f"{problem}: found {', '.join(self.rails)}; name those to add up, as in {self.name},total=A+B"
            )
        unread = [rail for rail in self.total if reading[rail] is None]
        if unread:
            raise MeterUnavailableError("cannot read {}".format(", ".join(unread)))
        # Other rails measure another thing, which must not be ranked with the usual total.
        own_scope = self.scope if set(self.total) == set(usual or ()) else "+".join(sorted(self.total))
        self.scope = self.settings.scope or own_scope

    def facts(self) -> Dict[str, Any]:
        return dict(
            super().facts(),
            min_run_s=max(self.min_run_s, LAGS_IN_A_RUN * (self.interval_s or 0.0)),
            frozen_after_s=self.settings.frozen_after_s or self.frozen_after_s,
        )

    def ticks(self) -> Iterator[None]:
        """The pace of a polled sensor. A late tick is not made up for with a burst."""
        due_s = time.monotonic()
        while not self.stopping.is_set():
            yield
            now_s = time.monotonic()
            due_s = max(due_s + (self.interval_s or 0.0), now_s)
            time.sleep(due_s - now_s)

    def start(self) -> None:
        self.stopping.clear()
        self._latest_s = -math.inf
        self._thread = threading.Thread(target=self._sample, name="meter", daemon=True)
        self._thread.start()
        self._await_sample(-math.inf, self._patience_s(FIRST_READING_WITHIN_S))

    def take(self) -> List[Sample]:
        with self._news:
            samples, self._samples = self._samples, []
        return samples

    def stop(self) -> None:
        if self._thread is None:
            return
        try:
            self._await_sample(time.monotonic(), self._patience_s(LAST_READING_WITHIN_S))
        finally:
            self.stopping.set()
            self._thread.join(self._patience_s(LAST_READING_WITHIN_S))
            self._thread = None

    def _patience_s(self, at_least_s: float) -> float:
        return max(at_least_s, 2 * (self.interval_s or self._spacing_s))

    def _await_sample(self, after_s: float, within_s: float) -> None:
        with self._news:
            if not self._news.wait_for(lambda: self.fault or self._latest_s > after_s, within_s):
                self.fault = f"no reading came within {within_s:.3g} s"

    def _sample(self) -> None:
        known = set(self.rails)
        try:
            with closing(self.readings()) as readings:
                for reading in readings:
                    if not known.issuperset(reading):
                        raise MeterUnavailableError("its rails changed to {}".format(", ".join(reading)))
                    self._keep(time.monotonic(), [reading.get(rail) for rail in self.rails])
        except Exception as error:  # Whatever a driver or a vendor's package raises must not end the run.
            with self._news:
                self.fault = self.fault or str(error) or type(error).__name__
                self._news.notify_all()

    def _keep(self, now_s: float, values: List[Optional[float]]) -> None:
        finite = [value if value is not None and math.isfinite(value) else None for value in values]
        with self._news:
            self._samples.append((now_s, finite))
            self._spacing_s = now_s - self._latest_s if self._latest_s > -math.inf else 0.0
            self._latest_s = now_s
            self._news.notify_all()
