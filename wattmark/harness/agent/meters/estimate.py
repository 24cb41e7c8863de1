"""Energy estimated from CPU time, for machines without a sensor."""

from typing import List

from .meter import Meter, Sample
from .settings import Settings

# A convention that makes runs on one machine comparable. These are no claim about any real device.
BASE_W = 2.0
BUSY_CORE_W = 3.0


class EstimateMeter(Meter):
    """Two samples a window, at its edges, so that the trapezoid gives BASE_W x seconds + BUSY_CORE_W x CPU seconds."""

    name = "estimate"
    kind = "estimated"
    scope = "cpu"
    rails = total = ("estimate",)

    def __init__(self, settings: Settings) -> None:
        self._samples: List[Sample] = []

    def timed(self, start_s: float, end_s: float, cpu_seconds: float) -> None:
        busy_cores = max(cpu_seconds, 0.0) / (end_s - start_s) if end_s > start_s else 0.0
        power_w = BASE_W + BUSY_CORE_W * busy_cores
        self._samples += [(start_s, [power_w]), (end_s, [power_w])]

    def take(self) -> List[Sample]:
        samples, self._samples = self._samples, []
        return samples
