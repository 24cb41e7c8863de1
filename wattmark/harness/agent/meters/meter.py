"""A meter: its settings as `NAME[,setting=value]...[:PROGRAM]`, its interface, and the thread that samples a real one.

Times are `time.monotonic()` on the target, the clock that also times the submission.
"""

import math
import re
import threading
import time
from contextlib import closing
from typing import Any, Callable, Dict, Generator, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..channel import MeterUnavailableError

RANGES_S = {"interval": (0.001, 10.0), "frozen": (0.1, 86400.0)}

Sample = Tuple[float, List[Optional[float]]]
"""A time, and one value for each of the meter's rails: None where a rail could not be read."""

Reading = Dict[str, Optional[float]]
"""Watts by rail, or joules where the name ends in `_j`; None where a rail could not be read."""
Readings = Generator[Reading, None, None]

FIRST_READING_WITHIN_S = 10.0
LAST_READING_WITHIN_S = 3.0
# A sensor lags by about an interval, and a run must be many times that lag.
LAGS_IN_A_RUN = 10
# A reading in watts can rest under a steady load, but a count of joules cannot.
COUNTER_FROZEN_AFTER_S = 2.0


class Settings(NamedTuple):
    scope: Optional[str] = None
    total: Tuple[str, ...] = ()
    interval_s: Optional[float] = None
    frozen_after_s: Optional[float] = None
    gpu: Optional[str] = None
    program: str = ""
    rails_edition: Optional[str] = None


def meter_name(spec: str) -> str:
    return re.split("[,:]", spec)[0].strip().lower()


def parse_settings(spec: str, accepted: Sequence[str], rails_edition: Optional[str]) -> Settings:
    """`accepted` names the settings that this meter takes, with `program` for the text after the colon."""
    name = meter_name(spec)
    head, colon, program = spec.partition(":")
    if colon and "program" not in accepted:
        raise MeterUnavailableError(f"{name} takes nothing after a colon; write settings as {name},interval=0.1")
    keys = [key for key in accepted if key != "program"]
    given: Dict[str, str] = {}
    for item in head.split(",")[1:]:
        key, _, value = (part.strip() for part in item.partition("="))
        if key not in keys or key in given or not value:
            offer = "each of {} once, as name=value".format(", ".join(keys)) if keys else "no settings"
            raise MeterUnavailableError(f"cannot use the setting {item!r}: {name} takes {offer}")
        given[key] = value
    return Settings(
        scope=given["scope"].lower() if "scope" in given else None,
        total=rail_names(given.get("total", "")),
        interval_s=_seconds(given, "interval"),
        frozen_after_s=_seconds(given, "frozen"),
        gpu=given.get("gpu"),
        program=program,
        rails_edition=rails_edition,
    )


def rail_names(total: str) -> Tuple[str, ...]:
    """The names in `A+B+C`, each once."""
    return tuple(dict.fromkeys(name.strip() for name in total.split("+") if name.strip()))


def _seconds(given: Dict[str, str], key: str) -> Optional[float]:
    if key not in given:
        return None
    text, (least_s, most_s) = given[key], RANGES_S[key]
    if re.fullmatch(r"[0-9]*\.?[0-9]+", text) and least_s <= float(text) <= most_s:
        return float(text)
    raise MeterUnavailableError(f"{key}={text} is not a number of seconds from {least_s:g} to {most_s:g}")


class Meter:
    """Building one probes the sensor and raises MeterUnavailableError; nothing is sampled before `start`."""

    name = ""
    kind = "measured"
    scope: Optional[str] = None
    rails: Sequence[str] = ()
    total: Sequence[str] = ()
    interval_s: Optional[float] = None
    min_run_s = 0.0
    frozen_after_s: Optional[float] = None
    warnings: Sequence[str] = ()
    """For the record: what the user should know about this choice of meter."""
    variables: Mapping[str, str] = {}
    unmetered_devices: Sequence[str] = ()
    """With `variables`, what keeps a submission off the accelerators that the user has left out."""
    fault: Optional[str] = None
    """Set once the sensor has died, with the reason. Sampling faults never raise: the accuracy must survive them."""

    def start(self) -> None:
        """Begin sampling, and return once there is a first sample or a fault."""

    def timed(self, start_s: float, end_s: float, cpu_seconds: float) -> None:
        """Hear of a timed window that has ended, and of the submission's CPU time since the one before."""

    def take(self) -> List[Sample]:
        """The samples since the last call, oldest first."""
        raise NotImplementedError

    def stop(self) -> None:
        """Wait for one more sample, so that the trace reaches past the last window, then let go of the sensor."""

    def facts(self) -> Dict[str, Any]:
        """The record's `MeterFacts`, which documents these attributes."""
        return {
            "provenance": {"name": self.name, "kind": self.kind, "scope": self.scope},
            "rails": list(self.rails),
            "total": list(self.total),
            "interval_s": self.interval_s,
            "min_run_s": self.min_run_s,
            "frozen_after_s": self.frozen_after_s,
        }


class SampledMeter(Meter):
    """A subclass gives `readings`, a generator that holds the sensor only while it runs."""

    interval_s: Optional[float] = 0.05
    scope_of_rail: Mapping[str, str] = {}
    """Totals that cover something other than `scope`."""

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
            problem = "no such rail" if self.total else "cannot tell which rails to add up for the total"
            raise MeterUnavailableError(
                f"{problem}: found {', '.join(self.rails)}; name those to add up, as in {self.name},total=A+B"
            )
        unread = [rail for rail in self.total if reading[rail] is None]
        if unread:
            raise MeterUnavailableError("cannot read {}".format(", ".join(unread)))
        # Other rails measure another thing, which must not be ranked with the usual total.
        own_scope = (
            self.scope_of_rail.get("+".join(self.total), self.scope)
            if set(self.total) == set(usual or ())
            else "+".join(sorted(self.total))
        )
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
