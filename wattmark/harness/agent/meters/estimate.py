"""Energy estimated from CPU time, for machines without a sensor."""

from typing import List, Optional

from .meter import Meter, Sample, Settings

# A convention that makes runs on one machine comparable. These are no claim about any real device.
BASE_W = 2.0
BUSY_CORE_W = 3.0
STRETCH_S = 0.1
USUAL_LOG_INTERVAL_S = 1.0


class EstimateMeter(Meter):
    """A level line over each stretch of windows, whose area in them is BASE_W x seconds + BUSY_CORE_W x CPU seconds.

    Quick calls share a stretch, so that the trace grows with the time and not with the number of calls.
    """

    name = "estimate"
    kind = "estimated"
    scope = "cpu"
    rails = total = ("estimate",)

    def __init__(self, settings: Settings) -> None:
        self._samples: List[Sample] = []
        self._from_s: Optional[float] = None
        self._to_s = self._timed_s = self._cpu_s = 0.0

    def timed(self, start_s: float, end_s: float, cpu_seconds: float) -> None:
        if self._from_s is None:
            self._from_s = start_s
        self._to_s = end_s
        self._timed_s += end_s - start_s
        self._cpu_s += cpu_seconds
        if end_s - self._from_s >= STRETCH_S:
            self._close_stretch()

    def take(self) -> List[Sample]:
        self._close_stretch()
        samples, self._samples = self._samples, []
        return samples

    def _close_stretch(self) -> None:
        if self._from_s is not None:
            power_w = BASE_W + BUSY_CORE_W * (self._cpu_s / self._timed_s if self._timed_s else 0.0)
            self._samples += [(self._from_s, [power_w]), (self._to_s, [power_w])]
            self._from_s, self._timed_s, self._cpu_s = None, 0.0, 0.0


class ExternalMeter(EstimateMeter):
    """The estimate stands in until an external meter's log is given. Its interval has the run paced for that meter."""

    name = "external"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.interval_s = settings.interval_s or USUAL_LOG_INTERVAL_S
