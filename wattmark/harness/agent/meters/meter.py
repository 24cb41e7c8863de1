"""The meter interface. Times are `time.monotonic()` on the target, the clock that also times the submission."""

from typing import Any, Dict, List, Optional, Sequence, Tuple

Sample = Tuple[float, List[Optional[float]]]
"""A time, and one value for each of the meter's rails: None where a rail could not be read."""


class MeterUnavailableError(Exception):
    """Says why a meter cannot be used here, and what would make it work."""


class SensorAbsentError(MeterUnavailableError):
    """The machine has no such sensor, as opposed to having one that cannot be used."""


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
